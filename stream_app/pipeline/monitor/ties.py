"""Turns the last snapshot's graph into the next one, by the ties that changed.

A tie's weight is its declared edges' weights plus ln(1 + the worth of its messages). Nodes are
numbered in the order of their names, so the graph is the same however its events were ordered.
"""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints, distinct
from engine.communities.graph import Graph
from engine.compiled import kernel
from engine.pairs import ends, joined
from stream_app.events.batches import MILLION
from stream_app.pipeline.monitor.ledger.edges import declared_weights
from stream_app.pipeline.monitor.ledger.ledger import Frozen

# Sorting holds the GIL, so names are sorted in parts that each take a few milliseconds.
_SORTED_AT_ONCE = 20_000
_SAMPLED = 200
_LAST = np.iinfo(np.int64).max

Rows = tuple[Ints, Indices, Floats]


@dataclass(frozen=True, slots=True, eq=False)
class Ties:
    nodes: list[str]
    slots: Ints
    graph: Graph
    former: Ints
    """Each node's number in the graph before, or -1."""
    left: list[str]
    """The nodes of the graph before that are gone."""
    active: Bools
    """The ends of the ties that came, went or changed in weight."""

    @classmethod
    def empty(cls) -> Self:
        none = np.empty(0, np.int64)
        graph = Graph(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))
        return cls([], none, graph, none, [], np.empty(0, np.bool_))

    def advanced(self, earlier: Frozen, frozen: Frozen) -> "Ties":
        """The ties of ``frozen``, given that these are the ties of ``earlier``."""
        stays = frozen.present[self.slots]
        nodes, slots, former = self._ordered(stays, frozen)
        number = np.full(len(frozen.names), -1)
        number[slots] = np.arange(len(slots))
        keys, weights = _changes(earlier, frozen, number)

        old, most = self.graph, len(self.graph.indices) + len(keys)
        new = np.zeros(len(slots) + 1, np.int64), np.empty(most, np.int32), np.empty(most)
        active = np.zeros(len(slots), np.bool_)
        before = old.indptr, old.indices, old.weights
        _patch(before, former, number[self.slots].astype(np.int32), keys, weights, new, active)
        graph = Graph(new[0], new[1][: new[0][-1]], new[2][: new[0][-1]])
        left = [self.nodes[node] for node in np.flatnonzero(~stays).tolist()]
        return Ties(nodes, slots, graph, former, left, active)

    def _ordered(self, stays: Bools, frozen: Frozen) -> tuple[list[str], Ints, Ints]:
        """The nodes now present by name, with their slots and their former numbers."""
        arrived = frozen.present.copy()
        arrived[self.slots] = False
        kept = np.flatnonzero(stays)
        if len(kept) == len(stays) and not arrived.any():
            return self.nodes, self.slots, kept
        names = cast(list[str], frozen.names)
        newcomers = _by_name(np.flatnonzero(arrived), names)
        places = np.searchsorted(kept, [bisect_left(self.nodes, names[s]) for s in newcomers])
        slots = np.insert(self.slots[kept], places, newcomers)
        return [names[slot] for slot in slots.tolist()], slots, np.insert(kept, places, -1)


def _by_name(slots: Ints, names: list[str]) -> list[int]:
    """A sample sort: the names are dealt into ranges, and each range is sorted by itself."""
    sample = sorted(names[slot] for slot in slots[::_SAMPLED].tolist())
    bounds = sample[_SORTED_AT_ONCE // _SAMPLED :: _SORTED_AT_ONCE // _SAMPLED]
    ranges: list[list[int]] = [[] for _ in range(len(bounds) + 1)]
    for slot in slots.tolist():
        ranges[bisect_left(bounds, names[slot])].append(slot)
    return [slot for alike in ranges for slot in sorted(alike, key=names.__getitem__)]


def _changes(earlier: Frozen, frozen: Frozen, number: Ints) -> tuple[Ints, Floats]:
    """The ties that had events, from both ends and in order, with their weights now."""
    worth = frozen.traffic.worth
    written = worth.changes_since(earlier.traffic.worth).keys
    ties = distinct(np.concatenate((frozen.touched, written)))
    weights = declared_weights(frozen.edges, ties) + np.log1p(worth.rows(ties)[:, 0] / MILLION)
    u, v = (number[end] for end in ends(ties))
    kept = (u >= 0) & (v >= 0) & (u != v)
    u, v, weights = u[kept], v[kept], weights[kept]
    keys = np.concatenate((joined(u, v), joined(v, u), [_LAST]))
    order = np.argsort(keys)
    return keys[order], np.concatenate((weights, weights, [0.0]))[order]


@kernel
def _patch(
    old: Rows, former: Ints, number: Indices, keys: Ints, changed: Floats, new: Rows, active: Bools
) -> None:
    """Merge each renumbered row with its changes. The keys end with one that is never reached."""
    (old_indptr, old_indices, old_weights), (indptr, indices, weights) = old, new
    count = change = 0
    for node in range(len(former)):
        entry = end = 0
        if former[node] >= 0:
            entry, end = old_indptr[former[node]], old_indptr[former[node] + 1]
        while entry < end or keys[change] >> 32 == node:
            other = number[old_indices[entry]] if entry < end else 0
            key = node << 32 | other if entry < end else _LAST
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
