"""Publishes events to the input topics, in an order that the service can rely on."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from aiokafka import AIOKafkaProducer

from stream_app.broker.clients.blocking import complete
from stream_app.broker.plumbing.connection import (
    RECORDS_PER_PRODUCER,
    client_options,
    close_producer,
    plain_errors,
)
from stream_app.broker.plumbing.topics import INPUTS, Role, ensure_topics
from stream_app.broker.plumbing.wire import MAX_PAYLOAD_BYTES, encode
from stream_app.errors import ServiceError
from stream_app.events.fields import Fields
from stream_app.events.layout import Layout
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.pipeline.identity import partitions_of
from stream_app.settings import Settings

_CLOSING_SECONDS = 2


class _Share(NamedTuple):
    partition: int
    values: Sequence[bytes | None]
    keys: Sequence[str | None] | None = None


class Publisher:
    """Writes each record once, even when a request has to be repeated. A context manager.

    ``sent`` counts what Kafka has acknowledged, by the role of its topic.
    """

    def __init__(self, settings: Settings) -> None:
        self._broker = settings.broker
        fields = settings.fields.messages
        self._receiver_only = Layout(fields, [name for name, _ in fields if name != "receiver"])
        self.topics = ensure_topics(settings, (*INPUTS, Role.DEAD_LETTERS))
        self.sent: Counter[Role] = Counter()
        self._loop = asyncio.Runner()
        self._producer: AIOKafkaProducer | None = None
        self._renewal = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._loop:
            complete(self._loop, self._disconnect())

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
            if records.get(kind):
                stamp = None if kind is Kind.MESSAGES else evidence_ms
                self._deliver(Role(kind), self._route(kind, records[kind], dead), stamp)
        if dead:
            self._deliver(Role.DEAD_LETTERS, [_Share(0, [letter.encode() for letter in dead])])
        return dead

    def _route(self, kind: Kind, records: Records, dead: list[DeadLetter]) -> list[_Share]:
        """The records that each partition gets. Those that none can take join ``dead``."""
        values = records.values
        keys: Sequence[str | None]
        if kind is Kind.MESSAGES:
            receivers = self._first_receivers(records)
            homes = partitions_of(receivers, self.topics[Role.MESSAGES].partitions)
            keys = receivers if all(receivers) else [each or None for each in receivers]
        else:
            # All evidence goes to one partition, where it keeps its order.
            keys, homes = [None] * len(values), np.zeros(len(values), np.int64)
        for row in _too_large(keys, values):
            reason = f"a record of {len(values[row] or b''):,} bytes is too large for Kafka"
            dead.append(DeadLetter(reason, records.origin(row), values[row], kind))
            homes[row] = -1
        shares = []
        for home in np.flatnonzero(np.bincount(homes[homes >= 0])).tolist():
            rows = np.flatnonzero(homes == home).tolist()
            shares.append(_Share(home, [values[row] for row in rows], [keys[row] for row in rows]))
        return shares

    def _first_receivers(self, records: Records) -> list[str]:
        """A message that has none gets "", and is sent all the same: the service says why."""
        ids, counts = Fields(self._receiver_only, records).receivers()
        return ids if counts is None else [ids[at] for at in (counts.cumsum() - counts).tolist()]

    def _deliver(self, role: Role, shares: list[_Share], stamp_ms: int | None = None) -> None:
        topic, patience = self.topics[role].name, self._broker.timeout

        async def write(producer: AIOKafkaProducer, share: _Share) -> None:
            for batch in encode(share.values, share.keys, transactional=False, stamp_ms=stamp_ms):
                async with asyncio.timeout(patience):  # An idempotent producer retries for ever.
                    delivery = await producer.send_batch(batch, topic, partition=share.partition)
                    await delivery
                self.sent[role] += batch.record_count()

        async def write_all() -> None:
            producer = await self._connect()
            await asyncio.gather(*(write(producer, share) for share in shares))

        try:
            with plain_errors(self._broker):
                complete(self._loop, write_all())
        except TimeoutError:
            silence = f"took nothing for {topic} in {patience:g} s"
            raise ServiceError(f"Kafka at {self._broker.address} {silence}") from None

    async def _connect(self) -> AIOKafkaProducer:
        if self._producer is None or self.sent.total() >= self._renewal:
            await self._disconnect()
            self._renewal = self.sent.total() + RECORDS_PER_PRODUCER
            self._producer = AIOKafkaProducer(
                **client_options(self._broker), enable_idempotence=True
            )
            async with asyncio.timeout(self._broker.timeout):
                await self._producer.start()
        return self._producer

    async def _disconnect(self) -> None:
        if self._producer is not None:
            await close_producer(self._producer, _CLOSING_SECONDS)


def _too_large(keys: Sequence[str | None], values: Sequence[bytes | None]) -> list[int]:
    # A key is part of its value, so only values past half the limit need a closer look.
    if max(map(len, filter(None, values)), default=0) <= MAX_PAYLOAD_BYTES // 2:
        return []
    return [
        row
        for row, (key, value) in enumerate(zip(keys, values, strict=True))
        if len((key or "").encode()) + len(value or b"") > MAX_PAYLOAD_BYTES
    ]
