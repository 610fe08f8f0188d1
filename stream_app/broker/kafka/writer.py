"""Writes whole record batches, each once however often it has to be sent.

A journal has one writer at a time. Whoever claims it fences the writer before, so a worker that
was frozen and wakes up can add nothing, there or to any other topic.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from threading import Lock
from typing import Any, Self

from aiokafka.client import CoordinationType
from aiokafka.protocol.transaction import (
    AddPartitionsToTxnRequest,
    EndTxnRequest,
    InitProducerIdRequest,
)

from stream_app.broker.kafka.batches import Batch, append
from stream_app.broker.kafka.cluster import Cluster, by_topic
from stream_app.broker.kafka.requests import ProduceRequest
from stream_app.errors import ServiceError
from stream_app.events.strings import AnyStrings
from stream_app.state.log import LostError, TopicPartition

Outbox = Mapping[TopicPartition, Sequence[Batch]]

_SEQUENCES = 1 << 31
_TRANSACTION_TIMEOUT_MS = 300_000
"""It can be long: a successor's claim aborts an open transaction at once."""
_CLAIM_SECONDS = 30
_CLOSE_SECONDS = 1


class Producer:
    """An idempotent producer, for one task at a time. After an error it is of no more use."""

    def __init__(self, cluster: Cluster, granted: Any, transactional_id: str | None = None) -> None:
        self._cluster, self._transactional_id = cluster, transactional_id
        self.identity: tuple[int, int] = granted.producer_id, granted.producer_epoch
        self.written: Counter[TopicPartition] = Counter()

    @classmethod
    async def start(cls, cluster: Cluster) -> Self:
        while True:
            granted = await cluster.ask_any(InitProducerIdRequest(None, 0))
            if await cluster.fine(granted.error_code, "a producer id"):
                return cls(cluster, granted)

    async def write(self, outbox: Outbox) -> dict[TopicPartition, int]:
        """Returns the offset of each partition's first record, once all replicas have them all."""
        firsts: dict[TopicPartition, int] = {}
        # A request holds one batch for each partition.
        for turn in range(max(map(len, outbox.values()), default=0)):
            batches = {at: each[turn] for at, each in outbox.items() if turn < len(each)}
            firsts = await self._produce(batches) | firsts
        return firsts

    async def _produce(self, batches: Mapping[TopicPartition, Batch]) -> dict[TopicPartition, int]:
        name = self._transactional_id
        for at, batch in batches.items():
            batch.seal(*self.identity, self.written[at] % _SEQUENCES, transactional=bool(name))

        def request(led: list[TopicPartition]) -> ProduceRequest:
            return ProduceRequest(name, by_topic(led, lambda at: batches[at].data))

        answers = await self._cluster.ask_leaders(batches, request)
        self.written.update({at: batch.count for at, batch in batches.items()})
        return {at: offset for at, (_, offset, *_) in answers.items()}


class KafkaWriter:
    """Gathers records for any partitions, and commits them in one transaction."""

    def __init__(self, cluster: Cluster, granted: Any, transactional_id: str) -> None:
        self._cluster, self._id = cluster, transactional_id
        self._producer = Producer(cluster, granted, transactional_id)
        self._outbox: defaultdict[TopicPartition, list[Batch]] = defaultdict(list)
        self._lock = Lock()
        self._open: asyncio.Task[dict[TopicPartition, int]] | None = None
        """The writing of a transaction that has not been told to commit yet."""

    def send(self, to: TopicPartition, values: AnyStrings, keys: AnyStrings | None = None) -> None:
        if values:
            with self._lock:
                append(self._outbox[to], values, keys)

    async def commit(self) -> dict[TopicPartition, int]:
        with self._lock:
            outbox, self._outbox = self._outbox, defaultdict(list)
        if not outbox:
            return {}
        self._open = asyncio.create_task(self._write(outbox))
        await asyncio.wait([self._open])
        firsts, self._open = self._open.result(), None
        await self._end(commit=True)
        return firsts

    async def close(self) -> None:
        """Abort what is open. With no successor to do so, it would hold up other readers."""
        if self._open:
            with suppress(TimeoutError, LostError, ServiceError):
                async with asyncio.timeout(_CLOSE_SECONDS):
                    # A batch that came after the abort would count towards the next transaction.
                    await self._open
                    await self._end(commit=False)

    async def _write(self, outbox: Outbox) -> dict[TopicPartition, int]:
        identity = self._producer.identity
        await self._ask(AddPartitionsToTxnRequest(self._id, *identity, by_topic(outbox)))
        return await self._producer.write(outbox)

    async def _end(self, *, commit: bool) -> None:
        await self._ask(EndTxnRequest(self._id, *self._producer.identity, commit))

    async def _ask(self, request: object) -> None:
        await self._cluster.ask_coordinator(CoordinationType.TRANSACTION, self._id, request)


@asynccontextmanager
async def claim(cluster: Cluster, journal: TopicPartition) -> AsyncIterator[KafkaWriter]:
    """Become the journal's one writer. What the last one left open is aborted first."""
    name = f"{journal.topic}.{journal.partition}"
    with cluster.apart() as own:
        try:
            async with asyncio.timeout(_CLAIM_SECONDS):
                writer = KafkaWriter(own, await _granted(own, name), name)
        except TimeoutError:  # By now the partition may be another worker's.
            raise LostError("Kafka did not grant its claim in time") from None
        try:
            yield writer
        finally:
            await writer.close()


async def _granted(cluster: Cluster, name: str) -> Any:
    timeout_ms = _TRANSACTION_TIMEOUT_MS
    while True:
        request = InitProducerIdRequest(name, timeout_ms)
        granted = await cluster.ask_coordinator(CoordinationType.TRANSACTION, name, request)
        if not granted.error_code:
            return granted
        timeout_ms //= 2  # It was above the brokers' transaction.max.timeout.ms.
