import numpy as np
from pytest import approx

from engine.communities.graph import Graph
from engine.communities.preference.balanced import BalancedGraph
from engine.communities.preference.stats import CommunityStats

RANDOM = np.random.default_rng(0)
GRAPH = Graph.from_edges(60, *RANDOM.integers(55, size=(2, 300)), RANDOM.pareto(1, 300))


def test_a_weight_is_divided_by_the_typical_weights_at_its_ends_and_capped():
    rows = GRAPH.rows
    roots = np.bincount(rows, np.sqrt(GRAPH.weights)) / np.bincount(rows)
    expected = np.minimum(GRAPH.weights / (roots[rows] * roots[GRAPH.indices]), 3)
    ties = BalancedGraph.of(GRAPH)
    assert ties.graph.weights == approx(expected)
    assert ties.strengths == approx(np.bincount(rows, expected, 60))
    assert ties.among(np.arange(30)).weights == approx(expected[(rows < 30) & (GRAPH.indices < 30)])


def test_totals_are_the_same_whether_weights_are_balanced_early_or_late():
    ties, labels = BalancedGraph.of(GRAPH), np.arange(60, dtype=np.int32) % 5 - 1
    expected = CommunityStats.of(ties.written_out(), labels, 4).totals
    for count in (CommunityStats.of, CommunityStats.unlinked):
        assert np.array(count(ties, labels, 4).totals) == approx(np.array(expected))
