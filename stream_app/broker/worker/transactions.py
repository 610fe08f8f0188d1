"""Writes a journal, each addition in one transaction with the results that it led to.

A journal has one writer at a time. Whoever claims it fences the writer before, so a worker that
was frozen and wakes up can add nothing, here or to any other topic.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import msgspec
from aiokafka import AIOKafkaProducer, errors

from stream_app.broker.plumbing.cluster import REQUEST_TIMEOUT_MS, Place
from stream_app.broker.plumbing.connection import (
    RECORDS_PER_PRODUCER,
    client_options,
    close_producer,
)
from stream_app.broker.plumbing.retries import passing
from stream_app.broker.plumbing.wire import Batch, encode
from stream_app.broker.worker.journal import LostError, Tag, tagged
from stream_app.settings.broker import BrokerSettings

log = logging.getLogger(__name__)

STUCK_SECONDS = 10
_TRANSACTION_TIMEOUT_MS = 300_000
"""It can be long: a successor's claim aborts an open transaction at once."""
_ROOM_BYTES = 8 << 20
_CLAIM_SECONDS = 30
_CLOSE_SECONDS = 1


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
        self._abandoned = False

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
        if self._sent > RECORDS_PER_PRODUCER:
            raise LostError("its producer has used up its sequence numbers")
        self.append(Tag.PROGRESS, [msgspec.msgpack.encode(progress)])
        self.send(self._place, encode(self._own))
        outbox, self._outbox, self._own, self._gathered = self._outbox, defaultdict(list), [], 0
        self._sent += max(sum(batch.record_count() for batch in each) for each in outbox.values())

        self._began = time.monotonic()
        await self._producer.begin_transaction()
        try:
            # aiokafka would commit even after a failed send, so each is awaited first.
            firsts = await asyncio.gather(*map(self._deliver, outbox, outbox.values()))
        except asyncio.CancelledError:
            self._abandoned = True
            raise
        await self._producer.commit_transaction()
        self._began = math.inf
        return firsts[list(outbox).index(self._place)]

    async def close(self) -> None:
        if self._abandoned:
            # With no successor to abort it, it would hold up the readers of shared partitions.
            with suppress(TimeoutError, errors.KafkaError):
                await asyncio.wait_for(self._producer.abort_transaction(), _CLOSE_SECONDS)
        await close_producer(self._producer, _CLOSE_SECONDS)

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
    writer = Journal(producer, place)
    try:
        await _start(producer)
        yield writer
    except errors.KafkaError as error:
        # Fenced, timed out or cut off: the journal tells what became of the transaction.
        raise LostError(type(passing(error)).__name__) from error
    finally:
        # In a task of its own: aiokafka swallows a cancellation that comes while it closes.
        await asyncio.wait([asyncio.create_task(writer.close())], timeout=3 * _CLOSE_SECONDS)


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
