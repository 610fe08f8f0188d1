"""Whether a partition shows more than Louvain would find in a random graph."""

import numpy as np

from engine.arrays import Bools, Ints
from engine.communities.graph import Graph
from engine.communities.louvain.level import Level
from engine.communities.louvain.planted import Planted
from engine.communities.louvain.resolution import Trial
from engine.communities.louvain.search import maximise
from engine.keys import ABSENT, KeyTable
from engine.pairs import tie

MOST_SAMPLES = 10
SAMPLED_TIES = 10_000
"""Large random graphs hardly differ in modularity, so they need fewer samples."""
MINIATURE_TIES, MINIATURE_NODES = 50_000, 1000
"""Nor does their modularity depend on their size, from so many ties of equal weight and so many
nodes for each unit of resolution."""
SWAPS_PER_TIE = 1.9
MOST_ROUNDS = 12
DEVIATIONS = 3.0
MARGIN = 0.15
"""Leaves room for what a partition of noise gains by being improved over many snapshots."""
LEAST_MARGIN = 0.01


def beats_chance(graph: Graph, trial: Trial, seed: int) -> bool:
    """True if the communities compress the graph, or beat those of its rewired copies.

    The first test is quick and settles all but small or very sparse graphs. The second follows
    Guimerà, Sales-Pardo and Amaral (2004), Phys. Rev. E 70, 025101.
    """
    labels, resolution, plain = trial.labels, trial.resolution, trial.plain
    if plain.count < 2:
        return False
    if plain.evidence() > 0:
        return True
    random = np.random.default_rng(seed)
    found = Planted.of(Level.of(graph), labels)
    nodes = MINIATURE_NODES * max(resolution, 1) + 2 * len(graph.indices) / graph.node_count
    share = max(MINIATURE_TIES / found.ties, nodes / graph.node_count)
    samples: list[float] = []
    for _ in range(min(SAMPLED_TIES // graph.tie_count + 1, MOST_SAMPLES)):
        level = Level.of(miniature(graph, share, random) if share < 0.5 else rewired(graph, random))
        best = maximise(level, resolution, random, attempts=1)
        samples.append(Planted.of(level, best).modularity(resolution))
        if found.modularity(resolution) <= np.mean(samples):
            return False
    usual = float(np.mean(samples))
    margin = max(MARGIN * min(usual, 1 - usual), LEAST_MARGIN)
    return found.modularity(resolution) - usual > max(DEVIATIONS * float(np.std(samples)), margin)


def miniature(graph: Graph, share: float, random: np.random.Generator) -> Graph:
    """A random graph on this share of the nodes, with the same spread of degrees and weights."""
    chosen = np.arange(0.5 / share, graph.node_count, 1 / share).astype(np.int64)
    ends = random.permutation(np.repeat(np.arange(len(chosen)), np.sort(graph.degrees)[chosen]))
    u, v = ends[len(ends) % 2 :].reshape(2, -1)
    return Graph.from_edges(len(chosen), u, v, random.choice(graph.weights, len(u)))


def rewired(graph: Graph, random: np.random.Generator) -> Graph:
    """A random graph with the same degrees and the same weights, dealt anew.

    In each round all ties pair off and swap ends, unless that makes a loop or repeats a tie.
    """
    u, v, weights = graph.edges()
    pairs, swapped = graph.tie_count // 2, 0
    for _ in range(MOST_ROUNDS):
        if swapped >= SWAPS_PER_TIE * pairs:
            break
        order, turned = random.permutation(len(u)), random.random(len(u)) < 0.5
        u, v = np.where(turned, v, u)[order], np.where(turned, u, v)[order]
        near, far = u[: 2 * pairs], np.roll(v[: 2 * pairs], pairs)
        free = (near != far) & _are_new(tie(near, far), tie(u, v))
        taken = free & np.roll(free, pairs)
        np.copyto(v[: 2 * pairs], far, where=taken)
        swapped += int(np.count_nonzero(taken)) // 2
    return Graph.from_edges(graph.node_count, u, v, random.permutation(weights))


def _are_new(offered: Ints, present: Ints) -> Bools:
    """Whether each offered key stands only once among all. Few repeat, so those are looked up."""
    keys = np.sort(np.concatenate([offered, present]))
    repeated = KeyTable()
    slots = repeated.place(keys[1:][keys[1:] == keys[:-1]])
    repeated.values[slots] = 1
    new: Bools = repeated.find(offered) == ABSENT
    return new
