"""Messages per CPU-second through Kafka, beside Kafka Streams, Bytewax, Quix Streams and Faust.

Every contender works off a backlog of the same messages among 100,000 accounts, one at a time.
Start-up and the broker are not counted. No peer learns, and none does the monitor's job. So each
is set beside our classifier without learning, and beside the whole service with its defaults.
"""

import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from multiprocessing import Process
from typing import NamedTuple

import msgspec
import orjson

from benchmarks.harness.deployment import Deployment, producer, publish, wait_for_snapshot
from benchmarks.harness.report import Timing, table
from benchmarks.harness.rounds import MonitorMeter, Rounds, decided
from benchmarks.harness.throughput import Output, Slices
from benchmarks.harness.workers import Worker, cpu_seconds
from benchmarks.inputs.feed import BLOCK, FLAT, NESTED, NESTED_FIELDS, Feed, Record
from benchmarks.inputs.networks import PlantedNetwork
from benchmarks.local_kafka import LocalKafka
from benchmarks.peers import Assignment
from benchmarks.peers.agreement import agreeing
from benchmarks.peers.job import Event
from stream_app.broker.topics import Role
from stream_app.history import History
from stream_app.pipeline.monitor import Monitor
from stream_app.settings import Settings

TIES = 200_000
MESSAGES_PER_DAY = 30_000
"""So that even a short run sees messages leave the window of 24 hours."""
COMPARED = 40_000


@dataclass(frozen=True, slots=True)
class Size:
    slices: Slices
    blocks: int
    """In each of our rounds: one to warm up, and one for each of the peers' slices."""

    @property
    def backlog(self) -> int:
        return (self.slices.repeats + 1) * self.blocks * BLOCK


QUICK = Size(Slices(3, 0.5), blocks=12)
FULL = Size(Slices(5, 4), blocks=50)
OF_VARIANTS = Size(Slices(3, 4), blocks=25)


class Peer(NamedTuple):
    title: str
    module: str
    on_disk: bool = False


SAME_JOB = {
    "kafka_streams": Peer("Kafka Streams in memory, exactly once", "kafka_streams"),
    "kafka_streams_rocksdb": Peer("Kafka Streams on RocksDB, exactly once", "kafka_streams", True),
    "bytewax_with_our_kernel": Peer("Bytewax with our kernel, state not kept", "bytewax_kernel"),
}
"""The fastest peers. Their ratios are to our classifier without learning."""
TAUGHT = {
    "quixstreams": Peer("Quix Streams, exactly once", "quix_state"),
    "bytewax": Peer("Bytewax in plain Python, at least once", "bytewax_map"),
    "faust": Peer("Faust, at least once", "faust_table"),
}
"""As their manuals teach them. Their ratios are to the whole service."""
REFERENCES = {"bare_copy": Peer("Bare consume and produce", "bare_copy")}


class Result(NamedTuple):
    microseconds: Timing
    decisions: dict[str, Event]


class Variant(NamedTuple):
    title: str
    settings: dict[str, object]
    layout: str = FLAT
    keyed: bool = True
    classifiers: int = 1
    verdicts: bool = False


WITHOUT_LEARNING = Variant("Learning off", {"learning.enabled": False})
ONLY_DECISIONS = Variant(
    "Learning off, and like the peers no reviews and nothing for the monitor",
    {"learning.enabled": False, "service.traffic": False}
    | {"policy.review": 0.9, "policy.high_score": 1, "policy.audit": 0},
)
LEARNING = Variant("Learning, from verdicts on a tenth of the warm-up", {}, verdicts=True)
VARIANTS = {
    "usual": Variant("As above", {}),
    "nested": Variant("Nested schema (target: at most 1.5)", {**NESTED_FIELDS}, layout=NESTED),
    "keyless": Variant("Keyless producer", {}, keyed=False),
    "64_partitions": Variant("64 partitions", {"topics.partitions": 64}),
    "two_classifiers": Variant("Two classifiers", {}, classifiers=2),
}


def run(quick: bool) -> dict[str, object]:
    size, feed = QUICK if quick else FULL, Feed(TIES)
    (compiling := Process(target=_compile_monitor)).start()
    with LocalKafka(full_speed=not quick) as kafka:
        figures, decisions = _beside_peers(kafka, feed, size, compiling)
        if not quick:
            figures["relative_cost"] = _variants(kafka, feed, decisions)
    return figures


def _compile_monitor() -> None:
    """Some kernels serve only later snapshots, and compiling those would be taken for work."""
    network, monitor = PlantedNetwork(10), Monitor(Settings())
    with History(Settings()) as history:
        for _ in range(2):
            monitor.learn(network.events())
            history.publish(monitor.snapshot())
            network.stir(0.1)
        history.flush()


def _beside_peers(
    kafka: LocalKafka, feed: Feed, size: Size, compiling: Process
) -> tuple[dict[str, object], dict[str, Event]]:
    with Deployment(kafka, "ours", {}) as ours:
        classifier = ours.start("classifier")
        ours.declare(feed)
        for kind, records in ("attributes", feed.attributes()), ("edges", feed.edges()):
            (kafka.folder / f"{kind}.jsonl").write_text("\n".join(value for _, value in records))
        rounds = _rounds(ours, feed, size, VARIANTS["usual"])
        rounds.warm_up([classifier])
        compiling.join()
        # Started on traffic that is waiting, it takes its first snapshot at once.
        wait_for_snapshot(monitor := ours.start("monitor"), TIES)
        meter = MonitorMeter(monitor, rounds)
        classifying = rounds.microseconds([classifier])
        meter.stop()
        classifier.kill()
        # This one is no rival, so the monitor's next snapshot may run beside it.
        peers = {name: _peer(ours, name, peer, size) for name, peer in REFERENCES.items()}
        monitoring = meter.microseconds()
    decisions = _sample(ours)
    learning, _ = _alone(kafka, feed, size, "learning", LEARNING)
    plain, theirs = _alone(kafka, feed, size, "plain", WITHOUT_LEARNING)
    agreeing(decisions, theirs)
    bare, theirs = _alone(kafka, feed, size, "bare", ONLY_DECISIONS)
    agreeing(decisions, theirs, skip="action")
    peers = {
        name: _peer(ours, name, peer, size) for name, peer in (SAME_JOB | TAUGHT).items()
    } | peers

    total = Timing([sample + monitoring for sample in classifying.samples])
    rows = [
        _row("beliefstream with its defaults, exactly once", total),
        _row("  classifier, before any verdict", classifying),
        _row("  monitor", Timing([monitoring])),
        _row(f"Classifier: {WITHOUT_LEARNING.title.lower()}", plain),
        _row(f"Classifier: {ONLY_DECISIONS.title.lower()}", bare),
        _row(f"Classifier: {LEARNING.title.lower()}", learning),
    ]
    to_plain, to_total = (
        {name: round(found.microseconds.median / cost.median, 2) for name, found in peers.items()}
        for cost in (plain, total)
    )
    for name, peer in (SAME_JOB | TAUGHT | REFERENCES).items():
        cost, theirs = peers[name]
        compared = f"{agreeing(decisions, theirs):,}" if theirs else ""
        rows.append([*_row(peer.title, cost), f"{to_plain[name]}", f"{to_total[name]}", compared])
    columns = "", "µs a message", "a CPU-second", "× learning off", "× defaults", "results alike"
    table("Messages through Kafka", columns, rows)
    figures: dict[str, object] = {
        "ratios": {name: to_plain[name] for name in SAME_JOB}
        | {name: to_total[name] for name in TAUGHT},
        "ratios_to_the_whole_service": to_total,
        "messages_per_cpu_second": round(1e6 / total.median),
        "classifier_us": round(classifying.median, 2),
        "classifier_without_learning_us": round(plain.median, 2),
        "classifier_with_only_decisions_us": round(bare.median, 2),
        "classifier_with_verdicts_us": round(learning.median, 2),
        "monitor_us": round(monitoring, 2),
    }
    return figures, decisions


def _row(title: str, microseconds: Timing) -> list[object]:
    return [title, microseconds, f"{1e6 / microseconds.median:,.0f}"]


def _peer(ours: Deployment, name: str, peer: Peer, size: Size) -> Result:
    kafka, slices = ours.kafka, size.slices
    output = Output(kafka.address, ours.make_topic(name), ours.partitions)
    assignment = Assignment(
        kafka.address,
        ours.messages,
        output.topic,
        kafka.folder,
        ours.partitions,
        slices.seconds,
        peer.on_disk,
    )
    arguments = peer.module, msgspec.json.encode(assignment, enc_hook=str)
    log = kafka.folder / f"{name}.log"
    with log.open("wb") as lines:
        command = [sys.executable, "-m", "benchmarks.peers", *arguments]
        process = subprocess.Popen(command, stdout=lines, stderr=lines)

    def cpu() -> float:
        if process.poll() is not None:
            raise RuntimeError(f"{peer.title} ended:\n{log.read_text()[-4000:]}")
        return cpu_seconds(process.pid)

    try:
        cost = slices.microseconds(output, size.backlog, cpu)
    finally:
        process.kill()
        process.wait()
    return Result(cost, {} if peer.module == "bare_copy" else output.sample(COMPARED))


def _rounds(ours: Deployment, feed: Feed, size: Size, variant: Variant) -> Rounds:
    def messages(blocks: range) -> Iterable[Record]:
        records = feed.messages(blocks, MESSAGES_PER_DAY, variant.layout)
        return records if variant.keyed else ((None, value) for _, value in records)

    return Rounds(ours, messages, size.blocks, size.slices.repeats)


def _sample(ours: Deployment) -> dict[str, Event]:
    return Output(ours.kafka.address, ours.decisions, ours.partitions).sample(COMPARED)


def _alone(
    kafka: LocalKafka, feed: Feed, size: Size, name: str, variant: Variant
) -> tuple[Timing, dict[str, Event]]:
    """The classifiers' cost without a monitor, and a sample of their decisions."""
    with Deployment(kafka, name, variant.settings) as ours:
        classifiers = [ours.start("classifier") for _ in range(variant.classifiers)]
        ours.declare(feed)
        rounds = _rounds(ours, feed, size, variant)
        for each in classifiers:
            _wait_for_partitions(each, ours.partitions // len(classifiers))
        rounds.warm_up(classifiers)
        if variant.verdicts:
            verdicts = ours.topics[Role.VERDICTS].name
            publish(producer(kafka.address), verdicts, _verdicts(feed, range(size.blocks)))
        cost = rounds.microseconds(classifiers)
        if not all(map(decided, classifiers)):
            raise AssertionError("a classifier was left without work")
    return cost, _sample(ours)


def _verdicts(feed: Feed, blocks: range) -> Iterable[Record]:
    """Every tenth message turns out to be what its own mass favours."""
    for _, value in islice(feed.messages(blocks, MESSAGES_PER_DAY), 0, None, 10):
        message = orjson.loads(value)
        verdict = {"verdict_on": message.pop("id"), "label": next(iter(message.pop("mass")))}
        yield None, orjson.dumps(message | verdict | {"sampled": True}).decode()


def _variants(kafka: LocalKafka, feed: Feed, expected: dict[str, Event]) -> dict[str, float]:
    """The classifier's cost in other circumstances, relative to the usual."""
    costs, rows = {}, []
    for name, variant in VARIANTS.items():
        cost, decisions = _alone(kafka, feed, OF_VARIANTS, name, variant)
        # Without keys a receiver's messages arrive in another order, and so are fused in another.
        compared = agreeing(expected, decisions, skip="" if variant.keyed else "fused")
        costs[name] = cost.median
        rows.append([variant.title, cost, f"{cost.median / costs['usual']:.2f}", f"{compared:,}"])
    table("The classifier alone", ["", "µs a message", "times the usual", "results alike"], rows)
    return {name: round(cost / costs["usual"], 2) for name, cost in costs.items()}


def _wait_for_partitions(classifier: Worker, share: int) -> None:
    classifier.until(lambda: classifier.metric("classifier_partitions") == share, "its partitions")
    classifier.wait_ready()
