"""Keeps an erased node from coming back through older events that are still on their way.

For five hours it holds 40 bits of the name's hash, and the time of the erasure.
"""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Ints
from stream_app.pipeline.identity import hashes
from stream_app.pipeline.monitor.network.graph_window import DAY, NEVER
from stream_app.pipeline.monitor.table import SparseTable, grouped

_TIME, _NOTED = range(2)
_KEPT = 5 * DAY // 24
"""It ends before the checkpoint is last written anew for the erasure."""


class ErasedNames:
    def __init__(self) -> None:
        self.table = SparseTable(2)

    def add(self, names: list[str], times: Ints, now: int) -> list[str]:
        """Gives the names whose erasure is news, and not one that was delivered again."""
        keys = _fingerprints(names)
        new = np.flatnonzero(times - NEVER > self.table.column(keys, _TIME))
        rows = np.column_stack((times[new] - NEVER, np.full(len(new), now)))
        self.table = self.table.updated(*grouped(keys[new], rows, maxima=2))
        return list(dict.fromkeys(names[row] for row in new.tolist()))

    def censored(self, names: Sequence[str], times: Ints) -> Sequence[str]:
        """The names, but an empty one where the event is no later than the node's erasure."""
        if not self.table.most_rows:
            return names
        keys = _fingerprints(names := list(names))
        for row in np.flatnonzero(times - NEVER <= self.table.column(keys, _TIME)).tolist():
            names[row] = ""
        return names

    def forget(self, now: int) -> None:
        keys, rows = self.table.whole()
        if (old := rows[:, _NOTED] <= now - _KEPT).any():
            self.table = SparseTable(2).updated(keys[~old], rows[~old])


def _fingerprints(names: list[str]) -> Ints:
    return hashes(names) >> 24
