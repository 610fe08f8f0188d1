import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.communities.graph import Graph
from engine.communities.louvain.level import Level, compact
from engine.communities.louvain.moving import Mover
from engine.communities.louvain.planted import Planted

N = 30
seeds = st.integers(0, 1000)


def example(seed, rank=0):
    """A level, the dense M that it stands for, and random labels."""
    random = np.random.default_rng(seed)
    graph = Graph.from_edges(N, *random.integers(N, size=(2, 70)), random.random(70))
    factors, signs = random.random((N, rank)) * [0.3, 0.02][:rank], np.array([1.0, -1.0][:rank])
    dense = nx.to_numpy_array(graph.to_networkx()) + factors * signs @ factors.T
    np.fill_diagonal(dense, 0)
    labels = compact(random.integers(4, size=N).astype(np.uint32))
    return Level.of(graph, factors, signs), dense, labels


@given(seeds)
def test_coarsening_sums_the_blocks_of_the_matrix(seed):
    level, dense, labels = example(seed)
    members = np.eye(labels.max() + 1)[labels]
    blocks, coarse = members.T @ dense @ members, level.coarsened(labels)
    found = np.diag(level.inner_weights(labels))
    found[np.repeat(range(coarse.size), coarse.degrees), coarse.indices] += coarse.weights
    assert found == approx(blocks)
    assert coarse.strengths == approx(blocks.sum(axis=1))


@given(seeds)
def test_coarsening_around_a_group_keeps_just_its_ties_at_both_ends(seed):
    level, dense, labels = example(seed)
    members = np.eye(labels.max() + 1)[labels]
    expected, around = members.T @ dense @ members, np.arange(labels.max() + 1) == 1
    coarse, found = level.coarsened(labels, around), np.zeros_like(expected)
    found[np.repeat(range(coarse.size), coarse.degrees), coarse.indices] = coarse.weights
    assert found == approx(expected * (around[:, None] ^ around))


@given(seeds, st.sampled_from([0, 2]))
def test_a_model_of_merged_groups_is_that_of_their_nodes(seed, rank):
    level, _, labels = example(seed, rank)
    pairs = np.arange(labels.max() + 1, dtype=np.uint32) // 2
    merged = Planted.of(level, labels).merged(level.coarsened(labels), pairs)
    direct = Planted.of(level, pairs[labels])
    assert (merged.modularity(), merged.evidence()) == approx(
        (direct.modularity(), direct.evidence())
    )


@given(seeds)
def test_connected_parts_are_those_of_networkx(seed):
    level, dense, labels = example(seed)
    inside = nx.from_numpy_array(dense * (labels[:, None] == labels))
    parts = level.connected(labels)
    found = [set(np.flatnonzero(parts == part)) for part in range(parts.max() + 1)]
    assert found == sorted(nx.connected_components(inside), key=min)


def test_cliques_that_meet_only_at_their_last_nodes_are_one_part():
    network = nx.disjoint_union_all([nx.complete_graph(5)] * 4)
    network.add_edges_from([(4, 14), (9, 14)])
    parts = Level.of(Graph.from_networkx(network)).connected(np.zeros(20, np.uint32))
    assert parts.tolist() == [0] * 15 + [1] * 5


@given(seeds, st.sampled_from([0, 2]))
def test_a_settled_node_gains_nothing_in_m_from_any_tied_community(seed, rank):
    level, dense, labels = example(seed, rank)
    mover, strengths = Mover(1 / dense.sum(), np.random.default_rng(seed)), dense.sum(axis=1)
    for _ in range(8):
        labels = mover.settle(level, labels)
    benefit = dense - np.outer(strengths, strengths) / dense.sum()
    np.fill_diagonal(benefit, 0)
    gains = benefit @ np.eye(N)[labels]
    rows = np.repeat(range(N), level.degrees)
    assert (gains[rows, labels[level.indices]] <= gains[rows, labels[rows]] + 1e-6).all()
    assert level.inner_weights(labels).sum() == approx(dense[labels[:, None] == labels].sum())
