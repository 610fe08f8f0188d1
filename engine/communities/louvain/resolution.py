"""Finding the resolution at which the communities explain the graph best."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.communities.louvain.level import Labels, Level
from engine.communities.louvain.planted import Planted
from engine.communities.louvain.search import maximise

ROUNDS = 6
SETTLED = 0.05
"""Newman's iteration ends when it would change the resolution by less than this."""
WORTHWHILE = 0.025
"""It also ends after a round that adds less than this share to the evidence."""
DRAW = 0.005
"""Within this share of evidence, the resolution nearer to Newman's estimate wins: there, a later
split and a later merge are noticed equally soon."""
LOWER = (0.8, 0.64, 0.5, 0.4)


@dataclass(frozen=True, slots=True)
class Trial:
    """A partition, and the resolution at which it was found."""

    resolution: float
    labels: Labels
    model: Planted

    @classmethod
    def fresh(cls, level: Level, resolution: float, seed: int) -> Trial:
        labels = maximise(level, resolution, np.random.default_rng(seed))
        return cls(resolution, labels, Planted.of(level, labels))

    @property
    def evidence(self) -> float:
        return self.model.evidence()

    @property
    def estimate(self) -> float:
        return self.model.resolution() or 1.0

    def beats(self, other: Trial) -> bool:
        return self.evidence - other.evidence > DRAW * abs(other.evidence)


def fit(level: Level, seed: int, is_real: Callable[[Trial], bool]) -> Trial:
    """Try resolutions from 1 upwards, and failing that downwards. The most evidence wins.

    Newman's iteration alone runs away where communities differ in size or are weak: each round
    cuts the large ones into noise, which raises the next estimate.
    """
    first = Trial.fresh(level, 1.0, seed)
    if first.model.resolution() is None:
        return first
    finer = _climb(level, first, seed)
    return finer if finer.beats(first) else _descend(level, finer, seed, is_real)


def _climb(level: Level, first: Trial, seed: int) -> Trial:
    best = last = first
    for _ in range(ROUNDS - 1):
        estimate = last.model.resolution()
        if estimate is None or estimate < (1 + SETTLED) * last.resolution:
            break
        last = Trial.fresh(level, estimate, seed)
        if not best.beats(last):
            gain, best = last.evidence - best.evidence, last
            if gain < WORTHWHILE * best.evidence:
                break
        elif best.evidence > 0:
            between = Trial.fresh(level, math.sqrt(best.resolution * estimate), seed)
            return best if best.beats(between) else between
    return best


def _descend(level: Level, best: Trial, seed: int, is_real: Callable[[Trial], bool]) -> Trial:
    """Where the ties say little, fewer communities always have more evidence, real or not."""
    for resolution in LOWER:
        trial = Trial.fresh(level, resolution, seed)
        if best.beats(trial) or not is_real(trial):
            break
        if trial.beats(best) or resolution >= best.estimate:
            best = trial
    return best
