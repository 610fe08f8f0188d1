"""A hash table from 64-bit keys to 64-bit values, asked a batch at a time."""

import numpy as np

from engine.arrays import Ints
from engine.compiled import kernel, prefetch, step

ABSENT = -1
"""The value of a key that has none yet."""

_FREE = np.iinfo(np.int64).min
_GROWTH, _LONG_STEP = 1.5, 8
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class KeyTable:
    """Open addressing in one array, at 21 to 32 bytes a key.

    >>> table = KeyTable()
    >>> slots = table.place(np.array([7, 9, 7]))
    >>> table.values[slots] = [70, 90, 71]
    >>> table.find(np.array([9, 7, 8])).tolist()
    [90, 71, -1]
    """

    def __init__(self, expected: int = 0, load: float = 0.75) -> None:
        """Up to the ``expected`` number of keys, it grows in few long steps.

        ``load`` is how full it may be. With less, it is quicker to find that a key is absent.
        """
        self._cells = np.full((8, 2), _FREE)
        self._size, self._expected, self._load = 0, expected, load

    def __len__(self) -> int:
        return self._size

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes

    @property
    def values(self) -> Ints:
        """The value in each slot, to be read and written in place."""
        return self._cells[:, 1]

    def clear(self) -> None:
        """Forget every key, and keep the room."""
        self._cells.fill(_FREE)
        self._size = 0

    def items(self) -> tuple[Ints, Ints]:
        """Every key and its value, in no particular order."""
        used = self.values != _FREE
        return self._cells[:, 0][used], self.values[used]

    def find(self, keys: Ints) -> Ints:
        """The value of each key, or ``ABSENT``."""
        values = np.empty(len(keys), np.int64)
        _probe(self._cells, keys, False, values)
        return values

    def place(self, keys: Ints) -> Ints:
        """The slot of each key, valid until the next call. A new key's value is ``ABSENT``."""
        if (needed := self._size + len(keys)) > self._load * len(self._cells):
            old_keys, old_values = self.items()
            room = max(needed * _GROWTH, min(needed * _LONG_STEP, self._expected))
            self._cells = np.full((int(room / self._load), 2), _FREE)
            self._size = 0
            slots = self.place(old_keys)
            self.values[slots] = old_values
        slots = np.empty(len(keys), np.int64)
        self._size += _probe(self._cells, keys, True, slots)
        return slots


def pair(first: Ints, second: Ints | int) -> Ints:
    """One key for each ordered pair of keys that are themselves hashes."""
    keys = np.empty(len(first), np.int64)
    keys[:] = second
    _add_mixed(np.ascontiguousarray(first), keys)
    return keys


@kernel
def _add_mixed(first: Ints, keys: Ints) -> None:
    for row in range(len(keys)):
        mixed = np.uint64(first[row]) * _GOLDEN
        keys[row] = np.int64((mixed ^ mixed >> np.uint64(29)) + np.uint64(keys[row]))


@step
def home_slot(key: int, capacity: int) -> int:
    """Where the search for a key begins, in a hash table of so many slots."""
    scrambled = np.uint64(key) * _GOLDEN
    return int(np.int64(((scrambled >> np.uint64(32)) * np.uint64(capacity)) >> np.uint64(32)))


@kernel
def _probe(cells: Ints, keys: Ints, placing: bool, out: Ints) -> int:
    added = 0
    for row in range(len(keys)):
        coming = 2 * home_slot(keys[min(row + 16, len(keys) - 1)], len(cells))
        prefetch(cells, coming)
        prefetch(cells, coming + 4)  # The search often runs into the next cache line.
        slot = home_slot(keys[row], len(cells))
        while (cells[slot, 1] != _FREE) & (cells[slot, 0] != keys[row]):
            slot = slot + 1 if slot + 1 < len(cells) else 0
        free = cells[slot, 1] == _FREE
        if placing and free:
            cells[slot, 0], cells[slot, 1] = keys[row], ABSENT
            added += 1
        out[row] = slot if placing else ABSENT if free else cells[slot, 1]
    return added
