"""One method's communities in one snapshot, with the figures that describe them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from engine.arrays import Floats, Indices, Ints
from engine.communities.cover import Cover
from engine.communities.quality import Cohesion
from engine.communities.tracking import Event, Lineage
from engine.compiled import kernel
from stream_app.pipeline.monitor.counts import CommunityCounts
from stream_app.pipeline.monitor.subjects import CommunitySubjects

Method = Literal["sugeno", "preference"]
METHODS: tuple[Method, Method] = "sugeno", "preference"
TOP_MEMBERS = 5
MAX_RELATED = 100


class Happening(NamedTuple):
    """A life-cycle event. A community that merged into another has ``died``, and names it."""

    community: str
    method: Method
    event: Event
    related: tuple[str, ...]
    size: int
    members: int
    """How many members it concerns."""


class TopMembers(NamedTuple):
    """For each community, its members with the highest scores, best first, padded with -1."""

    members: Indices
    scores: Floats


@dataclass(frozen=True, eq=False)
class Communities:
    """Rows are communities, numbered as in ``cover``, the oldest first."""

    method: Method
    lineage: Lineage
    cohesion: Cohesion
    leaders: TopMembers
    """By the weight of their ties inside."""
    received: CommunityCounts
    sent: CommunityCounts
    subjects: CommunitySubjects
    """The distinctive ones."""
    campaigns: CommunitySubjects
    """Those in which members take part."""

    def __len__(self) -> int:
        return len(self.lineage.ids)

    @property
    def cover(self) -> Cover:
        """Each node's communities, with the degrees last published."""
        return self.lineage.cover

    @property
    def sizes(self) -> Ints:
        return self.cover.sizes

    @cached_property
    def ids(self) -> list[str]:
        """The published ids, such as ``s4``."""
        return list(map(self.id, self.lineage.ids.tolist()))

    @cached_property
    def rows(self) -> dict[str, int]:
        """The row of each published id."""
        return {id: row for row, id in enumerate(self.ids)}

    @property
    def modularity(self) -> float:
        """At resolution 1, on the ties alone."""
        return self.cohesion.modularity()

    def id(self, number: int) -> str:
        return f"{self.method[0]}{number}"

    @cached_property
    def events(self) -> dict[str, list[Happening]]:
        """By id, every event since the last snapshot but ``continued``, the main one first."""
        events = {}
        for number, own in self.lineage.events.items():
            id = self.id(number)
            size = int(self.sizes[self.rows[id]]) if id in self.rows else 0
            events[id] = [
                Happening(id, self.method, e.event, self._ids(e.related), size, e.members)
                for e in own
            ]
        return events

    @cached_property
    def happenings(self) -> dict[str, Happening]:
        """By id, the main event."""
        return {id: events[0] for id, events in self.events.items()}

    def counted_once(self) -> list[Happening]:
        """The events, but a split only as its parent's, and a merger only as the survivor's."""
        both = zip(self.events.values(), self.lineage.events.values(), strict=True)
        return [
            happening
            for happenings, own in both
            for happening, event in zip(happenings, own, strict=True)
            if not event.echo
        ]

    def of(self, node: int) -> dict[str, float]:
        """A node's degree in each of its communities, the strongest first."""
        return {self.ids[row]: degree for row, degree in self.cover.memberships(node).items()}

    def _ids(self, numbers: tuple[int, ...]) -> tuple[str, ...]:
        return tuple(map(self.id, numbers[:MAX_RELATED]))


def top_members(cover: Cover, count: int, scores: Floats) -> TopMembers:
    """Of ``count`` communities. ``scores`` has one for each entry of the cover, none below 0."""
    top = np.full((count, TOP_MEMBERS), -1, np.int32)
    best = np.full(top.shape, -1.0)
    _rank_members(cover.offsets, cover.communities, scores, top, best)
    return TopMembers(top, best)


@kernel
def _rank_members(
    offsets: Ints, communities: Indices, scores: Floats, top: Indices, best: Floats
) -> None:
    for node in range(len(offsets) - 1):
        for entry in range(offsets[node], offsets[node + 1]):
            row, score, rank = communities[entry], scores[entry], TOP_MEMBERS
            while rank > 0 and score > best[row, rank - 1]:
                rank -= 1
                if rank + 1 < TOP_MEMBERS:
                    top[row, rank + 1], best[row, rank + 1] = top[row, rank], best[row, rank]
            if rank < TOP_MEMBERS:
                top[row, rank], best[row, rank] = node, score
