"""Requests to the brokers that need no consumer group: fetches, offsets and trimming."""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from aiokafka import AIOKafkaClient, errors
from aiokafka.client import CoordinationType
from aiokafka.protocol.admin import DeleteRecordsRequest
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.offset import OffsetRequest

from stream_app.broker.plumbing.connection import client_options
from stream_app.broker.plumbing.retries import passing
from stream_app.broker.plumbing.topic_id import TopicIdRequest, error_and_id
from stream_app.broker.plumbing.topics import Role, Topics
from stream_app.broker.plumbing.wire import Fetched, decode
from stream_app.errors import ServiceError
from stream_app.settings.broker import BrokerSettings

log = logging.getLogger(__name__)

REQUEST_TIMEOUT_MS = 15_000
METADATA_AGE_MS = 5000
_PARTITION_BYTES = 1 << 20
_FETCH_BYTES = 8 << 20
_RETRY_SECONDS = 0.1
_STRAGGLER_SECONDS = 0.005
_MISSING_SECONDS = 20
"""A broker that has just started, or just made a topic, may deny it for a moment."""
_SILENT_SECONDS = 5
_READ_COMMITTED = 1


class Place(NamedTuple):
    topic: str
    partition: int


def places(topics: Topics, *roles: Role) -> list[Place]:
    found = [topics[role] for role in roles]
    return [Place(topic.name, number) for topic in found for number in range(topic.partitions)]


class Bound(Enum):
    """An offset of a partition, as the time and isolation level that ask Kafka for it."""

    START = -2, 0
    STABLE = -1, _READ_COMMITTED
    """Where the first open transaction begins, or the end."""
    END = -1, 0


class Cluster:
    """One connection to each broker. It waits for as long as brokers are away.

    A broker answers a connection's requests in turn, so whatever must not queue behind a long
    poll needs a ``Cluster`` of its own.
    """

    def __init__(self, client: AIOKafkaClient) -> None:
        self._client = client
        self._fetches: dict[int, asyncio.Task[dict[Place, Fetched]]] = {}
        self._missing_since: dict[str, float] = {}
        self._stable: dict[Place, int] = {}
        self._trimmed: dict[Place, int] = {}
        self.answered = time.monotonic()

    @property
    def in_touch(self) -> bool:
        """Whether a broker has answered lately."""
        return time.monotonic() - self.answered < _SILENT_SECONDS

    def partitions(self, topic: str) -> int:
        """The partition count in the latest metadata."""
        return len(self._client.cluster.partitions_for_topic(topic) or ())

    def behind(self, positions: Mapping[Place, int]) -> int:
        """How many offsets lay beyond these positions when they were last fetched."""
        return sum(max(0, self._stable.get(at, 0) - offset) for at, offset in positions.items())

    async def fetch(self, positions: Mapping[Place, int], wait: float) -> dict[Place, Fetched]:
        """What follows the positions, from the first broker that has any or has waited enough."""
        for broker, led in (await self._leaders(positions)).items():
            if broker not in self._fetches:
                asked = {place: positions[place] for place in led}
                self._fetches[broker] = asyncio.create_task(self._fetch(broker, asked, wait))
        if not self._fetches:
            await asyncio.sleep(wait)
            return {}
        await asyncio.wait(self._fetches.values(), return_when=asyncio.FIRST_COMPLETED)
        if not all(task.done() for task in self._fetches.values()):
            # Brokers that fell out of step would each wait a whole round for their turn.
            await asyncio.wait(self._fetches.values(), timeout=_STRAGGLER_SECONDS)
        done = [broker for broker, task in self._fetches.items() if task.done()]
        return {
            place: fetched
            for broker in done
            for place, fetched in self._fetches.pop(broker).result().items()
            if fetched.start == positions.get(place) and fetched.end != fetched.start
        }

    async def read(self, place: Place, start: int, end: int) -> AsyncIterator[Fetched]:
        """One partition from ``start`` until ``end`` is passed. Many may read at once."""
        while start < end:
            for broker in await self._leaders([place]):
                for fetched in (await self._fetch(broker, {place: start}, _RETRY_SECONDS)).values():
                    yield fetched
                    start = fetched.end

    async def offsets(self, wanted: Iterable[Place], bound: Bound) -> dict[Place, int]:
        moment, isolation = bound.value
        wanted, found = set(wanted), dict[Place, int]()
        while wanted - found.keys():
            for broker, led in (await self._leaders(wanted - found.keys())).items():
                request = OffsetRequest(-1, isolation, _by_topic((each, moment) for each in led))
                for place, (error, _, offset, *_) in await self._ask(broker, request):
                    if await self._fine(place, error):
                        found[place] = offset
        return found

    async def topic_id(self, topic: str) -> str:
        """What tells the topic that has this name now from any that had it before."""
        place = Place(topic, 0)
        while True:
            for broker in await self._leaders([place]):
                if response := await self._send(broker, TopicIdRequest(topic)):
                    error, id = error_and_id(response)
                    if await self._fine(place, error):
                        return id

    async def trim(self, starts: Mapping[Place, int]) -> None:
        """Delete the records before these offsets. What fails for now is left for the next call."""
        new = [place for place, start in starts.items() if start > self._trimmed.get(place, 0)]
        for broker, led in (await self._leaders(new)).items():
            cuts = _by_topic((place, starts[place]) for place in led)
            request = DeleteRecordsRequest(cuts, REQUEST_TIMEOUT_MS)
            for place, (_, error, *_) in await self._ask(broker, request):
                if await self._fine(place, error):
                    self._trimmed[place] = starts[place]

    async def committed(self, group: str, wanted: Iterable[Place]) -> dict[Place, tuple[int, str]]:
        """The offsets that a consumer group has committed, each with its note."""
        request = OffsetFetchRequest(group, [(place.topic, [place.partition]) for place in wanted])
        while True:
            try:
                broker = await self._client.coordinator_lookup(CoordinationType.GROUP, group)
                response = await self._client.send(broker, request)
                if response.error_code:
                    raise errors.for_code(response.error_code)(group)
            except errors.KafkaError as error:
                await self._outlast(error)
            else:
                found = _answers(response)
                return {place: (offset, note) for place, (offset, note, _) in found if offset >= 0}

    async def _fetch(
        self, broker: int, positions: Mapping[Place, int], wait: float
    ) -> dict[Place, Fetched]:
        # The broker fills its answer in this order, so no partition may always come last.
        turns = random.sample(list(positions), len(positions))
        asked = [(at.topic, [(at.partition, positions[at], _PARTITION_BYTES)]) for at in turns]
        request = FetchRequest(round(wait * 1000), 1, _FETCH_BYTES, _READ_COMMITTED, asked)
        found = {}
        for place, (error, _, stable, _, aborted, *_, data) in await self._ask(broker, request):
            if error == errors.OffsetOutOfRangeError.errno:
                first = await self.offsets([place], Bound.START)
                found[place] = replace(decode(b"", positions[place]), end=first[place], gap=True)
            elif await self._fine(place, error):
                self._stable[place] = stable
                if data:
                    found[place] = decode(data, positions[place], aborted or ())
        return found

    async def _leaders(self, wanted: Iterable[Place]) -> dict[int, list[Place]]:
        """The places by the broker that leads them, without those that have no leader now."""
        leaders = defaultdict(list)
        for place in wanted:
            leader = self._client.cluster.leader_for_partition(place)
            if leader is None:
                await self._client.add_topic(place.topic)
                leader = self._client.cluster.leader_for_partition(place)
            if leader is None:
                await self._fine(place, errors.UnknownTopicOrPartitionError.errno)
            elif leader < 0:
                await self._fine(place, errors.LeaderNotAvailableError.errno)
            else:
                leaders[leader].append(place)
        return leaders

    async def _ask(self, broker: int, request: object) -> list[tuple[Place, list[Any]]]:
        response = await self._send(broker, request)
        return _answers(response) if response else []

    async def _send(self, broker: int, request: object) -> Any:
        """The broker's response, or None if the request is worth repeating."""
        try:
            response = await self._client.send(broker, request)
        except errors.KafkaError as error:
            await self._outlast(error)
            return None
        self.answered = time.monotonic()
        return response

    async def _fine(self, place: Place, code: int) -> bool:
        """Whether a partition's answer can be used. If not, the request is worth repeating."""
        if not code:
            self._missing_since.pop(place.topic, None)
            return True
        if code == errors.UnknownTopicOrPartitionError.errno:
            since = self._missing_since.setdefault(place.topic, time.monotonic())
            if time.monotonic() - since > _MISSING_SECONDS and await self._lacks(place):
                raise ServiceError(f"the topic {place.topic} was deleted, or may not be used")
        await self._outlast(errors.for_code(code)(place.topic))
        return False

    async def _lacks(self, place: Place) -> bool:
        fresh = await self._client.force_metadata_update()
        return bool(fresh) and place.partition >= self.partitions(place.topic)

    async def _outlast(self, error: errors.KafkaError) -> None:
        if not passing(error).retriable:
            log.warning("a request failed, and is tried again: %s", error)
        await asyncio.sleep(_RETRY_SECONDS)
        await self._client.force_metadata_update()


@asynccontextmanager
async def connect(broker: BrokerSettings) -> AsyncIterator[Cluster]:
    client = AIOKafkaClient(
        **client_options(broker),
        request_timeout_ms=REQUEST_TIMEOUT_MS,
        metadata_max_age_ms=METADATA_AGE_MS,
    )
    cluster = Cluster(client)
    try:
        await client.bootstrap()
        yield cluster
    finally:
        for fetch in cluster._fetches.values():
            fetch.cancel()
        await client.close()


def _by_topic(numbers: Iterable[tuple[Place, int]]) -> list[tuple[str, list[tuple[int, int]]]]:
    topics = defaultdict(list)
    for place, number in numbers:
        topics[place.topic].append((place.partition, number))
    return list(topics.items())


def _answers(response: Any) -> list[tuple[Place, list[Any]]]:
    return [
        (Place(topic, partition), answer)
        for topic, partitions, *_ in response.topics
        for partition, *answer in partitions
    ]
