"""Tells from the journals when the classifiers have nothing left to do."""

import asyncio

from stream_app.broker.classifier import evidence, partition
from stream_app.broker.plumbing.cluster import Bound, Cluster, Place, connect, places
from stream_app.broker.plumbing.topics import INPUTS, Role, Topics
from stream_app.broker.worker import journal
from stream_app.settings import Settings


def all_committed(settings: Settings, topics: Topics) -> bool:
    """Whether every input record, and every forward that came of one, has had its commit."""

    async def look() -> bool:
        async with connect(settings.broker) as cluster:
            try:
                reached = await _positions(cluster, topics)
            except journal.LostError:
                return False
            ends = await cluster.offsets(places(topics, *INPUTS, Role.FORWARDS), Bound.END)
        return reached == ends

    return asyncio.run(look())


async def _positions(cluster: Cluster, topics: Topics) -> dict[Place, int]:
    async def entries(place: Place) -> list[journal.Entry]:
        return await journal.read(cluster, place, Bound.STABLE)

    [kept] = places(topics, Role.EVIDENCE_CHECKPOINTS)
    keeper = journal.last_progress(await entries(kept), evidence.Progress)
    positions = dict(keeper.positions) if keeper else {}
    for place in places(topics, Role.JOURNAL):
        if owner := journal.last_progress(await entries(place), partition.Progress):
            positions[Place(topics[Role.MESSAGES].name, place.partition)] = owner.messages
            positions[Place(topics[Role.FORWARDS].name, place.partition)] = owner.forwards
    return positions
