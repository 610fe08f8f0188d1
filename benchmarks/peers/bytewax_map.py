"""Bytewax: ``stateful_map`` with recovery snapshots. Its Kafka sink is at least once."""

from datetime import timedelta

import bytewax.operators as op
import orjson
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow, Stream
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

from benchmarks.peers import Assignment
from benchmarks.peers.job import Event, Job

Output = KafkaSinkMessage[bytes, bytes]


def run(assignment: Assignment) -> None:
    job = Job(assignment.folder)

    def encode(decided: tuple[str, Event | None]) -> Output | None:
        receiver, decision = decided
        return KafkaSinkMessage(receiver.encode(), orjson.dumps(decision)) if decision else None

    flow = Dataflow("classify")
    records = op.input("read", flow, KafkaSource([assignment.broker], [assignment.messages]))
    keyed = op.map("parse", records, lambda r: (r.key.decode(), orjson.loads(r.value)))
    decided = op.stateful_map("decide", keyed, job.decide)
    execute(flow, op.filter_map("encode", decided, encode), assignment)


def execute(flow: Dataflow, output: Stream[Output], assignment: Assignment) -> None:
    op.output("write", output, KafkaSink([assignment.broker], assignment.decisions))
    recovery = assignment.folder / assignment.decisions
    recovery.mkdir()
    init_db_dir(recovery, 1)
    epoch = timedelta(seconds=assignment.checkpoint_seconds)
    cli_main(flow, epoch_interval=epoch, recovery_config=RecoveryConfig(recovery))
