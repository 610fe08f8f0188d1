"""A cover that can change, and the rule by which nodes choose their communities in it."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Indices
from engine.communities.cover import Cover
from engine.communities.preference import choice
from engine.communities.preference.balanced import BalancedGraph
from engine.communities.preference.choice import NONE, SIZE, MembershipTable, Scratch, Thresholds

PRIOR_MEMBERSHIPS = 8
"""Before any evidence, the odds that a node is in one of L communities are ν/(1 − ν) = 8/L."""


@dataclass(frozen=True, slots=True)
class Rule:
    """When a node joins a community. Support is s = Σ weight·(1 + degree)/2 over neighbours."""

    width: int
    """The most communities that a node joins."""
    first: float = -math.inf
    """The least logit P for its first community."""
    further: float = math.inf
    """The least logit P for each further one."""
    least: float = 0.0
    """The least support for a further one, in typical ties."""
    share: float = 0.0
    """It also needs this share, either of the first one's support or of its own size."""
    rarity: float = math.inf
    """The highest prior odds of a further one. Else few groups would mean much overlap."""
    stranger: float = -math.inf
    """The least evidence for a node that has no community, unless most of its ties lead there.

    It stops communities from creeping over a part of the graph that has none.
    """
    noise: float = 1.0
    """The share of ties that ignore communities. Only these lead to a further one by chance."""
    loyalty: float = 1.0
    """The factor by which a node overrates its present communities."""

    def bars(self, communities: int, unevenness: float) -> Thresholds:
        prior = math.log(PRIOR_MEMBERSHIPS / max(communities, 1))
        further = self.further - min(prior, math.log(self.rarity))
        least = self.least * max(unevenness, 1.0)
        return Thresholds(
            self.width,
            self.first - prior,
            further,
            least,
            self.share,
            self.stranger,
            self.noise,
            self.loyalty,
        )


class Memberships:
    """Up to `width` communities for each node. Communities keep their numbers, even when empty."""

    def __init__(self, ties: BalancedGraph, cover: Cover, width: int) -> None:
        self.ties = ties
        self.active = np.zeros(cover.n, np.bool_)
        """The nodes that will choose again in the next sweep."""
        self._table = MembershipTable(
            np.empty(cover.n, np.int32),
            np.zeros(cover.n + 1, np.uint32),
            np.empty((cover.n + 1, width), np.int32),
            np.empty((cover.n + 1, width)),
            np.zeros((cover.count, 3)),
            np.zeros(cover.n),
        )
        choice.fill(cover.offsets, cover.communities, cover.degrees, ties.strengths, self._table)

    @property
    def count(self) -> int:
        return len(self._table.totals)

    @property
    def sizes(self) -> Floats:
        return self._table.totals[:, SIZE].copy()

    @property
    def labels(self) -> Indices:
        """Each node's first community, or NONE."""
        labels = self._table.brief.copy()
        several = np.flatnonzero(labels < NONE)
        labels[several] = self._table.communities[self._table.rows[several], 0]
        return labels

    def cover(self) -> Cover:
        brief = self._table.brief
        total = np.count_nonzero(brief >= 0) + int((-1 - brief[brief < NONE]).sum())
        rows = np.zeros(len(brief) + 1, np.int64), np.empty(total, np.int32), np.empty(total)
        choice.write_out(self._table, *rows)
        return Cover(*rows)

    def sweep(self, rule: Rule, sweeps: int) -> None:
        """Let the active nodes choose again. Those that change unsettle their neighbours."""
        room = Scratch(
            np.empty(self.count + 1, np.uint32),
            np.empty(self.ties.degrees.max(), np.uint64),
            np.empty(rule.width, np.int32),
            np.empty(rule.width),
        )
        for _ in range(sweeps):
            if self.active.any():
                bars = rule.bars(int(np.count_nonzero(self.sizes)), self.ties.whole.unevenness)
                choice.sweep(self.ties, self._table, bars, self.active, room)

    def rename(self, names: Indices) -> None:
        """Merge the communities given one name, dissolve those named NONE, and activate members."""
        choice.rename(self._table, self.ties.strengths, names, self.active)

    def dissolve(self, doomed: Bools) -> None:
        self.rename(np.where(doomed, NONE, np.arange(self.count, dtype=np.int32)))

    def found(self, born: Indices) -> None:
        """A node with a label in `born` leaves all others for that new community."""
        founders = np.flatnonzero(born != NONE)
        if len(founders):
            self.active[founders] = self.active[self.ties.neighbours(founders)] = True
            homes = born[founders] + self.count
            totals = np.pad(self._table.totals, ((0, homes.max() + 1 - self.count), (0, 0)))
            self._table = self._table._replace(totals=totals)
            choice.resettle(self._table, self.ties.strengths, founders, homes)
