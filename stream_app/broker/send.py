"""Publishes events to the input topics, in an order that the service can rely on."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

import numpy as np
from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from stream_app.broker.connection import MAX_BATCH_BYTES, client_options, plain_errors
from stream_app.broker.topics import INPUTS, Role, ensure_topics
from stream_app.errors import ServiceError
from stream_app.events.reader import EventReader
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.pipeline.identity import partitions_of
from stream_app.settings import Settings

_BATCH_OVERHEAD = 80
"""What a batch of one record needs beside the key and the value."""
_RECORDS_PER_PRODUCER = 1 << 30
"""aiokafka's sequence numbers turn negative at 2³¹, and Kafka then rejects them."""
_CLOSING_SECONDS = 2

Keyed = Iterable[tuple[bytes | None, bytes | None]]


class Publisher:
    """Writes each record once, even when a request has to be repeated. A context manager.

    ``sent`` counts what Kafka has acknowledged, by the role of its topic.
    """

    def __init__(self, settings: Settings) -> None:
        self._broker = settings.broker
        self._reader = EventReader(settings)
        self.topics = ensure_topics(settings, (*INPUTS, Role.DEAD_LETTERS))
        self.sent: Counter[Role] = Counter()
        self._loop = asyncio.Runner()
        self._producer: AIOKafkaProducer | None = None
        self._renewal = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._loop:
            self._loop.run(self._disconnect())

    def publish(
        self,
        records: Mapping[Kind, Records],
        dead: Sequence[DeadLetter] = (),
        evidence_ms: int | None = None,
    ) -> list[DeadLetter]:
        """Send the evidence, and once Kafka has it, the messages. It returns when Kafka has all.

        Rows that are ``dead`` already, or too large for Kafka, go to the dead letters' topic and
        are returned. Records are stamped with the present, or evidence with ``evidence_ms``. An
        event's own time would not do: Kafka expires old records and rejects those of the future.
        """
        dead = list(dead)
        for kind in (Kind.ATTRIBUTES, Kind.EDGES, Kind.MESSAGES):
            if kind in records:
                stamp = None if kind is Kind.MESSAGES else evidence_ms
                self._deliver(Role(kind), self._route(kind, records[kind], dead), stamp)
        if dead:
            self._deliver(Role.DEAD_LETTERS, {0: ((None, letter.encode()) for letter in dead)})
        return dead

    def _route(self, kind: Kind, records: Records, dead: list[DeadLetter]) -> dict[int, Keyed]:
        """The records that each partition gets. Those that none can take join ``dead``."""
        values = records.values
        keys: list[bytes | None] = [None] * len(values)
        # All evidence goes to one partition, where it keeps its order.
        partitions = np.zeros(len(values), np.int64)
        if kind is Kind.MESSAGES:
            receivers = [receiver or "" for receiver in self._reader.receivers(values)]
            keys = [receiver.encode() or None for receiver in receivers]
            partitions[:] = partitions_of(receivers, self.topics[Role.MESSAGES].partitions)
        for row in _too_large(keys, values):
            reason = f"a record of {len(values[row] or b''):,} bytes is too large for Kafka"
            dead.append(DeadLetter(reason, records.origin(row), values[row], kind))
            partitions[row] = -1
        routes: dict[int, Keyed] = {}
        for partition in np.unique(partitions[partitions >= 0]).tolist():
            rows = np.flatnonzero(partitions == partition).tolist()
            routes[partition] = [(keys[row], values[row]) for row in rows]
        return routes

    def _deliver(self, role: Role, routes: Mapping[int, Keyed], stamp: int | None = None) -> None:
        async def to_all_partitions() -> None:
            producer = await self._connect()
            writes = [
                self._write(producer, role, partition, _batches(producer, records, stamp))
                for partition, records in routes.items()
            ]
            await asyncio.gather(*writes)

        try:
            with plain_errors(self._broker):
                self._loop.run(to_all_partitions())
        except TimeoutError:
            raise ServiceError(
                f"Kafka at {self._broker.address} took nothing for {self.topics[role].name}"
                f" in {self._broker.timeout:g} s"
            ) from None

    async def _write(
        self,
        producer: AIOKafkaProducer,
        role: Role,
        partition: int,
        batches: Iterable[BatchBuilder],
    ) -> None:
        for batch in batches:
            # An idempotent producer would retry for ever.
            async with asyncio.timeout(self._broker.timeout):
                await (
                    await producer.send_batch(batch, self.topics[role].name, partition=partition)
                )
            self.sent[role] += batch.record_count()

    async def _connect(self) -> AIOKafkaProducer:
        if self._producer is None or self.sent.total() >= self._renewal:
            await self._disconnect()
            self._renewal = self.sent.total() + _RECORDS_PER_PRODUCER
            self._producer = AIOKafkaProducer(
                **client_options(self._broker),
                enable_idempotence=True,
                max_batch_size=MAX_BATCH_BYTES,
            )
            async with asyncio.timeout(self._broker.timeout):
                await self._producer.start()
        return self._producer

    async def _disconnect(self) -> None:
        if self._producer is not None:
            # Only after a failure is anything left to flush, and that has been reported.
            with suppress(Exception):
                await asyncio.wait_for(self._producer.stop(), _CLOSING_SECONDS)
            await self._producer.client.close()


def _too_large(keys: Sequence[bytes | None], values: Sequence[bytes | None]) -> list[int]:
    room = MAX_BATCH_BYTES - _BATCH_OVERHEAD
    # A key is part of its value, so only values past half the room need a closer look.
    if max(map(len, filter(None, values)), default=0) <= room // 2:
        return []
    sizes = (len(key or b"") + len(value or b"") for key, value in zip(keys, values, strict=True))
    return [row for row, size in enumerate(sizes) if size > room]


def _batches(
    producer: AIOKafkaProducer, records: Keyed, stamp: int | None
) -> Iterator[BatchBuilder]:
    batch = producer.create_batch()
    for key, value in records:
        if batch.append(timestamp=stamp, key=key, value=value) is None:
            yield batch
            batch = producer.create_batch()
            batch.append(timestamp=stamp, key=key, value=value)
    yield batch
