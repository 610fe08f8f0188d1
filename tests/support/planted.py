"""Seeded graphs with planted groups, for the tests of overlapping communities."""

import numpy as np

from engine.communities.graph import Graph


def ties_within(members, degree, random):
    """Random pairs of members, enough to give each about `degree` ties."""
    members = np.asarray(members)
    return random.choice(members, (len(members) * degree // 2, 2))


def planted(groups, nodes, inside=12, outside=2, seed=0):
    """The pairs of a graph with `inside` ties a member in each group, and `outside` at random."""
    random = np.random.default_rng(seed)
    pairs = [ties_within(group, inside, random) for group in groups]
    return np.concatenate([*pairs, ties_within(range(nodes), outside, random)])


def blocks(count, size):
    return [range(start, start + size) for start in range(0, count * size, size)]


def graph_of(pairs, nodes):
    """Unweighted: a pair drawn twice is one tie."""
    graph = Graph.from_edges(nodes, pairs[:, 0], pairs[:, 1])
    return graph.reweighted(np.ones(len(graph.weights)))
