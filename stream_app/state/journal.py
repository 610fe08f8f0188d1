"""State kept in one partition of an internal topic: how it is written, and how it is recovered.

A journal is a run of transactions. Each holds changes to the state, the results that came with
them, and last the progress: how far the input had been read. Memory runs ahead of the journal.
That is safe, because nothing leaves but by the next commit, and state whose commit fails is thrown
away and recovered.

A journal has one writer at a time. Whoever claims it fences the writer before, so a worker that
was frozen and wakes up can add nothing, here or to any other topic.
"""

import asyncio
import logging
import math
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Mapping,
    Sequence,
)
from contextlib import aclosing, asynccontextmanager
from copy import deepcopy

import msgspec

from stream_app.errors import ServiceError
from stream_app.events.columns import check_format
from stream_app.events.strings import AnyStrings, Strings
from stream_app.state.entries import Classes, Entry, Holds, as_records, entries_in
from stream_app.state.feed import SHORT_POLL_SECONDS, read
from stream_app.state.log import Bound, Log, LostError, TopicPartition, Writer
from stream_app.state.progress import Progress, State, Stored
from stream_app.state.tasks import aside

logger = logging.getLogger(__name__)

STUCK_SECONDS = 10
_ROOM_BYTES = 8 << 20
_TRANSACTION_COST = 16 << 10
"""Reading a transaction back costs about as much as reading this many bytes."""
_TOLERATED_COST = 8 << 20
_LOOKS_FOR_A_MARKER = 100
"""Our own last transaction looks open until the broker has marked its end."""
_VERSIONED = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw])
Change = tuple[Holds, Iterable[bytes]]


class Journal:
    """Anyone may recover from it. Only the one that ``claim`` gives may be written."""

    def __init__(
        self, log: Log, at: TopicPartition, classes: Classes, writer: Writer | None = None
    ) -> None:
        self.log, self.at, self._classes, self._writer = log, at, classes, writer
        self.end = 0
        """The offset after the last progress."""
        self.gathered = 0
        """The bytes that wait for the next commit."""
        self.spent: dict[TopicPartition, int] = {}
        """How far the last commit lets the journal be trimmed."""
        self._changes: list[bytes] = []
        self._results: list[tuple[TopicPartition, Strings, AnyStrings | None]] = []
        self._cost = 0
        self._clock, self._began = asyncio.get_running_loop().time, math.inf

    @property
    def stuck(self) -> bool:
        """Whether Kafka has long been refusing a commit, as it does with too few replicas."""
        return self._clock() - self._began > STUCK_SECONDS

    @property
    def has_room(self) -> bool:
        """Whether to gather more. If not, Kafka has yet to take what was gathered."""
        return self.gathered < _ROOM_BYTES

    def outgrown(self, size: int) -> bool:
        """Whether the changes cost so much that it pays to write a state of this size instead."""
        return self._cost > 2 * size + _TOLERATED_COST

    async def recover(self, state: State[Stored]) -> bool:
        """Bring new state to the last commit. Returns whether there was any."""
        progress = await self.last_progress(type(state.progress))
        if progress is None:
            return False
        state.resume(progress)
        async with aclosing(self.entries(progress.begins, self.end)) as entries:
            async for entry in entries:
                ending = entry.holds == Holds.PROGRESS
                self._cost += _TRANSACTION_COST if ending else len(entry.piece)
                state.apply(entry)
        return True

    async def last_progress(self, kind: type[Stored]) -> Stored | None:
        if not (last := await self._last_entry()):
            return None
        self.end = last.offset + 1
        version, stored = _VERSIONED.decode(last.piece) if last.classes else (1, last.piece)
        check_format(version, f"progress in {self.at.topic}", kind.VERSION)
        if version == kind.VERSION:
            return msgspec.msgpack.decode(stored, type=kind)
        progress = kind.upgrade(version, msgspec.msgpack.decode(stored))
        if not progress.begins:  # The first release marked it with an entry.
            progress.begins = (await self.log.offsets([self.at], Bound.START))[self.at]
            async for entry in self.entries(progress.begins, self.end):
                progress.begins = entry.offset if entry.holds == Holds.RESET else progress.begins
        return progress

    async def entries(self, start: int, end: int) -> AsyncGenerator[Entry, None]:
        async with aclosing(read(self.log, self.at, start, end)) as batches:
            async for fetched in batches:
                if fetched.gap:
                    await self._explain_gap(start)
                for entry in entries_in(fetched, self.at):
                    if entry.offset < end:
                        yield entry
                        await asyncio.sleep(0)

    def append(self, holds: Holds, pieces: Iterable[bytes]) -> None:
        """Add a change to the state."""
        records = self._records(holds, pieces)
        self._changes += records
        self.gathered += sum(map(len, records))

    def pass_on(self, to: TopicPartition, holds: Holds, pieces: Iterable[bytes]) -> None:
        """Add entries for another internal topic."""
        self.send(to, self._records(holds, pieces))

    def send(self, to: TopicPartition, values: AnyStrings, keys: AnyStrings | None = None) -> None:
        """Add results for another topic."""
        if values:
            self._results.append((to, values := Strings.of(values), keys))
            self.gathered += values.nbytes

    def send_now(
        self, to: TopicPartition, values: Sequence[bytes | None], keys: Sequence[str]
    ) -> None:
        """Like ``send``, but it keeps no copy. Any thread may call it, between commits."""
        assert self._writer
        self._writer.send(to, values, keys)

    async def commit(
        self, progress: Progress, whole: Iterable[Change] | None = None
    ) -> dict[TopicPartition, int]:
        """Commit all that was gathered. More may be gathered meanwhile, for the next commit.

        ``whole`` is all of the state, which then replaces the journal. It is iterated on another
        thread. Returns the first offset that each partition got.
        """
        assert self._writer
        writer, changes, results = self._writer, self._changes, self._results
        self._changes, self._results, self.gathered = [], [], 0
        if whole is not None:
            progress.begins, self._cost = self.end + bool(self.end), 0  # Past the commit's marker.
        stored = deepcopy(progress)

        def write() -> int:
            for result in results:
                writer.send(*result)
            if whole is None:
                records, count, size = changes, len(changes), sum(map(len, changes))
            else:
                records, (count, size) = [], self._write_whole(writer, whole)
                stored.dumped = progress.dumped = size
            self._cost += size + _TRANSACTION_COST
            ending = msgspec.msgpack.encode((progress.VERSION, stored))
            writer.send(self.at, records + self._records(Holds.PROGRESS, [ending]))
            return count + 1

        count = write() if whole is None else await aside(write)
        self._began = self._clock()
        firsts = await writer.commit()
        self._began, self.end = math.inf, firsts[self.at] + count
        self.spent = {self.at: stored.begins}
        return firsts

    def _write_whole(self, writer: Writer, whole: Iterable[Change]) -> tuple[int, int]:
        """Piece by piece, to spare memory. Returns how many records, and how many bytes."""
        count = size = 0
        for holds, pieces in whole:
            for piece in pieces:
                writer.send(self.at, self._records(holds, [piece]))
                count, size = count + 1, size + len(piece)
        return count, size

    def _records(self, holds: Holds, pieces: Iterable[bytes]) -> list[bytes]:
        return as_records(holds, self._classes, pieces)

    async def _last_entry(self) -> Entry | None:
        for _ in range(_LOOKS_FOR_A_MARKER):
            start, stable, end = [
                (await self.log.offsets([self.at], bound))[self.at]
                for bound in (Bound.START, Bound.STABLE, Bound.END)
            ]
            if not self._writer or stable == end:
                break
            await asyncio.sleep(SHORT_POLL_SECONDS)
        else:
            # Reading would wait for minutes, until Kafka gives up on it. A new claim aborts it now.
            raise LostError("another worker has claimed it since, and has a transaction open")
        last, back = None, 2
        while not last and stable - back // 8 > start:
            async for entry in self.entries(max(start, stable - back), stable):
                last = entry
            back *= 8
        if start and not last:
            # A commit returns before readers can see it, and the trim behind it follows at once.
            raise LostError("it was trimmed up to a commit that cannot be read yet")
        return last

    async def _explain_gap(self, offset: int) -> None:
        """Only a later commit makes it right to trim what the last one needed."""
        if self.end:
            last = await Journal(self.log, self.at, self._classes)._last_entry()
            if last and last.offset < self.end:
                raise _deleted_early(self.at, offset)
        raise LostError("another worker trimmed it while it was read")


@asynccontextmanager
async def claim(log: Log, at: TopicPartition, classes: Classes) -> AsyncIterator[Journal]:
    """Become a journal's one writer. Only then is what it holds final."""
    async with log.claim(at) as writer:
        yield Journal(log, at, classes, writer)


async def persist(
    what: str, work: Callable[[], Awaitable[None]], still_ours: Callable[[], Awaitable[None]]
) -> None:
    """Do work that rests on a journal, and start it again from the journal whenever it is lost."""
    while True:
        try:
            await work()
        except LostError as error:
            logger.warning("%s starts again from its journal: %s", what, error)
        await still_ours()


def refuse_loss(
    positions: Mapping[TopicPartition, int],
    starts: Mapping[TopicPartition, int],
    ends: Mapping[TopicPartition, int],
) -> None:
    """Stop if an internal topic no longer has the offsets at which a journal says to go on.

    Ask for the starts before reading the journal, and for the ends after. A successor trims only
    behind its commits, so then its work cannot pass for a loss.
    """
    for at, offset in positions.items():
        if not starts[at] <= offset <= ends[at]:
            raise _deleted_early(at, offset)


def _deleted_early(at: TopicPartition, offset: int) -> ServiceError:
    return ServiceError(
        f"records of {at.topic} were deleted before they were used (partition {at.partition}, "
        f"offset {offset}): start afresh under another topics.prefix"
    )
