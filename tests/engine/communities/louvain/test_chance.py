import networkx as nx
import numpy as np
import pytest
from pytest import approx

from engine.communities.graph import Graph
from engine.communities.louvain import chance
from engine.communities.louvain.chance import miniature, rewired
from engine.communities.sugeno import SugenoOptions, sugeno_louvain
from engine.fuzzy.attribute import Attribute
from tests.support.sugeno import groups_of, planted_graph

RANDOM = {
    "small": lambda seed: nx.gnm_random_graph(40, 100, seed),
    "forest": lambda seed: nx.gnm_random_graph(1000, 500, seed),
    "sparse": lambda seed: nx.gnm_random_graph(1000, 2000, seed),
    "dense": lambda seed: nx.gnm_random_graph(150, 4000, seed),
    "hubs": lambda seed: nx.barabasi_albert_graph(1000, 4, seed),
    "regular": lambda seed: nx.random_regular_graph(3, 500, seed),
}


@pytest.mark.parametrize("resolution", [None, 5])
@pytest.mark.parametrize("kind", RANDOM)
def test_a_random_graph_is_no_better_than_chance(kind, resolution):
    for seed in range(3):
        found = sugeno_louvain(RANDOM[kind](seed), options=SugenoOptions(resolution=resolution))
        assert not found.better_than_chance


def test_random_weights_and_attributes_do_not_make_it_better():
    random = np.random.default_rng(0)
    graph = Graph.from_edges(500, *random.integers(500, size=(2, 5000)), random.pareto(1, 5000))
    attributes = [Attribute("noise", random.random(500))]
    assert not sugeno_louvain(graph).better_than_chance
    assert not sugeno_louvain(graph, attributes, SugenoOptions(screen=False)).better_than_chance


@pytest.mark.parametrize(
    "network",
    [
        nx.karate_club_graph(),
        nx.barbell_graph(5, 0),
        nx.disjoint_union_all([nx.complete_graph(3)] * 50),
        planted_graph(groups_of(*[50] * 20), inside=8, outside=8),
    ],
)
def test_real_groups_are_better_than_chance(network):
    assert sugeno_louvain(network).better_than_chance


def test_groups_that_show_only_in_the_weights_are_better_than_chance():
    truth, (u, v) = groups_of(10, 10, 10), np.triu_indices(30, 1)
    found = sugeno_louvain(Graph.from_edges(30, u, v, 1 + 4 * (truth[u] == truth[v])))
    assert found.better_than_chance
    assert found.labels.tolist() == truth.tolist()


@pytest.mark.parametrize("exponent", [2.5, 20])
def test_a_miniature_divides_as_well_as_a_rewired_copy(exponent):
    random, options = np.random.default_rng(0), SugenoOptions(resolution=1)
    pulls = random.pareto(exponent - 1, 10_000) + 1
    graph = Graph.from_edges(10_000, *random.choice(10_000, (2, 60_000), p=pulls / pulls.sum()))
    small, whole = miniature(graph, 0.2, random), rewired(graph, random)
    assert (small.node_count, small.weights.sum()) == (2000, approx(24_000, rel=0.05))
    scores = [sugeno_louvain(each, options=options).modularity for each in (small, whole)]
    assert scores[0] == approx(scores[1], rel=0.06)


def test_a_large_graph_beats_its_miniature_only_if_it_has_groups(monkeypatch):
    monkeypatch.setattr(chance, "MINIATURE_TIES", 5000)
    monkeypatch.setattr(chance, "rewired", None)
    u, v = np.random.default_rng(0).integers(4000, size=(2, 60_000))
    options, weights = SugenoOptions(resolution=1), 1 + 9 * (u % 5 == v % 5)
    assert not sugeno_louvain(Graph.from_edges(4000, u, v), options=options).better_than_chance
    assert sugeno_louvain(Graph.from_edges(4000, u, v, weights), (), options).better_than_chance


def test_rewiring_keeps_degrees_and_weights_and_loses_the_groups():
    graph = Graph.from_networkx(nx.les_miserables_graph())
    copy = rewired(graph, np.random.default_rng(0))
    assert np.array_equal(copy.degrees, graph.degrees)
    assert sorted(copy.weights) == sorted(graph.weights)
    assert nx.transitivity(copy.to_networkx()) < 0.6 * nx.transitivity(graph.to_networkx())
