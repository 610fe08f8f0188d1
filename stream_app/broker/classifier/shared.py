"""The state that every classifier holds whole: the belief network, and all that was learned."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from msgspec import field

from engine.arrays import Ints
from stream_app.events.batches import Nodes, Verdicts
from stream_app.events.columns import Columns
from stream_app.pipeline.history import NEVER
from stream_app.pipeline.identity import hashes
from stream_app.pipeline.learning import Learner, Observations
from stream_app.pipeline.network import BeliefNetwork
from stream_app.settings import Settings
from stream_app.settings.belief import FrameSettings
from stream_app.state.classes import EVENTS, Events, unpack
from stream_app.state.entries import Classes, Entry, Holds
from stream_app.state.journal import Change
from stream_app.state.log import TopicPartition
from stream_app.state.progress import Progress


@dataclass(frozen=True, slots=True)
class NodeIds(Columns):
    node: list[str]


@dataclass(frozen=True, slots=True)
class Erasing(Columns):
    """Erased nodes of which edges, verdicts or observations may still be on their way."""

    node: list[str]
    time: Ints


class SharedProgress(Progress):
    attribute_names: set[str] = field(default_factory=set)

    @classmethod
    def upgrade(cls, version: int, stored: dict[str, Any]) -> Self:
        return cls(
            offsets={TopicPartition(*at): offset for at, offset in stored["positions"]},
            topic_ids=set(filter(None, stored["topic_ids"].values())),
            released_classes=Classes.released(stored["frames"]),
            attribute_names=set(stored["attribute_names"]),
        )


class SharedState:
    def __init__(self, settings: Settings, now: Callable[[], int]) -> None:
        self.progress = SharedProgress()
        self.network, self.learner = BeliefNetwork(settings, now), Learner(settings)
        self.erasing: dict[str, int] = {}
        self._classes = Classes.of(settings)

    def resume(self, progress: SharedProgress) -> None:
        self.progress = progress

    def apply(self, entry: Entry) -> None:
        released = self.progress.released_classes
        stored = entry.classes or released or self._classes
        if entry.holds in EVENTS:
            self.learn(unpack(EVENTS[entry.holds], entry, released, self._classes))
        elif entry.holds == Holds.NETWORK:
            self.network.load(entry.piece, FrameSettings(**stored._asdict()))
        elif entry.holds == Holds.LEARNER:
            self.learner.load(entry.piece)
        elif entry.holds == Holds.OBSERVATIONS and stored == self._classes:
            self.learner.observe(Observations.unpack(entry.piece))
        elif entry.holds == Holds.ERASED:
            self.erase_again(NodeIds.unpack(entry.piece).node)
        elif entry.holds == Holds.ERASING:
            self.watch_for(Erasing.unpack(entry.piece))

    def dump(self) -> list[Change]:
        """The state as of this call. The pieces are made as they are asked for."""
        erasing = Erasing([*self.erasing], np.array([*self.erasing.values()], np.int64))
        return [
            (Holds.NETWORK, self.network.dump()),
            (Holds.LEARNER, self.learner.dump()),
            (Holds.ERASING, erasing.pack()),
        ]

    def learn(self, events: Events) -> None:
        if isinstance(events, Verdicts):
            self.learner.learn(events)
            return
        self.network.learn(events)
        if isinstance(events, Nodes) and events.erased.any():
            erased = events.take(np.flatnonzero(events.erased))
            self.learner.erase(erased.node)
            self._note(Erasing(erased.node, erased.time))

    def watch_for(self, erased: Erasing) -> None:
        """Refuse their earlier edges. Whatever else still comes is left to ``erase_again``."""
        self.network.refuse_edges(hashes(erased.node), erased.time)
        self._note(erased)

    def erase_again(self, nodes: list[str]) -> None:
        self.learner.erase(nodes)
        for node in nodes:
            self.erasing.pop(node, None)

    def _note(self, erased: Erasing) -> None:
        for node, time in zip(erased.node, erased.time.tolist(), strict=True):
            self.erasing[node] = max(time, self.erasing.get(node, NEVER))
