"""A large tally that takes a few changes at a time without being copied for each."""

from dataclasses import dataclass
from typing import Self

from engine.arrays import Ints
from stream_app.pipeline.monitor.tally import Tally

_SETTLED_PER_RECENT = 8


@dataclass(frozen=True, slots=True)
class Layered:
    """The sum of two tallies. Changes go to the small one, until that is worth merging."""

    settled: Tally
    recent: Tally

    @classmethod
    def of(cls, tally: Tally) -> Self:
        return cls(tally, Tally.empty(tally.values.shape[1]))

    def __add__(self, differences: Tally) -> Self:
        added = type(self)(self.settled, self.recent + differences)
        outgrown = len(added.recent) * _SETTLED_PER_RECENT > len(self.settled)
        return self.of(added.whole()) if outgrown else added

    @property
    def most_keys(self) -> int:
        """A key may be in both layers."""
        return len(self.settled) + len(self.recent)

    def whole(self) -> Tally:
        return self.settled + self.recent if len(self.settled) else self.recent

    def rows(self, keys: Ints) -> Ints:
        return self.settled.rows(keys) + self.recent.rows(keys)
