"""A graph as `assign` weighs it: in units of a typical tie."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Indices, Ints
from engine.communities.graph import Graph
from engine.compiled import kernel

HEAVIEST = 3.0
"""One tie counts for at most this many, so that a very close pair is not taken for a group."""
LIGHTEST = 1e-9
"""A lighter tie would be lost in the rounding of a sum."""


class Whole(NamedTuple):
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


class Ties(NamedTuple):
    """The compressed rows of a graph, or of a part of one."""

    indptr: Ints
    indices: Indices
    weights: Floats
    degrees: Ints
    """Each node's number of ties in the whole graph,"""
    strengths: Floats
    """and their weight."""
    whole: Whole

    @classmethod
    def of(cls, graph: Graph) -> "Ties":
        """Divide each weight by the geometric mean of the typical weights at its two ends.

        Evidence then counts ties, whatever the unit of the weights, and a quiet group is as
        visible as a busy one. Typical is (mean √w)², which one huge weight does not swamp.
        """
        degrees, ends = graph.degrees, len(graph.weights)
        whole = Whole(int(np.count_nonzero(degrees)), ends, float(ends), float(ends))
        strengths = degrees.astype(np.float64)
        ties = cls(graph.indptr, graph.indices, graph.weights, degrees, strengths, whole)
        if graph.weights.min() == graph.weights.max() == 1:
            return ties
        ties = ties._replace(weights=np.empty(ends))
        squares = _balance(ties, graph.weights, np.empty(len(degrees)))
        volume = float(ties.strengths.sum())
        return ties._replace(whole=whole._replace(volume=volume, squares=squares))

    @property
    def graph(self) -> Graph:
        return Graph(self.indptr, self.indices, self.weights)

    def neighbours(self, nodes: Ints) -> Indices:
        """The other end of each tie of each of these nodes."""
        return self.indices[self._entries(nodes)]

    def among(self, nodes: Ints) -> "Ties":
        """The ties between some nodes, which are given in rising order and numbered anew."""
        numbers = np.full(len(self.degrees), -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        entries = self._entries(nodes)
        others = numbers[self.indices[entries]]
        kept = np.flatnonzero(others >= 0)
        ends = np.cumsum(self.indptr[nodes + 1] - self.indptr[nodes])
        rows = np.searchsorted(kept, np.append(0, ends)), others[kept], self.weights[entries[kept]]
        return Ties(*rows, self.degrees[nodes], self.strengths[nodes], self.whole)

    def _entries(self, nodes: Ints) -> Ints:
        """Where these nodes' ties are stored."""
        lengths = self.indptr[nodes + 1] - self.indptr[nodes]
        shifts = self.indptr[nodes + 1] - np.cumsum(lengths)
        return np.arange(lengths.sum()) + np.repeat(shifts, lengths)


@kernel
def _balance(ties: Ties, weights: Floats, units: Floats) -> float:
    """Fill in weights and strengths. Returns the sum of the squared weights."""
    for node in range(len(units)):
        roots = 0.0
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            roots += math.sqrt(weights[tie])
        units[node] = roots / ties.degrees[node]
    squares = 0.0
    for node in range(len(units)):
        strength = 0.0
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            weight = weights[tie] / (units[node] * units[np.uint32(ties.indices[tie])])
            # Rounding keeps equal weights at exactly 1, whatever their unit.
            ties.weights[tie] = np.float32(min(max(weight, LIGHTEST), HEAVIEST))
            strength += ties.weights[tie]
            squares += ties.weights[tie] ** 2
        ties.strengths[node] = strength
    return squares
