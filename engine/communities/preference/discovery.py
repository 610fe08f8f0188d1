"""Finding communities from nothing: small cores that gather members and merge."""

import numpy as np

from engine.arrays import Indices
from engine.communities.cover import Cover
from engine.communities.louvain import local_moving
from engine.communities.louvain.level import Level
from engine.communities.louvain.search import maximise
from engine.communities.preference.census import Census
from engine.communities.preference.chance import proven, real
from engine.communities.preference.choosing import NONE
from engine.communities.preference.memberships import Memberships, Rule
from engine.communities.preference.merging import alike, gathered_names, merged_names
from engine.communities.preference.ties import Ties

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


def discover(ties: Ties, seed: int) -> tuple[Memberships, Census]:
    """Sweep and merge in turn, until little changes or the rounds are used up."""
    resolution = CORE_RESOLUTION * ties.weights.sum() / ties.whole.volume
    cores = local_moving(ties.graph, resolution=resolution, sweeps=SWEEPS, seed=seed)
    table, census = _start(ties, cores)
    if is_plain(census):
        return table, _rounds(table, census, DECIDING)

    table.active[:] = True
    census = _rounds(table, census, EXPLORING)
    names = gathered_names(census, seed, touched=np.ones(table.count, np.bool_))
    if (names != np.arange(table.count)).any():
        table.rename(names)
        table.sweep(EXPLORING, SWEEPS)
        census = _rounds(table, census.revised(table.labels, table.count), EXPLORING)
    return table, census


def discover_best(ties: Ties, seed: int) -> tuple[Memberships, Census]:
    """In a small graph fine cores can stay too small to tell from chance. Then try coarser ones."""
    best = discover(ties, seed)
    for resolution in (1.0, 0.5) if ties.graph.tie_count <= SMALL else ():
        needed = proven(best[1]) + RETRY_GAIN
        if needed < 1:
            cores = maximise(Level.of(ties.graph), resolution, np.random.default_rng(seed), 0)
            table, census = _start(ties, cores.view(np.int32))
            census = _rounds(table, census, DECIDING)
            if proven(census) > needed or not real(best[1]).any():
                best = table, census
    return best


def is_plain(census: Census) -> bool:
    """Whether a graph is so large, and its communities so clear, that a long search is wasted."""
    return census.ties.graph.tie_count > LARGE and census.inside > CLEAR


def _start(ties: Ties, cores: Indices) -> tuple[Memberships, Census]:
    table = Memberships(ties, Cover.from_labels(cores), EXPLORING.width)
    table.active[:] = True
    table.sweep(DECIDING, SWEEPS)
    return table, Census.of(ties, table.labels, table.count)


def _rounds(table: Memberships, census: Census, rule: Rule) -> Census:
    for _ in range(ROUNDS):
        names = merged_names(census, alike(census))
        alone = np.bincount(names, census.totals.size)[names] < 2
        table.rename(np.where(alone, NONE, names))
        calm = table.active.mean() <= CALM
        if not calm:
            table.sweep(rule, SWEEPS)
        census = census.revised(table.labels, table.count)
        if calm:
            break
    return census
