"""`assign`: every node chooses its communities by preference. An extension of the paper."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Bools
from engine.communities.cover import Cover
from engine.communities.graph import Graph
from engine.communities.louvain.search import HUGE_GRAPH
from engine.communities.preference.balanced import BalancedGraph
from engine.communities.preference.discovery import LARGE, SMALL, SWEEPS, discover_best, is_plain
from engine.communities.preference.memberships import Memberships, Rule
from engine.communities.preference.merging import alike, gathered_names, merged_names
from engine.communities.preference.renewal import births, drawn
from engine.communities.preference.significance import significant
from engine.communities.preference.stats import CommunityStats

MOST_MEMBERSHIPS = 32
MOST_LOOKS = 6
"""How often a first result on a small graph is revised as if everything had changed."""
LOYALTY = 1.25
"""Between snapshots, a node overrates its present communities by this factor, and the bar that a
community must pass to last is lower by it."""


@dataclass(frozen=True, slots=True)
class Assign:
    """The default method: each node chooses among the communities around it."""

    delta: float = 0.2
    """δ: the higher, the less communities overlap."""
    max_memberships: int = 8
    """The most communities that a node belongs to."""
    min_size: int = 3
    """Smaller communities are dropped."""

    def __post_init__(self) -> None:
        if not 0 < self.delta < 1:
            raise ValueError(f"delta must lie between 0 and 1, not {self.delta}")
        if not 1 <= self.max_memberships <= MOST_MEMBERSHIPS:
            raise ValueError(f"max_memberships must be from 1 to {MOST_MEMBERSHIPS}")
        if self.min_size < 2:
            raise ValueError("min_size must be at least 2")


def assign(graph: Graph, options: Assign, seed: int) -> Cover:
    """Discover communities, keep those that beat chance, and let every node choose among them."""
    ties = BalancedGraph.of(graph).written_out()
    found, stats = discover_best(ties, seed)
    found.dissolve(~significant(stats))
    table = Memberships(ties, found.cover(), options.max_memberships)
    rule = _rule(options, stats)
    table.active[:] = True
    if is_plain(stats):
        table.sweep(rule, 1)
        return _finished(table, options.min_size)

    # What is left unsettled now, or a split that is missed, would look like change next time.
    table.sweep(rule, 3 * SWEEPS)
    table.dissolve(~significant(CommunityStats.of(ties, table.labels, table.count)))
    table.active[:] = True
    table.sweep(rule, SWEEPS)
    cover = _finished(table, options.min_size)
    for look in range(min(2 * (SMALL // graph.tie_count), MOST_LOOKS)):
        cover = reassign(graph, options, cover, np.ones(cover.n, np.bool_), seed + look + 1)
    return cover


def reassign(graph: Graph, options: Assign, start: Cover, changed: Bools, seed: int) -> Cover:
    """Follow a change in the graph, and leave alone the communities that it does not touch."""
    ties = BalancedGraph.of(graph)
    table = Memberships(ties, start, options.max_memberships)
    count, sizes = table.count, table.sizes
    touched = np.zeros(count, np.bool_)
    touched[start.take(np.flatnonzero(changed)).communities] = True

    # 1. Communities that have grown together merge.
    if graph.tie_count <= HUGE_GRAPH:
        stats = CommunityStats.of(ties, table.labels, count)
    else:
        stats = CommunityStats.unlinked(ties, table.labels, count)
        stats = stats.recounted(stats.labels, drawn(stats, changed, seed))
    near = touched[stats.links.smaller] & touched[stats.links.larger]
    table.rename(merged_names(stats, alike(stats, 1 / LOYALTY) & near))
    if graph.tie_count <= LARGE:
        stats = stats.revised(table.labels, count)
        table.rename(gathered_names(stats, seed, touched, 1 / LOYALTY))

    # 2. The changed nodes choose again. So does one that was left without ties.
    rule = replace(_rule(options, stats), loyalty=LOYALTY)
    table.active |= changed | (ties.degrees == 0)
    table.sweep(rule, SWEEPS)
    touched |= table.sizes != sizes
    stats = stats.revised(table.labels, count)

    # 3. Those that have fallen apart die.
    table.dissolve(touched & ~significant(stats, doubt=1 / LOYALTY))
    survivors = stats.revised(table.labels, count)

    # 4. New ones are sought where much has changed.
    table.found(births(survivors, changed | (survivors.labels != stats.labels), seed))
    table.sweep(rule, SWEEPS)
    return _finished(table, options.min_size)


def _rule(options: Assign, stats: CommunityStats) -> Rule:
    """How nodes choose among these communities."""
    return Rule(
        width=options.max_memberships,
        first=-2.0,  # δ is about overlap, and leaves a node's first community alone.
        further=math.log(options.delta / (1 - options.delta)),
        least=1.001,  # One tie is no membership.
        share=math.sqrt(options.delta),
        stranger=3.0,
        rarity=1 / 100,
        noise=max(1 - stats.inside, 0.05),
    )


def _finished(table: Memberships, min_size: int) -> Cover:
    table.dissolve(table.sizes < min_size)
    cover, numbers = table.cover(), np.cumsum(table.sizes > 0, dtype=np.int32) - 1
    return replace(cover, communities=numbers[cover.communities])
