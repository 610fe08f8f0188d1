"""A graph as `assign` weighs it: in units of a typical tie."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Indices, Ints
from engine.communities.graph import Graph
from engine.compiled import kernel

# One tie counts for at most this many, so that a very close pair is not taken for a group.
HEAVIEST = 3.0
# Lighter ties would be lost in the rounding of a sum.
LIGHTEST = 1e-9


class Ties(NamedTuple):
    """The compressed rows of a graph, or of a part of one."""

    indptr: Ints
    indices: Indices
    weights: Floats
    strengths: Floats
    """Each node's strength in the whole graph."""
    total: float
    """2m: the strength of the whole graph."""

    @classmethod
    def of(cls, graph: Graph) -> "Ties":
        """Divide each weight by the geometric mean of the mean weights at its two ends.

        Evidence then counts ties, whatever the unit of the weights, and a quiet group is as
        visible as a busy one.
        """
        if graph.weights.min() == graph.weights.max():
            weights = graph.weights if graph.weights[0] == 1 else np.ones(len(graph.weights))
            return cls(
                graph.indptr, graph.indices, weights, 1.0 * graph.degrees, 1.0 * len(weights)
            )
        units = np.sqrt(graph.strengths) / np.sqrt(np.maximum(graph.degrees, 1))
        weights, strengths = np.empty(len(graph.weights)), np.empty(graph.node_count)
        ties = cls(graph.indptr, graph.indices, weights, strengths, 0.0)
        _balance(ties, graph.weights, units)
        return ties._replace(total=float(strengths.sum()))

    @property
    def graph(self) -> Graph:
        return Graph(self.indptr, self.indices, self.weights)

    def entries(self, nodes: Ints) -> Ints:
        """Where these nodes' ties are stored."""
        degrees = self.indptr[nodes + 1] - self.indptr[nodes]
        ends = np.cumsum(degrees)
        return np.arange(degrees.sum()) + np.repeat(self.indptr[nodes + 1] - ends, degrees)

    def among(self, nodes: Ints) -> "Ties":
        """The ties between some nodes, which are given in rising order and numbered anew."""
        numbers = np.full(len(self.strengths), -1, np.int32)
        numbers[nodes] = np.arange(len(nodes))
        entries = self.entries(nodes)
        others = numbers[self.indices[entries]]
        kept = np.flatnonzero(others >= 0)
        ends = np.cumsum(self.indptr[nodes + 1] - self.indptr[nodes])
        indptr = np.searchsorted(kept, np.concatenate(([0], ends)))
        weights = self.weights[entries[kept]]
        return Ties(indptr, others[kept], weights, self.strengths[nodes], self.total)


@kernel
def _balance(ties: Ties, weights: Floats, units: Floats) -> None:
    for node in range(len(units)):
        strength = 0.0
        for tie in range(ties.indptr[node], ties.indptr[node + 1]):
            weight = weights[tie] / (units[node] * units[ties.indices[tie]])
            ties.weights[tie] = min(max(weight, LIGHTEST), HEAVIEST)
            strength += ties.weights[tie]
        ties.strengths[node] = strength
