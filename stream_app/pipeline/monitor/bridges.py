"""The other communities to which a community is most tied, and through which of its members."""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats, Indices, Ints
from engine.communities.cores import on_all_cores
from engine.communities.cover import Cover, Members, member_lists
from engine.communities.graph import Graph
from engine.compiled import kernel, prefetch, step

TOP_BRIDGES = 3

_TIES_AT_ONCE, _MEMBERS_A_LOT = 512, 400_000
# For each community met: the weight, the member at hand and its part, and the best such pair.
_OTHER, _TOTAL, _MEMBER, _CARRIED, _BEST_MEMBER, _MOST_CARRIED = range(_COLUMNS := 6)

_Rows = tuple[Ints, Indices, Floats]


class Bridges(NamedTuple):
    """A row for each community asked about, the heaviest first, padded with -1."""

    communities: Indices
    weights: Floats
    members: Indices
    """The member with the most weight of ties to that community."""

    def part(self, rows: slice) -> "Bridges":
        return Bridges(self.communities[rows], self.weights[rows], self.members[rows])


def bridges(graph: Graph, cover: Cover, rows: Ints) -> Bridges:
    """Of some communities. A neighbour that is no member counts for its strongest community."""
    shape = len(rows), TOP_BRIDGES
    found = Bridges(np.full(shape, -1, np.int32), np.zeros(shape), np.full(shape, -1, np.int32))
    if not len(rows):
        return found
    ties = graph.indptr, graph.indices, graph.weights
    labels, members = cover.labels, member_lists(cover)

    def fill(lot: slice) -> None:
        marks = np.zeros(len(labels) // 8 + 1, np.uint8)
        places = np.zeros(cover.count + 1, np.uint32)  # The last is for nodes without a community.
        _find(ties, labels, members, rows[lot], marks, places, found.part(lot))

    lots = np.flatnonzero(np.diff(cover.sizes[rows].cumsum() // _MEMBERS_A_LOT)) + 1
    on_all_cores(fill, list(starmap(slice, pairwise([0, *lots.tolist(), len(rows)]))))
    return found


@kernel
def _find(
    ties: _Rows,
    labels: Indices,
    members: Members,
    rows: Ints,
    marks: Bytes,
    places: NDArray[np.uint32],
    found: Bridges,
) -> None:
    """``marks`` has a bit for each node, which is set while its community is at hand.

    ``places`` has the row in ``met`` of each community met, so that the sums stay in the cache.
    """
    room, met = len(labels) + _TIES_AT_ONCE, np.empty((len(places) + 1, _COLUMNS))
    leaving = np.empty(room, np.int64), np.empty(room, np.int32), np.empty(room)
    owners, others, weights = leaving
    for position, row in enumerate(rows):
        first, end, count = members.starts[row], members.starts[row + 1], 0
        for node in members.nodes[first:end]:
            marks[node >> 3] |= 1 << (node & 7)
        member = first
        while member < end:
            member, listed = _list_leaving(ties, members.nodes, (member, end), marks, leaving)
            for tie in range(listed):
                prefetch(labels, others[tie])
            for tie in range(listed):
                others[tie] = labels[np.uint32(others[tie])]
                prefetch(places, others[tie])
            for tie in range(listed):
                if not places[others[tie]]:
                    places[others[tie]] = count = count + 1
                    _start(met[count], others[tie])
                _add(met[places[others[tie]]], owners[tie], weights[tie])
        for place in range(1, count + 1):
            places[int(met[place, _OTHER])] = 0
            if met[place, _OTHER] >= 0:
                _rank(found, position, met[place])
        for node in members.nodes[first:end]:
            marks[node >> 3] = 0


@step
def _list_leaving(
    ties: _Rows, nodes: Indices, span: tuple[int, int], marks: Bytes, leaving: _Rows
) -> tuple[int, int]:
    """List the next members' ties to unmarked nodes. Gives the member to go on at, and the count.

    Members lie all over memory, so the rows of those that come later are asked for early.
    """
    (indptr, indices, weights), (owners, others, listed_weights) = ties, leaving
    (member, end), listed, last = span, 0, len(nodes) - 1
    while member < end and listed < _TIES_AT_ONCE:
        node, later = nodes[member], nodes[min(member + 12, last)]
        prefetch(indptr, nodes[min(member + 32, last)])
        for tie in range(indptr[later], min(indptr[later + 1] + 7, indptr[later] + 64), 8):
            prefetch(indices, tie)
            prefetch(weights, tie)
        for tie in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            other, at = np.uint32(indices[tie]), np.uint64(listed)
            owners[at], others[at], listed_weights[at] = node, other, weights[tie]
            listed += 1 - (marks[np.uint32(other >> 3)] >> (other & 7) & 1)
        member += 1
    return member, listed


@step
def _start(sums: Floats, other: int) -> None:
    for column in range(_COLUMNS):
        sums[column] = 0.0
    sums[_OTHER] = other


@step
def _add(sums: Floats, member: int, weight: float) -> None:
    carried = weight + sums[_CARRIED] * (sums[_MEMBER] == member)
    sums[_TOTAL] += weight
    sums[_MEMBER], sums[_CARRIED] = member, carried
    sums[_BEST_MEMBER] = member if carried > sums[_MOST_CARRIED] else sums[_BEST_MEMBER]
    sums[_MOST_CARRIED] = max(carried, sums[_MOST_CARRIED])


@step
def _rank(found: Bridges, row: int, sums: Floats) -> None:
    rank = TOP_BRIDGES
    while rank > 0 and sums[_TOTAL] > found.weights[row, rank - 1]:
        rank -= 1
        if rank + 1 < TOP_BRIDGES:
            found.communities[row, rank + 1] = found.communities[row, rank]
            found.weights[row, rank + 1] = found.weights[row, rank]
            found.members[row, rank + 1] = found.members[row, rank]
    if rank < TOP_BRIDGES:
        found.communities[row, rank], found.weights[row, rank] = sums[_OTHER], sums[_TOTAL]
        found.members[row, rank] = sums[_BEST_MEMBER]
