"""Turns the last snapshot's graph into the next one, by the ties that changed.

A tie's weight is its declared edges' weights plus ln(1 + the worth of its messages). Nodes are
numbered in the order of their names, so the graph is the same however its events were ordered.
"""

import ctypes
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Self, cast

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints, distinct
from engine.communities.cores import by_rows, side_by_side
from engine.communities.graph import Graph, fetch_ahead
from engine.compiled import kernel
from engine.pairs import ends, joined, tie
from stream_app.events.batches import MILLION
from stream_app.pipeline.monitor.advertisers import find_advertisers
from stream_app.pipeline.monitor.network.graph_state import Contents, Frozen
from stream_app.pipeline.monitor.network.slices import WORTH, Slice

# Sorting holds the GIL, so names are sorted in parts that each take a few milliseconds.
_SORTED_AT_ONCE = 20_000
_SAMPLED = 200
# A changed tie takes many times the memory of one in the graph, so many are applied in rounds.
_CHANGES_AT_ONCE, _MOST_ROUNDS = 500_000, 32
_LARGE_GRAPH = 3_000_000
_ENTRIES_A_PAGE = 512
_LAST = np.iinfo(np.int64).max
_SAME_NUMBERS = np.empty(0, np.int32)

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
        return cls([], none, graph, none, [], graph.indices, no, no)

    def advanced(self, frozen: Frozen, reach: int) -> "Ties":
        """The ties of ``frozen``, given that these are the ties of the moment before."""
        contents, size = frozen.contents, len(frozen.present)
        stays = frozen.present[self.slots]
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

        if max(self.graph.tie_count, len(changed)) > _LARGE_GRAPH:
            _release_free_memory()
        rounds = min(len(changed) // _CHANGES_AT_ONCE + 1, _MOST_ROUNDS)
        changes = (
            _by_node(some, _weights(contents, some, advertisers), number)
            for some in map(distinct, np.array_split(changed, rounds))
        )
        renumbered = _SAME_NUMBERS if same else number[self.slots]
        graph, active = _patched(self.graph, former, renumbered, changes, len(changed))
        if turned.any():
            active |= turned[slots]
        left = [self.nodes[node] for node in np.flatnonzero(~stays).tolist()]
        return Ties(nodes, slots, graph, former, left, number, active, advertisers)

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


def _release_free_memory() -> None:
    """glibc keeps the gaps between small arrays, and a large graph cannot be put in them."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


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
    keys = np.concatenate((joined(u, v), joined(v, u), [_LAST]))
    order = np.argsort(keys)
    return keys[order], np.concatenate((weights, weights, [0.0]))[order]


def _patched(
    graph: Graph, former: Ints, number: Indices, rounds: Iterable[tuple[Ints, Floats]], most: int
) -> tuple[Graph, Bools]:
    """A copy of the graph with at most ``most`` ties changed, and the ends of those that did."""
    room, active = len(graph.indices) + 2 * most + 1, np.zeros(len(former), np.bool_)
    indices, weights = np.empty(room, np.int32), np.empty(room)
    # Getting fresh pages can cost many times more than filling them, so all cores share that.
    by_rows(graph.indptr, partial(_touch, graph.indptr, indices, weights))
    for turn, (keys, changed) in enumerate(rounds):
        old = graph.indptr, graph.indices, graph.weights
        if turn:  # The copy steps aside within its arrays, so there is never a third graph.
            aside = slice(len(keys), len(keys) + len(graph.indices))
            indices[aside], weights[aside] = graph.indices, graph.weights
            old = graph.indptr, indices[aside], weights[aside]
            former, number = np.arange(len(former)), _SAME_NUMBERS
        indptr = np.zeros(len(former) + 1, np.int64)
        _patch(old, former, number, keys, changed, (indptr, indices, weights), active)
        graph = Graph(indptr, indices[: indptr[-1]], weights[: indptr[-1]])
    return graph, active


def _touch(indptr: Ints, indices: Indices, weights: Floats, first: int, end: int) -> None:
    entries = slice(indptr[first], indptr[end], _ENTRIES_A_PAGE)
    indices[entries] = weights[entries] = 0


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
