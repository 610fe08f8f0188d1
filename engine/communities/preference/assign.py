"""`assign`: every node chooses its communities by preference. An extension of the paper."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools
from engine.communities.cover import Cover
from engine.communities.graph import Graph
from engine.communities.preference.census import Census
from engine.communities.preference.chance import real
from engine.communities.preference.discovery import LARGE, SWEEPS, discover
from engine.communities.preference.memberships import NONE, Memberships, Rule
from engine.communities.preference.merging import alike, gathered_names, merged_names
from engine.communities.preference.renewal import newborn
from engine.communities.preference.ties import Ties

MOST_MEMBERSHIPS = 32
LOYALTY = 1.25
"""Between snapshots, a node overrates its present communities by this factor,"""
RELUCTANCE = 0.6
"""and the tests that would merge or dissolve a community are this much harder to pass."""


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

    @property
    def rule(self) -> Rule:
        return Rule(
            width=self.max_memberships,
            first=-2.0,  # δ is about overlap, and leaves a node's first community alone.
            further=math.log(self.delta / (1 - self.delta)),
            least=1.001,  # One tie is no membership.
            share=math.sqrt(self.delta),
            rarity=1 / 20,
        )


def assign(graph: Graph, options: Assign, seed: int) -> Cover:
    """Discover communities, keep those that beat chance, and let every node choose among them."""
    ties, active = Ties.of(graph), np.ones(graph.node_count, np.bool_)
    table, census = discover(ties, seed)
    table.dissolve(ties, ~real(census)[0], active)
    table = Memberships.of(table.cover(), ties, options.max_memberships)
    if graph.tie_count <= LARGE:
        # What is left unsettled now would look like change at the next snapshot.
        table.sweep(ties, options.rule, active.copy(), 3 * SWEEPS)
    return _settle(ties, table, options.rule, active, options.min_size)


def reassign(graph: Graph, options: Assign, start: Cover, changed: Bools, seed: int) -> Cover:
    """Follow a change in the graph, and leave alone the communities that it does not touch."""
    ties, rule = Ties.of(graph), options.rule._replace(loyalty=LOYALTY)
    table = Memberships.of(start, ties, options.max_memberships)
    count, before = len(table.sizes), table.sizes.copy()

    # 1. The changed nodes choose again. So does one that was left without ties.
    active = changed | ((ties.degrees == 0) & (table.brief != NONE))
    table.sweep(ties, rule, active, SWEEPS)
    touched = table.sizes != before
    touched[start.communities[changed[start.nodes]]] = True

    # 2. Communities that have grown together merge.
    census = Census.of(ties, table.labels, count)
    near = touched[census.links.smaller] & touched[census.links.larger]
    table.rename(ties, merged_names(census, alike(census, RELUCTANCE) & near), active)
    census = census.revised(table.labels, count)
    if graph.tie_count <= LARGE:
        table.rename(ties, gathered_names(census, seed, touched, 1 / LOYALTY), active)
        census = census.revised(table.labels, count)

    # 3. Those that have fallen apart die.
    lasting, proven = real(census, doubt=RELUCTANCE)
    orphans = np.zeros_like(active)
    table.dissolve(ties, touched & ~lasting, orphans)

    # 4. New ones are sought where much has changed.
    born = newborn(census.revised(table.labels, count), changed | orphans, proven, seed)
    table = table.found(ties, born, active)
    return _settle(ties, table, rule, active | orphans, options.min_size)


def _settle(ties: Ties, table: Memberships, rule: Rule, active: Bools, min_size: int) -> Cover:
    table.sweep(ties, rule, active, SWEEPS)
    table.dissolve(ties, table.sizes < min_size, active)
    cover = table.cover()
    numbers = np.cumsum(table.sizes > 0, dtype=np.int32) - 1
    return Cover(cover.offsets, numbers[cover.communities], cover.degrees)
