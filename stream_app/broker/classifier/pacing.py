"""Keeps partitions that have a backlog roughly together in event time.

What is learned on one partition counts on all, so one that ran ahead would decide without the
histories that the others have yet to bring. This only orders the reading, and waits are bounded.
"""

import math
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from engine.arrays import Ints
from stream_app.events.batches import SECOND
from stream_app.events.records import BATCH_ROWS

_FEWEST_ROWS = 1024
_UNKNOWN = -(1 << 62)
_LEAD = SECOND
"""How far ahead a partition may be, in event time. So live traffic never waits."""


class Frontier(NamedTuple):
    """How far a partition has read."""

    time: int
    backlog: bool


class Pacing:
    """A wait lasts at most ``patience`` seconds. ``clock`` is the present, from any origin."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._frontiers: dict[int, tuple[Frontier, float]] = {}
        self._rows: dict[int, int] = {}
        self._waiting_since: dict[int, float] = {}
        self.outruns_the_clock = False
        """Whether dates pass much faster than time, so that a commit takes long by them."""

    def expect(self, partitions: int, clock: float) -> None:
        """At a start, take the partitions that have not been heard of to be furthest back."""
        unheard = Frontier(_UNKNOWN, backlog=True), clock
        self._frontiers = dict.fromkeys(range(partitions), unheard) | self._frontiers

    def hear(self, partition: int, frontier: Frontier, clock: float) -> None:
        self._frontiers[partition] = frontier, clock

    def advance(self, partition: int, times: Ints, waiting: int, clock: float) -> Frontier:
        """Note the dates of what a partition has just read, and how many records still wait."""
        early, middle, late = np.sort(times)[np.arange(1, 4) * len(times) // 4].tolist()
        rows = len(times) * _LEAD // max(1, 2 * (late - early))
        self._rows[partition] = min(max(rows, _FEWEST_ROWS), BATCH_ROWS)
        last, heard = self._frontiers.get(partition, (Frontier(middle, False), clock))
        self.outruns_the_clock = middle - last.time > _LEAD + 2 * SECOND * (clock - heard)
        self.hear(partition, frontier := Frontier(middle, waiting > 0), clock)
        return frontier

    def leads(self, ours: Container[int]) -> bool:
        """Whether these partitions have read later dates than all others, with no backlog."""
        if any(frontier.backlog for frontier, _ in self._frontiers.values()):
            return False
        own = [self.time(partition) for partition in self._frontiers if partition in ours]
        others = [self.time(partition) for partition in self._frontiers if partition not in ours]
        return max(own, default=_UNKNOWN) > max(others, default=_UNKNOWN) > _UNKNOWN

    def time(self, partition: int) -> int:
        return self._frontiers[partition][0].time if partition in self._frontiers else _UNKNOWN

    def allowance(self, partition: int, waiting: int, clock: float) -> int:
        """How many of the waiting records a partition may read now."""
        rows = self._rows.get(partition, _FEWEST_ROWS)
        times = [
            frontier.time
            for frontier, heard in self._frontiers.values()
            if frontier.backlog and clock - heard < self._patience
        ]
        if waiting <= rows or self.time(partition) <= min(times, default=math.inf) + _LEAD:
            self._waiting_since.pop(partition, None)
            return rows
        since = self._waiting_since.setdefault(partition, clock)
        return BATCH_ROWS if clock - since > self._patience else 0
