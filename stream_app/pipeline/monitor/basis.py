"""What a snapshot takes over from the one before."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.communities.graph import entries_of
from engine.communities.tracking import Lineage
from engine.compiled import kernel
from stream_app.pipeline.monitor.communities import METHODS, Method
from stream_app.pipeline.monitor.counts import CommunityCounts
from stream_app.pipeline.monitor.snapshot import Fit, Snapshot
from stream_app.pipeline.monitor.ties import Ties

_MOST_MOVED = 0.02
"""When a greater share of the nodes has moved, few have no neighbour that did."""


@dataclass(frozen=True, slots=True, eq=False)
class Basis:
    """It holds no graph, so the earlier one's memory is free while communities are sought."""

    number: int
    fit: Fit
    slots: Ints
    crisp: dict[str, Floats]
    """By slot."""
    lineages: dict[Method, Lineage]
    counts: dict[Method, tuple[CommunityCounts, CommunityCounts]]
    """What the communities received, and what they sent."""
    member_inner: dict[Method, Floats]

    @classmethod
    def empty(cls, classes: int) -> Self:
        none = CommunityCounts.empty(classes)
        lineages = dict.fromkeys(METHODS, Lineage.empty())
        return cls(0, Fit(), none.keys, {}, lineages, dict.fromkeys(METHODS, (none, none)), {})

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        lineages = {found.method: found.lineage for found in snapshot.methods}
        counts = {found.method: (found.received, found.sent) for found in snapshot.methods}
        inner = {found.method: found.cohesion.member_inner for found in snapshot.methods}
        crisp = snapshot.declarations.crisp
        return cls(snapshot.number, snapshot.fit, snapshot.slots, crisp, lineages, counts, inner)

    def altered(self, crisp: dict[str, Floats], former: Ints) -> Bools:
        """The nodes whose attributes, given by node, differ from those that they had."""
        altered = np.zeros(len(former), np.bool_)
        for name, values in crisp.items():
            earlier = self.crisp.get(name)
            was = np.nan if earlier is None else np.append(earlier[self.slots], np.nan)[former]
            altered |= (values != was) & ~(np.isnan(values) & np.isnan(was))
        return altered

    def known_inner(self, method: Method, lineage: Lineage, ties: Ties) -> Floats | None:
        """The ``member_inner`` of those whose ties, communities and neighbours are as they were."""
        graph, moved = ties.graph, np.flatnonzero(lineage.moved)
        if method not in self.member_inner or len(moved) > _MOST_MOVED * graph.node_count:
            return None
        stale = ties.active | lineage.moved | (ties.former < 0)
        stale[graph.indices[entries_of(graph.indptr, moved)]] = True
        old = self.lineages[method].cover.offsets, self.member_inner[method]
        new = lineage.cover.offsets, np.empty(len(lineage.cover.communities))
        _carry_over(old, new, ties.former, stale)
        return new[1]


@kernel
def _carry_over(
    old: tuple[Ints, Floats], new: tuple[Ints, Floats], former: Ints, stale: Bools
) -> None:
    (old_offsets, old_values), (offsets, values) = old, new
    for node in range(len(former)):
        for entry in range(offsets[node], offsets[node + 1]):
            was = old_offsets[former[node]] + entry - offsets[node]
            values[entry] = np.nan if stale[node] else old_values[was]
