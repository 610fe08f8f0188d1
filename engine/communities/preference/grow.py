"""`grow`: the paper's method, in which each seed gathers the neighbours that it prefers."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Indices
from engine.communities.cover import Cover, member_lists
from engine.communities.graph import Graph
from engine.communities.preference.balanced import BalancedGraph
from engine.communities.preference.discovery import discover
from engine.communities.preference.dombi import logit
from engine.communities.preference.growth import Members, Schedule, Starts, grow_all
from engine.communities.preference.seeds import apart, betweenness, pagerank

SEEDINGS = ("random", "pagerank", "betweenness", "cores")


@dataclass(frozen=True, slots=True)
class Grow:
    """The paper's method, with its defaults: communities grow from seeds, round by round."""

    fitness_exponent: float = 1.0
    """α₁: the higher, the smaller the communities."""
    nu: float = 0.6
    """ν: the preference for a neighbour that leaves the fitness as it is."""
    sharpness: float = 1.0
    """α: how steeply the preference follows the fitness."""
    deltas: Sequence[float] = (0.3, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
    """δ for each round: the preference that a neighbour must exceed."""
    seeds: Literal["random", "pagerank", "betweenness", "cores"] | Sequence[Hashable] = "random"
    """How seeds are picked, or the nodes themselves. A core is a group, and may shed members."""
    seed_share: float = 0.1
    """The share of the nodes that are seeds."""
    max_size: int = 1000
    """A community stops growing at this size."""
    max_outliers: float = 0.15
    """Outliers become seeds while they are more than this share. Not when the seeds are given."""

    def __post_init__(self) -> None:
        if not (len(self.deltas) and all(0 < p < 1 for p in (self.nu, *self.deltas))):
            raise ValueError("nu and each of one or more deltas must lie between 0 and 1")
        if not (0 < self.fitness_exponent < math.inf and 0 < self.sharpness < math.inf):
            raise ValueError("fitness_exponent and sharpness must be above 0")
        if not (0 < self.seed_share <= 1 and 0 <= self.max_outliers <= 1):
            raise ValueError("seed_share must be in (0, 1] and max_outliers in [0, 1]")
        if self.max_size < 2:
            raise ValueError("max_size must be at least 2")
        if isinstance(self.seeds, str) and self.seeds not in SEEDINGS:
            raise ValueError(f"seeds must be nodes or one of {', '.join(SEEDINGS)}")


def grow(graph: Graph, options: Grow, names: Sequence[Hashable], seed: int) -> Cover:
    # P > δ exactly when the odds of the fitness rise by this factor.
    bars = (logit(options.deltas) - logit(options.nu)) / options.sharpness
    gains = np.exp(np.clip(bars, -700, 700))
    prune = isinstance(options.seeds, str) and options.seeds == "cores"
    schedule = Schedule(float(options.fitness_exponent), gains, options.max_size, prune)
    starts = _starts(graph, options, names, seed)
    return _distinct(graph.node_count, grow_all(graph, schedule, starts))


def _starts(graph: Graph, options: Grow, names: Sequence[Hashable], seed: int) -> Starts:
    random = np.random.default_rng(seed)
    order = random.permutation(np.flatnonzero(graph.degrees))
    wanted = math.ceil(options.seed_share * len(order))
    sizes = None
    if not isinstance(options.seeds, str):
        nodes, order = _numbers(options.seeds, names), order[:0]
    elif options.seeds == "cores":
        cores = Cover.from_labels(discover(BalancedGraph.of(graph).written_out(), seed)[1].labels)
        nodes, sizes = member_lists(cores).nodes, cores.sizes
    elif options.seeds == "random":
        nodes = apart(graph, order)[:wanted].astype(np.int32)
    else:
        rank = pagerank(graph) if options.seeds == "pagerank" else betweenness(graph, random)
        order = order[np.argsort(-rank[order], kind="stable")]
        nodes = order[:wanted].astype(np.int32)
    first = np.ones(len(nodes), np.int64) if sizes is None else sizes
    offsets = np.cumsum(np.concatenate(([0], first, np.ones_like(order))))
    outliers = int(options.max_outliers * len(order))
    return Starts(offsets, np.concatenate((nodes, order)), len(first), outliers)


def _numbers(seeds: Sequence[Hashable], names: Sequence[Hashable]) -> Indices:
    numbers = {name: number for number, name in enumerate(names)}
    if unknown := [seed for seed in seeds if seed not in numbers]:
        raise ValueError(f"the seed {unknown[0]!r} is not a node of the graph")
    return np.array([numbers[seed] for seed in seeds], np.int32)


def _distinct(n: int, members: Members) -> Cover:
    """Many seeds grow into the same set. Sums of random numbers tell the sets apart."""
    nodes, inner, sizes = members
    marks = np.random.default_rng(0).bit_generator.random_raw(n)
    sums = np.add.reduceat(marks[nodes], np.cumsum(sizes) - sizes)
    kept = np.zeros(len(sizes), np.bool_)
    kept[np.unique(sums, return_index=True)[1]] = True
    if not kept.all():
        entries = np.repeat(kept, sizes)
        nodes, inner, sizes = nodes[entries], inner[entries], sizes[kept]
    return Cover.from_pairs(n, nodes, np.arange(len(sizes), dtype=np.int32).repeat(sizes), inner)
