"""Messages per CPU-second through Kafka, beside Quix Streams, Bytewax and Faust.

Every contender works off a backlog of the same messages among 100,000 accounts, one at a time.
Start-up and the broker are not counted. Our figure includes the monitor, whose job no peer does.
"""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from benchmarks.deployment import Deployment, wait_for_snapshot
from benchmarks.feed import FLAT, NESTED, NESTED_FIELDS, Feed, Record, producer, publish
from benchmarks.local_kafka import LocalKafka
from benchmarks.peers import Assignment
from benchmarks.peers.job import Event
from benchmarks.report import Timing, table
from benchmarks.throughput import Output, Slices, agreeing
from benchmarks.workers import Worker, cpu_seconds

TIES = 200_000
MESSAGES_PER_DAY = 30_000
"""So that even a short run sees messages leave the window of 24 hours."""
COMPARED = 40_000


@dataclass(frozen=True, slots=True)
class Size:
    slices: Slices
    backlog: int
    short_backlog: int
    """Enough for those that decide a message at a time."""


QUICK = Size(Slices(3, 0.5), 500_000, 100_000)
FULL = Size(Slices(5, 5), 3_000_000, 1_000_000)
VARIANT_BACKLOG = 1_000_000


class Peer(NamedTuple):
    title: str
    module: str
    target: int | None = None


TAUGHT = {
    "quixstreams": Peer("Quix Streams, exactly once", "quix_state", 5),
    "bytewax": Peer("Bytewax, at least once", "bytewax_map", 4),
    "faust": Peer("Faust, at least once", "faust_table", 30),
}
REFERENCES = {
    "bytewax_with_our_kernel": Peer("Bytewax with our kernel, state not kept", "bytewax_kernel"),
    "bare_copy": Peer("Bare consume and produce", "bare_copy"),
}


class Result(NamedTuple):
    microseconds: Timing
    decisions: dict[str, Event]


class Variant(NamedTuple):
    title: str
    settings: dict[str, object]
    layout: str = FLAT
    keyed: bool = True
    classifiers: int = 1


VARIANTS = {
    "usual": Variant("As above", {}),
    "nested": Variant("Nested schema (target: at most 1.5)", {**NESTED_FIELDS}, layout=NESTED),
    "keyless": Variant("Keyless producer", {}, keyed=False),
    "64_partitions": Variant("64 partitions", {"topics.partitions": 64}),
    "two_classifiers": Variant("Two classifiers", {}, classifiers=2),
}


def run(quick: bool) -> dict[str, object]:
    size, feed = QUICK if quick else FULL, Feed(TIES)
    with LocalKafka(full_speed=not quick) as kafka:
        figures, decisions = _beside_peers(kafka, feed, size)
        if not quick:
            figures["relative_cost"] = _variants(kafka, feed, size.slices, decisions)
    return figures


def _beside_peers(
    kafka: LocalKafka, feed: Feed, size: Size
) -> tuple[dict[str, object], dict[str, Event]]:
    with Deployment(kafka, "ours", {}) as ours:
        classifier, monitor = ours.start("classifier"), ours.start("monitor")
        ours.declare(feed)
        for kind, records in ("attributes", feed.attributes()), ("edges", feed.edges()):
            (kafka.folder / f"{kind}.jsonl").write_text("\n".join(value for _, value in records))
        staged = ours.stage(feed.messages(size.backlog, MESSAGES_PER_DAY))
        short = ours.make_topic("short")
        publish(producer(kafka.address), short, feed.messages(size.short_backlog, MESSAGES_PER_DAY))
        classifier.wait_ready()
        peers = {
            name: _peer(ours, peer, short, size.short_backlog, size.slices)
            for name, peer in TAUGHT.items()
        }
        wait_for_snapshot(monitor, TIES)
        before, snapshots = monitor.cpu_seconds(), _snapshots(monitor)
        staged.commit_transaction()
        result = _work_off(ours, [classifier], size.backlog, size.slices)
        monitor.until(lambda: not monitor.metric("monitor_lag_records"), "the last traffic")
        monitoring = 1e6 * (monitor.cpu_seconds() - before) / size.backlog
        snapshots = _snapshots(monitor) - snapshots
    for name, peer in REFERENCES.items():
        peers[name] = _peer(ours, peer, ours.messages, size.backlog, size.slices)

    total = Timing([sample + monitoring for sample in result.microseconds.samples])
    ratios = {name: found.microseconds.median / total.median for name, found in peers.items()}
    rows = [
        _row("beliefstream, exactly once", total),
        _row("  classifier", result.microseconds),
        _row(f"  monitor, with {snapshots} snapshots", Timing([monitoring])),
    ]
    for name, peer in (TAUGHT | REFERENCES).items():
        cost, theirs = peers[name]
        compared = f"{agreeing(result.decisions, theirs):,}" if theirs else ""
        rows.append([*_row(peer.title, cost), f"{ratios[name]:.1f}", peer.target or "", compared])
    columns = "", "µs a message", "a CPU-second", "times ours", "target", "results alike"
    table("Messages through Kafka", columns, rows)
    figures: dict[str, object] = {
        "ratios": {name: round(ratios[name], 2) for name in TAUGHT},
        "references": {name: round(ratios[name], 2) for name in REFERENCES},
        "messages_per_cpu_second": round(1e6 / total.median),
        "classifier_us": round(result.microseconds.median, 2),
        "monitor_us": round(monitoring, 2),
    }
    return figures, result.decisions


def _row(title: str, microseconds: Timing) -> list[object]:
    return [title, microseconds, f"{1e6 / microseconds.median:,.0f}"]


def _snapshots(monitor: Worker) -> int:
    return int(monitor.metric("snapshot_duration_seconds_count"))


def _peer(ours: Deployment, peer: Peer, messages: str, backlog: int, slices: Slices) -> Result:
    kafka = ours.kafka
    output = Output(kafka.address, ours.make_topic(peer.module), ours.partitions)
    assignment = Assignment(
        kafka.address, messages, output.topic, kafka.folder, ours.partitions, slices.seconds
    )
    arguments = peer.module, msgspec.json.encode(assignment, enc_hook=str)
    log = kafka.folder / f"{peer.module}.log"
    with log.open("wb") as lines:
        command = [sys.executable, "-m", "benchmarks.peers", *arguments]
        process = subprocess.Popen(command, stdout=lines, stderr=lines)

    def cpu() -> float:
        if process.poll() is not None:
            raise RuntimeError(f"{peer.title} ended:\n{log.read_text()[-4000:]}")
        return cpu_seconds(process.pid)

    try:
        cost = slices.microseconds(output, backlog, cpu)
    finally:
        process.kill()
        process.wait()
    return Result(cost, {} if peer.module == "bare_copy" else output.sample(COMPARED))


def _work_off(ours: Deployment, classifiers: list[Worker], backlog: int, slices: Slices) -> Result:
    output = Output(ours.kafka.address, ours.decisions, ours.partitions)
    cost = slices.microseconds(output, backlog, lambda: sum(map(Worker.cpu_seconds, classifiers)))
    classifiers[0].until(lambda: sum(map(_decided, classifiers)) >= backlog, "the last decision")
    if (decided := sum(map(_decided, classifiers))) != backlog:
        raise AssertionError(f"{decided:,} decisions for {backlog:,} distinct messages")
    return Result(cost, output.sample(COMPARED))


def _decided(classifier: Worker) -> int:
    return int(classifier.metric("events_total", outcome="decided"))


def _variants(
    kafka: LocalKafka, feed: Feed, slices: Slices, expected: dict[str, Event]
) -> dict[str, float]:
    """The classifier's cost in other circumstances, relative to the usual."""
    costs, rows = {}, []
    for name, variant in VARIANTS.items():
        with Deployment(kafka, name, variant.settings) as ours:
            classifiers = [ours.start("classifier") for _ in range(variant.classifiers)]
            ours.declare(feed)
            staged = ours.stage(_messages(feed, variant))
            for each in classifiers:
                _wait_for_partitions(each, ours.partitions // len(classifiers))
            staged.commit_transaction()
            cost, decisions = _work_off(ours, classifiers, VARIANT_BACKLOG, slices)
            shares = " + ".join(f"{_decided(each):,}" for each in classifiers)
        # Without keys a receiver's messages arrive in another order, and so are fused in another.
        compared = agreeing(expected, decisions, skip="" if variant.keyed else "fused")
        costs[name] = cost.median
        rows.append([variant.title, cost, f"{cost.median / costs['usual']:.2f}", shares, compared])
    columns = "", "µs a message", "times the usual", "decided", "results alike"
    table("The classifier alone", columns, rows)
    return {name: round(cost / costs["usual"], 2) for name, cost in costs.items()}


def _wait_for_partitions(classifier: Worker, share: int) -> None:
    classifier.until(lambda: classifier.metric("classifier_partitions") == share, "its partitions")
    classifier.wait_ready()


def _messages(feed: Feed, variant: Variant) -> Iterator[Record]:
    for key, value in feed.messages(VARIANT_BACKLOG, MESSAGES_PER_DAY, variant.layout):
        yield key if variant.keyed else None, value
