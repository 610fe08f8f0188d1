"""What librdkafka would cost the classifier, in place of our own fetches and transactions.

Each client feeds the real stage from a backlog, and commits what it gives. librdkafka gets its best
case: no event loop, one partition, no delivery reports, and the better of two ways to batch.
"""

import asyncio
import gc
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import repeat
from operator import itemgetter

import numpy as np
from confluent_kafka import Message

from benchmarks.harness.deployment import Deployment, consumer, producer, publish
from benchmarks.harness.report import Timing, table
from benchmarks.inputs.feed import Feed
from benchmarks.local_kafka import LocalKafka
from engine.arrays import Ints
from stream_app.broker.kafka.log import open_log
from stream_app.broker.topics import Role
from stream_app.events.reader import EventReader
from stream_app.events.records import BATCH_ROWS, Records
from stream_app.events.strings import Strings
from stream_app.events.writer import DecisionWriter
from stream_app.pipeline.classifier import Classifier
from stream_app.pipeline.network import BeliefNetwork
from stream_app.settings import Settings
from stream_app.settings.broker import BrokerSettings

Written = tuple[Strings, list[str], list[bytes]]
Stage = Callable[[Sequence[bytes | None], Ints], Written]
"""From values and timestamps to lines of decisions, their keys, and pieces for the journal."""

SLICES_PER_TRANSACTION = 3
"""About the megabyte that one fetch of ours brings."""


def run(quick: bool) -> dict[str, object]:
    blocks, repeats = (10, 3) if quick else (30, 7)
    records = list(Feed(300_000).messages(range(blocks), per_day=1_000_000))
    with (
        LocalKafka(full_speed=True) as kafka,
        Deployment(kafka, "race", {"topics.partitions": 1}) as ours,
    ):
        publish(producer(kafka.address, linger_ms=50, batch_size=200_000), ours.messages, records)
        values = [value.encode() for _, value in records]
        gc.freeze()  # As the service does.
        gc.set_threshold(100_000)
        clients: dict[str, Callable[[Stage], float]] = {
            "No client": partial(_bare, values),
            "Ours": lambda stage: asyncio.run(_ours(ours, len(values), stage)),
            **{
                f"librdkafka, linger.ms={ms}": partial(_theirs, ours, len(values), ms)
                for ms in (3, 100)
            },
        }
        turns = [[_staged(client) for client in clients.values()] for _ in range(repeats + 1)]
    costs = [Timing(each) for each in (1e6 * np.array(turns[1:]).T / len(values)).tolist()]
    table("CPU microseconds a message, all threads", ("", "cost"), zip(clients, costs, strict=True))
    theirs = min(cost.median for cost in costs[2:])
    return {"ours": round(costs[1].median, 2), "librdkafka": round(theirs, 2)}


def _staged(client: Callable[[Stage], float]) -> float:
    settings = Settings()
    reader, writer = EventReader(settings), DecisionWriter(settings)
    classifier = Classifier(settings, BeliefNetwork(settings))

    def stage(values: Sequence[bytes | None], times: Ints) -> Written:
        outcome = classifier.classify(reader.messages(Records(values, times, lambda _: {}))[0])
        decisions = outcome.decisions
        pieces = [*outcome.held.pack(), *decisions.pack()]
        return writer.records(decisions), decisions.address, pieces

    with closing(classifier.window):
        return client(stage)


def _bare(values: list[bytes], stage: Stage) -> float:
    began = time.process_time()
    for first in range(0, len(values), BATCH_ROWS):
        some = values[first : first + BATCH_ROWS]
        stage(some, np.full(len(some), time.time_ns() // 1000))
    return time.process_time() - began


async def _ours(deployment: Deployment, count: int, stage: Stage) -> float:
    roles = Role.MESSAGES, Role.DECISIONS, Role.JOURNAL
    [source], [decisions], [journal] = (deployment.topics[role] for role in roles)
    async with (
        open_log(BrokerSettings(address=deployment.kafka.address)) as log,
        log.reader() as reader,
        log.claim(journal) as writer,
    ):
        began, position = time.process_time(), 0
        while position < count:
            for fetched in (await reader.fetch({source: position}, 1)).values():
                for first in range(0, len(fetched.values), BATCH_ROWS):
                    rows = slice(first, first + BATCH_ROWS)
                    lines, keys, pieces = stage(fetched.values[rows], fetched.timestamps[rows])
                    writer.send(decisions, lines, keys)
                    writer.send(journal, pieces)
                await writer.commit()
                position = fetched.end
        return time.process_time() - began


def _theirs(deployment: Deployment, count: int, linger_ms: int, stage: Stage) -> float:
    address, journal = deployment.kafka.address, deployment.topics[Role.JOURNAL].name
    options = {"delivery_report_only_error": True, "retry_backoff_ms": 10}
    writer = producer(address, transactional_id="theirs", linger_ms=linger_ms, **options)
    writer.init_transactions()
    began = time.process_time()
    options = {"fetch_queue_backoff_ms": 20, "queued_min_messages": 20_000}
    with closing(consumer(address, deployment.messages, [0], **options)) as reader:
        while count:
            writer.begin_transaction()
            for _ in range(min(SLICES_PER_TRANSACTION, -(-count // BATCH_ROWS))):
                found = reader.consume(min(BATCH_ROWS, count), 30)
                count -= len(found)
                stamps = np.fromiter(map(itemgetter(1), map(Message.timestamp, found)), np.int64)
                np.fromiter(map(Message.offset, found), np.int64)
                lines, keys, pieces = stage(list(map(Message.value, found)), 1000 * stamps)
                topic, values = repeat(deployment.decisions), lines.data.tobytes().split(b"\n")
                deque(map(writer.produce, topic, values, keys, repeat(0)), maxlen=0)
                deque(map(writer.produce, repeat(journal), pieces), maxlen=0)
            writer.commit_transaction()
        return time.process_time() - began
