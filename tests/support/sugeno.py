"""Slow, literal versions of the Sugeno paper's formulas, and graphs with planted groups."""

from itertools import combinations
from math import comb, prod

import numpy as np
from scipy.optimize import brentq

from engine.communities.graph import Graph

PHI = {"min": np.minimum, "max": np.maximum, "mean": lambda x, y: (x + y) / 2}


def enumerated_shapley(values, p):
    """Shapley's own sum over all coalitions."""
    densities, n = p * np.asarray(values) / sum(values), len(values)

    def measure(members, lambda_):
        return (prod(1 + lambda_ * densities[k] for k in members) - 1) / lambda_

    if p == 1:
        return densities
    root = brentq(lambda x: measure(range(n), x) - 1, 1e-6, 1e9, xtol=1e-14)
    return np.array(
        [
            sum(
                (measure((*others, i), root) - measure(others, root)) / (n * comb(n - 1, size))
                for size in range(n)
                for others in combinations(set(range(n)) - {i}, size)
            )
            for i in range(n)
        ]
    )


def dense_synergy(values, p=1, phi="min", shapley=enumerated_shapley):
    """Equation 4 for every pair, rebuilding the measure without each node."""
    whole = shapley(values, p)
    without = [np.insert(shapley(np.delete(values, j), p), j, whole[j]) for j in range(len(values))]
    influence = np.abs(without - whole)
    return PHI[phi](influence, influence.T)


def planted_graph(groups, inside=12, outside=2, seed=0):
    """Each node starts about inside/2 ties in its group and outside/2 anywhere."""
    random, groups = np.random.default_rng(seed), np.asarray(groups)
    ends = [random.integers(len(groups), size=(2, len(groups) * outside // 2))]
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        ends.append(random.choice(members, (2, len(members) * inside // 2)))
    graph = Graph.from_edges(len(groups), *np.hstack(ends))
    return graph.reweighted(np.ones(len(graph.weights)))


def groups_of(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)
