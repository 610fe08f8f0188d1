"""Writes events to the input topics, each once even when a request has to be repeated."""

import asyncio
import time
from collections.abc import Mapping, Sequence

import numpy as np

from stream_app.broker.kafka.batches import MAX_PAYLOAD_BYTES, Batch, append
from stream_app.broker.kafka.log import KafkaLog
from stream_app.broker.kafka.writer import Producer
from stream_app.broker.routing import Routed, Router
from stream_app.errors import ServiceError
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.settings import Settings
from stream_app.state.log import LostError, Topic, TopicPartition

_DESCRIBED_SECONDS = 1
"""How soon added partitions are noticed. Until then, classifiers forward what is misplaced."""


class InputWriter:
    def __init__(self, settings: Settings, log: KafkaLog) -> None:
        self._topics, self._log, self._router = settings.topics, log, Router(settings)
        self._producer: Producer | None = None
        self._turn = asyncio.Lock()
        self._described: dict[Kind, tuple[Topic, float]] = {}

    async def write(
        self, kind: Kind, records: Records, stamp_ms: int | None = None
    ) -> dict[int, str]:
        """It returns when Kafka has them all, but for those rows that it names as too large."""
        topic = await self._topic(kind)
        routed = self._router.route(kind, records, topic.partitions)
        too_large = _too_large(routed)
        homes = np.where(np.isin(routed.rows, list(too_large)), -1, routed.partitions)
        outbox = {}
        for home in np.flatnonzero(np.bincount(homes[homes >= 0])).tolist():
            rows = np.flatnonzero(homes == home).tolist()
            values, keys = [routed.values[row] for row in rows], [routed.keys[row] for row in rows]
            outbox[TopicPartition(topic.name, home)] = append([], values, keys, stamp_ms)
        await self._produce(outbox)
        return too_large

    async def write_dead(self, letters: Sequence[DeadLetter]) -> None:
        at = TopicPartition(self._topics.name("dead-letters"), 0)
        await self._produce({at: append([], [letter.encode() for letter in letters])})

    async def _topic(self, kind: Kind) -> Topic:
        topic, asked = self._described.get(kind, (None, 0.0))
        if topic is None or time.monotonic() - asked > _DESCRIBED_SECONDS:
            [topic] = await self._log.describe([self._topics.name(kind)])
            self._described[kind] = topic, time.monotonic()
        return topic

    async def _produce(self, outbox: Mapping[TopicPartition, Sequence[Batch]]) -> None:
        async with self._turn:
            # One that fails or is cancelled no longer knows its sequence numbers, and is dropped.
            producer, self._producer = self._producer, None
            producer = producer or await Producer.start(self._log.cluster)
            try:
                await producer.write(outbox)
            except LostError as error:
                raise ServiceError(f"Kafka has lost records that it had taken ({error})") from None
            self._producer = producer


def _too_large(routed: Routed) -> dict[int, str]:
    # A key is part of its value, so only values past half the limit need a closer look.
    if max(map(len, filter(None, routed.values)), default=0) <= MAX_PAYLOAD_BYTES // 2:
        return {}
    return {
        row: f"a record of {len(value):,} bytes is too large for Kafka"
        for value, key, row in zip(routed.values, routed.keys, routed.rows.tolist(), strict=True)
        if value and len((key or "").encode()) + len(value) > MAX_PAYLOAD_BYTES
    }
