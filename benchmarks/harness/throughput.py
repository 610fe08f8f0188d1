"""Watches a contender from outside: what it has written, and what each message costs it."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import kafka
import orjson
from confluent_kafka import KafkaError, TopicPartition

from benchmarks.harness.deployment import consumer
from benchmarks.harness.report import Timing
from benchmarks.harness.workers import PATIENCE
from benchmarks.peers.job import Event


@dataclass(frozen=True, slots=True)
class Output:
    """The topic that a contender writes."""

    broker: str
    topic: str
    partitions: int

    @contextmanager
    def counter(self) -> Iterator[Callable[[], int]]:
        """Tells how many records have been written, committed or not."""
        partitions = [kafka.TopicPartition(self.topic, n) for n in range(self.partitions)]
        with closing(kafka.KafkaConsumer(bootstrap_servers=self.broker)) as client:
            yield lambda: sum(client.end_offsets(partitions).values())

    def sample(self, count: int) -> dict[str, Event]:
        """The first committed decisions of every partition, up to ``count`` in all, by id."""
        decisions: dict[str, Event] = {}
        wanted = dict.fromkeys(range(self.partitions), count // self.partitions)
        reader = consumer(
            self.broker, self.topic, wanted, enable_partition_eof=True, fetch_wait_max_ms=10
        )
        with closing(reader):
            while wanted:
                for record in reader.consume(1000, 0.02):
                    if (error := record.error()) and error.code() != KafkaError._PARTITION_EOF:
                        raise RuntimeError(f"cannot read {self.topic}: {error.str()}")
                    if not (error or wanted.get(record.partition(), 0) == 0):
                        decision = orjson.loads(record.value())
                        if decisions.setdefault(decision["id"], decision) is not decision:
                            raise AssertionError(f"{self.topic} holds {decision['id']} twice")
                        wanted[record.partition()] -= 1
                    elif wanted.pop(record.partition(), None) is not None:
                        reader.pause([TopicPartition(self.topic, record.partition())])
        return decisions


class _Mark(NamedTuple):
    count: int
    cpu: float
    time: float


@dataclass(frozen=True, slots=True)
class Slices:
    """A measurement: one slice to warm up, and then ``repeats`` that count."""

    repeats: int
    seconds: float

    def microseconds(self, output: Output, backlog: int, cpu: Callable[[], float]) -> Timing:
        """CPU time per message. A slice ends early when it has had its share of the backlog."""
        share = backlog // (self.repeats + 2)
        with output.counter() as written:
            progress = _progress(written, cpu, backlog)
            marks = [next(progress)]
            for now in progress:
                last = marks[-1]
                if now.time - last.time >= self.seconds or now.count - last.count >= share:
                    marks.append(now)
                if len(marks) == self.repeats + 2:
                    break
        return Timing([1e6 * (b.cpu - a.cpu) / (b.count - a.count) for a, b in pairwise(marks[1:])])


def _progress(written: Callable[[], int], cpu: Callable[[], float], end: int) -> Iterator[_Mark]:
    """A mark right after each burst of output, so that any two compare like with like."""
    last = _Mark(0, cpu(), time.monotonic())
    while last.count < end:
        time.sleep(0.01)
        if (now := _Mark(written(), cpu(), time.monotonic())).count > last.count:
            yield (last := now)
        elif now.time - last.time > PATIENCE:
            raise TimeoutError(f"the output stands still at {now.count:,} of {end:,} records")
