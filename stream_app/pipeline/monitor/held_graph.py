"""A snapshot's graph, which gives way to the next one where two would take too much memory."""

from collections.abc import Callable
from threading import Lock
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Indices, Ints
from engine.communities.graph import Graph, entries_of

LARGE_GRAPH = 3_000_000
"""With more ties than this, a graph gives way."""


class NodeTies(NamedTuple):
    owner: Ints
    """A position among the nodes that were asked about."""
    other: Ints | Indices
    weight: Floats


class HeldGraph:
    """Any thread may ask for some nodes' ties. Once it has given way, the next graph answers."""

    def __init__(self, graph: Graph) -> None:
        self.is_large = graph.tie_count > LARGE_GRAPH
        self._graph: Graph | None = graph
        self._lock = Lock()

    @property
    def whole(self) -> Graph:
        assert self._graph, "a large graph lasts only until the next is made"
        return self._graph

    def ties_of(self, nodes: Ints | Indices) -> NodeTies:
        with self._lock:
            if graph := self._graph:
                owner = np.repeat(np.arange(len(nodes)), graph.degrees[nodes])
                entries = entries_of(graph.indptr, nodes)
                return NodeTies(owner, graph.indices[entries], graph.weights[entries])
        asked = np.flatnonzero(self._number[nodes] >= 0)
        owner, other, weight = self._next.ties_of(self._number[nodes[asked]])
        known = self._former[other] >= 0
        return NodeTies(asked[owner[known]], self._former[other[known]], weight[known])

    def followed_by(
        self, make: Callable[[Graph], Graph], former: Ints, number: Indices
    ) -> "HeldGraph":
        """The next graph, for which ``make`` may write over this one if it is large.

        ``former`` has each of its nodes' number here, and ``number`` the reverse; else -1.
        """
        if not self.is_large:
            return HeldGraph(make(self.whole))
        with self._lock:
            self._next: HeldGraph = HeldGraph(make(self.whole))
            self._graph, self._former, self._number = None, former, number
        return self._next
