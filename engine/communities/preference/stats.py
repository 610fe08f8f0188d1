"""What communities hold, and how they are linked. A node counts for its first community only."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints
from engine.communities.graph import fetch_ahead
from engine.communities.louvain.level import Labels
from engine.communities.preference.balanced import BalancedGraph, weight_of
from engine.communities.preference.choice import NONE
from engine.compiled import kernel, prefetch, step

LEAST_LINK = 1.5
"""A single tie is no reason to merge, and is not listed."""


class Links(NamedTuple):
    """Pairs of communities, the one of smaller volume first, and the weight between them."""

    smaller: Indices
    larger: Indices
    weights: Floats


class CommunityTotals(NamedTuple):
    """For each community."""

    size: Ints
    volume: Floats
    inner: Floats
    """The weight of the ties between members, counted at both ends."""
    ends: Ints
    """Its volume, and"""
    inner_ends: Ints
    """its inner weight, if every tie weighed 1."""


@dataclass(frozen=True, slots=True, eq=False)
class CommunityStats:
    ties: BalancedGraph
    labels: Indices
    totals: CommunityTotals
    links: Links

    @property
    def count(self) -> int:
        return len(self.totals.size)

    @property
    def inside(self) -> float:
        """The share of all weight that lies within communities."""
        return float(self.totals.inner.sum() / self.ties.whole.volume)

    @classmethod
    def of(cls, ties: BalancedGraph, labels: Indices, count: int) -> Self:
        return cls._taken(ties, labels, np.ones(count + 1, np.bool_), _no_totals(count))

    @classmethod
    def unlinked(cls, ties: BalancedGraph, labels: Indices, count: int) -> Self:
        """The totals alone, which cost one pass in the order of memory."""
        totals = _no_totals(count)
        _add_up(ties, labels, totals)
        return cls(ties, labels, totals, Links(labels[:0], labels[:0], totals.volume[:0]))

    def revised(self, labels: Indices, count: int) -> Self:
        """After some nodes have moved. It has only the links of the communities that changed."""
        moved, stale = np.flatnonzero(labels != self.labels), np.zeros(count + 1, np.bool_)
        stale[labels[moved]] = stale[self.labels[moved]] = True
        return self.recounted(labels, stale)

    def recounted(self, labels: Indices, stale: Bools) -> Self:
        """With the links of the stale communities. One more mark at the end stands for NONE."""
        totals = _no_totals(len(stale) - 1)
        for new, old in zip(totals, self.totals, strict=True):
            new[: self.count] = old * ~stale[: self.count]
        return self._taken(self.ties, labels, stale, totals)

    @classmethod
    def _taken(
        cls, ties: BalancedGraph, labels: Indices, stale: Bools, totals: CommunityTotals
    ) -> Self:
        stale[NONE] = False
        members, room = np.empty(len(labels), np.uint32), len(ties.indices) // 2
        grouped = _group(ties, labels, stale, totals, np.empty(len(stale), np.int64), members)
        links = Links(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
        scratch = np.zeros(len(stale)), np.empty(len(stale) + 1, np.int32)
        found = _link(ties, (labels, stale, members[:grouped]), scratch, totals, links)
        links = Links(links.smaller[:found], links.larger[:found], links.weights[:found])
        return cls(ties, labels, totals, links)


def _no_totals(count: int) -> CommunityTotals:
    size, ends, inner_ends = (np.zeros(count, np.int64) for _ in range(3))
    return CommunityTotals(size, np.zeros(count), np.zeros(count), ends, inner_ends)


@kernel
def _add_up(ties: BalancedGraph, labels: Indices, totals: CommunityTotals) -> None:
    for node in range(np.uint64(len(labels))):
        own, weight, ends = labels[node], 0.0, 0
        if own == NONE:
            continue
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            fetch_ahead(labels, ties.indices, tie)
            if len(ties.scales):
                fetch_ahead(ties.scales, ties.indices, tie)
            inside = labels[np.uint32(ties.indices[tie])] == own
            weight, ends = weight + weight_of(ties, node, tie) * np.float64(inside), ends + inside
        _add_member(ties, node, own, totals)
        totals.inner[own] += weight
        totals.inner_ends[own] += ends


@step
def _add_member(ties: BalancedGraph, node: int, community: int, totals: CommunityTotals) -> None:
    totals.size[community] += 1
    totals.volume[community] += ties.strengths[node]
    totals.ends[community] += ties.degrees[node]


@kernel
def _group(
    ties: BalancedGraph,
    labels: Indices,
    stale: Bools,
    totals: CommunityTotals,
    cursors: Ints,
    members: Labels,
) -> int:
    """List the members of the stale communities, one after another. Returns their number."""
    for node, label in enumerate(labels):
        if stale[label]:
            _add_member(ties, node, label, totals)
    grouped = 0
    for label, size in enumerate(totals.size):
        cursors[label] = grouped
        grouped += size * stale[label]
    for node, label in enumerate(labels):
        if stale[label]:
            members[cursors[label]] = node
            cursors[label] += 1
    return grouped


@kernel
def _link(
    ties: BalancedGraph,
    partition: tuple[Indices, Bools, Labels],
    scratch: tuple[Floats, Indices],
    totals: CommunityTotals,
    links: Links,
) -> int:
    """Fill in what is inside, and the links. Returns the number of links.

    In `stale` and the scratch, one more position at the end stands for NONE.
    """
    labels, stale, members = partition
    weight_to, met = scratch
    found = count = inside = 0
    last = len(members) - 1
    for position, node in enumerate(members):
        # Members lie anywhere in memory, so ask early for those that come next.
        prefetch(ties.indptr, members[min(position + 12, last)])
        prefetch(ties.indices, ties.indptr[members[min(position + 4, last)]])
        prefetch(ties.weights, ties.indptr[members[min(position + 4, last)]])
        own = labels[node]
        soon = members[min(position + 2, last)]
        for tie in range(ties.indptr[soon], ties.indptr[soon + 1]):
            prefetch(labels, ties.indices[np.uint64(tie)])
            prefetch(ties.scales, ties.indices[np.uint64(tie)] * (len(ties.scales) > 0))
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            other = met[np.uint32(count)] = labels[np.uint32(ties.indices[tie])]
            count += weight_to[other] == 0
            weight_to[other] += weight_of(ties, node, tie)
            inside += other == own
        if position < last and labels[members[position + 1]] == own:
            continue
        totals.inner[own], totals.inner_ends[own] = weight_to[own], inside
        for other in met[:count]:
            weight, weight_to[other] = weight_to[other], 0.0
            if weight < LEAST_LINK or other < 0 or other == own:
                continue
            smaller = (totals.volume[own], own) < (totals.volume[other], other)
            if smaller or not stale[other]:
                links.smaller[found] = own if smaller else other
                links.larger[found] = other if smaller else own
                links.weights[found] = weight
                found += 1
        count = inside = 0
    return found
