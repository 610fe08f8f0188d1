"""The ids of held messages, by which a repeat is known."""

import numpy as np

from engine.arrays import Bools, Indices, Ints
from engine.belief.weights import Weights
from engine.compiled import kernel
from stream_app.pipeline.identity import NO_ID
from stream_app.pipeline.window.lifetimes import Lifetimes
from stream_app.pipeline.window.rows import Heads
from stream_app.pipeline.window.store import RowStore

_SPANS_A_KEY = 64
"""An id that is used again and again gets a new key this often, so that its rows stay few."""


class SeenIds:
    """An id repeats one that is less than a span away. The key of the ``Heads`` is the id."""

    def __init__(self, store: RowStore, lifetimes: Lifetimes) -> None:
        self.store, self._lifetimes, self._span = store, lifetimes, lifetimes.span

    def add(self, heads: Heads) -> None:
        if not heads.key.all():
            heads = heads.take(np.flatnonzero(heads.key != NO_ID))
        none = Weights(np.zeros(len(heads.key) + 1, np.int64), np.empty(0, np.int64))
        self.store.add(heads._replace(key=self._keys(heads.key, heads.time)), none)

    def seen(self, heads: Heads) -> Bools:
        """Which repeat an id that is held."""
        seen, rows = np.zeros(len(heads.key), np.bool_), np.flatnonzero(heads.key != NO_ID)
        if not len(rows):
            return seen
        ids, times = heads.key[rows], heads.time[rows]
        first, last = self._keys(ids, times - self._span), self._keys(ids, times + self._span)
        during = times.min() - self._span, times.max() + self._span
        found = self.store.read(self.store.locate(first, last, during=during))
        if len(found.time):
            rows = found.spread(rows)
            held = self._lifetimes.held(
                found.time, found.serial, found.sender, heads.receiver[rows]
            )
            seen[rows[held & (np.abs(found.time - heads.time[rows]) < self._span)]] = True
        return seen

    def strike_repeats(self, ids: Ints, times: Ints, new: Bools) -> None:
        """Of the messages that are ``new`` so far, those are not that repeat an earlier one."""
        latest = np.full(2 << len(ids).bit_length(), -1, np.int32)
        _strike_repeats(ids, times, self._span, latest, np.empty(len(ids), np.int32), new)

    def _keys(self, ids: Ints, times: Ints) -> Ints:
        return ids + times // (_SPANS_A_KEY * self._span)


@kernel
def _strike_repeats(
    ids: Ints, times: Ints, span: int, latest: Indices, earlier: Indices, new: Bools
) -> None:
    """The new rows whose ids share a bucket form a chain, from the ``latest`` back."""
    for row in range(len(ids)):
        if ids[row] == NO_ID:
            continue
        bucket = ids[row] >> 20 & len(latest) - 1
        other = latest[bucket]
        while other >= 0 and new[row]:
            new[row] = ids[other] != ids[row] or abs(times[other] - times[row]) >= span
            other = earlier[other]
        if new[row]:
            earlier[row], latest[bucket] = latest[bucket], row
