"""Many mass functions at once, stored by their focal sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bools, Bytes, Floats, Ints, with_room
from engine.belief.frame import MAX_CLASSES, Frame
from engine.belief.mass import Mass
from engine.compiled import kernel, prefetch

Sparse = tuple[Ints, Bytes, Floats]
"""``Masses`` as kernels take them: starts, sets and values."""


@dataclass(frozen=True, slots=True)
class Masses:
    """A column of mass functions on one frame.

    Row ``i`` gives ``values[k]`` to the focal set ``sets[k]`` for ``k`` from ``starts[i]`` to
    ``starts[i + 1]``. A set is a bit mask over the frame's classes. What a row lacks to 1 is on
    the whole frame, so an empty row is total ignorance.

    Args:
        starts: Where each row's entries begin, and at last where they end.
        sets: Each entry's focal set.
        values: Each entry's mass.

    >>> frame = Frame(["spam", "ham"])
    >>> Masses.of([Mass(frame), Mass(frame, {"ham": 0.8})]).row(frame, 1)
    Mass({'ham': 0.8, '*': 0.2})
    """

    starts: Ints
    sets: Bytes
    values: Floats

    @classmethod
    def of(cls, masses: Sequence[Mass]) -> Self:
        """A column of single mass functions.

        Args:
            masses: All on one frame.
        """
        if any(len(mass.frame) > MAX_CLASSES for mass in masses):
            raise ValueError(f"a column of masses takes frames of up to {MAX_CLASSES} classes")
        return cls.from_counts(
            np.array([len(mass.focal) for mass in masses], np.int64),
            np.array([mask for mass in masses for mask in mass.focal], np.uint8),
            np.array([value for mass in masses for value in mass.focal.values()], np.float64),
        )

    @classmethod
    def blank(cls, rows: int, entries: int) -> Self:
        """Room for a kernel to write into. ``trimmed`` then cuts off what it did not use.

        Args:
            rows: How many mass functions.
            entries: How many focal sets in all, at most.
        """
        return cls(np.zeros(rows + 1, np.int64), np.empty(entries, np.uint8), np.empty(entries))

    @classmethod
    def from_counts(cls, counts: Ints, sets: Bytes, values: Floats) -> Self:
        """A column from its entries, row after row.

        Args:
            counts: How many entries each row has.
            sets: Each entry's focal set, as a bit mask.
            values: Each entry's mass.
        """
        starts = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=starts[1:])
        return cls(starts, sets, values)

    @classmethod
    def vacuous(cls, rows: int) -> Self:
        """A column of total ignorance.

        Args:
            rows: Its length.
        """
        return cls.blank(rows, 0)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Columns end to end.

        Args:
            parts: One or more, on one frame.
        """
        return cls.from_counts(
            np.concatenate([part.counts for part in parts]),
            np.concatenate([part.sets for part in parts]),
            np.concatenate([part.values for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def counts(self) -> Ints:
        """The number of focal sets that each row lists."""
        return self.starts[1:] - self.starts[:-1]

    @property
    def arrays(self) -> Sparse:
        """The column as kernels take it."""
        return self.starts, self.sets, self.values

    def are_vacuous(self, frame: Frame) -> Bools:
        """Which rows are total ignorance.

        Args:
            frame: The frame of the masses.
        """
        _find_vacuous(self.starts, self.sets, frame.whole, vacuous := np.empty(len(self), np.bool_))
        return vacuous

    def trimmed(self) -> Self:
        """Without the room that no row uses."""
        return type(self)(self.starts, self.sets[: self.starts[-1]], self.values[: self.starts[-1]])

    def written_from(self, row: int, more: Self) -> Self:
        """With ``more`` from this row on. The arrays are reused, and grow with room to spare.

        Args:
            row: The first row to write over.
            more: What to write.
        """
        first, last = self.starts[row], self.starts[row] + len(more.sets)
        starts = with_room(self.starts, row + len(more.starts))
        sets, values = with_room(self.sets, last), with_room(self.values, last)
        starts[row : row + len(more.starts)] = more.starts + first
        sets[first:last], values[first:last] = more.sets, more.values
        return type(self)(starts, sets, values)

    def row(self, frame: Frame, row: int) -> Mass:
        """One row as a ``Mass``.

        Args:
            frame: The frame of the column.
            row: Its position.
        """
        entries = slice(self.starts[row], self.starts[row + 1])
        pairs = zip(self.sets[entries].tolist(), self.values[entries].tolist(), strict=True)
        return Mass.from_masks(frame, pairs)

    def part(self, rows: slice) -> Self:
        """A run of rows, which shares its entries with this column.

        Args:
            rows: With a start and a stop.
        """
        starts = self.starts[rows.start : rows.stop + 1]
        entries = slice(starts[0], starts[-1])
        return type(self)(starts - starts[0], self.sets[entries], self.values[entries])

    def take(self, rows: Ints) -> Self:
        """Some rows, in the given order.

        Args:
            rows: Their positions.
        """
        first, starts = self.starts[:-1].take(rows), np.empty(len(rows) + 1, np.int64)
        entries = _add_up(first, self.starts[1:].take(rows), starts)
        taken = type(self)(starts, np.empty(entries, np.uint8), np.empty(entries))
        _gather(self.arrays, first, taken.arrays)
        return taken


@kernel
def _find_vacuous(starts: Ints, sets: Bytes, whole: int, out: Bools) -> None:
    for row in range(len(out)):
        k = starts[row]
        while k < starts[row + 1] and sets[k] == whole:
            k += 1
        out[row] = k == starts[row + 1]


@kernel
def _add_up(first: Ints, last: Ints, starts: Ints) -> int:
    starts[0] = total = 0
    for row in range(len(first)):
        starts[row + 1] = total = total + last[row] - first[row]
    return total


@kernel
def _gather(masses: Sparse, first: Ints, out: Sparse) -> None:
    _, sets, values = masses
    out_starts, out_sets, out_values = out
    for row in range(len(first)):
        coming = first[min(row + 24, len(first) - 1)]
        prefetch(sets, coming)
        prefetch(values, coming)
        shift = first[row] - out_starts[row]
        for k in range(out_starts[row], out_starts[row + 1]):
            out_sets[k], out_values[k] = sets[k + shift], values[k + shift]
