"""The message ids that were seen lately."""

from collections.abc import Callable

import numpy as np

from engine.arrays import Bools, Ints
from engine.compiled import kernel, prefetch, step
from stream_app.pipeline.identity import NO_ID

_MAX_LOAD = 0.8
_GROWTH = 1.5


class SeenIds:
    """Hashed ids with their times. An id can stand several times, more than a span apart."""

    def __init__(self, span: int) -> None:
        self._span = span
        self._cells = np.zeros((8, 2), np.int64)
        self._size = 0

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes

    def admit(self, ids: Ints, times: Ints, remember: bool = True) -> Bools:
        """Which messages are new: those without an id, or whose id is not within the span."""
        if self._size + (coming := np.count_nonzero(ids)) > _MAX_LOAD * len(self._cells):
            self.retain(lambda times: np.ones(len(times), np.bool_), int(coming))
        new = np.empty(len(ids), np.bool_)
        self._size += _admit(self._cells, ids, times, self._span, remember, new)
        return new

    def retain(self, wanted: Callable[[Ints], Bools], room: int = 0) -> None:
        """Keep the ids whose times are wanted, and free the memory of the rest."""
        used = self._cells[:, 0] != NO_ID
        ids, times = self._cells[:, 0][used], self._cells[:, 1][used]
        kept = wanted(times)
        ids, times = ids[kept], times[kept]
        self._cells = np.zeros((8 + int((len(ids) + room) * _GROWTH / _MAX_LOAD), 2), np.int64)
        self._size = 0
        self.admit(ids, times)


@step
def _home(id_: int, capacity: int) -> int:
    return (id_ >> 32 & 0x7FFFFFFF) * capacity >> 31


@kernel
def _admit(cells: Ints, ids: Ints, times: Ints, span: int, remember: bool, new: Bools) -> int:
    added = 0
    for row in range(len(ids)):
        new[row] = True
        if ids[row] == NO_ID:
            continue
        prefetch(cells, 2 * _home(ids[min(row + 8, len(ids) - 1)], len(cells)))
        slot = _home(ids[row], len(cells))
        while new[row] and cells[slot, 0] != NO_ID:
            new[row] = cells[slot, 0] != ids[row] or abs(cells[slot, 1] - times[row]) >= span
            slot = slot + 1 if slot + 1 < len(cells) else 0
        if new[row] and remember:
            cells[slot, 0], cells[slot, 1] = ids[row], times[row]
            added += 1
    return added
