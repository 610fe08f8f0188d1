"""Finding the resolution at which the communities explain the graph best."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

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
ROUGH = 2e-3
"""The tolerance while a resolution is sought. All nodes move again on the way down."""
LEAST_GROWTH = 0.95
"""Folding ends once it leaves this share of the groups."""
SLIGHT = 0.01
"""While a resolution expects less than this share of M within groups, it hardly shapes them."""
CLEAR = 0.5
"""Groups whose modularity is above this could be communities, whatever their evidence."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A partition of some level, and the resolution at which it was found."""

    resolution: float
    labels: Labels
    model: Planted

    @property
    def evidence(self) -> float:
        return self.model.evidence()

    @property
    def estimate(self) -> float:
        return self.model.resolution() or 1.0


@dataclass(frozen=True, slots=True)
class Trial(Candidate):
    """A partition of the lowest level."""

    plain: Planted
    """The model of the ties alone, each of weight 1."""

    @classmethod
    def of(cls, level: Level, resolution: float, labels: Labels) -> Trial:
        return cls(resolution, labels, *Planted.with_plain(level, labels))

    @classmethod
    def fresh(cls, level: Level, resolution: float, seed: int) -> Trial:
        return cls.of(level, resolution, maximise(level, resolution, np.random.default_rng(seed)))


Found = TypeVar("Found", bound=Candidate)


class _Fold(NamedTuple):
    """A level, its nodes' groups, and the level and the model that those make."""

    below: Level
    labels: Labels
    above: Level
    model: Planted


def fit(level: Level, seed: int, is_real: Callable[[Trial], bool]) -> Trial:
    """The partition with the most evidence, among those at several resolutions.

    Most of Louvain's work lies in its first groups, which in a large graph hardly depend on the
    resolution. So all resolutions are tried on those, and only the winner is refined node by node.
    """
    if level.tie_count <= SMALL_GRAPH:
        return _best(lambda resolution: Trial.fresh(level, resolution, seed), is_real)
    random = np.random.default_rng(seed)
    folds = _first_groups(level, random)
    best = _best(partial(_merged, folds, random), lambda candidate: candidate.evidence > 0)
    labels, mover = best.labels, Mover.of(level, best.resolution, random)
    if _may_be_communities(best.model):
        for fold in reversed(_serving(folds, best.resolution)):
            labels = mover.settle(fold.below, labels[fold.labels])
    else:  # The higher folds have merged noise, which refining would not undo.
        del folds[1:]
        labels = build(level, mover, folds.pop().labels)
    return Trial.of(level, best.resolution, level.connected(labels))


def _first_groups(level: Level, random: np.random.Generator) -> list[_Fold]:
    """Fold the graph until its groups could be communities and the resolution begins to matter."""
    mover = Mover.of(level, FINE, random, ROUGH)
    labels = mover.settle(level, level.singletons())
    folds = [_Fold(level, labels, level.coarsened(labels), Planted.of(level, labels))]
    while not _may_be_communities(model := folds[-1].model) or FINE * model.chance < SLIGHT:
        top = folds[-1].above
        if group_count(labels := mover.settle(top, top.singletons())) > LEAST_GROWTH * top.size:
            break
        folds.append(_Fold(top, labels, top.coarsened(labels), model.merged(top, labels)))
    return folds


def _may_be_communities(groups: Planted) -> bool:
    return groups.modularity() > CLEAR or groups.evidence() > 0


def _serving(folds: list[_Fold], resolution: float) -> list[_Fold]:
    """The folds that a search at this resolution starts from."""
    for count, (fold, above) in enumerate(pairwise(folds), 1):
        if resolution * above.model.chance >= SLIGHT and _may_be_communities(fold.model):
            return folds[:count]
    return folds


def _merged(folds: list[_Fold], random: np.random.Generator, resolution: float) -> Candidate:
    """Louvain at this resolution, if it may only merge groups."""
    *_, groups, model = _serving(folds, resolution)[-1]
    labels = build(groups, Mover.of(groups, resolution, random, ROUGH))
    return Candidate(resolution, labels, model.merged(groups, labels))


def _best(at: Callable[[float], Found], is_real: Callable[[Found], bool]) -> Found:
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
        last, trial = trial, at(trial.estimate)
        gain = trial.evidence - best.evidence
        best = trial if gain >= 0 else best
        if best.evidence > 0 and gain < WORTHWHILE * best.evidence:
            break
        if trial.evidence < last.evidence < best.evidence:  # It has fallen twice.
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
