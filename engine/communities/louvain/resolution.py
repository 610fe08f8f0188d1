"""Finding the resolution at which the communities explain the graph best."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from engine.communities.louvain.level import Labels, Level, group_count
from engine.communities.louvain.moving import Mover
from engine.communities.louvain.planted import Planted
from engine.communities.louvain.search import SMALL_GRAPH, build, maximise

MOST_ROUNDS = 5
WORTHWHILE = 0.025
"""Newman's iteration ends once it adds less than this share to the resolution or the evidence."""
LOWER = (0.8, 0.64, 0.5, 0.4)
FINE = 8.0
"""The resolution of the first groups. They can only merge, so they had better be too small."""
CLEAR = 0.5
"""Groups whose modularity is above this could be communities, whatever their evidence."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A partition, and the resolution at which it was found."""

    resolution: float
    labels: Labels
    model: Planted
    plain: Planted
    """The model of the ties alone, each of weight 1."""

    @classmethod
    def of(cls, level: Level, resolution: float, labels: Labels) -> Trial:
        return cls(resolution, labels, *Planted.with_plain(level, labels))

    @classmethod
    def fresh(cls, level: Level, resolution: float, seed: int) -> Trial:
        return cls.of(level, resolution, maximise(level, resolution, np.random.default_rng(seed)))

    @property
    def evidence(self) -> float:
        return self.model.evidence()

    @property
    def estimate(self) -> float:
        return self.model.resolution() or 1.0


def fit(level: Level, seed: int, is_real: Callable[[Trial], bool]) -> Trial:
    """The partition with the most evidence, among those at several resolutions.

    Most of Louvain's work lies in its first groups, which in a large graph hardly depend on the
    resolution. So all resolutions are tried on those, and only the winner is refined node by node.
    """
    if level.tie_count <= SMALL_GRAPH:
        return _best(lambda resolution: Trial.fresh(level, resolution, seed), is_real)
    random = np.random.default_rng(seed)
    levels, folds, model = _first_groups(level, random)
    groups = reduce(lambda above, below: above[below], reversed(folds))
    best = _best(_merging(levels[-1], groups, model, random), lambda trial: trial.evidence > 0)
    if not _may_be_communities(best.model):
        return Trial.fresh(level, best.resolution, seed)
    labels = np.empty(levels[-1].size, np.uint32)
    labels[groups] = best.labels
    mover = Mover.of(level, best.resolution, random)
    for below, fold in zip(levels[-2::-1], reversed(folds), strict=True):
        labels = mover.settle(below, labels[fold])
    return Trial.of(level, best.resolution, level.connected(labels))


def _first_groups(
    level: Level, random: np.random.Generator
) -> tuple[list[Level], list[Labels], Planted]:
    """Fold the graph until its groups could be communities, or grow no more.

    Returns every level, the labels that folded each into the next, and the last groups' model.
    """
    mover = Mover.of(level, FINE, random)
    folds = [mover.settle(level, level.singletons())]
    levels, model = [level, level.coarsened(folds[0])], Planted.of(level, folds[0])
    while not _may_be_communities(model):
        top = levels[-1]
        if group_count(labels := mover.settle(top, top.singletons())) == top.size:
            break
        folds.append(labels)
        levels.append(top.coarsened(labels))
        model = model.merged(top, labels)
    return levels, folds, model


def _may_be_communities(groups: Planted) -> bool:
    return groups.modularity() > CLEAR or groups.evidence() > 0


def _merging(
    coarse: Level, groups: Labels, model: Planted, random: np.random.Generator
) -> Callable[[float], Trial]:
    """Louvain for any resolution, if it may only merge the groups."""

    def at(resolution: float) -> Trial:
        labels = build(coarse, Mover.of(coarse, resolution, random))
        merged = model.merged(coarse, labels)
        return Trial(resolution, labels[groups], merged, merged)

    return at


def _best(at: Callable[[float], Trial], is_real: Callable[[Trial], bool]) -> Trial:
    """Follow Newman's estimate upwards while the evidence grows, and failing that go down.

    His iteration alone runs away where communities differ in size or are weak: each round cuts
    the large ones into noise, which raises the next estimate.
    """
    first = at(1.0)
    if first.model.resolution() is None:
        return first
    best = trial = first
    for _ in range(MOST_ROUNDS):
        if trial.estimate < (1 + WORTHWHILE) * trial.resolution:
            break
        trial = at(trial.estimate)
        gain = trial.evidence - best.evidence
        best = trial if gain >= 0 else best
        if best.evidence > 0 and gain < WORTHWHILE * best.evidence:
            break
    if best.evidence > first.evidence:
        return best
    for resolution in LOWER:
        trial = at(resolution)
        # Where the ties say little, fewer communities always have more evidence, real or not.
        if trial.evidence < best.evidence or not is_real(trial):
            break
        if trial.evidence > best.evidence or resolution >= best.estimate:
            best = trial
    return best
