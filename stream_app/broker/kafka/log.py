"""The workers' log, on Kafka. ``stream_app.state.log`` says what each call promises."""

import asyncio
import struct
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from uuid import UUID

from aiokafka.client import CoordinationType
from aiokafka.protocol.admin import DeleteRecordsRequest
from aiokafka.protocol.commit import OffsetFetchRequest

from stream_app.broker.kafka.admin import add_partitions
from stream_app.broker.kafka.client import REQUEST_TIMEOUT_MS, RETRY_SECONDS
from stream_app.broker.kafka.cluster import Cluster, answers_in, by_topic, connect
from stream_app.broker.kafka.reader import KafkaReader, reading
from stream_app.broker.kafka.requests import TopicsRequest
from stream_app.broker.kafka.writer import KafkaWriter, claim
from stream_app.settings.broker import BrokerSettings
from stream_app.state.log import Bound, Topic, TopicPartition
from stream_app.state.tasks import aside

_SILENT_SECONDS = 5


class KafkaLog:
    def __init__(self, cluster: Cluster, upkeep: Cluster) -> None:
        self.cluster, self._upkeep = cluster, upkeep
        self._trimmed: dict[TopicPartition, int] = {}

    @property
    def in_touch(self) -> bool:
        return time.monotonic() - self.cluster.client.answered < _SILENT_SECONDS

    async def describe(self, topics: Sequence[str]) -> list[Topic]:
        found: dict[str, Topic] = {}
        while missing := [name for name in topics if name not in found]:
            response = await self.cluster.ask_any(TopicsRequest(missing))
            for error, name, high, low, _, partitions, *_ in response.topics:
                if await self.cluster.fine(error, name):
                    id_ = str(UUID(bytes=struct.pack(">qq", high, low))) if high or low else ""
                    found[name] = Topic(name, len(partitions), id_)
        return [found[name] for name in topics]

    async def grow(self, topic: str, partitions: int) -> None:
        async def enough() -> bool:
            return (await self.describe([topic]))[0].partitions >= partitions

        while not await enough():
            await aside(lambda: add_partitions(self.cluster.settings, topic, partitions))
            await asyncio.sleep(RETRY_SECONDS)

    async def offsets(
        self, partitions: Iterable[TopicPartition], bound: Bound
    ) -> dict[TopicPartition, int]:
        return await self.cluster.offsets(partitions, bound)

    async def committed(
        self, group: str, partitions: Iterable[TopicPartition]
    ) -> dict[TopicPartition, int]:
        request = OffsetFetchRequest(group, by_topic(partitions))
        response = await self._upkeep.ask_coordinator(CoordinationType.GROUP, group, request)
        return {at: offset for at, (offset, *_) in answers_in(response).items() if offset >= 0}

    async def trim(self, starts: Mapping[TopicPartition, int]) -> None:
        new = [at for at, start in starts.items() if start > self._trimmed.get(at, 0)]
        for node, led in (await self._upkeep.leaders(new)).items():
            request = DeleteRecordsRequest(by_topic(led, starts.get), REQUEST_TIMEOUT_MS)
            answers = answers_in(await self._upkeep.send(node, request))
            for at, (_, error, *_) in answers.items():
                if await self._upkeep.fine(error, at.topic):
                    self._trimmed[at] = starts[at]

    @asynccontextmanager
    async def reader(self) -> AsyncIterator[KafkaReader]:
        with reading(self.cluster) as reader:
            yield reader

    def claim(self, journal: TopicPartition) -> AbstractAsyncContextManager[KafkaWriter]:
        return claim(self.cluster, journal)


@asynccontextmanager
async def open_log(broker: BrokerSettings) -> AsyncIterator[KafkaLog]:
    async with connect(broker) as cluster:
        with cluster.apart() as upkeep:
            yield KafkaLog(cluster, upkeep)
