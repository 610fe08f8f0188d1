"""Finding one graph's partition, afresh or from an earlier one, and when to refit."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats
from engine.communities.graph import Graph
from engine.communities.louvain.chance import beats_chance
from engine.communities.louvain.level import Labels, Level, compact
from engine.communities.louvain.resolution import Trial, fit
from engine.communities.louvain.search import SMALL_GRAPH, update

DRIFT = 1.2
"""A fitted resolution is held until Newman's estimate has moved by this factor."""
MOST_LOSS = 0.015
"""The most that holding still may cost, as a share of the modularity without inertia."""


@dataclass(frozen=True, slots=True)
class Earlier:
    """The last partition, in which each new node is alone, active and free of inertia."""

    labels: Labels
    active: Bools
    inertia: Floats

    @classmethod
    def of(
        cls, level: Level, start: ArrayLike, active: ArrayLike | None, inertia: float
    ) -> Earlier:
        labels = np.asarray(start)
        changed = np.ones(level.size, np.bool_) if active is None else np.asarray(active, np.bool_)
        if not labels.shape == changed.shape == (level.size,):
            raise ValueError("start and active need one value for each node")
        new, first_free = labels < 0, max(labels.max(), -1) + 1
        labels = labels.astype(np.uint32)
        labels[new] = first_free + np.arange(np.count_nonzero(new))
        usual = level.strengths.sum() / np.count_nonzero(level.strengths)
        return cls(compact(labels), changed | new, np.where(new, 0.0, inertia * usual))


@dataclass(frozen=True, slots=True)
class Louvain:
    graph: Graph
    level: Level
    """M: the graph, or what the attributes make of it."""
    seed: int

    def at(self, resolution: float) -> Trial:
        return Trial.fresh(self.level, resolution, self.seed)

    def fitted(self) -> Trial:
        return fit(self.level, self.seed, self.is_real)

    def is_real(self, trial: Trial) -> bool:
        return beats_chance(self.graph, trial, self.seed)

    def updated(self, earlier: Earlier, resolution: float) -> Trial:
        """Hold as still as the inertia asks.

        In a small graph one period can replace most ties. There the inertia is halved while it
        costs too much modularity.
        """
        # The lots must differ from one update to the next, though the seed does not.
        entropy = [self.seed, int(np.flatnonzero(earlier.active).sum()), self.level.tie_count]
        random = np.random.default_rng(entropy)

        def attempt(inertia: Floats, start: Labels = earlier.labels) -> Trial:
            level = self.level._replace(inertia=inertia)
            labels = update(level, resolution, random, start, earlier.active)
            return Trial.of(self.level, resolution, labels)

        trial = attempt(earlier.inertia)
        if self.level.tie_count > SMALL_GRAPH or not earlier.inertia.any():
            return trial
        free = attempt(0 * earlier.inertia).model.modularity(resolution)
        for firmness in (1, 1 / 2, 1 / 4, 1 / 8):
            if trial.model.modularity(resolution) >= free - MOST_LOSS * abs(free):
                break
            eased = firmness * earlier.inertia
            trial = attempt(eased, attempt(eased).labels)
        return trial

    def followed(
        self, earlier: Earlier, resolution: float | None, estimate: float | None, refit: bool
    ) -> tuple[Trial, float]:
        """An update at a fitted resolution, and the estimate to compare with next time."""
        if resolution is None:
            return self._rescaled(earlier, self.fitted().resolution)
        trial, estimate = self.updated(earlier, resolution), estimate or resolution
        if _are_close(trial.estimate, estimate) and not refit:
            return trial, estimate
        refitted = self.fitted()
        if trial.model.count == 1 and not self.is_real(refitted):
            return trial, estimate  # All have merged, and a new resolution would only cut noise.
        if _are_close(refitted.resolution, resolution):
            return trial, trial.estimate
        return self._rescaled(earlier, refitted.resolution)

    def _rescaled(self, earlier: Earlier, resolution: float) -> tuple[Trial, float]:
        trial = self.updated(replace(earlier, active=np.ones_like(earlier.active)), resolution)
        return trial, trial.estimate


def _are_close(first: float, second: float) -> bool:
    return abs(math.log(first / second)) < math.log(DRIFT)
