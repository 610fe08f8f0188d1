"""Keeps a partition's journal about as small as the window that it stores.

Kafka deletes only from the front. Transactions at the front whose messages have all left the
window are simply dropped. When too much waste is stuck behind messages that are still needed
(a date far ahead, or a trickle of tiny transactions), those are written again, at the end.
"""

from array import array
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Ints

_ENTRY_COST = 100
"""Reading a transaction back costs about as much as this many messages."""
_TOLERATED_WASTE = 20_000
_STEP_COST = 50_000
"""How much is written again at once. Decisions wait while it is."""
_NEVER = np.iinfo(np.int64).min // 2


class Cut(NamedTuple):
    """The front of the journal, up to ``end``. What is needed of it lies from ``survivors`` on."""

    transactions: int
    survivors: int
    end: int


class Cleaner:
    """Knows a few figures of each transaction in a journal, and says where to cut."""

    def __init__(self) -> None:
        self._figures = array("q")

    def add(self, offset: int, times: list[Ints]) -> None:
        """Note a transaction: its first offset, and the times of the messages that it holds."""
        ordered = np.sort(np.concatenate(times)) if times else np.empty(0, np.int64)
        rows = len(ordered)
        median, latest = (ordered[rows // 2], ordered[-1]) if rows else (_NEVER, _NEVER)
        self._figures.extend((offset, rows, median, latest))

    def next_cut(self, needed: Callable[[Ints], Bools]) -> Cut | None:
        """What to drop now, if anything. The last transaction always stays, for its progress."""
        offsets, rows, medians, latest = np.array(self._figures).reshape(-1, 4).T.copy()
        if len(offsets) < 2:
            return None
        in_use = needed(latest) & (rows > 0)
        in_use[-1] = True
        spent = int(in_use.argmax())
        # A cut is itself committed, so cutting off only empty transactions would never end.
        if rows[:spent].any():
            return Cut(spent, int(offsets[spent]), int(offsets[spent]))
        costs = rows + _ENTRY_COST
        live = rows[needed(medians)].sum()
        if costs.sum() - live <= live + _TOLERATED_WASTE:
            return None
        count = min(int(costs.cumsum().searchsorted(_STEP_COST)) + 1, len(offsets) - 1)
        return Cut(count, int(offsets[min(spent, count)]), int(offsets[count]))

    def drop(self, cut: Cut) -> None:
        del self._figures[: 4 * cut.transactions]
