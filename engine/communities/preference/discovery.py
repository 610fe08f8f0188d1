"""Finding communities from nothing: small cores that gather members and merge."""

import math

import numpy as np

from engine.arrays import Bools
from engine.communities.cover import Cover
from engine.communities.louvain import local_moving
from engine.communities.preference.census import Census
from engine.communities.preference.memberships import NONE, Memberships, Rule
from engine.communities.preference.merging import alike, gathered_names, merged_names
from engine.communities.preference.ties import Ties

CORE_RESOLUTION = 8.0
"""Cores must be smaller than communities: rounds merge them, but nothing cuts one in two."""
SWEEPS = 2
ROUNDS = 6
CALM = 0.02
"""Rounds end when no more than this share of the nodes is unsettled."""

DECIDING = Rule(width=1, first=-math.inf, further=math.inf, least=0.0, share=0.0)
EXPLORING = Rule(width=3, first=-math.inf, further=-1.4, least=0.9, share=0.35)
"""A node joins all plausible communities, even on the strength of one tie.

Its doubt then reaches its neighbours, and a faint community is not lost to an early guess.
"""
LARGE, CLEAR = 250_000, 0.45
"""A graph is plain if it has this many ties, and this share of them lies inside communities."""


def discover(ties: Ties, seed: int) -> tuple[Memberships, Census]:
    """Sweep and merge in turn, until little changes or the rounds are used up."""
    resolution = CORE_RESOLUTION * ties.weights.sum() / ties.whole.volume
    cores = local_moving(ties.graph, resolution=resolution, sweeps=SWEEPS, seed=seed)
    table = Memberships.of(Cover.from_labels(cores), ties, EXPLORING.width)
    count, active = len(table.sizes), np.ones(len(cores), np.bool_)
    table.sweep(ties, DECIDING, active, SWEEPS)
    census = Census.of(ties, table.labels, count)

    if _is_plain(census):
        return table, _rounds(table, census, DECIDING, active)
    census = _rounds(table, census, EXPLORING, np.ones_like(active))
    active[:] = False
    table.rename(ties, gathered_names(census, seed, np.ones(count, np.bool_)), active)
    if active.any():
        table.sweep(ties, EXPLORING, active, SWEEPS)
        census = _rounds(table, census.revised(table.labels, count), EXPLORING, active)
    return table, census


def _is_plain(census: Census) -> bool:
    """Whether a graph is large, and its communities so clear that a thorough search is wasted."""
    ties = census.ties
    return ties.graph.tie_count > LARGE and census.totals.inner.sum() > CLEAR * ties.weights.sum()


def _rounds(table: Memberships, census: Census, rule: Rule, active: Bools) -> Census:
    for _ in range(ROUNDS):
        names = merged_names(census, alike(census))
        alone = np.bincount(names, census.totals.size)[names] < 2
        table.rename(census.ties, np.where(alone, NONE, names), active)
        if active.mean() <= CALM:
            return census.revised(table.labels, census.count)
        table.sweep(census.ties, rule, active, SWEEPS)
        census = census.revised(table.labels, census.count)
    return census
