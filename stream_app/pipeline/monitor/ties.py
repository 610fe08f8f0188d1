"""Turns the last snapshot's graph into the next one, by the ties that changed.

A tie's weight is its declared edges' weights plus ln(1 + the worth of its messages). Nodes are
numbered in the order of their names, so the graph is the same however its events were ordered.
"""

from bisect import bisect_left
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Self, cast

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints, distinct
from engine.communities.cores import side_by_side
from engine.communities.graph import Graph
from engine.pairs import ends, joined, tie
from stream_app.events.batches import MILLION
from stream_app.pipeline.monitor.advertisers import find_advertisers
from stream_app.pipeline.monitor.held_graph import HeldGraph
from stream_app.pipeline.monitor.network.graph_state import Contents, Frozen
from stream_app.pipeline.monitor.network.slices import WORTH, Slice
from stream_app.pipeline.monitor.patch import LAST_KEY, SAME_NUMBERS, Patch

# Sorting holds the GIL, so names are sorted in parts that each take a few milliseconds.
_SORTED_AT_ONCE = 20_000
_SAMPLED = 200
# A changed tie takes many times the memory of one in the graph, so many are applied in rounds.
_CHANGES_AT_ONCE, _MOST_ROUNDS = 500_000, 32


@dataclass(frozen=True, slots=True, eq=False)
class Ties:
    nodes: list[str]
    slots: Ints
    held: HeldGraph
    former: Ints
    """Each node's number in the graph before, or -1."""
    left: list[str]
    """The nodes of the graph before that are gone."""
    numbers: Indices
    """Each slot's node, or -1."""
    active: Bools
    """The ends of the ties that came, went or changed in weight."""
    advertisers: Bools
    """By slot."""

    @classmethod
    def empty(cls) -> Self:
        none, no = np.empty(0, np.int64), np.empty(0, np.bool_)
        graph = Graph(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))
        return cls([], none, HeldGraph(graph), none, [], graph.indices, no, no)

    @property
    def graph(self) -> Graph:
        return self.held.whole

    def nodes_in(self, slots: Bools) -> Bools:
        """The nodes whose slots are marked. It is quickest if those are few."""
        return _nodes_in(slots, self.numbers, len(self.slots))

    def advanced(self, frozen: Frozen, reach: int) -> "Ties":
        """The ties of ``frozen``, given that these are the ties of the moment before."""
        contents, size = frozen.contents, len(frozen.present)
        stays = ~self.nodes_in(~frozen.present[: len(self.numbers)])
        nodes, slots, former = self._ordered(stays, frozen)
        same = slots is self.slots
        number = self.numbers if same and size == len(self.numbers) else _numbers(slots, size)
        advertisers = find_advertisers(contents.traffic.sent, size, reach)
        turned = advertisers.copy()
        turned[: len(self.advertisers)] ^= self.advertisers
        changed = frozen.changed.take()
        if turned.any():
            pairs = (part.pairs.pairs_with(turned) for part in contents.traffic.in_window)
            changed = np.concatenate((changed, *(tie(*ends(keys)) for keys in pairs)))
        changed.sort()

        rounds = min(len(changed) // _CHANGES_AT_ONCE + 1, _MOST_ROUNDS)
        changes = (
            _by_node(some, _weights(contents, some, advertisers), number)
            for some in map(distinct, np.array_split(changed, rounds))
        )
        renumbered = former.astype(np.int32) if same else number[self.slots]
        active = _nodes_in(turned, number, len(slots))
        patch = Patch(former, SAME_NUMBERS if same else renumbered, changes, len(changed), active)
        held = self.held.followed_by(patch.applied, former, renumbered)
        left = [self.nodes[node] for node in np.flatnonzero(~stays).tolist()]
        return Ties(nodes, slots, held, former, left, number, active, advertisers)

    def _ordered(self, stays: Bools, frozen: Frozen) -> tuple[list[str], Ints, Ints]:
        """The nodes now present by name, with their slots and their former numbers."""
        kept = np.flatnonzero(stays)
        if len(kept) == len(stays) == np.count_nonzero(frozen.present):
            return self.nodes, self.slots, kept
        arrived = frozen.present.copy()
        arrived[self.slots] = False
        names = cast(list[str], frozen.contents.names)
        newcomers = _by_name(np.flatnonzero(arrived), names)
        nodes = self.nodes if len(kept) == len(stays) else [*compress(self.nodes, stays.tolist())]
        places = [bisect_left(nodes, names[slot]) for slot in newcomers]
        merged: list[str] = []
        for slot, start, end in zip(newcomers, [0, *places], places, strict=False):
            merged += nodes[start:end]
            merged.append(names[slot])
        merged += nodes[places[-1] :] if places else nodes
        return merged, np.insert(self.slots[kept], places, newcomers), np.insert(kept, places, -1)


def _nodes_in(slots: Bools, number: Indices, count: int) -> Bools:
    marked = np.zeros(count + 1, np.bool_)  # The last is for slots without a node.
    marked[number[np.flatnonzero(slots)]] = True
    return marked[:-1]


def _numbers(slots: Ints, size: int) -> Indices:
    number = np.full(size, -1, np.int32)
    number[slots] = np.arange(len(slots), dtype=np.int32)
    return number


def _by_name(slots: Ints, names: list[str]) -> list[int]:
    """A sample sort: the names are dealt into ranges, and each range is sorted by itself."""
    sample = sorted(names[slot] for slot in slots[::_SAMPLED].tolist())
    bounds = sample[_SORTED_AT_ONCE // _SAMPLED :: _SORTED_AT_ONCE // _SAMPLED]
    ranges: list[list[int]] = [[] for _ in range(len(bounds) + 1)]
    for slot in slots.tolist():
        ranges[bisect_left(bounds, names[slot])].append(slot)
    return [slot for alike in ranges for slot in sorted(alike, key=names.__getitem__)]


def _weights(contents: Contents, ties: Ints, advertisers: Bools) -> Floats:
    """What an advertiser sends to an ordinary node is worth nothing until that one writes back."""
    u, v = ends(ties)
    worth = partial(_worth, contents.traffic.in_window)
    there, back = side_by_side(partial(worth, ties), partial(worth, joined(v, u)), len(ties))
    answer = np.where(advertisers[u], back, there)
    unanswered = (advertisers[u] != advertisers[v]) & (answer == 0)
    traffic: Floats = np.log1p(np.where(unanswered, 0, there + back) / MILLION)
    return contents.edges.declared_weights(ties) + traffic


def _worth(slices: list[Slice], pairs: Ints) -> Ints:
    worth = np.zeros(len(pairs), np.int64)
    if slices:
        order = np.argsort(pairs)
        pairs = pairs[order]
        worth[order] = sum(part.pairs.column(pairs, WORTH) for part in slices)
    return worth


def _by_node(ties: Ints, weights: Floats, number: Indices) -> tuple[Ints, Floats]:
    """Ties of slots as ties of nodes, from both ends and in order, with their weights."""
    u, v = (number[end] for end in ends(ties))
    kept = (u >= 0) & (v >= 0) & (u != v)
    u, v, weights = u[kept], v[kept], weights[kept]
    keys = np.concatenate((joined(u, v), joined(v, u), [LAST_KEY]))
    order = np.argsort(keys)
    return keys[order], np.concatenate((weights, weights, [0.0]))[order]
