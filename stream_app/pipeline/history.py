"""Values that change over time, looked up as of any moment."""

import numpy as np

from engine.arrays import Ints, with_room
from engine.compiled import kernel, prefetch, step
from engine.keys import ABSENT, KeyTable

NEVER, FOREVER = -(1 << 60), 1 << 60
"""Earlier and later than any event."""


class History:
    """For each key, its versions in order of time. Of two at one time, the later to come wins.

    A key's versions stand in one block of an array: their number, then (time, value) pairs. A
    block's room is a power of two, and a full block moves to the array's end.
    """

    def __init__(self) -> None:
        self._blocks = KeyTable()
        self._heap = np.ones(1, np.int64)  # Word 0 is the end of what is in use.

    @property
    def nbytes(self) -> int:
        return self._blocks.nbytes + self._heap.nbytes

    def add(self, keys: Ints, times: Ints, first_times: Ints, values: Ints) -> Ints:
        """Add versions, and give the time of each: from ``first_times`` for a key's first."""
        slots, times, done = self._blocks.place(keys), times.copy(), 0
        while True:
            done = _add(self._heap, self._blocks.values, slots, (times, first_times, values), done)
            if done == len(keys):
                return times
            self._heap = with_room(self._heap, len(self._heap) + 3 * (len(keys) - done))

    def at(self, keys: Ints, times: Ints) -> Ints:
        """Each key's value as of its time, or ``ABSENT``."""
        found = self._blocks.find(keys)
        _look_up(self._heap, found, times)
        return found

    def first_from(self, keys: Ints, times: Ints) -> Ints:
        """The time of each key's first version at or after its time, or ``FOREVER``."""
        found = self._blocks.find(keys)
        _look_ahead(self._heap, found, times)
        return found

    def remove(self, keys: Ints) -> None:
        slots = self._blocks.place(keys)
        self._blocks.values[slots] = ABSENT


@step
def _versions_until(heap: Ints, block: int, time: int) -> int:
    low, high = 0, int(heap[block])
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if heap[block + 1 + 2 * middle] <= time else (low, middle)
    return low


@kernel
def _add(heap: Ints, blocks: Ints, slots: Ints, rows: tuple[Ints, Ints, Ints], first: int) -> int:
    """Add rows from ``first`` on until the heap is full. Gives the first that was not added."""
    times, first_times, values = rows
    for row in range(first, len(slots)):
        block = blocks[slots[row]]
        count = 0 if block == ABSENT else heap[block]
        if count & (count - 1) == 0:
            moved, words = heap[0], 1 + 2 * max(1, 2 * count)
            if moved + words > len(heap):
                return row
            for word in range(1, 1 + 2 * count):
                heap[moved + word] = heap[block + word]
            heap[0], heap[moved] = moved + words, count
            block = blocks[slots[row]] = moved
        if count == 0:
            times[row] = first_times[row]
        place = block + 1 + 2 * _versions_until(heap, block, times[row])
        for word in range(block + 2 * count, place - 1, -1):
            heap[word + 2] = heap[word]
        heap[place], heap[place + 1], heap[block] = times[row], values[row], count + 1
    return len(slots)


@kernel
def _look_up(heap: Ints, found: Ints, times: Ints) -> None:
    """Replace each block's address by its value as of a time."""
    for row in range(len(found)):
        prefetch(heap, found[min(row + 32, len(found) - 1)])
        if found[row] != ABSENT:
            versions = _versions_until(heap, found[row], times[row])
            found[row] = heap[found[row] + 2 * versions] if versions else ABSENT


@kernel
def _look_ahead(heap: Ints, found: Ints, times: Ints) -> None:
    """Replace each block's address by the time of its first version from a time on."""
    for row in range(len(found)):
        block, found[row] = found[row], FOREVER
        if block != ABSENT:
            earlier = _versions_until(heap, block, times[row] - 1)
            if earlier < heap[block]:
                found[row] = heap[block + 1 + 2 * earlier]
