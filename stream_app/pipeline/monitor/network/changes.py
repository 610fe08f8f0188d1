"""The ties that have had events since the last snapshot."""

import numpy as np

from engine.arrays import Ints, distinct
from engine.pairs import ends, tie

_FEWEST_TO_SORT = 4_000_000


class ChangedTies:
    def __init__(self) -> None:
        self._parts: list[Ints] = []
        self._count = self._distinct = 0

    def add(self, pairs: Ints) -> None:
        """Note pairs of slots, in either direction."""
        self._parts.append(tie(*ends(pairs)))
        self._count += len(pairs)
        if self._count > 2 * self._distinct + _FEWEST_TO_SORT:
            self._parts = [distinct(self.take())]
            self._count = self._distinct = len(self._parts[0])

    def detached(self) -> "ChangedTies":
        """All that were noted so far. They are forgotten here."""
        noted = ChangedTies()
        noted._parts = [self.take()]
        return noted

    def take(self) -> Ints:
        """All that were noted, some more than once. They are then forgotten."""
        parts, self._parts, self._count, self._distinct = self._parts, [], 0, 0
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.int64), *parts])
