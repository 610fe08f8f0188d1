"""Many mass functions at once, stored by their focal sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bytes, Floats, Ints


@dataclass(frozen=True, slots=True)
class Masses:
    """A column of mass functions on one frame.

    Row ``i`` gives ``values[k]`` to the focal set ``sets[k]`` for ``k`` from ``starts[i]`` to
    ``starts[i + 1]``. A set is a bit mask over the frame's classes. What a row lacks to 1 is on
    the whole frame, so an empty row is total ignorance.
    """

    starts: Ints
    sets: Bytes
    values: Floats

    @classmethod
    def from_counts(cls, counts: Ints, sets: Bytes, values: Floats) -> Self:
        starts = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=starts[1:])
        return cls(starts, sets, values)

    @classmethod
    def vacuous(cls, rows: int) -> Self:
        return cls(np.zeros(rows + 1, np.int64), np.empty(0, np.uint8), np.empty(0))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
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

    def take(self, rows: Ints) -> Self:
        first = self.starts[rows]
        counts = self.starts[rows + 1] - first
        entries = np.repeat(first - (np.cumsum(counts) - counts), counts)
        entries += np.arange(len(entries))
        return self.from_counts(counts, self.sets[entries], self.values[entries])
