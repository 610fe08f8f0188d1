"""Keeps the signals of recent messages until their verdicts come."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Ints
from engine.compiled import copy_bytes, kernel, prefetch, step
from engine.learning.layout import NAME, RECEIVER, SENDER, Shape, Sightings


class RecentMessages:
    """A ring of the latest messages, found by name.

    Messages are numbered from 1. Those whose names share a bucket form a chain from the latest
    back, which ends where the ring has been written over, so nothing is ever deleted.
    """

    def __init__(self, shape: Shape, limit: int) -> None:
        ring = (np.empty_like(each, shape=(limit, each.shape[1])) for each in shape.blank(0))
        self.ring = Sightings(*ring)  # type: ignore[arg-type]
        self._latest, self._earlier = np.zeros(2 * limit, np.int64), np.empty(limit, np.int64)
        self._count = 0

    def __len__(self) -> int:
        return min(self._count, len(self._earlier))

    @property
    def nbytes(self) -> int:
        return sum(column[: len(self)].nbytes for column in self.ring) + 24 * len(self)

    def add(self, seen: Sightings, rows: Ints) -> None:
        seen = Sightings(*map(np.ascontiguousarray, seen))
        _add(self.ring, self._latest, self._earlier, self._count, seen, rows)
        self._count += len(rows)

    def find(self, names: Ints) -> Ints:
        """The row in the ring of the latest message of each name, or -1."""
        rows = np.empty(len(names), np.int64)
        _find(self.ring.ids, self._latest, self._earlier, self._count, names, rows)
        return rows

    def held(self) -> Sightings:
        """A copy of the messages, the oldest first."""
        rows = np.arange(self._count - len(self), self._count) % len(self._earlier)
        return self.ring.take(rows[self.ring.ids[rows, NAME] != 0])

    def erase(self, nodes: Ints) -> None:
        ids = self.ring.ids[: len(self)]
        ids[np.isin(ids[:, SENDER], nodes) | np.isin(ids[:, RECEIVER], nodes)] = 0


@step
def _bucket(latest: Ints, name: int) -> int:
    return (name & 0xFFFFFFFF) * len(latest) >> 32


@step
def _copy_row(source: NDArray[Any], row: int, target: NDArray[Any], at: int) -> None:
    size = source.strides[0]
    copy_bytes(source, row * size, size, target, at * size)


@kernel
def _add(
    ring: Sightings, latest: Ints, earlier: Ints, count: int, seen: Sightings, rows: Ints
) -> None:
    at = count % len(earlier)
    for number, row in enumerate(rows):
        prefetch(latest, _bucket(latest, seen.ids[rows[min(number + 8, len(rows) - 1)], NAME]))
        bucket = _bucket(latest, seen.ids[row, NAME])
        earlier[at], latest[bucket] = latest[bucket], count + number + 1
        _copy_row(seen.ids, row, ring.ids, at)
        _copy_row(seen.odds, row, ring.odds, at)
        _copy_row(seen.signals, row, ring.signals, at)
        at = at + 1 if at + 1 < len(earlier) else 0


@kernel
def _find(ids: Ints, latest: Ints, earlier: Ints, count: int, names: Ints, rows: Ints) -> None:
    """It first finds where each chain begins, so that the waits for memory overlap."""
    oldest = max(count - len(earlier), 0)
    for row, name in enumerate(names):
        rows[row] = latest[_bucket(latest, name)]
    for row, name in enumerate(names):
        coming = max(rows[min(row + 8, len(names) - 1)] - 1, 0) % len(earlier)
        prefetch(ids, coming * ids.shape[1] + NAME)
        prefetch(earlier, coming)
        number, rows[row] = rows[row], -1
        while number > oldest:
            at = (number - 1) % len(earlier)
            if ids[at, NAME] == name:
                rows[row] = at
                break
            number = earlier[at]
