import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from benchmarks.inputs.covers import covered_graphs
from engine.communities.cover import Cover
from engine.communities.graph import Graph
from engine.communities.preference import Assign, Grow, preference_communities
from engine.communities.quality import f1, overlapping_nmi
from tests.support.planted import blocks, graph_of, planted


def agreement(graph, groups, **options):
    found = preference_communities(graph, Assign(**options))
    return overlapping_nmi(found, Cover.from_groups(found.n, groups))


def with_weights(graph, weigh):
    u, v, _ = graph.edges()
    return Graph.from_edges(graph.node_count, u, v, weigh(u, v))


def chain_of_groups():
    """Twelve groups of 50, each of which shares ten members with the next."""
    groups = [range(start, start + 50) for start in range(0, 480, 40)]
    return graph_of(planted(groups, 490, inside=16), 490), groups


def test_planted_overlapping_groups_are_found():
    assert agreement(*chain_of_groups()) > 0.95


def test_a_node_belongs_to_each_community_by_its_ties_there():
    graph = nx.ring_of_cliques(12, 10)
    graph.add_edges_from(("x", node) for node in [*range(2, 8), *range(52, 56)])
    assert list(preference_communities(graph).memberships("x").values()) == approx([0.6, 0.4])


def test_a_higher_delta_means_less_overlap():
    graph, _ = chain_of_groups()
    shares = [
        np.mean(preference_communities(graph, Assign(delta)).held > 1)
        for delta in (0.001, 0.2, 0.6, 0.95)
    ]
    assert (np.diff(shares) < 0).all()


def test_the_number_of_memberships_and_the_least_size_are_kept():
    graph, _ = chain_of_groups()
    assert preference_communities(graph, Assign(max_memberships=1)).held.max() == 1
    cliques = nx.disjoint_union_all([nx.complete_graph(size) for size in (2, 3, 4, 5, 6)])
    assert sorted(preference_communities(cliques).sizes) == [3, 4, 5, 6]
    assert sorted(preference_communities(cliques, Assign(min_size=5)).sizes) == [5, 6]


def test_groups_that_only_the_weights_show_are_found():
    everyone = Graph.from_networkx(nx.complete_graph(60))
    graph = with_weights(everyone, lambda u, v: np.where(u // 20 == v // 20, 4.0, 1.0))
    assert agreement(graph, blocks(3, 20)) == approx(1)


def test_weights_that_mean_nothing_do_little_harm():
    graph, random = graph_of(planted(blocks(20, 40), 800, inside=16), 800), np.random.default_rng(0)
    noisy = with_weights(graph, lambda u, _: random.lognormal(size=len(u)))
    assert agreement(noisy, blocks(20, 40)) > 0.95


def test_a_quiet_group_is_as_visible_as_a_busy_one():
    graph = graph_of(planted(blocks(8, 30), 240), 240)
    uneven = with_weights(graph, lambda u, v: 100.0 ** (u // 30 * (u // 30 == v // 30)))
    assert agreement(uneven, blocks(8, 30)) > 0.95


@pytest.mark.parametrize("unit", [1e-200, 0.1, 3, 1e200])
def test_the_unit_of_the_weights_does_not_matter(unit):
    graph, _ = chain_of_groups()
    scaled = graph.reweighted(graph.weights * unit)
    assert preference_communities(scaled).groups() == preference_communities(graph).groups()


@pytest.mark.parametrize("nodes", [200, 3000])
@pytest.mark.parametrize("degree", [2, 4, 10, 30])
def test_a_random_graph_has_no_communities(nodes, degree):
    random = np.random.default_rng(0)
    for drawn in (
        nx.gnm_random_graph(nodes, nodes * degree // 2, seed=1),
        nx.barabasi_albert_graph(nodes, degree // 2, seed=1),
    ):
        graph = Graph.from_networkx(drawn)
        weighted = with_weights(graph, lambda u, _: random.lognormal(0, 1.5, len(u)))
        assert preference_communities(graph).count == preference_communities(weighted).count == 0


@pytest.mark.parametrize(("count", "size"), [(2, 3), (100, 4), (2000, 5), (1, 3), (1, 40)])
def test_cliques_are_found_however_small_or_many(count, size):
    graph = nx.ring_of_cliques(count, size) if count > 2 else nx.caveman_graph(count, size)
    assert sorted(map(sorted, preference_communities(graph).groups())) == [
        list(block) for block in blocks(count, size)
    ]


def test_large_sparse_communities_are_found_whole():
    graph = graph_of(planted(blocks(4, 1500), 6000, inside=8, outside=1), 6000)
    assert agreement(graph, blocks(4, 1500)) > 0.95


def test_a_graph_large_enough_for_the_short_search_gives_its_groups():
    graph = graph_of(planted(blocks(800, 50), 40_000, inside=14), 40_000)
    assert graph.tie_count > 250_000
    assert agreement(graph, blocks(800, 50)) > 0.99


def test_a_hub_tied_to_everyone_joins_no_groups_together():
    pairs = np.r_[planted(blocks(30, 30), 900), np.c_[np.full(900, 900), np.arange(900)]]
    found = preference_communities(graph_of(pairs, 901))
    assert f1(Cover.from_groups(901, blocks(30, 30)), found) > 0.98


def test_the_karate_club_falls_into_its_two_factions():
    club = nx.karate_club_graph()
    officers = {node for node, side in club.nodes(data="club") if side == "Officer"}
    found = preference_communities(Graph.from_networkx(club, weight=None)).groups()
    assert len(found) == 2
    assert min(len(group ^ officers) for group in found) <= 2


def test_the_generated_benchmarks_are_found_as_well_as_promised(data):
    scores = [overlapping_nmi(preference_communities(g), t) for g, t in covered_graphs("lfr")]
    assert np.mean(scores) >= 0.82


@pytest.mark.parametrize("options", [Assign(), Grow(), Grow(seeds="cores")])
@pytest.mark.parametrize(
    "graph",
    [Graph.from_edges(n, [], []) for n in (0, 1, 5)]
    + [Graph.from_edges(3, [0, 1], [1, 2], [0, 0])],
)
def test_a_graph_without_ties_has_no_communities(graph, options):
    cover = preference_communities(graph, options)
    assert (cover.n, cover.count) == (graph.node_count, 0)


ties = st.lists(
    st.tuples(st.integers(0, 14), st.integers(0, 14), st.sampled_from([1e-12, 0.5, 1, 1, 7, 1e15])),
    min_size=1,
    max_size=60,
)


@pytest.mark.filterwarnings("error")
@given(ties, ties, st.sampled_from([Assign(), Assign(0.001, 2, 2), Grow(), Grow(seeds="cores")]))
def test_any_graph_and_any_change_give_a_well_formed_cover(first, second, options):
    cover = None
    for edges in (first, first + second, second):
        graph = Graph.from_edges(15, *zip(*edges, strict=True))
        cover = preference_communities(graph, options, start=cover)
        assert (cover.sizes >= 2).all()
        assert not cover.held[graph.degrees == 0].any()
        for node in np.flatnonzero(cover.held):
            degrees = list(cover.memberships(node).values())
            assert (sum(degrees), len(degrees)) == (approx(1), cover.held[node])
            assert degrees == sorted(degrees, reverse=True)
            assert degrees[-1] > 0


@pytest.mark.parametrize("settings", [{"delta": 1}, {"max_memberships": 0}, {"min_size": 1}])
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Assign(**settings)
