"""Fetches committed records, a whole batch at a time."""

import asyncio
import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from aiokafka.protocol.fetch import FetchRequest
from kafka.errors import OffsetOutOfRangeError

from stream_app.broker.kafka.batches import decode, leader_epochs
from stream_app.broker.kafka.cluster import READ_COMMITTED, Cluster, answers_in
from stream_app.broker.kafka.requests import EpochEndRequest
from stream_app.state.log import Bound, Fetched, TopicPartition

_PARTITION_BYTES = 1 << 20
_FETCH_BYTES = 8 << 20
_STRAGGLER_SECONDS = 0.005


class KafkaReader:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._fetches: dict[int, asyncio.Task[dict[TopicPartition, Fetched]]] = {}
        self._stable: dict[TopicPartition, int] = {}
        self._epochs: dict[TopicPartition, tuple[int, int]] = {}
        """Where the last result ended, and the epoch of the leader that wrote that end."""

    def behind(self, positions: Mapping[TopicPartition, int]) -> int:
        return sum(max(0, self._stable.get(at, 0) - offset) for at, offset in positions.items())

    async def fetch(
        self, positions: Mapping[TopicPartition, int], wait: float
    ) -> dict[TopicPartition, Fetched]:
        """What follows the positions, from the first broker that has any or has waited enough."""
        for node, led in (await self.cluster.leaders(positions)).items():
            if node not in self._fetches:
                asked = {at: positions[at] for at in led}
                self._fetches[node] = asyncio.create_task(self._fetch(node, asked, wait))
        if not self._fetches:
            await asyncio.sleep(wait)
            return {}
        await asyncio.wait(self._fetches.values(), return_when=asyncio.FIRST_COMPLETED)
        if not all(task.done() for task in self._fetches.values()):
            # Brokers that fell out of step would each wait a whole round for their turn.
            await asyncio.wait(self._fetches.values(), timeout=_STRAGGLER_SECONDS)
        done = [node for node, task in self._fetches.items() if task.done()]
        return {
            at: fetched
            for node in done
            for at, fetched in self._fetches.pop(node).result().items()
            if fetched.start == positions.get(at) and fetched.end != fetched.start
        }

    async def _fetch(
        self, node: int, positions: Mapping[TopicPartition, int], wait: float
    ) -> dict[TopicPartition, Fetched]:
        # The broker fills its answer in this order, so no partition may always come last.
        turns = random.sample(list(positions), len(positions))
        asked = [(at.topic, [(at.partition, positions[at], _PARTITION_BYTES)]) for at in turns]
        request = FetchRequest(round(wait * 1000), 1, _FETCH_BYTES, READ_COMMITTED, asked)
        answers, found = answers_in(await self.cluster.send(node, request)), {}
        for at, (error, _, stable, _, aborted, *_, data) in answers.items():
            if error == OffsetOutOfRangeError.errno:
                found[at] = await self._gap(at, positions[at])
            elif await self.cluster.fine(error, at.topic):
                self._stable[at] = stable
                if data:
                    fetched = decode(data, positions[at], aborted or ())
                    found[at] = await self._checked(at, fetched, leader_epochs(data))
        return found

    async def _checked(
        self, at: TopicPartition, fetched: Fetched, epochs: list[tuple[int, int]]
    ) -> Fetched:
        """A gap in place of records that a new leader wrote over those that it had lost."""
        same_leader = not epochs or (fetched.start, epochs[0][1]) == self._epochs.get(at)
        if not same_leader and (kept := await self._kept(at, fetched.start)) < fetched.start:
            return Fetched(fetched.start, kept, gap=True)
        for first, epoch in epochs:
            if first < fetched.end:
                self._epochs[at] = fetched.end, epoch
        return fetched

    async def _gap(self, at: TopicPartition, position: int) -> Fetched:
        kept = await self._kept(at, position)
        start, end = [(await self.cluster.offsets([at], b))[at] for b in (Bound.START, Bound.END)]
        return Fetched(position, max(start, min(kept, end)), gap=True)

    async def _kept(self, at: TopicPartition, position: int) -> int:
        """How much of what we read up to a position the log still has (KIP-320)."""
        read_to, epoch = self._epochs.get(at, (-1, -1))
        while read_to == position and epoch >= 0:
            for node in await self.cluster.leaders([at]):
                if response := await self.cluster.send(node, EpochEndRequest(at, epoch)):
                    [(_, [(error, _, _, end)])] = response.topics
                    if await self.cluster.fine(error, at.topic):
                        return position if end < 0 else min(position, int(end))
        return position


@contextmanager
def reading(cluster: Cluster) -> Iterator[KafkaReader]:
    with cluster.apart() as own:
        reader = KafkaReader(own)
        try:
            yield reader
        finally:
            for fetch in reader._fetches.values():
                fetch.cancel()
