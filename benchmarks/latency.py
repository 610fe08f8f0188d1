"""Time from send to committed decision at 10,000 messages a second, with 1,000,000 ties.

It is measured while the monitor recomputes the communities without pause, and then with no
monitor. A message's time runs from when it was due, so a sender that falls behind hides nothing.
"""

import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np
import orjson

from benchmarks.harness.deployment import Deployment, consumer, producer, wait_for_snapshot
from benchmarks.harness.report import Timing, table
from benchmarks.harness.workers import PATIENCE
from benchmarks.inputs.feed import BLOCK, Feed, Record
from benchmarks.local_kafka import LocalKafka
from engine.arrays import Floats

RATE = 10_000
TIES = 1_000_000
PARTS = 5


class Probe:
    """Sends messages at a steady rate, and reads their decisions as ``read_committed``."""

    def __init__(self, ours: Deployment, messages: Iterator[Record]) -> None:
        self._topic, self._messages = ours.messages, messages
        self._sender = producer(ours.kafka.address, enable_idempotence=True)
        self._reader = consumer(ours.kafka.address, ours.decisions, range(ours.partitions))
        self._previous = ""

    def close(self) -> None:
        self._reader.close()

    def milliseconds(self, seconds: float) -> Floats:
        """The latency of each distinct message sent over this time, in the order of sending."""
        records = list(islice(self._messages, round(seconds * RATE)))
        due = {}
        for position, (_, value) in enumerate(records):
            if value != self._previous:
                due[orjson.loads(value)["id"]] = position / RATE
            self._previous = value
        decided, sent, start = {}, 0, time.perf_counter()
        while len(decided) < len(due) or sent < len(records):
            if (elapsed := time.perf_counter() - start) > seconds + PATIENCE:
                raise TimeoutError(f"{len(due) - len(decided):,} messages got no decision")
            for key, value in records[sent : int(elapsed * RATE) + 1]:
                self._sender.produce(self._topic, value, key)
                sent += 1
            self._sender.poll(0)
            arrived = self._reader.consume(RATE, 0.002)
            elapsed = time.perf_counter() - start
            for record in arrived:
                id = orjson.loads(record.value())["id"]
                if id in decided or id not in due:
                    raise AssertionError(f"{id} was decided twice")
                decided[id] = elapsed
        return 1000 * np.array([decided[id] - when for id, when in due.items()])


def run(quick: bool) -> dict[str, object]:
    warming, seconds = (4, 6) if quick else (30, 30)
    feed = Feed(TIES)
    messages = feed.messages(range((warming + 2 * seconds) * RATE // BLOCK), per_day=86_400 * RATE)
    with (
        LocalKafka(full_speed=not quick) as kafka,
        Deployment(kafka, "latency", {"communities.interval": "100ms"}) as ours,
        closing(Probe(ours, messages)) as probe,
    ):
        classifier, monitor = ours.start("classifier"), ours.start("monitor")
        ours.declare(feed)
        classifier.wait_ready()
        wait_for_snapshot(monitor, TIES)
        probe.milliseconds(warming)
        before = monitor.metric("snapshot_duration_seconds_count"), monitor.cpu_seconds()
        busy = probe.milliseconds(seconds)
        snapshots = int(monitor.metric("snapshot_duration_seconds_count") - before[0])
        load = (monitor.cpu_seconds() - before[1]) / seconds
        if not snapshots:
            raise AssertionError("the monitor finished no snapshot during the measurement")
        monitor.kill()
        calm = probe.milliseconds(seconds)

    title = f"Recomputing ({snapshots} snapshots, {load:.0%} of a core)"
    columns = "", "median", "p99", f"p99 of each of {PARTS} parts", "worst"
    rows = [_row(title, busy), _row("No monitor", calm)]
    table("Milliseconds from send to decision (target: p99 100)", columns, rows)
    p99, p99_calm = np.quantile(busy, 0.99), np.quantile(calm, 0.99)
    figures = {"p99_ms": p99, "p99_without_recomputing_ms": p99_calm, "ratio": p99 / p99_calm}
    return {name: round(float(figure), 2) for name, figure in figures.items()}


def _row(title: str, latencies: Floats) -> list[object]:
    median, p99, worst = (f"{x:.0f}" for x in np.quantile(latencies, [0.5, 0.99, 1]))
    parts = Timing([np.quantile(part, 0.99) for part in np.array_split(latencies, PARTS)])
    return [title, median, p99, parts, worst]
