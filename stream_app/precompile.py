"""Fills numba's cache by rehearsing the service without a broker. The image's build runs it.

A kernel is compiled for the types that it meets, so the real workers run, on a log in memory.
"""

import asyncio
import logging
from itertools import islice

import numpy as np

from engine.belief import Frame, Judge, Masses
from engine.belief.frame import MAX_CLASSES
from engine.communities.graph import Graph
from engine.communities.preference.balanced import BalancedGraph
from engine.communities.preference.stats import CommunityStats
from engine.text.training import train
from stream_app.broker.classifier.shared import NodeIds
from stream_app.broker.classifier.worker import ClassifierWorker
from stream_app.broker.kafka import batches
from stream_app.broker.monitor.worker import MonitorWorker
from stream_app.broker.topics import Role, partitions_for
from stream_app.demo.simulation import TICKS, Simulation, Tick
from stream_app.events.times import real_time
from stream_app.history.packed import cut
from stream_app.settings import Settings
from stream_app.settings.sources import load_settings
from stream_app.state.local_group import LocalGroups
from stream_app.state.log import Bound, TopicPartition
from stream_app.state.memory import MemoryLog

_SHORT_WINDOWS = (
    "fusion.window=5s",
    "fusion.max_messages=4000",
    "communities.window=10s",
    "communities.interval=200ms",
    "service.commit_interval=1ms",
)
_OTHER_METHODS = (
    "belief.mapping=image",
    "belief.reliability.messages=0.9",
    "communities.sugeno.theta=blend",
    "communities.preference.method=grow",
)
_ON_ONE_MATTER = b'{"sender": "a", "receiver": "b", "score": 0.6}'
_TICKS_A_SESSION = 40
_TICK_SECONDS = 0.02


async def rehearse(settings: Settings, ticks: int) -> None:
    """Play the demo's plot. The workers are started again several times, and so recover."""
    log, plot = MemoryLog(real_time), islice(Simulation(0), ticks)
    for role in Role:
        log.create(settings.topics.name(role), partitions_for(role, 2))
    while session := list(islice(plot, _TICKS_A_SESSION)):
        await _work(settings, log, session)


async def _work(settings: Settings, log: MemoryLog, ticks: list[Tick]) -> None:
    described = await log.describe([settings.topics.name(role) for role in Role])
    topics, join = dict(zip(Role, described, strict=True)), LocalGroups(log).join
    classifier = ClassifierWorker(settings, topics, log, join)
    monitor, stop = MonitorWorker(settings, topics, log, join), asyncio.Event()
    async with asyncio.TaskGroup() as workers:
        workers.create_task(classifier.run(stop))
        workers.create_task(monitor.run(stop))
        while not (classifier.ready and monitor.ready):
            await asyncio.sleep(_TICK_SECONDS)
        for tick in ticks:
            for kind, records in tick.records.items():
                to = TopicPartition(topics[Role(kind)].name, 0)
                log.append(to, [(None, value) for value in records.values])
            await asyncio.sleep(_TICK_SECONDS)
        log.append(TopicPartition(topics[Role.MESSAGES].name, 0), [(None, _ON_ONE_MATTER)] * 100)
        await asyncio.sleep(10 * _TICK_SECONDS)
        # The traffic is trimmed behind each snapshot.
        ends = await log.offsets(traffic := topics[Role.TRAFFIC], Bound.STABLE)
        while any(
            start < ends[at] for at, start in (await log.offsets(traffic, Bound.START)).items()
        ):
            await asyncio.sleep(_TICK_SECONDS)
        stop.set()


def main() -> None:
    logging.disable(logging.WARNING)  # The rehearsal overfills the window on purpose.
    asyncio.run(rehearse(load_settings(None, _SHORT_WINDOWS, {}), TICKS))
    for seeds in ("random", "betweenness"):
        others = *_SHORT_WINDOWS, *_OTHER_METHODS, f"communities.preference.grow.seeds={seeds}"
        asyncio.run(rehearse(load_settings(None, others, {}), 2 * _TICKS_A_SESSION))
    batches.warm_up()
    for classes in range(2, MAX_CLASSES + 1):  # A judge is compiled for each number of classes.
        Judge(Frame([f"c{number}" for number in range(classes)]))(Masses.vacuous(1))
    cut(next(NodeIds(["a"]).pack()), np.ones(1, np.bool_))
    pair = Graph.from_edges(2, [0], [1])  # Only faint communities are tested against chance.
    CommunityStats.unlinked(BalancedGraph.of(pair), np.zeros(2, np.int32), 1)  # For a huge graph.
    texts = [f"{words} {number}" for words in ("win cash", "see you") for number in range(5)]
    train(texts, np.repeat(np.array([1, 2], np.uint8), 5), ("spam", "ham")).model.read(texts, 1)


if __name__ == "__main__":
    main()
