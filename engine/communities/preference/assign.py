"""`assign`: every node chooses its communities by preference. An extension of the paper."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools
from engine.communities.cover import Cover
from engine.communities.graph import Graph
from engine.communities.preference.chance import Surprise
from engine.communities.preference.discovery import discover
from engine.communities.preference.memberships import NONE, Memberships, Rule
from engine.communities.preference.merging import Census
from engine.communities.preference.renewal import newborn
from engine.communities.preference.ties import Ties

MOST_MEMBERSHIPS = 32
SWEEPS = 2
FIRST = -2.0
"""The least logit P for a node's first community. δ is about overlap, and leaves this alone."""
MORE_THAN_ONE_TIE = 1.001
LOYALTY = 1.25
"""Between snapshots, what exists is favoured by this factor: in joining, merging and lasting."""


@dataclass(frozen=True, slots=True)
class Assign:
    """The settings of `assign`."""

    delta: float = 0.2
    """δ: the higher, the less communities overlap."""
    max_memberships: int = 8
    min_size: int = 3

    def __post_init__(self) -> None:
        if not 0 < self.delta < 1:
            raise ValueError(f"delta must lie between 0 and 1, not {self.delta}")
        if not 1 <= self.max_memberships <= MOST_MEMBERSHIPS:
            raise ValueError(f"max_memberships must be from 1 to {MOST_MEMBERSHIPS}")
        if self.min_size < 2:
            raise ValueError("min_size must be at least 2")

    def rule(self, loyalty: float = 1.0) -> Rule:
        logit, share = math.log(self.delta / (1 - self.delta)), math.sqrt(self.delta)
        return Rule(self.max_memberships, FIRST, logit, MORE_THAN_ONE_TIE, share, loyalty)


def assign(graph: Graph, options: Assign, seed: int) -> Cover:
    """Discover communities, let every node choose among them, and keep those that beat chance."""
    ties = Ties.of(graph)
    table, census = discover(ties, seed)
    surprise, active = Surprise.of(census, ties), np.ones(graph.node_count, np.bool_)
    table.dissolve(ties, ~surprise.real(surprise.bar()), active)
    table = Memberships.of(table.cover(), ties, options.max_memberships)
    return _settle(ties, table, options.rule(), active, options.min_size)


def reassign(graph: Graph, options: Assign, start: Cover, changed: Bools, seed: int) -> Cover:
    """Follow a change in the graph, and leave alone the communities that it does not touch."""
    ties, rule = Ties.of(graph), options.rule(LOYALTY)
    table = Memberships.of(start, ties, options.max_memberships)
    count, before = len(table.sizes), table.sizes.copy()

    # 1. The changed nodes choose again. So does one that was left without ties.
    active = changed | ((ties.strengths == 0) & (table.brief != NONE))
    table.sweep(ties, rule, active, SWEEPS)
    touched = table.sizes != before
    touched[start.communities[changed[start.nodes]]] = True

    # 2. Communities that have grown together merge.
    census = Census.of(ties, table.labels, count)
    near = touched[census.links.smaller] | touched[census.links.larger]
    names = census.names(census.alike(1 / LOYALTY) & near)
    table.rename(
        ties, np.where(touched | (names != NONE), names, np.arange(count, dtype=np.int32)), active
    )

    # 3. Those that have fallen apart die.
    census = census.revised(table.labels, count)
    surprise = Surprise.of(census, ties)
    bar = surprise.bar()
    orphans = np.zeros_like(active)
    table.dissolve(ties, touched & ~surprise.real(bar / LOYALTY), orphans)

    # 4. New ones are sought where much has changed.
    born = newborn(census.revised(table.labels, count), changed | orphans, bar, seed)
    table = table.found(ties, born, active)
    return _settle(ties, table, rule, active | orphans, options.min_size)


def _settle(ties: Ties, table: Memberships, rule: Rule, active: Bools, min_size: int) -> Cover:
    table.sweep(ties, rule, active, SWEEPS)
    table.dissolve(ties, table.sizes < min_size, active)
    cover = table.cover()
    numbers = np.cumsum(table.sizes > 0, dtype=np.int32) - 1
    return Cover(cover.offsets, numbers[cover.communities], cover.degrees)
