"""What the workers need of Kafka. There is one implementation on Kafka, and one in memory.

Every call waits for as long as brokers are away, and may be cancelled. What only an operator can
mend, such as a missing permission or a deleted topic, is a ``ServiceError``.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol, Self

import numpy as np

from engine.arrays import Ints
from stream_app.events.strings import AnyStrings, Strings


class TopicPartition(NamedTuple):
    topic: str
    partition: int


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    partitions: int
    id: str = field(default="", compare=False)
    """It tells a topic from an earlier one of the same name. Empty if the broker has no ids."""

    def __iter__(self) -> Iterator[TopicPartition]:
        return (TopicPartition(self.name, number) for number in range(self.partitions))


class Bound(Enum):
    START = auto()
    STABLE = auto()
    """Where the first open transaction begins, or the end."""
    END = auto()


def _no_strings() -> Strings:
    return Strings.of([])


def _no_rows() -> Ints:
    return np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class Fetched:
    """The committed records of one partition, from offset ``start`` up to ``end``.

    ``end`` also passes the markers and aborted records that follow, so there may be no values.
    """

    start: int
    end: int
    values: Strings = field(default_factory=_no_strings, repr=False)
    """asyncio spells out the result of a task, at a cost, and into the log if the task fails."""
    offsets: Ints = field(default_factory=_no_rows, repr=False)
    timestamps: Ints = field(default_factory=_no_rows, repr=False)
    """Microseconds."""
    keys: Strings = field(default_factory=_no_strings, repr=False)
    gap: bool = False
    """Whether the partition does not have ``start``. There are no values then, and ``end`` is the
    nearest offset that it has: its first if records expired, or its end if it lost some."""

    def first(self, rows: int) -> Self:
        """At most so many records."""
        if rows >= len(self.values):
            return self
        return self._part(slice(rows), self.start, int(self.offsets[rows]))

    def since(self, offset: int) -> Self:
        """The records from an offset on."""
        return self._part(slice(int(self.offsets.searchsorted(offset)), None), offset, self.end)

    def _part(self, rows: slice, start: int, end: int) -> Self:
        columns = self.values[rows], self.offsets[rows], self.timestamps[rows], self.keys[rows]
        return type(self)(start, end, *columns)


class LostError(Exception):
    """What is in memory may no longer match the journal, and must be read from it again."""


class Reader(Protocol):
    """Reads committed records, for one task at a time."""

    async def fetch(
        self, positions: Mapping[TopicPartition, int], wait: float
    ) -> dict[TopicPartition, Fetched]:
        """What follows the positions, a few megabytes at most, or nothing after ``wait`` seconds.

        Each result starts at its position, and ends elsewhere. A position is nearly always where
        the last result ended. Partitions come and go, often for just a few calls.
        """

    def behind(self, positions: Mapping[TopicPartition, int]) -> int:
        """How many offsets lay beyond these positions when they were last fetched."""


class Writer(Protocol):
    """Gathers records for any partitions, and commits them all or none."""

    def send(self, to: TopicPartition, values: AnyStrings, keys: AnyStrings | None = None) -> None:
        """Add records. It never blocks, and between commits another thread may call it."""

    async def commit(self) -> dict[TopicPartition, int]:
        """Commit what was gathered by the time of the call. Later records wait for the next.

        Returns the offset of the first record in each partition.
        Raises ``LostError`` if the writer was fenced, or cannot tell what became of the records.
        """


class Log(Protocol):
    """Any number of tasks may use it at once. No call waits behind a reader's long poll."""

    @property
    def in_touch(self) -> bool:
        """Whether a broker has answered lately."""

    async def describe(self, topics: Sequence[str]) -> list[Topic]:
        """The topics as they are now, in one request. It precedes every round of decisions."""

    async def grow(self, topic: str, partitions: int) -> None:
        """Give a topic at least this many partitions. Many processes may do so at once."""

    async def offsets(
        self, partitions: Iterable[TopicPartition], bound: Bound
    ) -> dict[TopicPartition, int]:
        """Asked of the brokers now. It precedes every round of decisions, so it must be cheap."""

    async def committed(
        self, group: str, partitions: Iterable[TopicPartition]
    ) -> dict[TopicPartition, int]:
        """The offsets that a consumer group has committed, where it has."""

    async def trim(self, starts: Mapping[TopicPartition, int]) -> None:
        """Delete the records before these offsets. What fails for now is left for the next call."""

    def reader(self) -> AbstractAsyncContextManager[Reader]:
        """A reader of its own."""

    def claim(self, journal: TopicPartition) -> AbstractAsyncContextManager[Writer]:
        """Become a journal's one writer, with the transactional id ``TOPIC.PARTITION``.

        The writer before is fenced, and what it left open is aborted, before this one is given.
        Leaving aborts an open transaction. Raises ``LostError`` if the claim is not granted.
        """
