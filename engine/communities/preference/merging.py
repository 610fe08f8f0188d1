"""Which neighbouring communities are really parts of one. A node counts for its first only."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints
from engine.communities.preference.memberships import NONE
from engine.communities.preference.ties import Ties
from engine.compiled import kernel

LEAST_LINK = 1.5
"""A single tie is no reason to merge."""
LEAST_DENSITY = 0.2
"""Beyond chance, two parts are tied at least this densely, relative to their union."""
NATS = 0.8
"""The log-likelihood that a merge may lose, for each nat it saves in saying who is where."""
CLIQUE_GUARD = 0.5
"""A part in which a share d of pairs is tied needs ties in this·d² of its pairs with the other."""
LOOSE = 0.3
"""That guard is not for a part that has less than this share of its ties inside."""
MUTUAL = 0.7
"""Two communities that give each other this share of their outer ties are one in any case."""


class _Links(NamedTuple):
    """Pairs of communities, the one of smaller volume first, and the weight between them."""

    smaller: Indices
    larger: Indices
    weights: Floats


class _Partition(NamedTuple):
    labels: Indices
    stale: Bools
    """The communities whose ties must be counted."""
    sizes: Ints
    volumes: Floats
    members: Indices
    """Their members, one community after another."""


@dataclass(frozen=True, slots=True, eq=False)
class Census:
    """The size, volume and inner weight of each community, and its links to the others."""

    ties: Ties
    labels: Indices
    sizes: Ints
    volumes: Floats
    inner: Floats
    links: _Links

    @classmethod
    def of(cls, ties: Ties, labels: Indices, count: int) -> Self:
        return cls._of_stale(ties, labels, np.ones(count + 1, np.bool_), np.zeros(count))

    def revised(self, labels: Indices, count: int) -> Self:
        """After some nodes have moved. It has only the links of the communities that changed."""
        moved, stale = np.flatnonzero(labels != self.labels), np.zeros(count + 1, np.bool_)
        stale[labels[moved]] = stale[self.labels[moved]] = True
        inner = np.pad(self.inner, (0, count - len(self.inner)))
        return self._of_stale(self.ties, labels, stale, np.where(stale[:-1], 0.0, inner))

    @classmethod
    def _of_stale(cls, ties: Ties, labels: Indices, stale: Bools, inner: Floats) -> Self:
        # In arrays by community, one more place at the end stands for NONE.
        count, room = len(inner), len(ties.indices) // 2
        stale[NONE] = False
        sizes, volumes = np.zeros(count + 1, np.int64), np.zeros(count + 1)
        partition = _Partition(labels, stale, sizes, volumes, np.empty(len(labels), np.uint32))
        links = _Links(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
        tally = np.zeros(count + 1), np.empty(count + 2, np.int32)
        grouped = _group(partition, ties.strengths, np.empty(count + 1, np.int64))
        found = _link(
            ties, partition._replace(members=partition.members[:grouped]), tally, inner, links
        )
        links = _Links(links.smaller[:found], links.larger[:found], links.weights[:found])
        return cls(ties, labels, sizes[:-1], volumes[:-1], inner, links)

    def alike(self, eagerness: float = 1.0) -> Bools:
        """For each link, whether its two communities are one. Eagerness relaxes every test."""
        a, b, between = self.links
        volume_a, volume_b, size_a = self.volumes[a], self.volumes[b], self.sizes[a]
        volume, size = volume_a + volume_b, size_a + self.sizes[b]
        inner = self.inner[a] + self.inner[b] + 2 * between

        excess = np.maximum(inner / volume**2 - 1 / self.ties.total, 0)
        dense = (
            between / (volume_a * volume_b) - 1 / self.ties.total
            > excess * LEAST_DENSITY / eagerness
        )

        # Degree-corrected block models with and without the boundary (Karrer and Newman 2011).
        own = _fit(self.inner, self.volumes**2)
        apart = own[a] + own[b] + 2 * _fit(between, volume_a * volume_b)
        saved = -2 * (_fit(size_a, size) + _fit(size - size_a, size))
        cheap = apart - _fit(inner, volume**2) < NATS * eagerness * saved

        # That model draws ties with replacement, and so underrates a clique.
        density = np.minimum(self.inner[a] / np.maximum(size_a * (size_a - 1), 1), 1)
        open_ = between / (size_a * (size - size_a)) >= density**2 * CLIQUE_GUARD / eagerness
        open_ |= self.inner[a] < LOOSE * volume_a

        mutual = 2 * between * eagerness > MUTUAL * (volume - inner + 2 * between)
        return dense & (cheap & open_ | mutual)

    def names(self, merging: Bools) -> Indices:
        """Each community's name after one round of merges along the given links.

        A community joins the larger one with the most E/√V. It waits if that one moves too,
        since it was never compared with their union. What is left of one node is dissolved.
        """
        a, b, between = (column[merging] for column in self.links)
        order = np.argsort(between / np.sqrt(self.volumes[b]), kind="stable")
        own = np.arange(len(self.sizes), dtype=np.int32)
        names = own.copy()
        names[a[order]] = b[order]
        names = np.where(names[names] == names, names, own)
        return np.where(np.bincount(names, self.sizes)[names] < 2, np.int32(NONE), names)


def _fit(count: Floats | Ints, room: Floats | Ints) -> Floats:
    """count·ln(count/room)/2, which is 0 for a count of 0."""
    return count * np.log(np.divide(count, room, out=np.ones(len(count)), where=count > 0)) / 2


@kernel
def _group(partition: _Partition, strengths: Floats, cursors: Ints) -> int:
    """Fill in sizes, volumes and members. Returns the number of members."""
    labels, stale, sizes, volumes, members = partition
    for node in range(len(labels)):
        sizes[labels[node]] += 1
        volumes[labels[node]] += strengths[node]
    grouped = 0
    for community in range(len(sizes)):
        cursors[community] = grouped
        grouped += sizes[community] * stale[community]
    for node in range(len(labels)):
        if stale[labels[node]]:
            members[cursors[labels[node]]] = node
            cursors[labels[node]] += 1
    return grouped


@kernel
def _link(
    ties: Ties, partition: _Partition, tally: tuple[Floats, Indices], inner: Floats, links: _Links
) -> int:
    """Fill in the inner weights and the links. Returns the number of links."""
    labels, stale, _, volumes, members = partition
    weight_to, met = tally
    found = count = 0
    for place, node in enumerate(members):
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            other = met[np.uint32(count)] = labels[np.uint32(ties.indices[tie])]
            count += weight_to[other] == 0
            weight_to[other] += ties.weights[tie]
        own = labels[node]
        if place + 1 < len(members) and labels[members[place + 1]] == own:
            continue
        inner[own] = weight_to[own]
        for other in met[:count]:
            weight, weight_to[other] = weight_to[other], 0.0
            if weight < LEAST_LINK or other < 0 or other == own:
                continue
            smaller = volumes[own] < volumes[other] or (
                volumes[own] == volumes[other] and own < other
            )
            if smaller or not stale[other]:
                links.smaller[found], links.larger[found] = (
                    (own, other) if smaller else (other, own)
                )
                links.weights[found] = weight
                found += 1
        count = 0
    return found
