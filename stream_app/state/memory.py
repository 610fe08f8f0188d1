"""The log in memory, with Kafka's transactions, fencing and offsets."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from stream_app.errors import ServiceError
from stream_app.events.strings import AnyStrings, Strings
from stream_app.state.log import Bound, Fetched, LostError, Topic, TopicPartition

_STEP_SECONDS = 0.002
"""Each step of a request takes time, so that other tasks can come between them."""
_FETCH_RECORDS = 3000


@dataclass(slots=True)
class _Transaction:
    partitions: set[TopicPartition] = field(default_factory=set)
    committed: bool | None = None


class _Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    timestamp: int
    transaction: _Transaction


_OUTSIDE = _Transaction(committed=True)
_MARKER = _Record(None, None, 0, _Transaction(committed=False))


@dataclass(slots=True)
class _Partition:
    start: int = 0
    records: list[_Record] = field(default_factory=list)
    open_since: dict[int, int] = field(default_factory=dict)
    """The first offset of each open transaction, by the transaction's identity."""

    def offset(self, bound: Bound) -> int:
        end = self.start + len(self.records)
        stable = min(self.open_since.values(), default=end)
        return {Bound.START: self.start, Bound.STABLE: stable, Bound.END: end}[bound]

    def fetch(self, start: int) -> Fetched:
        nearest = min(max(start, self.start), self.offset(Bound.END))
        if nearest != start:
            return Fetched(start, nearest, gap=True)
        end = max(start, min(self.offset(Bound.STABLE), start + _FETCH_RECORDS))
        stored = enumerate(self.records[start - self.start : end - self.start], start)
        found = {offset: record for offset, record in stored if record.transaction.committed}
        return Fetched(
            start,
            end,
            Strings.of([record.value for record in found.values()]),
            np.array(list(found), np.int64),
            np.array([record.timestamp for record in found.values()], np.int64),
            Strings.of([record.key for record in found.values()]),
        )


class MemoryLog:
    """Besides what every log does, it lets a test be the producers and the operator."""

    in_touch = True

    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._topics: dict[str, Topic] = {}
        self._partitions: dict[TopicPartition, _Partition] = {}
        self._writers: dict[TopicPartition, _Writer] = {}
        self._written = asyncio.Event()
        self.group_offsets: dict[TopicPartition, int] = {}

    def create(self, name: str, partitions: int, id_: str = "") -> None:
        """Make a topic, in place of any that has its name."""
        self._topics[name] = topic = Topic(name, partitions, id_ or str(uuid4()))
        self._partitions |= {at: _Partition() for at in topic}

    def append(
        self,
        to: TopicPartition,
        records: Iterable[tuple[bytes | None, bytes | None]],
        transaction: _Transaction = _OUTSIDE,
    ) -> int:
        """Add keys with their values. Returns the first one's offset."""
        partition = self._partition(to)
        first = partition.offset(Bound.END)
        partition.records += [_Record(*record, self._now(), transaction) for record in records]
        if transaction.committed is None:
            transaction.partitions.add(to)
            partition.open_since.setdefault(id(transaction), first)
        self._written.set()
        return first

    def begin(self) -> _Transaction:
        """A transaction, to append in and then to end."""
        return _Transaction()

    def end(self, transaction: _Transaction, committed: bool) -> None:
        if transaction.committed is None:
            transaction.committed = committed
            for partition in map(self._partition, transaction.partitions):
                partition.records.append(_MARKER)
                partition.open_since.pop(id(transaction), None)
            self._written.set()

    def lose_last(self, at: TopicPartition, records: int) -> None:
        """What an unclean leader election does."""
        del self._partition(at).records[-records:]

    async def describe(self, topics: Sequence[str]) -> list[Topic]:
        await asyncio.sleep(_STEP_SECONDS)
        return [self._topics[name] for name in topics]

    async def grow(self, topic: str, partitions: int) -> None:
        await asyncio.sleep(_STEP_SECONDS)
        before = self._topics[topic]
        self._topics[topic] = replace(before, partitions=max(partitions, before.partitions))
        for at in self._topics[topic]:
            self._partitions.setdefault(at, _Partition())

    async def offsets(
        self, partitions: Iterable[TopicPartition], bound: Bound
    ) -> dict[TopicPartition, int]:
        await asyncio.sleep(_STEP_SECONDS)
        return {at: self._partition(at).offset(bound) for at in partitions}

    async def committed(
        self, group: str, partitions: Iterable[TopicPartition]
    ) -> dict[TopicPartition, int]:
        return {at: self.group_offsets[at] for at in partitions if at in self.group_offsets}

    async def trim(self, starts: Mapping[TopicPartition, int]) -> None:
        await asyncio.sleep(_STEP_SECONDS)
        for at, start in starts.items():
            partition = self._partition(at)
            if partition.start < start <= partition.offset(Bound.END):
                del partition.records[: start - partition.start]
                partition.start = start

    @asynccontextmanager
    async def reader(self) -> AsyncIterator["MemoryLog"]:
        yield self

    async def fetch(
        self, positions: Mapping[TopicPartition, int], wait: float
    ) -> dict[TopicPartition, Fetched]:
        await asyncio.sleep(_STEP_SECONDS)
        with suppress(TimeoutError):
            async with asyncio.timeout(wait):
                while not self._fetch(positions):
                    self._written.clear()
                    await self._written.wait()
        return self._fetch(positions)

    def behind(self, positions: Mapping[TopicPartition, int]) -> int:
        ends = {at: self._partition(at).offset(Bound.STABLE) for at in positions}
        return sum(max(0, ends[at] - offset) for at, offset in positions.items())

    @asynccontextmanager
    async def claim(self, journal: TopicPartition) -> AsyncIterator["_Writer"]:
        await asyncio.sleep(_STEP_SECONDS)
        if earlier := self._writers.get(journal):
            earlier.fence()
        writer = self._writers[journal] = _Writer(self)
        # A transaction that is cancelled stays open until the next claim, as after kill -9.
        yield writer

    def _fetch(self, positions: Mapping[TopicPartition, int]) -> dict[TopicPartition, Fetched]:
        stable = {at: self._partition(at).offset(Bound.STABLE) for at in positions}
        moved = {at: start for at, start in positions.items() if start != stable[at]}
        found = {at: self._partition(at).fetch(start) for at, start in moved.items()}
        return {at: fetched for at, fetched in found.items() if fetched.end != fetched.start}

    def _partition(self, at: TopicPartition) -> _Partition:
        if at not in self._partitions:
            raise ServiceError(f"the topic {at.topic} has no partition {at.partition}")
        return self._partitions[at]


class _Writer:
    def __init__(self, log: MemoryLog) -> None:
        self._log = log
        self._outbox: dict[TopicPartition, list[tuple[bytes | None, bytes | None]]] = {}
        self._transaction = _OUTSIDE
        self._fenced = False

    def send(self, to: TopicPartition, values: AnyStrings, keys: AnyStrings | None = None) -> None:
        columns = (Strings.of(each) for each in (keys or [None] * len(values), values))
        for record in zip(*columns, strict=True):
            self._outbox.setdefault(to, []).append(record)

    def fence(self) -> None:
        self._fenced = True
        self._log.end(self._transaction, committed=False)

    async def commit(self) -> dict[TopicPartition, int]:
        outbox, self._outbox = self._outbox, {}
        self._transaction, firsts = self._log.begin(), {}
        for to, records in outbox.items():
            await self._step()
            firsts[to] = self._log.append(to, records, self._transaction)
        await self._step()
        self._log.end(self._transaction, committed=True)
        await asyncio.sleep(_STEP_SECONDS)
        return firsts

    async def _step(self) -> None:
        await asyncio.sleep(_STEP_SECONDS)
        if self._fenced:
            raise LostError("another writer has claimed the journal")
