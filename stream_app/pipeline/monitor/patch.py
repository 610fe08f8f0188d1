"""Merges a graph's rows with the ties that changed."""

import ctypes
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from engine.arrays import Array, Bools, Floats, Indices, Ints
from engine.communities.cores import side_by_side
from engine.communities.graph import Graph, fetch_ahead
from engine.compiled import kernel
from stream_app.pipeline.monitor.held_graph import LARGE_GRAPH

LAST_KEY = np.iinfo(np.int64).max
SAME_NUMBERS = np.empty(0, np.int32)

_Rows = tuple[Ints, Indices, Floats]


class Patch(NamedTuple):
    former: Ints
    """Each node's number in the old graph, or -1."""
    number: Indices
    """The reverse, or ``SAME_NUMBERS``."""
    rounds: Iterable[tuple[Ints, Floats]]
    """Pairs of nodes from both ends, rising and ended by ``LAST_KEY``, with their new weights."""
    most: int
    """How many ties change at most."""
    active: Bools
    """Gets a mark for each node whose ties have changed."""

    def applied(self, graph: Graph) -> Graph:
        """A large graph is written over, if its arrays have room."""
        former, number, room = self.former, self.number, len(graph.indices) + 2 * self.most + 1
        indices, weights = cast(Indices, graph.indices.base), cast(Floats, graph.weights.base)
        if graph.tie_count <= LARGE_GRAPH or room > len(indices):
            indices, weights = _arrays(room)
        for keys, changed in self.rounds:
            old = graph.indptr, graph.indices, graph.weights
            if graph.indices.base is indices:
                shift = len(graph.indices), len(keys)
                moves = partial(_set_aside, indices, *shift), partial(_set_aside, weights, *shift)
                old = graph.indptr, *side_by_side(*moves, graph.tie_count)
            indptr = np.zeros(len(former) + 1, np.int64)
            _patch(old, former, number, keys, changed, (indptr, indices, weights), self.active)
            graph = Graph(indptr, indices[: indptr[-1]], weights[: indptr[-1]])
            if number is not SAME_NUMBERS:
                former, number = np.arange(len(former)), SAME_NUMBERS
        return graph


def _arrays(entries: int) -> tuple[Indices, Floats]:
    """For a large graph they have room to grow, which takes no memory until it is used."""
    if entries > 2 * LARGE_GRAPH:
        entries *= 2
        # glibc keeps the gaps between small arrays, and a large graph cannot be put in them.
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
            trim(0)
    return np.empty(entries, np.int32), np.empty(entries)


def _set_aside(array: Array, count: int, by: int) -> Array:
    """Move the first entries up, so that a merge into their place never overtakes its reading."""
    ctypes.memmove(array[by:].ctypes.data, array.ctypes.data, count * array.itemsize)
    return cast(Array, array[by : by + count])


@kernel
def _patch(
    old: _Rows,
    former: Ints,
    number: Indices,
    keys: Ints,
    changed: Floats,
    new: _Rows,
    active: Bools,
) -> None:
    """Merge each renumbered row with its changes. The keys end with one that is never reached."""
    (old_indptr, old_indices, old_weights), (indptr, indices, weights) = old, new
    count = change = 0
    for node in range(len(former)):
        entry = end = 0
        if former[node] >= 0:
            entry, end = old_indptr[former[node]], old_indptr[former[node] + 1]
        if keys[change] >> 32 != node:  # Most rows are only copied.
            first = count
            for at in range(np.uint64(entry), np.uint64(end)):
                other = old_indices[at]
                if len(number):
                    fetch_ahead(number, old_indices, at)
                    other = number[np.uint32(other)]
                indices[np.uint64(count)], weights[np.uint64(count)] = other, old_weights[at]
                count += other >= 0
            active[node] |= count - first != end - entry
            entry = end
        while entry < end or keys[change] >> 32 == node:
            other = 0
            if entry < end:
                other = number[old_indices[entry]] if len(number) else old_indices[entry]
            key = node << 32 | other if entry < end else LAST_KEY
            if other < 0:
                active[node] = True
                entry += 1
                continue
            was = 0.0
            if key <= keys[change]:
                was = old_weights[entry]
                entry += 1
            weight = was
            if key >= keys[change]:
                other, weight = keys[change] & 0xFFFFFFFF, changed[change]
                active[node] |= weight != was
                change += 1
            indices[count], weights[count] = other, weight
            count += weight > 0
        indptr[node + 1] = count
