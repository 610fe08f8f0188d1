"""A graph as `assign` weighs it: in units of a typical tie."""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Indices, Ints
from engine.communities.cores import by_rows
from engine.communities.graph import Graph, entries_of, fetch_ahead, row_sums
from engine.compiled import kernel, prefetch, step

HEAVIEST = 3.0
"""One tie counts for at most this many, so that a very close pair is not taken for a group."""
LIGHTEST = 1e-9
"""A lighter tie would be lost in the rounding of a sum."""


class GraphTotals(NamedTuple):
    """What chance needs to know of the whole graph."""

    nodes: int
    """Those with ties."""
    ends: int
    """Twice the number of ties."""
    volume: float
    """2m: the sum of all strengths."""
    squares: float
    """The same sum, of squared weights."""

    @property
    def unevenness(self) -> float:
        """Uneven weights are worth this many times fewer independent ties than they sum to."""
        return self.squares / self.volume


class BalancedGraph(NamedTuple):
    """The compressed rows of a graph, or of a part of one. ``weight_of`` reads a tie's weight."""

    indptr: Ints
    indices: Indices
    weights: Floats
    scales: Floats
    """Each node's factor on the weights of its ties. Empty if the weights are balanced already."""
    degrees: Ints
    """Each node's number of ties in the whole graph,"""
    strengths: Floats
    """and their weight."""
    whole: GraphTotals

    @classmethod
    def of(cls, graph: Graph) -> "BalancedGraph":
        """Divide each weight by the geometric mean of the typical weights at its two ends.

        Evidence then counts ties, whatever the unit of the weights, and a quiet group is as
        visible as a busy one. Typical is (mean √w)², which one huge weight does not swamp.
        A weight is divided when it is read, so following a small change needs no copy of all.
        """
        degrees, ends, weights = graph.degrees, len(graph.weights), graph.weights
        whole = GraphTotals(int(np.count_nonzero(degrees)), ends, float(ends), float(ends))
        strengths = degrees.astype(np.float64)
        ties = cls(graph.indptr, graph.indices, weights, np.empty(0), degrees, strengths, whole)
        if weights[0] == weights[-1] == 1 and np.ptp(weights) == 0:
            return ties
        scales = row_sums(graph, np.sqrt)
        ties = ties._replace(scales=np.divide(degrees, scales, out=scales, where=scales > 0))
        squares = sum(by_rows(graph.indptr, lambda *rows: _fill_strengths(ties, rows)))
        return ties._replace(whole=whole._replace(volume=float(strengths.sum()), squares=squares))

    @property
    def tie_count(self) -> int:
        return len(self.indices) // 2

    @property
    def graph(self) -> Graph:
        return Graph(self.indptr, self.indices, self.written_out().weights)

    def written_out(self) -> "BalancedGraph":
        """With all weights balanced beforehand, which pays if they are read many times."""
        if not len(self.scales):
            return self
        weights = np.empty(len(self.weights))
        by_rows(self.indptr, lambda *rows: _fill_weights(self, rows, weights))
        return self._replace(weights=weights, scales=np.empty(0))

    def neighbours(self, nodes: Ints) -> Indices:
        """The other end of each tie of each of these nodes."""
        return self.indices[entries_of(self.indptr, nodes)]

    def among(self, nodes: Ints) -> "BalancedGraph":
        """The ties between some nodes, which are given in rising order and numbered anew."""
        numbers = np.full(len(self.degrees), -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        room = int((self.indptr[nodes + 1] - self.indptr[nodes]).sum()) + 1
        indptr, indices = np.zeros(len(nodes) + 1, np.int64), np.empty(room, np.int32)
        _copy_among(self, nodes, numbers, (indptr, indices, weights := np.empty(room)))
        rows = indptr, indices[: indptr[-1]], weights[: indptr[-1]]
        scales = self.scales[nodes] if len(self.scales) else self.scales
        part = BalancedGraph(*rows, scales, self.degrees[nodes], self.strengths[nodes], self.whole)
        return part.written_out()


@step
def weight_of(ties: BalancedGraph, node: Any, tie: Any) -> float:
    """The balanced weight of one of a node's ties. Rounding it makes equal weights exactly 1."""
    weight: float = ties.weights[tie]
    if len(ties.scales):
        weight *= ties.scales[node] * ties.scales[np.uint32(ties.indices[tie])]
        weight = np.float64(np.float32(min(max(weight, LIGHTEST), HEAVIEST)))
    return weight


@kernel
def _copy_among(
    ties: BalancedGraph, nodes: Ints, numbers: Indices, out: tuple[Ints, Indices, Floats]
) -> None:
    (indptr, indices, weights), count, last = out, 0, len(nodes) - 1
    for row, node in enumerate(nodes):
        prefetch(ties.indptr, nodes[min(row + 16, last)])
        later, soon = ties.indptr[nodes[min(row + 8, last)]], nodes[min(row + 2, last)]
        for offset in range(0, 24, 8):
            prefetch(ties.indices, later + offset)
            prefetch(ties.weights, later + offset)
        for tie in range(ties.indptr[soon], ties.indptr[soon + 1]):
            prefetch(numbers, ties.indices[tie])
        for tie in range(ties.indptr[node], ties.indptr[node + 1]):
            indices[count], weights[count] = numbers[ties.indices[tie]], ties.weights[tie]
            count += indices[count] >= 0
        indptr[row + 1] = count


@kernel
def _fill_strengths(ties: BalancedGraph, rows: tuple[int, int]) -> float:
    """Returns the sum of the squared weights."""
    squares = 0.0
    for node in range(np.uint64(rows[0]), np.uint64(rows[1])):
        strength = 0.0
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            fetch_ahead(ties.scales, ties.indices, tie)
            weight = weight_of(ties, node, tie)
            strength, squares = strength + weight, squares + weight * weight
        ties.strengths[node] = strength
    return squares


@kernel
def _fill_weights(ties: BalancedGraph, rows: tuple[int, int], weights: Floats) -> None:
    for node in range(np.uint64(rows[0]), np.uint64(rows[1])):
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            fetch_ahead(ties.scales, ties.indices, tie)
            weights[tie] = weight_of(ties, node, tie)
