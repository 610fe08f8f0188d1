"""State kept in one partition of an internal topic, and committed with the results it led to.

A journal has one writer at a time. Whoever claims it fences the writer before, so a worker that
was frozen and wakes up can add nothing, here or to any other topic.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from enum import IntEnum
from typing import NamedTuple, TypeVar

import msgspec
from aiokafka import AIOKafkaProducer, errors

from stream_app.broker.plumbing.cluster import REQUEST_TIMEOUT_MS, Bound, Cluster, Place
from stream_app.broker.plumbing.connection import client_options
from stream_app.broker.plumbing.retries import passing
from stream_app.broker.plumbing.wire import Batch, encode
from stream_app.errors import ServiceError
from stream_app.events.columns import FormatError
from stream_app.settings import Settings
from stream_app.settings.broker import BrokerSettings

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
STUCK_SECONDS = 10
_TRANSACTION_TIMEOUT_MS = 300_000
"""It can be long: a successor's claim aborts an open transaction at once."""
_ROOM_BYTES = 8 << 20
_LAST_SEQUENCE = 2**31 - 2**26
"""aiokafka wraps sequence numbers to negative ones, which Kafka rejects."""
_CLAIM_SECONDS = 30
_CLOSE_SECONDS = 1

Stored = TypeVar("Stored")


class Tag(IntEnum):
    """What a record of an internal topic holds. Its second byte, after the format's version."""

    PROGRESS = 0
    """The last record of each transaction: how far the input had been read."""
    HELD = 1
    MESSAGES = 2
    DECISIONS = 3
    NODES = 4
    EDGES = 5
    RESET = 6
    """What follows replaces all that went before."""
    NETWORK = 7
    GRAPH = 8
    VIEW = 9
    FRAMES = 10


class Entry(NamedTuple):
    offset: int
    tag: Tag
    piece: bytes


class LostError(Exception):
    """What is in memory may no longer match the journal, and must be read from it again."""


class Journal:
    """Gathers records for any topics, and commits them together with its own."""

    def __init__(self, producer: AIOKafkaProducer, place: Place) -> None:
        self._producer = producer
        self._place = place
        self._own: list[bytes] = []
        self._outbox: defaultdict[Place, list[Batch]] = defaultdict(list)
        self._gathered = 0
        self._sent = 0
        self._began = math.inf

    @property
    def stuck(self) -> bool:
        """Whether Kafka has long been refusing a commit, as it does with too few replicas."""
        return time.monotonic() - self._began > STUCK_SECONDS

    @property
    def has_room(self) -> bool:
        """Whether to read more input. If not, Kafka has yet to take what was gathered."""
        return self._gathered < _ROOM_BYTES

    def send(self, place: Place, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self._outbox[place].append(batch)
            self._gathered += batch.size()

    def append(self, tag: Tag, pieces: Iterable[bytes]) -> int:
        """Add to the journal itself. Returns the number of bytes."""
        records = tagged(tag, pieces)
        self._own += records
        size = sum(map(len, records))
        self._gathered += size
        return size

    async def commit(self, progress: msgspec.Struct) -> int:
        """Commit all that was gathered. Returns the offset of its first record in the journal.

        More may be gathered meanwhile, for the next commit.
        """
        if self._sent > _LAST_SEQUENCE:
            raise LostError("its producer has used up its sequence numbers")
        self.append(Tag.PROGRESS, [msgspec.msgpack.encode(progress)])
        self.send(self._place, encode(self._own))
        outbox, self._outbox, self._own, self._gathered = self._outbox, defaultdict(list), [], 0
        self._sent += max(sum(batch.record_count() for batch in each) for each in outbox.values())

        self._began = time.monotonic()
        await self._producer.begin_transaction()
        # aiokafka would commit even after a failed send, so each is awaited first.
        firsts = await asyncio.gather(*map(self._deliver, outbox, outbox.values()))
        await self._producer.commit_transaction()
        self._began = math.inf
        return firsts[list(outbox).index(self._place)]

    async def _deliver(self, place: Place, batches: list[Batch]) -> int:
        offsets: list[int] = []
        for batch in batches:
            delivery = await self._producer.send_batch(
                batch, place.topic, partition=place.partition
            )
            offsets.append((await delivery).offset)
        return offsets[0]


@asynccontextmanager
async def claim(broker: BrokerSettings, place: Place) -> AsyncIterator[Journal]:
    """Become the journal's one writer. What the last one left open is aborted first."""
    producer = AIOKafkaProducer(
        **client_options(broker),
        transactional_id=f"{place.topic}.{place.partition}",
        transaction_timeout_ms=_TRANSACTION_TIMEOUT_MS,
        request_timeout_ms=REQUEST_TIMEOUT_MS,
        retry_backoff_ms=20,
    )
    try:
        await _start(producer)
        yield Journal(producer, place)
    except errors.KafkaError as error:
        # Fenced, timed out or cut off: the journal tells what became of the transaction.
        raise LostError(type(passing(error)).__name__) from error
    finally:
        # In a task of its own: aiokafka swallows a cancellation that comes while it closes.
        await asyncio.wait([asyncio.create_task(_close(producer))], timeout=2 * _CLOSE_SECONDS)


async def _start(producer: AIOKafkaProducer) -> None:
    try:
        async with asyncio.timeout(_CLAIM_SECONDS):
            # A broker that is shutting down names no brokers, which aiokafka does not expect.
            await producer.client.bootstrap()
            if not producer.client.cluster.brokers():
                raise LostError("no broker is available")
            await producer.start()
    except TimeoutError:
        raise LostError("Kafka did not grant its claim in time") from None


async def _close(producer: AIOKafkaProducer) -> None:
    with suppress(TimeoutError, errors.KafkaError):
        await asyncio.wait_for(producer.stop(), _CLOSE_SECONDS)
    await producer.client.close()


async def persist(
    what: str, work: Callable[[], Awaitable[None]], still_ours: Callable[[], Awaitable[None]]
) -> None:
    """Do work that rests on a journal, and start it again from the journal whenever it is lost."""
    while True:
        try:
            await work()
        except LostError as error:
            log.warning("%s starts again from its journal: %s", what, error)
        await still_ours()


async def entries(cluster: Cluster, place: Place, start: int, end: int) -> AsyncIterator[Entry]:
    async for fetched in cluster.read(place, start, end):
        if fetched.gap:
            raise LostError("another worker trimmed it while it was read")
        for offset, value in zip(fetched.offsets.tolist(), fetched.values, strict=True):
            if offset < end:
                yield Entry(offset, *untagged(value, place))


async def read(cluster: Cluster, place: Place, until: Bound = Bound.END) -> list[Entry]:
    """A whole journal. Its writer reads to the end, and others to what is stable."""
    start = await cluster.offsets([place], Bound.START)
    end = await cluster.offsets([place], until)
    return [entry async for entry in entries(cluster, place, start[place], end[place])]


def last_progress(journal: list[Entry], kind: type[Stored]) -> Stored | None:
    return msgspec.msgpack.decode(journal[-1].piece, type=kind) if journal else None


def since_reset(journal: list[Entry]) -> list[Entry]:
    resets = [row for row, entry in enumerate(journal) if entry.tag == Tag.RESET]
    return journal[max(resets, default=0) :]


def tagged(tag: Tag, pieces: Iterable[bytes]) -> list[bytes]:
    return [bytes((FORMAT_VERSION, tag)) + piece for piece in pieces]


def untagged(record: bytes | None, place: Place) -> tuple[Tag, bytes]:
    if not record or record[0] != FORMAT_VERSION:
        raise FormatError(
            f"{place.topic} holds a record that is not of format {FORMAT_VERSION}: run the "
            "release that wrote it, or start afresh under another topics.prefix"
        )
    return Tag(record[1]), record[2:]


def missing(place: Place, offset: int) -> ServiceError:
    return ServiceError(
        f"records of {place.topic} were deleted before they were used (partition "
        f"{place.partition}, offset {offset}): start afresh under another topics.prefix"
    )


def frames(settings: Settings) -> dict[str, object]:
    """The settings that give a stored mass its meaning."""
    return {f"belief.frames.{name}": classes for name, classes in settings.belief.frames}


def refuse_changes(
    stored: Mapping[str, object],
    present: Mapping[str, object],
    place: Place,
    otherwise: str = "start afresh under another topics.prefix, naming the same input topics",
) -> None:
    """Stop before state is read under settings other than those it was written with."""
    for name, value in present.items():
        was, now = (msgspec.json.encode(each).decode() for each in (stored.get(name), value))
        if was != now:
            raise ServiceError(
                f"{name} is {now}, but the state in {place.topic} was built with {was}. "
                f"Set it back, or {otherwise}"
            )
