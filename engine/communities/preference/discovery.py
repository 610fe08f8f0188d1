"""Finding communities from nothing: small cores that gather members and merge."""

import math

import numpy as np

from engine.communities.cover import Cover
from engine.communities.louvain import local_moving
from engine.communities.preference.memberships import Memberships, Rule
from engine.communities.preference.merging import Census
from engine.communities.preference.ties import Ties

# Cores must be smaller than communities: rounds merge them, but nothing would cut one in two.
CORE_RESOLUTION = 8.0
CORE_SWEEPS = 2
ROUNDS = 6
SWEEPS = 2
CALM = 0.002

# While communities form, a node joins all that are plausible, even on the strength of one tie.
# Its doubt then reaches its neighbours, and weak communities are not lost to an early guess.
EXPLORING = Rule(width=3, first=-math.inf, further=-1.4, least=0.9, share=0.35)
OPEN = [EXPLORING]


def cores(ties: Ties, seed: int) -> Cover:
    """A few sweeps of Louvain's local moving, at a high resolution."""
    resolution = CORE_RESOLUTION * ties.weights.sum() / ties.total
    labels = local_moving(ties.graph, resolution=resolution, sweeps=CORE_SWEEPS, seed=seed)
    return Cover.from_labels(labels)


def discover(ties: Ties, seed: int) -> tuple[Memberships, Census]:
    """Sweep and merge in turn, until little changes or the rounds are used up."""
    table = Memberships.of(cores(ties, seed), ties, max(r.width for r in OPEN))
    count, active = len(table.sizes), np.ones(len(ties.strengths), np.bool_)
    table.sweep(ties, OPEN[0], active, SWEEPS)
    census = Census.of(ties, table.labels, count)
    for r in range(1, ROUNDS):
        table.rename(ties, census.names(census.alike()), active)
        if active.mean() <= CALM:
            break
        table.sweep(ties, OPEN[min(r, len(OPEN) - 1)], active, SWEEPS)
        census = census.revised(table.labels, count)
    return table, census.revised(table.labels, count)
