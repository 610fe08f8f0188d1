"""Names in numbered slots, so that arrays can stand for them. A slot is reused once it is free."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Ints
from engine.keys import ABSENT, KeyTable
from stream_app.pipeline.identity import hashes

NOBODY = 0
"""The slot of the empty name. It also stands for a node that was deleted, or refused at a limit."""

Column = TypeVar("Column", bound=NDArray[Any])


class NameIndex:
    def __init__(self, limit: int, names: Sequence[str | None] = ("",)) -> None:
        self.names = list(names)
        """By slot; ``None`` in a free one."""
        self.refused = 0
        self._free = [slot for slot, name in enumerate(names) if name is None]
        self._limit = limit
        self._frozen: list[str | None] | None = None
        self._slots = KeyTable()
        taken = self._taken()
        self._enter(hashes(names)[taken], np.flatnonzero(taken))

    def __len__(self) -> int:
        return len(self.names) - len(self._free) - 1

    def frozen(self) -> list[str | None]:
        """A copy of the names, which is the same list until they change."""
        self._frozen = self._frozen or self.names.copy()
        return self._frozen

    def find(self, names: Sequence[str]) -> Ints:
        """The slots of those names that have one."""
        slots = self._slots.find(hashes(names))
        known: Ints = slots[slots > NOBODY]
        return known

    def slots(self, names: Sequence[str | None]) -> Ints:
        """Each name's slot. A new name is given one, or is ``NOBODY`` if the index is full."""
        keys = hashes(names)
        slots = self._slots.find(keys)
        unknown = np.flatnonzero(slots == ABSENT)
        if len(unknown):
            firsts = np.sort(unknown[np.unique(keys[unknown], return_index=True)[1]])
            admitted = firsts[: max(self._limit - len(self), 0)]
            self._enter(keys[admitted], self._add([names[row] for row in admitted.tolist()]))
            slots[unknown] = self._slots.find(keys[unknown])
            refused = slots == ABSENT
            self.refused += int(np.count_nonzero(refused))
            slots[refused] = NOBODY
        return slots

    def keep(self, needed: Bools) -> Ints:
        """Free every slot but the needed ones. Gives those that it freed."""
        idle = np.flatnonzero((self._taken() & ~needed)[1:]) + 1
        slots = idle.tolist()
        self._enter(hashes([self.names[slot] for slot in slots]), ABSENT)
        for slot in slots:
            self.names[slot] = self._frozen = None
        self._free += slots
        # The table cannot remove a key, so it is made anew when half of its keys are unused.
        if len(self._slots) > 2 * (len(self) + 1):
            (keys, held), self._slots = self._slots.items(), KeyTable()
            self._enter(keys[held != ABSENT], held[held != ABSENT])
        return idle

    def _taken(self) -> Bools:
        taken = np.ones(len(self.names), np.bool_)
        taken[self._free] = False
        return taken

    def _enter(self, keys: Ints, slots: Ints | int) -> None:
        cells = self._slots.place(keys)
        self._slots.values[cells] = slots

    def _add(self, names: list[str | None]) -> Ints:
        self._frozen = None
        reused = [self._free.pop() for _ in range(min(len(names), len(self._free)))]
        for slot, name in zip(reused, names, strict=False):
            self.names[slot] = name
        first = len(self.names)
        self.names += names[len(reused) :]
        return np.append(np.array(reused, np.int64), np.arange(first, len(self.names)))


def widened(column: Column, slots: int, fill: float = 0) -> Column:
    """The column with room for this many slots. It grows by a quarter, so growth stays linear."""
    if len(column) >= slots:
        return column
    wider = np.full(max(slots, len(column) * 5 // 4), fill, column.dtype)
    wider[: len(column)] = column
    return wider  # type: ignore[return-value]
