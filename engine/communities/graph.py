"""The undirected weighted graph that every community method reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.arrays import Floats, Indices, Ints
from engine.communities.cores import by_rows
from engine.compiled import kernel, prefetch, step

__all__ = ["Graph"]

if TYPE_CHECKING:
    import networkx

_AHEAD = np.uint64(256)


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes 0 to n − 1 and their ties, as compressed sparse rows.

    Node ``u`` is tied to ``indices[indptr[u]:indptr[u + 1]]``, in rising order. Each tie is stored
    at both of its ends, has a positive weight, and joins two different nodes.

    >>> graph = Graph.from_edges(4, [0, 1, 1], [1, 0, 2])
    >>> graph.node_count, graph.tie_count, graph.strengths.tolist()
    (4, 2, [2.0, 3.0, 1.0, 0.0])
    """

    indptr: Ints
    """Where each node's row starts, and where the last one ends."""
    indices: Indices
    """The other end of each tie."""
    weights: Floats
    """The weight of each entry of ``indices``."""

    @classmethod
    def from_edges(
        cls, nodes: int, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None
    ) -> Graph:
        """Drop directions, loops and zero weights, and add up repeated edges.

        It is quickest on distinct pairs that are sorted by (smaller end, larger end).

        Args:
            nodes: How many there are.
            sources: Each edge's first end, as a node number.
            targets: Its other end.
            weights: Its weight, by default 1.
        """
        u, v = _node_numbers(sources, nodes), _node_numbers(targets, nodes)
        w = np.ones(len(u)) if weights is None else np.require(weights, np.float64, ["C", "W"])
        if not u.shape == v.shape == w.shape:
            raise ValueError("sources, targets and weights must be equally long")
        if len(w) and not (w.min() >= 0 and np.isfinite(w.sum())):
            raise ValueError("weights must be finite and at least 0")
        kept = (u != v) & (w > 0)
        if not kept.all():
            u, v, w = u[kept], v[kept], w[kept]
        indptr = np.zeros(nodes + 1, np.int64)
        indices, values = np.empty(2 * len(u), np.int32), np.empty(2 * len(u))
        if _fill_rows(u, v, w, indptr, indices, values):
            return cls(indptr, indices, values)
        from scipy.sparse import csr_array

        # Transposing a symmetric matrix sorts its rows in linear time.
        matrix = csr_array((values, indices, indptr), shape=(nodes, nodes)).tocsc()
        matrix.sum_duplicates()
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)

    @classmethod
    def from_networkx(cls, graph: networkx.Graph, weight: str | None = "weight") -> Graph:
        """From any kind of networkx graph.

        Args:
            graph: Its node ``list(graph)[i]`` gets the number ``i``.
            weight: The edge attribute with the weights. A missing weight is 1.
        """
        number = {node: i for i, node in enumerate(graph)}
        edges = list(graph.edges(data=True))
        return cls.from_edges(
            len(number),
            [number[u] for u, _, _ in edges],
            [number[v] for _, v, _ in edges],
            [data.get(weight, 1.0) for _, _, data in edges],
        )

    def to_networkx(self, names: Sequence[Hashable] | None = None) -> networkx.Graph:
        """The same graph in networkx.

        Args:
            names: What each node is called, by default its number.
        """
        import networkx

        names = range(self.node_count) if names is None else names
        graph = networkx.Graph()
        graph.add_nodes_from(names)
        ties = zip(*(column.tolist() for column in self.edges()), strict=True)
        graph.add_weighted_edges_from((names[u], names[v], w) for u, v, w in ties)
        return graph

    @property
    def node_count(self) -> int:
        """The number of nodes, with ties or without."""
        return len(self.indptr) - 1

    @property
    def tie_count(self) -> int:
        """The number of ties, each counted once."""
        return len(self.indices) // 2

    @cached_property
    def degrees(self) -> Ints:
        """How many ties each node has."""
        return np.diff(self.indptr)

    @cached_property
    def strengths(self) -> Floats:
        """The sum of the weights of each node's ties."""
        return row_sums(self)

    @property
    def rows(self) -> Indices:
        """The node at which each entry of ``indices`` is stored."""
        return np.repeat(np.arange(self.node_count, dtype=np.int32), self.degrees)

    def edges(self) -> tuple[Indices, Indices, Floats]:
        """Each tie once: its smaller end, its larger end and its weight."""
        rows = self.rows
        upper = np.flatnonzero(rows < self.indices)
        return rows[upper], self.indices[upper], self.weights[upper]

    def reweighted(self, weights: Floats) -> Graph:
        """The same ties with other weights.

        Args:
            weights: One for each entry of ``indices``.
        """
        return Graph(self.indptr, self.indices, weights)


GraphLike: TypeAlias = "Graph | networkx.Graph"


def as_graph(graph: GraphLike) -> Graph:
    return graph if isinstance(graph, Graph) else Graph.from_networkx(graph)


def entries_of(indptr: Ints, nodes: Ints | Indices) -> Ints:
    """Where these nodes' rows are stored, one after another."""
    ends = indptr[1:][nodes]
    lengths = ends - indptr[nodes]
    entries: Ints = np.arange(lengths.sum()) + np.repeat(ends - lengths.cumsum(), lengths)
    return entries


def row_sums(graph: Graph, of: Callable[[Floats], Floats] = np.asarray) -> Floats:
    """For each node, the sum of its ties' weights, or of a function of them."""
    sums = np.empty(graph.node_count)

    def add_up(first: int, end: int) -> None:
        bounds = graph.indptr[first : end + 1]
        _add_rows(bounds, of(graph.weights[bounds[0] : bounds[-1]]), sums[first:end])

    by_rows(graph.indptr, add_up)
    return sums


@step
def fetch_ahead(values: NDArray[Any], indices: NDArray[Any], entry: Any) -> None:
    """In a pass over all ties, start loading the value of a neighbour that is still far ahead.

    Most neighbours are in the cache, so it takes many entries to keep the memory busy.
    """
    prefetch(values, indices[min(np.uint64(entry) + _AHEAD, np.uint64(len(indices) - 1))])


def _node_numbers(ends: ArrayLike, nodes: int) -> Indices:
    numbers = np.asarray(ends)
    if numbers.size and not (numbers.min() >= 0 and numbers.max() < nodes):
        raise ValueError(f"the ends of edges must be node numbers from 0 to {nodes - 1}")
    return np.require(numbers, np.int32, ["C", "W"])


@kernel
def _add_rows(bounds: Ints, values: Floats, sums: Floats) -> None:
    for row in range(len(sums)):
        total = 0.0
        for entry in range(bounds[row] - bounds[0], bounds[row + 1] - bounds[0]):
            total += values[np.uint64(entry)]
        sums[row] = total


@kernel
def _fill_rows(
    u: Indices, v: Indices, w: Floats, indptr: Ints, indices: Indices, weights: Floats
) -> bool:
    """A counting sort of the edges by both ends. True if every row came out strictly rising."""
    nodes = len(indptr) - 1
    for edge in range(len(u)):
        indptr[u[edge]] += 1
        indptr[v[edge]] += 1
    for node in range(nodes):
        indptr[node + 1] += indptr[node]
    for edge in range(len(u) - 1, -1, -1):
        for node, other in ((u[edge], v[edge]), (v[edge], u[edge])):
            indptr[node] -= 1
            indices[indptr[node]] = other
            weights[indptr[node]] = w[edge]
    for node in range(nodes):
        for entry in range(indptr[node] + 1, indptr[node + 1]):
            if indices[entry] <= indices[entry - 1]:
                return False
    return True
