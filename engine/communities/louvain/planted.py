"""A partition read as a planted-partition model: its resolution, and the evidence for it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.arrays import Floats
from engine.communities.cores import dot
from engine.communities.graph import fetch_ahead
from engine.communities.louvain.level import Labels, Level, group_count, totals
from engine.compiled import kernel, prefetch

ROUNDING = 1e-9


@dataclass(frozen=True)
class Planted:
    """For each community, its shares of M: what lies inside it, and its members' strength."""

    inner: Floats
    volumes: Floats
    loops: Floats
    """The part of each squared volume that pairs a node with itself, where no tie can be."""
    sizes: Floats
    """Its members that have ties."""
    ties: float
    """How many ties of equal weight would say as much as the real ones (Kish's formula)."""

    @classmethod
    def of(cls, level: Level, labels: Labels) -> Planted:
        return cls.with_plain(level, labels)[0]

    @classmethod
    def with_plain(cls, level: Level, labels: Labels) -> tuple[Planted, Planted]:
        """The model of M, and the model as if M were the ties alone, each of weight 1."""
        sums, total = np.zeros((group_count(labels), 8)), level.strengths.sum()
        weight, squares = map(np.float64, _add_up_groups(level, labels, total, sums))
        inner, volumes, loops, sizes, inner_ends, ends, end_loops, tied = sums.T
        with np.errstate(all="ignore"):
            # The dense part of M, if any, counts as further ties of the usual weight.
            ties = total * weight / squares / 2
        ties = ties if 0 < ties < np.inf else level.tie_count
        inner = np.maximum((inner + level.dense_inner(labels)) / total, 0)
        whole = len(level.indices)
        plain = cls(inner_ends / whole, ends / whole, end_loops / whole**2, tied, level.tie_count)
        return cls(inner, volumes, loops, sizes, ties), plain

    def merged(self, coarse: Level, labels: Labels) -> Planted:
        """After the communities, which are the nodes of ``coarse``, have merged by the labels."""
        inner = totals(labels, self.inner) + coarse.inner_weights(labels) / coarse.strengths.sum()
        volumes, loops, sizes = (totals(labels, x) for x in (self.volumes, self.loops, self.sizes))
        return Planted(np.maximum(inner, 0), volumes, loops, sizes, self.ties)

    @property
    def count(self) -> int:
        """The number of communities that have ties."""
        return int(np.count_nonzero(self.sizes))

    @cached_property
    def chance(self) -> float:
        """The share of M that a random graph would have within the communities."""
        return dot(self.volumes, self.volumes)

    def modularity(self, resolution: float = 1.0) -> float:
        return float(self.inner.sum()) - resolution * self.chance

    def resolution(self) -> float | None:
        """(ω_in − ω_out) / ln(ω_in / ω_out), at which modularity is this model's likelihood.

        The ω are the densities inside and outside communities, relative to chance. None unless
        ω_in > ω_out > 0. See Newman (2016), Phys. Rev. E 94, 052315.
        """
        inside, expected = float(self.inner.sum()), self.chance
        if not expected + ROUNDING < inside < 1 - ROUNDING:
            return None
        within, between = inside / expected, (1 - inside) / (1 - expected)
        return (within - between) / math.log(within / between)

    def evidence(self) -> float:
        """By how many nats the communities shorten the description of the ties.

        It is the gain in likelihood when each has its own density, less the cost of naming each
        node's community and each density. A random graph has no partition for which it is
        positive. After Zhang and Peixoto (2020), Phys. Rev. Research 2, 043271.
        """
        found = np.append(self.inner, 1 - self.inner.sum())
        expected = np.append(self.volumes**2 - self.loops, 1 - self.chance)
        expected /= expected.sum()
        seen = (found > 0) & (expected > 0)
        gain = self.ties * dot(found[seen], np.log(found[seen] / expected[seen]))
        naming = dot(self.sizes, np.log(self.sizes.sum() / np.maximum(self.sizes, 1)))
        return float(gain - naming - np.log1p(self.ties * self.inner).sum())


@kernel
def _add_up_groups(level: Level, labels: Labels, total: float, sums: Floats) -> tuple[float, float]:
    """One pass for both models. Returns the sum of all weights, and that of their squares."""
    weights = squares = 0.0
    for node in range(len(labels)):
        prefetch(sums, 8 * labels[min(node + 16, len(labels) - 1)])
        own, inner, inner_ends = labels[node], 0.0, 0
        for entry in range(level.indptr[node], level.indptr[node + 1]):
            fetch_ahead(labels, level.indices, entry)
            weight, inside = level.weights[entry], labels[level.indices[entry]] == own
            inner, inner_ends = inner + weight * inside, inner_ends + inside
            weights, squares = weights + weight, squares + weight * weight
        share = level.strengths[node] / total
        ends = float(level.indptr[node + 1] - level.indptr[node])
        sums[own, 0] += inner
        sums[own, 1] += share
        sums[own, 2] += share * share
        sums[own, 3] += share > 0
        sums[own, 4] += inner_ends
        sums[own, 5] += ends
        sums[own, 6] += ends * ends
        sums[own, 7] += ends > 0
    return weights, squares
