"""Finding communities from nothing: small cores that gather members and merge."""

import numpy as np

from engine.arrays import Indices
from engine.communities.cover import Cover
from engine.communities.louvain import local_moving
from engine.communities.louvain.level import Level
from engine.communities.louvain.search import maximise
from engine.communities.preference.balanced import BalancedGraph
from engine.communities.preference.choice import NONE
from engine.communities.preference.memberships import Memberships, Rule
from engine.communities.preference.merging import alike, gathered_names, merged_names
from engine.communities.preference.significance import proven, significant
from engine.communities.preference.stats import CommunityStats

CORE_RESOLUTION = 8.0
"""Cores must be smaller than communities: rounds merge them, but nothing cuts one in two."""
SWEEPS = 2
ROUNDS = 6
CALM = 0.02
"""Rounds end when no more than this share of the nodes is unsettled."""

DECIDING = Rule(width=1)
EXPLORING = Rule(width=3, further=-1.4, least=0.9, share=0.35)
"""A node joins all plausible communities, even on the strength of one tie.

Its doubt then reaches its neighbours, and a faint community is not lost to an early guess.
"""

SMALL, LARGE = 20_000, 250_000
"""In ties. The smaller a graph, the more luck decides, and the cheaper it is to look twice."""
CLEAR = 0.45
"""Communities are clear if they hold this share of all weight."""
RETRY_GAIN = 0.35
"""Coarser cores win if they prove this much more of the graph."""


def discover(ties: BalancedGraph, seed: int) -> tuple[Memberships, CommunityStats]:
    """Sweep and merge in turn, until little changes or the rounds are used up."""
    graph = ties.graph
    resolution = CORE_RESOLUTION * graph.weights.sum() / ties.whole.volume
    cores = local_moving(graph, resolution=resolution, sweeps=SWEEPS, seed=seed)
    table, stats = _start(ties, cores)
    if is_plain(stats):
        return table, _rounds(table, stats, DECIDING)

    table.active[:] = True
    stats = _rounds(table, stats, EXPLORING)
    names = gathered_names(stats, seed, touched=np.ones(table.count, np.bool_))
    if (names != np.arange(table.count)).any():
        table.rename(names)
        table.sweep(EXPLORING, SWEEPS)
        stats = _rounds(table, stats.revised(table.labels, table.count), EXPLORING)
    return table, stats


def discover_best(ties: BalancedGraph, seed: int) -> tuple[Memberships, CommunityStats]:
    """In a small graph fine cores can stay too small to tell from chance. Then try coarser ones."""
    best = discover(ties, seed)
    for resolution in (1.0, 0.5) if ties.tie_count <= SMALL else ():
        needed = proven(best[1]) + RETRY_GAIN
        if needed < 1:
            cores = maximise(Level.of(ties.graph), resolution, np.random.default_rng(seed), 0)
            table, stats = _start(ties, cores.view(np.int32))
            stats = _rounds(table, stats, DECIDING)
            if proven(stats) > needed or not significant(best[1]).any():
                best = table, stats
    return best


def is_plain(stats: CommunityStats) -> bool:
    """Whether a graph is so large, and its communities so clear, that a long search is wasted."""
    return stats.ties.tie_count > LARGE and stats.inside > CLEAR


def _start(ties: BalancedGraph, cores: Indices) -> tuple[Memberships, CommunityStats]:
    table = Memberships(ties, Cover.from_labels(cores), EXPLORING.width)
    table.active[:] = True
    table.sweep(DECIDING, SWEEPS)
    return table, CommunityStats.of(ties, table.labels, table.count)


def _rounds(table: Memberships, stats: CommunityStats, rule: Rule) -> CommunityStats:
    for _ in range(ROUNDS):
        names = merged_names(stats, alike(stats))
        alone = np.bincount(names, stats.totals.size)[names] < 2
        table.rename(np.where(alone, NONE, names))
        calm = table.active.mean() <= CALM
        if not calm:
            table.sweep(rule, SWEEPS)
        stats = stats.revised(table.labels, table.count)
        if calm:
            break
    return stats
