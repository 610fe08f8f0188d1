import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.communities.graph import Graph

edges = st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 3)), max_size=30)


@given(edges)
def test_rows_are_those_of_the_dense_symmetric_matrix(edges):
    u, v, w = np.array(edges, int).reshape(-1, 3).T
    dense = np.zeros((8, 8))
    np.add.at(dense, (u, v), w * (u != v))
    dense += dense.T
    graph = Graph.from_edges(8, u, v, w)
    assert np.array_equal([graph.rows, graph.indices], np.nonzero(dense))
    assert np.array_equal(graph.weights, dense[dense > 0])
    assert np.array_equal(graph.strengths, dense.sum(axis=1))


def test_a_networkx_graph_comes_back_with_its_names_and_weights():
    network = nx.les_miserables_graph()
    network.add_node("nobody")
    assert nx.utils.graphs_equal(Graph.from_networkx(network).to_networkx(list(network)), network)


def test_directed_and_parallel_edges_add_up():
    network = nx.MultiDiGraph([("a", "b"), ("a", "b"), ("b", "a", {"weight": 0.5})])
    assert Graph.from_networkx(network).weights.tolist() == [2.5, 2.5]
    assert Graph.from_networkx(network, weight=None).weights.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("edges", "reason"),
    [
        (([0], [2]), "from 0 to 1"),
        (([-1], [1]), "from 0 to 1"),
        (([0], [1, 0]), "equally long"),
        (([0], [1], [-4]), "at least 0"),
        (([0], [1], [np.nan]), "finite"),
        (([0], [1], [np.inf]), "finite"),
    ],
)
def test_faulty_edges_are_refused(edges, reason):
    with pytest.raises(ValueError, match=reason):
        Graph.from_edges(2, *edges)
