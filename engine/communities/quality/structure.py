"""How well communities fit a graph, when no truth is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats, Indices, Ints
from engine.communities.cores import by_rows, dot
from engine.communities.cover import Cover, CoverRows
from engine.communities.graph import Graph, GraphLike, as_graph, fetch_ahead
from engine.compiled import kernel

# Sums of the same weights in another order differ by rounding, which must not break a tie.
_MORE_THAN_HALF = 0.5 + 1e-12
_SEVERAL = -2
_ALL_ONE = np.empty(0)
"""Stands for the value 1 for every membership."""


@dataclass(frozen=True, slots=True, eq=False)
class Cohesion:
    """Figures for each community. Ties count by weight, and members whatever their degree."""

    size: Ints
    """The number of members."""
    volume: Floats
    """K_in + K_out: the sum of the members' strengths."""
    inner: Floats
    """K_in: the ties between members, each counted at both ends."""
    conductance: Floats
    """K_out over the volume of the community or of the rest, whichever is less."""
    strong: Bools
    """Whether every member is tied more to the inside than to the outside."""
    member_inner: Floats
    """For each entry of the cover, that node's ties within that community."""
    inside: float
    """The share of all weight that lies within communities, if members count by their degree."""
    chance: float
    """That share in a random graph."""

    def modularity(self, resolution: float = 1.0) -> float:
        """As the function of that name has it.

        Args:
            resolution: Higher favours smaller communities.
        """
        return self.inside - resolution * self.chance

    @property
    def internal_degree(self) -> Floats:
        """K_in / size: the mean internal degree."""
        return self.inner / np.maximum(self.size, 1)

    @property
    def weak(self) -> Bools:
        """Whether K_in > K_out."""
        return self.inner > _MORE_THAN_HALF * self.volume


def cohesion(
    graph: GraphLike, communities: Cover | ArrayLike, known: Floats | None = None
) -> Cohesion:
    """Conductance, mean internal degree, and the strong and weak tests of Radicchi et al. 2004.

    Args:
        graph: A `Graph`, or any networkx graph.
        communities: A `Cover`, or each node's label.
        known: The ``member_inner`` that need not be worked out, and NaN for the other nodes.
            It is completed in place.

    >>> triangle_with_tail = Graph.from_edges(5, [0, 0, 1, 2, 3], [1, 2, 2, 3, 4])
    >>> scores = cohesion(triangle_with_tail, [0, 0, 0, 1, 1])
    >>> scores.internal_degree.tolist(), scores.strong.tolist(), scores.weak.tolist()
    ([2.0, 1.0], [True, False], [True, True])
    """
    graph, cover = _read(graph, communities)
    entries, size, total = len(cover.communities), cover.sizes, graph.strengths.sum()
    if known is not None and (known.shape != (entries,) or known.dtype.char != "d"):
        raise ValueError(f"known needs one float for each of the {entries} memberships")
    member_inner = _within(graph, cover, _ALL_ONE, known)
    _add_up_members(cover.rows, graph.strengths, member_inner, sums := np.zeros((cover.count, 4)))
    volume, inner, loose, graded = sums.T.copy()
    cut = np.where(volume - inner > 1e-12 * volume, volume - inner, 0.0)
    smaller = np.maximum(np.minimum(volume, total - volume), cut)
    conductance = np.divide(cut, smaller, out=np.zeros(len(cut)), where=cut > 0)
    strong, shares = (loose == 0) & (size > 0), graded / (total or 1)
    inside, chance = _graded_inner(graph, cover, member_inner) / (total or 1), dot(shares, shares)
    return Cohesion(size, volume, inner, conductance, strong, member_inner, float(inside), chance)


def modularity(graph: GraphLike, communities: Cover | ArrayLike, resolution: float = 1.0) -> float:
    """Q = Σ_C Σ_ij w_iC·w_jC·(A_ij − resolution·k_i·k_j/2m) / 2m, with membership degrees w.

    For a partition, given as each node's label, this is Newman's modularity. For a cover it is
    that of Nepusz et al. 2008. A graph without ties scores 0.

    Args:
        graph: A `Graph`, or any networkx graph.
        communities: A `Cover`, or each node's label.
        resolution: Higher favours smaller communities.

    >>> modularity(Graph.from_edges(4, [0, 2], [1, 3]), [0, 0, 1, 1])
    0.5
    """
    return cohesion(graph, communities).modularity(resolution)


def link_modularity(graph: GraphLike, communities: Cover | ArrayLike) -> float:
    """Σ_C Σ_(i,j tied in C) (A_ij·F_ij − β_i·k_i·β_j·k_j/m) / m, after Nicosia et al. 2009.

    A tie belongs to a community by F_ij = σ(w_i − 2)·σ(w_j − 2), and β_i = Σ_j F_ij / n. This is
    cdlib's form of the measure. It cannot exceed 2·σ(−1)² = 0.145, and one community of all nodes
    nearly reaches that, so rank covers by `modularity`.

    Args:
        graph: A `Graph`, or any networkx graph.
        communities: A `Cover`, or each node's label.

    >>> round(link_modularity(Graph.from_edges(4, [0, 2], [1, 3]), [0, 0, 1, 1]), 4)
    0.1443
    """
    graph, cover = _read(graph, communities)
    if not graph.tie_count:
        return 0.0
    plain, m = graph.reweighted(np.ones(len(graph.weights))), graph.strengths.sum() / 2
    share = 1 / (1 + np.exp(2 - cover.degrees))
    pull = graph.strengths[cover.nodes] * share * _within(plain, cover, share) / cover.n
    observed = dot(share, _within(graph, cover, share))
    expected = dot(pull, _within(plain, cover, pull))
    return float((observed - expected / m) / m)


def _read(graph: GraphLike, communities: Cover | ArrayLike) -> tuple[Graph, Cover]:
    graph = as_graph(graph)
    cover = communities if isinstance(communities, Cover) else Cover.from_labels(communities)
    if cover.n != graph.node_count:
        raise ValueError(f"the graph has {graph.node_count} nodes, but the communities {cover.n}")
    return graph, cover


def _graded_inner(graph: Graph, cover: Cover, member_inner: Floats) -> float:
    """Σ w_i·w_j·A_ij = Σ w_j·A_ij − Σ (1 − w_i)·w_j·A_ij, which reads only shared nodes' ties."""
    inner, shared = dot(cover.degrees, member_inner), cover.degrees < 1
    if shared.any():
        sums = _within(graph, cover, cover.degrees, np.where(shared, np.nan, 0))
        inner -= dot(1 - cover.degrees[shared], sums[shared])
    return inner


def _within(graph: Graph, cover: Cover, values: Floats, sums: Floats | None = None) -> Floats:
    """For each membership, Σ weight·value over the neighbours' memberships of that community.

    Given some ``sums``, it fills in only those of the nodes whose last is NaN.
    """
    sums = np.full(len(cover.communities), np.nan) if sums is None else sums
    sole = np.full(cover.n, _SEVERAL, np.int32)
    _mark_sole(cover.offsets, cover.communities, values, sole)
    ties, memberships = (
        (graph.indptr, graph.indices, graph.weights),
        (cover.offsets, cover.communities, values),
    )
    count = cover.count
    by_rows(
        graph.indptr,
        lambda *rows: _sum_within(ties, rows, memberships, sole, np.zeros(count), sums),
    )
    return sums


@kernel
def _add_up_members(rows: CoverRows, strengths: Floats, inner: Floats, sums: Floats) -> None:
    """For each community: volume, inner weight, loosely tied members, and volume by degree."""
    offsets, communities, degrees = rows
    for node, strength in enumerate(strengths):
        for entry in range(offsets[node], offsets[node + 1]):
            sums[communities[entry], 0] += strength
            sums[communities[entry], 1] += inner[entry]
            sums[communities[entry], 2] += inner[entry] <= _MORE_THAN_HALF * strength
            sums[communities[entry], 3] += degrees[entry] * strength


@kernel
def _mark_sole(offsets: Ints, communities: Indices, values: Floats, sole: Indices) -> None:
    """Most nodes have one membership, of value 1. One look at ``sole`` then tells all."""
    for node in range(len(sole)):
        held = offsets[node + 1] - offsets[node]
        if held == 0:
            sole[node] = -1
        elif held == 1 and (not len(values) or values[offsets[node]] == 1):
            sole[node] = communities[offsets[node]]


@kernel
def _sum_within(
    ties: tuple[Ints, Indices, Floats],
    rows: tuple[int, int],
    memberships: tuple[Ints, Indices, Floats],
    sole: Indices,
    links: Floats,
    sums: Floats,
) -> None:
    (indptr, indices, weights), (offsets, communities, values) = ties, memberships
    for node in range(rows[0], rows[1]):
        start, end = offsets[node], offsets[node + 1]
        if start == end or not np.isnan(sums[end - 1]):
            continue
        # Only the node's own communities are read back, so only they need clearing.
        for own in range(start, end):
            links[communities[own]] = 0.0
        first, to_first = communities[start], 0.0
        for tie in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            fetch_ahead(sole, indices, tie)
            other = np.uint32(indices[tie])
            if sole[other] == _SEVERAL:
                for entry in range(offsets[other], offsets[other + 1]):
                    value = values[entry] if len(values) else 1.0
                    links[communities[entry]] += weights[tie] * value
            elif end - start == 1:
                to_first += weights[tie] * (sole[other] == first)
            elif sole[other] >= 0:
                links[sole[other]] += weights[tie]
        links[first] += to_first
        for own in range(start, end):
            sums[own] = links[communities[own]]
