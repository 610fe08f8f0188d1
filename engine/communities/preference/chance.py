"""Which communities are more than a random graph would offer.

A random graph with the same degrees gives a chosen set of s nodes its inner ties with a
probability p, and there are C(n, s) sets to choose from. So a set with −ln p > ln C(n, s) is not
expected to exist at all, however well one searches. Searches of random graphs reach about 0.5 to
0.9 of that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.communities.preference.merging import Census
from engine.communities.preference.ties import Ties

CHANCE = 0.65
"""The standing of a typical find in a sparse random graph."""
HIGH_BAR, LOW_BAR = 1.2, 0.5
"""The standing needed when none of the graph is proven, and when all of it is."""
CLIQUE_DENSITY = 0.8
CLIQUE_SHARE = 0.25
"""Near-cliques that hold this share of the graph need no proof. A tiny graph could give none."""


@dataclass(frozen=True, slots=True, eq=False)
class Surprise:
    """How each community of a census compares with chance."""

    standing: Floats
    """−ln p / ln C(n, s): above 1 it is proven."""
    cliques: Bools
    """Whether nearly all its pairs are tied, and most of its ties are inside."""
    shares: Floats
    """Its share of the graph's volume."""

    @classmethod
    def of(cls, census: Census, ties: Ties) -> Self:
        """The census may be of a part of the graph, but chance is that of all its `ties`."""
        size, volume, inner = census.sizes, census.volumes, census.inner
        # Uneven weights are worth fewer independent ties than they sum to.
        unit = max(ties.weights @ ties.weights / ties.total, 1.0)
        surprise = _surprise(inner / unit, volume / unit, ties.total / unit)
        n = np.count_nonzero(ties.strengths)
        sets = _ln_factorial(n) - _ln_factorial(size) - _ln_factorial(n - size)
        dense = inner >= CLIQUE_DENSITY * size * (size - 1)
        cliques = dense & (size >= 3) & (2 * inner > volume)
        return cls(surprise / np.maximum(sets, 1.0), cliques, volume / ties.total)

    def bar(self) -> float:
        """The standing that suffices: the more of a graph is proven, the less of it is chance."""
        proven = self.shares @ np.interp(self.standing, (CHANCE, 1), (0, 1))
        return float(np.interp(proven, (0, 1), (HIGH_BAR, LOW_BAR)))

    def real(self, bar: float) -> Bools:
        evident = self.shares[self.cliques | (self.standing > 1)].sum() >= CLIQUE_SHARE
        return (self.standing > bar) | (self.cliques & evident)


def _surprise(inner: Floats, volume: Floats, total: float) -> Floats:
    """−ln of the chance that pairing all 2m ends of ties at random leaves this many inside."""
    cut = volume - inner
    rest = total - volume - cut
    pairings = _ln_factorial(total / 2) + cut * np.log(2)
    pairings -= _ln_factorial(inner / 2) + _ln_factorial(cut) + _ln_factorial(rest / 2)
    placings = _ln_factorial(total) - _ln_factorial(volume) - _ln_factorial(total - volume)
    return np.where(inner * total > volume**2, placings - pairings, 0.0)


def _ln_factorial(x: Floats | float) -> Floats:
    """Gosper's form of Stirling's formula: within 0.03 at 0, and ever closer from there on.

    Importing scipy for the exact one would take longer than a small replay.
    """
    x = np.maximum(x, 1e-300)
    return np.asarray(x * np.log(x) - x + np.log(np.pi * (2 * x + 1 / 3)) / 2)
