import numpy as np
import pytest

from engine.communities.graph import Graph
from engine.communities.louvain.level import Level
from engine.communities.louvain.search import homecoming


@pytest.mark.parametrize(("far_tie", "returns"), [(1.2, True), (4.0, False)])
def test_a_node_that_was_carried_off_returns_unless_its_ties_keep_it_away(far_tie, returns):
    # Node 6 hangs between two triangles. It was with the first, which has since been renumbered.
    graph = Graph.from_edges(
        7, [0, 0, 1, 3, 3, 4, 6, 6], [1, 2, 2, 4, 5, 5, 0, 3], [9] * 6 + [1, far_tie]
    )
    level = Level.of(graph)._replace(inertia=np.full(7, 0.3))
    earlier, carried = np.array([[0, 0, 0, 1, 1, 1, 0], [1, 1, 1, 0, 0, 0, 0]], np.uint32)
    labels = homecoming(level, 1.0, np.random.default_rng(0), carried, earlier)
    assert labels.tolist() == [0, 0, 0, 1, 1, 1, 0 if returns else 1]
