"""One level of Louvain's hierarchy: the matrix M whose modularity is maximised."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints
from engine.communities.cores import by_rows
from engine.communities.graph import Graph, fetch_ahead
from engine.compiled import kernel, prefetch, step

# Unsigned, because numba tests every signed index for being negative.
Labels = NDArray[np.uint32]


class Level(NamedTuple):
    """M = the sparse ties + factors · diag(signs) · factorsᵀ, without its diagonal.

    A node can only join a community to which it is tied, but gains from all of M. The factors
    have no columns when M is just the ties.
    """

    indptr: NDArray[np.uint64]
    indices: Labels
    weights: Floats
    factors: Floats
    signs: Floats
    strengths: Floats
    """Each node's row sum in M, with all that was folded into the node on lower levels."""
    inertia: Floats
    """Each node adds this to its link to its home, and takes it from other links."""

    @classmethod
    def of(cls, graph: Graph, factors: Floats | None = None, signs: Floats | None = None) -> Level:
        """The lowest level, in which each node of the graph stands for itself."""
        nodes, strengths = graph.node_count, graph.strengths
        if factors is None or signs is None:
            factors, signs = np.empty((nodes, 0)), np.empty(0)
        else:
            strengths = strengths + cls.dense_strengths(factors, signs)
        indptr, indices = graph.indptr.view(np.uint64), graph.indices.view(np.uint32)
        return cls(indptr, indices, graph.weights, factors, signs, strengths, np.zeros(nodes))

    @staticmethod
    def dense_strengths(factors: Floats, signs: Floats) -> Floats:
        """The row sums of the factored part of M."""
        sums: Floats = np.einsum("ij,j", factors, signs * factors.sum(axis=0))
        sums -= _squares(factors, signs)
        return sums.clip(min=0)

    @property
    def size(self) -> int:
        return len(self.strengths)

    @property
    def tie_count(self) -> int:
        return len(self.indices) // 2

    @property
    def degrees(self) -> Ints:
        return np.diff(self.indptr).view(np.int64)

    def ends_at(self, nodes: Ints | Labels) -> int:
        """The sum of these nodes' degrees."""
        return int((self.indptr[1:][nodes] - self.indptr[nodes]).sum())

    def singletons(self) -> Labels:
        return np.arange(self.size, dtype=np.uint32)

    def coarsened(self, labels: Labels, around: Bools | None = None) -> Level:
        """The next level up, with a node for each of the labels 0, 1, …

        With ``around``, it has only the ties of the marked groups, and costs only what they do.
        """
        count = group_count(labels)
        nodes = self.singletons() if around is None else np.flatnonzero(around[labels])
        room = len(self.indices) if around is None else self.ends_at(nodes)
        coarse = Level(
            np.zeros(count + 1, np.uint64),
            np.empty(room + 1, np.uint32),
            np.empty(room),
            self.summed_factors(labels, count),
            self.signs,
            totals(labels, self.strengths),
            totals(labels, self.inertia),
        )
        nodes = nodes.astype(np.uint32, copy=False)
        _fold_ties(self, labels, _by_group(nodes, labels, count), np.zeros(count), coarse)
        others, weights = coarse.indices[: coarse.indptr[-1]], coarse.weights[: coarse.indptr[-1]]
        if around is None:
            return coarse._replace(indices=others, weights=weights)
        rows = np.repeat(np.arange(count), coarse.degrees)
        once = (rows < others) | ~around[others]
        ties = Level.of(Graph.from_edges(count, rows[once], others[once], weights[once]))
        return coarse._replace(indptr=ties.indptr, indices=ties.indices, weights=ties.weights)

    def summed_factors(self, labels: Labels, count: int) -> Floats:
        sums = np.zeros((count, len(self.signs)))
        if len(self.signs):
            _add_rows(self.factors, labels, sums)
        return sums

    def within(self, labels: Labels, kept: Bools) -> Level:
        """The kept nodes alone, free of inertia, with only their ties inside communities."""
        nodes = np.flatnonzero(kept)
        room = self.ends_at(nodes) + 1
        inner = Level(
            np.zeros(len(nodes) + 1, np.uint64),
            np.empty(room, np.uint32),
            np.empty(room),
            self.factors[nodes],
            self.signs,
            self.strengths[nodes],
            np.zeros(len(nodes)),
        )
        _copy_inner_ties(self, labels, nodes.astype(np.uint32), inner)
        stored = inner.indptr[-1]
        positions = np.empty(self.size, np.uint32)
        positions[nodes] = np.arange(len(nodes))
        return inner._replace(
            indices=positions[inner.indices[:stored]], weights=inner.weights[:stored]
        )

    def inner_weights(self, labels: Labels) -> Floats:
        """The sum of M over the ordered pairs in each community. For the lowest level only."""
        return totals(labels, self.own_links(labels)) + self.dense_inner(labels)

    def dense_inner(self, labels: Labels) -> Floats | float:
        """The part of ``inner_weights`` that the factors give."""
        if not len(self.signs):
            return 0.0
        squares = _squares(self.summed_factors(labels, group_count(labels)), self.signs)
        return squares - totals(labels, _squares(self.factors, self.signs))

    def own_links(self, labels: Labels) -> Floats:
        """The weight of each node's ties within its community."""
        links = np.empty(self.size)
        by_rows(self.indptr, lambda *rows: _fill_own_links(self, rows, labels, links))
        return links

    def connected(self, labels: Labels) -> Labels:
        """The connected parts of the communities, in order of first nodes. Lowest level only."""
        parents, firsts = self.singletons(), np.full(group_count(labels), self.size, np.uint32)
        # Two ties of each node join most of a community, and spare a look at the others.
        for most in (2, self.size):
            _join_parts(self, labels, most, firsts, parents)
        return compact(parents)


def group_count(labels: Labels) -> int:
    return int(labels.max()) + 1 if len(labels) else 0


def totals(labels: Labels, values: Floats, count: int | None = None) -> Floats:
    """The sum of the values in each group. ``count`` must be above every label."""
    sums = np.zeros(group_count(labels) if count is None else count)
    _add_up(labels, values, sums)
    return sums


def compact(labels: Labels) -> Labels:
    """The same groups, numbered 0, 1, … without gaps."""
    compacted = np.empty_like(labels)
    _renumber(labels, np.zeros(group_count(labels), np.uint32), compacted)
    return compacted


def _squares(rows: Floats, signs: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij,j->i", rows, rows, signs)
    return squares


@kernel
def _add_up(labels: Labels, values: Floats, sums: Floats) -> None:
    for node in range(len(labels)):
        sums[labels[node]] += values[node]


@kernel
def _renumber(labels: Labels, numbers: Labels, compacted: Labels) -> None:
    for label in labels:
        numbers[label] = 1
    count = 0
    for label in range(len(numbers)):
        numbers[label], count = count, count + numbers[label]
    for node in range(len(labels)):
        compacted[node] = numbers[labels[node]]


@kernel
def _add_rows(rows: Floats, labels: Labels, sums: Floats) -> None:
    for node in range(len(labels)):
        ahead = labels[min(node + 16, len(labels) - 1)] * rows.shape[1]
        for column in range(0, rows.shape[1], 8):
            prefetch(sums, ahead + column)
        for column in range(rows.shape[1]):
            sums[labels[node], column] += rows[node, column]


@kernel
def _by_group(nodes: Labels, labels: Labels, count: int) -> Labels:
    """The nodes in the order of their labels: a counting sort."""
    starts, members = np.zeros(count + 1, np.uint32), np.empty_like(nodes)
    for node in nodes:
        starts[labels[node] + 1] += 1
    for group in range(count):
        starts[group + 1] += starts[group]
    for node in nodes:
        members[starts[labels[node]]] = node
        starts[labels[node]] += 1
    return members


@kernel
def _fold_ties(level: Level, labels: Labels, members: Labels, links: Floats, coarse: Level) -> None:
    position = stored = 0
    for group in range(len(links)):
        first = stored
        links[group] = 1.0  # Looks as if already met, so the group gets no tie to itself.
        while position < len(members) and labels[members[position]] == group:
            node = members[position]
            position += 1
            _fetch_ahead(level, members, position)
            for entry in range(level.indptr[node], level.indptr[node + 1]):
                other = labels[level.indices[entry]]
                coarse.indices[stored] = other
                stored += links[other] == 0
                links[other] += level.weights[entry]
        links[group] = 0.0
        for slot in range(first, stored):
            coarse.weights[slot] = links[coarse.indices[slot]]
            links[coarse.indices[slot]] = 0.0
        coarse.indptr[group + 1] = stored


@step
def _fetch_ahead(level: Level, members: Labels, position: int) -> None:
    """A community's rows lie all over memory, so start loading those that come next."""
    last = len(members) - 1
    prefetch(level.indptr, members[min(position + 16, last)])
    node = members[min(position + 6, last)]
    start, end = np.int64(level.indptr[node]).item(), np.int64(level.indptr[node + 1]).item() - 1
    for offset in range(0, 48, 16):
        prefetch(level.indices, min(start + offset, end))
    for offset in range(0, 40, 8):
        prefetch(level.weights, min(start + offset, end))


@kernel
def _copy_inner_ties(level: Level, labels: Labels, nodes: Labels, inner: Level) -> None:
    stored = 0
    for row in range(len(nodes)):
        node = nodes[row]
        for entry in range(level.indptr[node], level.indptr[node + 1]):
            inner.indices[stored] = level.indices[entry]
            inner.weights[stored] = level.weights[entry]
            stored += labels[level.indices[entry]] == labels[node]
        inner.indptr[row + 1] = stored


@kernel
def _fill_own_links(level: Level, rows: tuple[int, int], labels: Labels, links: Floats) -> None:
    for node in range(np.uint64(rows[0]), np.uint64(rows[1])):
        total = 0.0
        for entry in range(level.indptr[node], level.indptr[node + 1]):
            fetch_ahead(labels, level.indices, entry)
            total += level.weights[entry] * (labels[level.indices[entry]] == labels[node])
        links[node] = total


@kernel
def _join_parts(level: Level, labels: Labels, most: int, firsts: Labels, parents: Labels) -> None:
    """Union-find over the ``most`` first ties of each node inside its community.

    Each node ends up at its part's first node. Those already at their community's first node are
    passed over, since their ties to the others are also met from there. After Sutton, Ben-Nun and
    Barak's Afforest (2018).
    """
    last, end = len(labels) - 1, np.uint64(len(level.indices) - 1)
    for node in range(len(labels)):
        own = labels[node]
        if parents[node] == firsts[own]:
            continue
        firsts[own] = min(firsts[own], node)
        prefetch(level.indices, level.indptr[min(node + 64, last)])
        for entry in range(3):
            soon = level.indices[min(level.indptr[min(node + 32, last)] + np.uint64(entry), end)]
            prefetch(labels, soon)
            prefetch(parents, soon)
        root, joined = _root(parents, np.uint32(node)), 0
        for entry in range(level.indptr[node], level.indptr[node + 1]):
            if labels[level.indices[entry]] == own:
                other = _root(parents, level.indices[entry])
                parents[max(root, other)] = min(root, other)
                root, joined = min(root, other), joined + 1
                if joined == most:
                    break
    for node in range(len(labels)):
        parents[node] = parents[parents[node]]


@step
def _root(parents: Labels, node: Any) -> Any:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node
