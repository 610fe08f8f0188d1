import networkx as nx
import numpy as np
import pytest
from pytest import approx

from engine.communities.cover import Cover
from engine.communities.graph import Graph
from engine.communities.preference import Grow, growth, preference, preference_communities
from engine.communities.preference.seeds import apart, betweenness, pagerank
from engine.communities.quality import overlapping_nmi
from tests.support.planted import blocks, graph_of, planted


def as_in_the_paper(graph, seed, options):
    """The algorithm word for word, on sets."""
    mean = graph.size("weight") / graph.size()

    def fitness(members):
        inner = 2 + 2 * graph.subgraph(members).size("weight") / mean
        outer = nx.cut_size(graph, members, weight="weight") / mean
        return min(inner / (inner + outer) ** options.fitness_exponent, 1)

    members = {seed}
    for delta in options.deltas:
        x = fitness(members)
        admitted = {
            node
            for node in nx.node_boundary(graph, members)
            if preference(x, fitness(members | {node}), options.nu, options.sharpness) > delta
        }
        if not admitted:
            break
        members |= admitted
    return members


def weighted(seed):
    graph, random = nx.relaxed_caveman_graph(5, 7, 0.25, seed), np.random.default_rng(seed)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    nx.set_edge_attributes(graph, {edge: random.uniform(0.2, 3) for edge in graph.edges}, "weight")
    return graph


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fitness_exponent": 0.8},
        {"fitness_exponent": 1.3, "nu": 0.7},
        {"nu": 0.65, "sharpness": 0.75, "deltas": (0.5, 0.66, 0.66, 0.7)},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_each_seed_grows_as_in_the_paper(settings, seed):
    graph, grown = weighted(seed), 0
    for node in range(0, 35, 3):
        options = Grow(seeds=[node], **settings)
        expected = as_in_the_paper(graph, node, options)
        grown += len(expected) > 1
        assert preference_communities(graph, options).groups() == [expected][: len(expected) - 1]
    assert grown


def test_a_node_belongs_to_each_community_by_its_ties_there():
    graph = nx.compose(nx.complete_graph("abcx"), nx.complete_graph("xvwyz"))
    cover = preference_communities(graph, Grow(seeds=["a", "z"], deltas=[0.3]))
    assert cover.groups() == [set("abcx"), set("xvwyz")]
    assert cover.memberships("x") == approx({0: 3 / 7, 1: 4 / 7})


def test_seeds_that_grow_into_the_same_set_give_one_community():
    assert preference_communities(nx.complete_graph(5), Grow(seeds=range(5))).count == 1


def test_at_the_largest_size_the_most_preferred_are_admitted():
    graph = nx.Graph()
    graph.add_weighted_edges_from(("hub", leaf, leaf) for leaf in (3, 1, 5, 2, 4))
    options = Grow(seeds=["hub"], deltas=[0.01], max_size=3)
    assert preference_communities(graph, options).groups() == [{"hub", 4, 5}]
    options = Grow(seeds=[0], deltas=[0.01], max_size=4)
    assert preference_communities(nx.star_graph(50), options).sizes.tolist() == [4]


@pytest.mark.parametrize("seeds", ["random", "pagerank", "betweenness"])
def test_outliers_become_seeds_until_few_enough_are_left(seeds):
    caves = nx.caveman_graph(40, 5)
    outliers = [
        np.mean(preference_communities(caves, options).held == 0)
        for options in (Grow(seeds=seeds, seed_share=0.01, max_outliers=x) for x in (1, 0.15, 0))
    ]
    assert outliers[0] >= 0.95
    assert outliers[1:] == [0.15, 0]


def test_grown_from_cores_it_finds_planted_groups():
    graph = graph_of(planted(blocks(10, 30), 300), 300)
    cover = preference_communities(graph, Grow(seeds="cores", deltas=[0.6]))
    assert overlapping_nmi(cover, Cover.from_groups(300, blocks(10, 30))) > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_growth_that_may_return_to_an_earlier_set_still_stops(seed):
    """A lenient δ admits nodes that the next round sheds again. cdlib's LFM looped on this."""
    options = Grow(seeds="cores", deltas=[0.58] * 500)
    cover = preference_communities(weighted(seed), options)
    assert cover.count
    assert np.bincount(cover.nodes, cover.degrees)[cover.held > 0] == approx(1)


def test_more_memberships_than_one_batch_holds_are_all_kept():
    ring, size = nx.cycle_graph(3000), 2 * 50 + 1
    cover = preference_communities(ring, Grow(seeds=range(3000), deltas=[0.3] * 50))
    assert 3000 * size > growth._BATCH
    assert cover.sizes.tolist() == [size] * 3000


def test_centralities_equal_networkxs():
    graph = nx.karate_club_graph()
    graph.add_node(34)
    ours = Graph.from_networkx(graph)
    assert pagerank(ours) == approx(list(nx.pagerank(graph, tol=1e-10).values()), abs=1e-5)
    expected = nx.betweenness_centrality(graph, normalized=False)
    assert betweenness(ours, np.random.default_rng(0)) == approx(list(expected.values()))


def test_random_seeds_are_never_adjacent():
    graph = nx.karate_club_graph()
    seeds = apart(Graph.from_networkx(graph), np.random.default_rng(0).permutation(34))
    assert nx.is_dominating_set(graph, seeds)
    assert not graph.subgraph(seeds).edges


@pytest.mark.parametrize(
    "settings",
    [
        {"nu": 1},
        {"deltas": []},
        {"sharpness": 0},
        {"seed_share": 0},
        {"max_size": 1},
        {"seeds": "x"},
    ],
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Grow(**settings)


def test_a_seed_that_is_no_node_is_refused():
    with pytest.raises(ValueError, match="'ann' is not a node"):
        preference_communities(nx.path_graph(3), Grow(seeds=["ann"]))
