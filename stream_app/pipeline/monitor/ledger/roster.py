"""The nodes that the monitor knows, each in a numbered slot that is reused after it leaves."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Ints
from engine.keys import ABSENT, KeyTable
from stream_app.pipeline.identity import hashes

REFUSED = ABSENT

Column = TypeVar("Column", bound=NDArray[Any])


class Roster:
    def __init__(self, limit: int, names: Sequence[str | None] = ()) -> None:
        self.names = list(names)
        """By slot; ``None`` in a free one."""
        self._free = [slot for slot, name in enumerate(names) if name is None]
        self._limit = limit
        self._slots = KeyTable()
        taken = self._taken()
        self._enter(hashes(names)[taken], np.flatnonzero(taken))

    def __len__(self) -> int:
        return len(self.names) - len(self._free)

    def slots(self, names: Sequence[str]) -> Ints:
        """Each name's slot. A new name is given one, or is ``REFUSED`` if the roster is full."""
        keys = hashes(names)
        slots = self._slots.find(keys)
        unknown = np.flatnonzero(slots == ABSENT)
        if len(unknown):
            firsts = np.sort(unknown[np.unique(keys[unknown], return_index=True)[1]])
            admitted = firsts[: max(self._limit - len(self), 0)]
            self._enter(keys[admitted], self._seat([names[row] for row in admitted.tolist()]))
            slots[unknown] = self._slots.find(keys[unknown])
        return slots

    def keep(self, needed: Bools) -> None:
        """Free every slot but the needed ones."""
        idle = np.flatnonzero(self._taken() & ~needed).tolist()
        self._enter(hashes([self.names[slot] for slot in idle]), ABSENT)
        for slot in idle:
            self.names[slot] = None
        self._free += idle
        # The table cannot remove a key, so it is made anew when half of its keys are unused.
        if len(self._slots) > 2 * len(self):
            (keys, slots), self._slots = self._slots.items(), KeyTable()
            self._enter(keys[slots != ABSENT], slots[slots != ABSENT])

    def _taken(self) -> Bools:
        taken = np.ones(len(self.names), np.bool_)
        taken[self._free] = False
        return taken

    def _enter(self, keys: Ints, slots: Ints | int) -> None:
        places = self._slots.place(keys)
        self._slots.values[places] = slots

    def _seat(self, names: list[str]) -> Ints:
        reused = [self._free.pop() for _ in range(min(len(names), len(self._free)))]
        for slot, name in zip(reused, names, strict=False):
            self.names[slot] = name
        first = len(self.names)
        self.names += names[len(reused) :]
        return np.append(np.array(reused, np.int64), np.arange(first, len(self.names)))


def widened(column: Column, slots: int, fill: float = 0) -> Column:
    """The column with room for this many slots. It grows by half, so that growth stays linear."""
    if len(column) >= slots:
        return column
    wider = np.full(max(slots, len(column) * 3 // 2), fill, column.dtype)
    wider[: len(column)] = column
    return wider  # type: ignore[return-value]
