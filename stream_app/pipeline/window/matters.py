"""The held messages by matter, and the sums that a new one is fused from.

A row's key is its matter plus the number of whole spans in its time. So a window lies within two
neighbouring keys, and no other date is ever read for it.
"""

import numpy as np

from engine.arrays import Ints
from engine.belief.weights import Weights
from stream_app.pipeline.network import Deletions
from stream_app.pipeline.window.gaps import Gap
from stream_app.pipeline.window.lifetimes import Lifetimes
from stream_app.pipeline.window.rows import Heads
from stream_app.pipeline.window.scan import scan
from stream_app.pipeline.window.store import RowStore
from stream_app.pipeline.window.totals import RunningTotals

# A matter with more than this is busy, and gets a running total.
_ROWS_IN_MEMORY = 48
_WORDS_ON_DISK = 3000
_TOTALS_BYTES = 250_000_000


class Matters:
    """The key of the ``Heads`` that it is given is the matter."""

    def __init__(
        self, store: RowStore, lifetimes: Lifetimes, by_sender: bool, width: int, partitions: int
    ) -> None:
        self.store, self._lifetimes = store, lifetimes
        self._by_sender, self._width, self._room = by_sender, width, _TOTALS_BYTES // partitions
        self._deletions_seen = 0
        self.clear_totals()

    @property
    def nbytes(self) -> int:
        return self.store.nbytes + self._totals.nbytes

    def clear_totals(self) -> None:
        self._totals = RunningTotals(self.store, self._lifetimes, self._by_sender, self._width)
        self._least = 0
        """The bytes of totals that the first batch needed, which clearing cannot save."""

    def hold(self, heads: Heads, weights: Weights) -> None:
        """Add messages that were fused before."""
        self.store.add(self._keyed(heads), weights)
        self.store.tidy()
        self.clear_totals()

    def follow(self, gaps: tuple[Gap, ...], deletions: Deletions) -> None:
        """Take up the slices that were dropped, and the nodes that were deleted."""
        lifetimes = self._lifetimes
        if gaps is not lifetimes.gaps:
            for gap in set(gaps) - set(lifetimes.gaps):
                self._totals.discard(gap.earliest, gap.latest)
        if deletions is not lifetimes.deletions:
            self.clear_totals()
        elif len(deletions) > self._deletions_seen:
            self._totals.doubt(deletions.nodes[self._deletions_seen :])
        lifetimes.gaps, lifetimes.deletions, self._deletions_seen = gaps, deletions, len(deletions)

    def doubt(self, nodes: Ints) -> None:
        self._totals.doubt(nodes)

    def fuse(self, heads: Heads, weights: Weights) -> Ints:
        """Add messages, and give the sums of each one's window."""
        new, totals = self._keyed(heads), self._totals
        addresses = self.store.add(new, weights)
        rows = np.flatnonzero(~totals.serving(new))
        span = self._lifetimes.span
        during = (new.time.min() // span - 1) * span, (new.time.max() // span + 1) * span
        lookups = self.store.locate(new.key[rows] - 1, new.key[rows], during=during)
        busy = (lookups.in_memory > _ROWS_IN_MEMORY) | (lookups.on_disk > _WORDS_ON_DISK)
        if busy.any():
            totals.make(new.take(rows[busy]), lookups.take(np.flatnonzero(busy)), new.serial[0])
            rows, lookups = rows[~busy], lookups.take(np.flatnonzero(~busy))

        sums, found = np.zeros((len(addresses), self._width), np.int64), self.store.read(lookups)
        receivers = found.spread(new.receiver[rows])
        ends = self._lifetimes.ends(found.time, found.serial, found.sender, receivers)
        asked = new.time[rows], new.serial[rows], rows
        scan(self.store.words, found, ends, asked, self._by_sender, sums)
        totals.fuse(new, addresses, sums)

        self.store.tidy()
        # Totals that were costly to make may outgrow their share until they have paid for that.
        paid, self._least = 4 * totals.served > totals.loaded, self._least or totals.nbytes
        if totals.nbytes > (self._room if paid else 2 * max(_TOTALS_BYTES, self._least)):
            self.clear_totals()
        return sums

    def _keyed(self, heads: Heads) -> Heads:
        return heads._replace(key=heads.key + heads.time // self._lifetimes.span)
