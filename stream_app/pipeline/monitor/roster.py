"""The nodes that the monitor knows, each in a numbered slot that is reused after it leaves."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Ints

REFUSED = -1

Column = TypeVar("Column", bound=NDArray[Any])


class Roster(dict[str, int]):
    """Looking up a new name gives it a slot, or ``REFUSED`` if ``limit`` names have one."""

    def __init__(self, limit: int, names: Sequence[str | None] = ()) -> None:
        super().__init__((name, slot) for slot, name in enumerate(names) if name is not None)
        self.names = list(names)
        self._free = [slot for slot, name in enumerate(names) if name is None]
        self._limit = limit

    def __missing__(self, name: str) -> int:
        if len(self) >= self._limit:
            return REFUSED
        if self._free:
            slot = self._free.pop()
            self.names[slot] = name
        else:
            slot = len(self.names)
            self.names.append(name)
        self[name] = slot
        return slot

    def slots(self, names: Sequence[str]) -> Ints:
        return np.fromiter(map(self.__getitem__, names), np.int64, len(names))

    def keep(self, needed: Bools) -> None:
        """Free every slot but the needed ones."""
        idle = ~needed
        idle[self._free] = False
        for slot in np.flatnonzero(idle).tolist():
            del self[str(self.names[slot])]
            self.names[slot] = None
            self._free.append(slot)


def widened(column: Column, slots: int, fill: float = 0) -> Column:
    """The column with room for this many slots. It grows by half, so that growth stays linear."""
    if len(column) >= slots:
        return column
    wider = np.full(max(slots, len(column) * 3 // 2), fill, column.dtype)
    wider[: len(column)] = column
    return wider  # type: ignore[return-value]
