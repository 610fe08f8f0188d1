import networkit as nk
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn import metrics

from engine.communities import quality
from engine.communities.cover import Cover
from engine.communities.graph import Graph

N = 24
groups = st.lists(
    st.sets(st.integers(0, N - 1), min_size=1, max_size=N - 1), min_size=1, max_size=5
)
label_pairs = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3)), min_size=1, max_size=60)

KARATE = nx.karate_club_graph()
CLUBS = [[v for v in KARATE if KARATE.nodes[v]["club"] == club] for club in ("Mr. Hi", "Officer")]
OVERLAPPING = [[0, 1, 2, 3, 7, 8, 12, 13], [0, 4, 5, 6, 10, 16], [2, 8, *range(22, 34)]]


def networkit_cover(members, n=N):
    cover = nk.Cover(n)
    cover.setUpperBound(len(members))
    for number, group in enumerate(members):
        for node in group:
            cover.addToSubset(number, node)
    return cover


@given(label_pairs)
def test_nmi_and_ami_equal_scikit_learns(pairs):
    a, b = zip(*pairs, strict=True)
    assert quality.nmi(a, b) == approx(metrics.normalized_mutual_info_score(a, b), abs=1e-9)
    assert quality.ami(a, b) == approx(metrics.adjusted_mutual_info_score(a, b), abs=1e-9)


def test_ami_stays_exact_where_it_skips_the_unlikely_overlaps_of_large_groups():
    random = np.random.default_rng(1)
    a = random.zipf(1.6, 20_000) % 40
    b = np.where(random.random(len(a)) < 0.4, a, random.integers(0, 3, len(a)))
    assert quality.ami(a, b) == approx(metrics.adjusted_mutual_info_score(a, b), abs=1e-9)


def networkit_nmi(a, b, n=N):
    distance = nk.community.OverlappingNMIDistance()
    return 1 - distance.getDissimilarity(nk.Graph(n), networkit_cover(a, n), networkit_cover(b, n))


@given(groups, groups)
def test_mcdaids_nmi_equals_networkits(a, b):
    found = quality.overlapping_nmi(Cover.from_groups(N, a), Cover.from_groups(N, b))
    assert found == approx(networkit_nmi(a, b), abs=1e-9)


@given(groups, groups)
def test_f1_equals_networkits(a, b):
    similarity = nk.community.CoverF1Similarity(nk.Graph(N), networkit_cover(a), networkit_cover(b))
    similarity.run()
    found = quality.f1(Cover.from_groups(N, a), Cover.from_groups(N, b))
    assert found == approx(similarity.getUnweightedAverage())


# The figures of cdlib 0.4, which is too large to install for every test run.
@pytest.mark.parametrize(
    ("first", "second", "n", "expected"),
    [(CLUBS, OVERLAPPING, 34, 0.301104411), ([range(60)], [[99], [0, 1, 2]], 100, 0.0818631549)],
)
def test_lancichinettis_nmi_equals_cdlibs(first, second, n, expected):
    a, b = Cover.from_groups(n, first), Cover.from_groups(n, second)
    assert quality.overlapping_nmi_lfk(a, b) == approx(expected)
    assert quality.overlapping_nmi_lfk(b, a) == approx(expected)


@pytest.mark.parametrize(
    ("members", "expected"), [(CLUBS, 0.12402455), (OVERLAPPING, 0.0921234577)]
)
def test_link_modularity_equals_cdlibs(members, expected):
    plain = Graph.from_networkx(KARATE, weight=None)
    assert quality.link_modularity(plain, Cover.from_groups(34, members)) == approx(expected)


@pytest.mark.parametrize("measure", [quality.overlapping_nmi, quality.overlapping_nmi_lfk])
def test_covers_without_information_agree_only_with_their_like(measure):
    none, everyone, half = (Cover.from_groups(4, g) for g in ([], [range(4)], [[0, 1]]))
    assert [measure(none, none), measure(everyone, everyone), measure(half, half)] == [1, 1, 1]
    assert [measure(none, everyone), measure(half, none), measure(everyone, half)] == [0, 0, 0]


def test_a_community_number_without_members_is_not_a_community():
    gapped, dense = Cover.from_labels([0, 0, 5, 5]), Cover.from_labels([0, 0, 1, 1])
    for measure in (quality.f1, quality.overlapping_nmi, quality.overlapping_nmi_lfk):
        assert measure(gapped, dense) == approx(1)


@pytest.mark.parametrize("resolution", [0.5, 1, 3])
def test_modularity_of_a_weighted_partition_equals_networkxs(resolution):
    expected = nx.community.modularity(KARATE, CLUBS, resolution=resolution)
    assert quality.modularity(KARATE, Cover.from_groups(34, CLUBS), resolution) == approx(expected)


def test_modularity_of_a_cover_follows_its_dense_definition():
    cover, ties = Cover.from_groups(34, OVERLAPPING), nx.to_numpy_array(KARATE)
    degrees = np.zeros((34, 3))
    degrees[cover.nodes, cover.communities] = cover.degrees
    k = ties.sum(1)
    expected = np.trace(degrees.T @ (ties - np.outer(k, k) / k.sum()) @ degrees) / k.sum()
    assert quality.modularity(KARATE, cover) == approx(expected)


@pytest.mark.parametrize("members", [CLUBS, OVERLAPPING])
def test_conductance_and_internal_degree_equal_networkxs(members):
    scores = quality.cohesion(KARATE, Cover.from_groups(34, members))
    assert scores.conductance == approx(
        [nx.conductance(KARATE, g, weight="weight") for g in members]
    )
    inside = [KARATE.subgraph(group) for group in members]
    assert scores.internal_degree == approx([2 * g.size("weight") / len(g) for g in inside])


def test_strong_needs_every_member_inside_and_weak_only_their_sum():
    # Node 3 of the clique has three ties inside and three to the pendant nodes 4, 5 and 6.
    graph = nx.complete_graph(4)
    graph.add_edges_from([(3, 4), (3, 5), (3, 6)])
    scores = quality.cohesion(graph, Cover.from_groups(7, [range(4), range(5), [3, 4]]))
    assert scores.strong.tolist() == [False, True, False]
    assert scores.weak.tolist() == [True, True, False]


def test_a_graph_without_ties_scores_zero_and_not_nan():
    graph, labels = Graph.from_edges(3, [], []), [0, 0, 1]
    assert quality.modularity(graph, labels) == quality.link_modularity(graph, labels) == 0
    assert quality.cohesion(graph, labels).conductance.tolist() == [0, 0]


def test_measures_refuse_communities_of_other_nodes():
    with pytest.raises(ValueError, match="label 2 and 3 nodes"):
        quality.ami([0, 1], [0, 1, 1])
    with pytest.raises(ValueError, match="of 2 and 3 nodes"):
        quality.f1(Cover.from_labels([0, 1]), Cover.from_labels([0, 1, 1]))
    with pytest.raises(ValueError, match="34 nodes, but the communities 2"):
        quality.modularity(KARATE, [0, 1])
