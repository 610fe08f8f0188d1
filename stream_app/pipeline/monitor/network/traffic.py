"""The messages that are held, slice by slice, and what those in the window add up to by node."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Ints, distinct
from engine.pairs import ends, joined, tie
from stream_app.events.batches import Decisions
from stream_app.pipeline.monitor.counts import BETP, HARMFUL, MESSAGES
from stream_app.pipeline.monitor.network.changes import ChangedTies
from stream_app.pipeline.monitor.network.graph_window import (
    DAY,
    NEVER,
    GraphWindow,
    Position,
    Span,
    Volume,
)
from stream_app.pipeline.monitor.network.names import NOBODY, NameIndex, widened
from stream_app.pipeline.monitor.network.node_counts import NodeCounts
from stream_app.pipeline.monitor.network.slices import (
    EARLINESS,
    FUSED_COLUMNS,
    LAST,
    SUBJECT_WIDTH,
    WORTH,
    Arrivals,
    Slice,
    Valuation,
)
from stream_app.pipeline.monitor.table import SparseTable, grouped
from stream_app.settings import Settings

SUBJECT_ROWS = 600_000
"""A window keeps at least this many pairs of a subject and a sender, and at most twice as many."""
_MOST_SLICES_OUTSIDE = 1000


class FrozenTraffic(NamedTuple):
    step: int
    position: Position
    slices: dict[int, Slice]
    counted: set[int]
    """The slices that make the graph."""
    sent: SparseTable
    received: SparseTable
    fused: SparseTable
    """By slot, the ``Fused`` of the last message received."""
    subjects: list[str | None]

    @property
    def in_window(self) -> list[Slice]:
        return [self.slices[start] for start in sorted(self.counted)]


class TrafficSlices:
    def __init__(self, settings: Settings, span: Span, changed: ChangedTies) -> None:
        classes, harmful = settings.belief.frames.messages, settings.belief.harmful_mask()
        self.window = GraphWindow(settings.communities, span)
        self.waiting = self.refused = self.evicted = 0
        self._limits, self._changed = settings.communities, changed
        worths = self._limits.worths(classes, harmful)
        self._valuation = Valuation(worths, self._limits.least_worth, harmful)
        self._arrivals: list[Arrivals] = []
        self._slices: dict[int, Slice] = {}
        self._counted: set[int] = set()
        self._no_pairs = SparseTable(BETP + len(classes))
        self.counts = NodeCounts(self._no_pairs.width, changed)
        self._fused = SparseTable(FUSED_COLUMNS + len(classes))
        self._subjects = NameIndex(2**30)
        self._mentions = np.zeros(1, np.int32)

    def observe(self, decisions: Decisions, senders: Ints, receivers: Ints) -> None:
        """Note a batch of decisions. ``fold`` counts them."""
        slots = senders, receivers, self._subjects.slots(decisions.subject)
        self._arrivals.append(Arrivals.of(decisions, slots, self._valuation))
        self.waiting += len(decisions)

    def fold(self, deleted: Ints, now: int) -> None:
        """Count what was noted. A message does not count for a node ``deleted`` after its time."""
        if not self._arrivals:
            return
        news, self._arrivals, self.waiting = Arrivals.concatenate(self._arrivals), [], 0
        if deleted.max() > NEVER:
            for end in (news.sender, news.receiver):
                end[news.time < deleted[end]] = NOBODY
        position = self.window.position
        current = news.time >= (position.start if position.settled else NEVER)
        self._fused = self._fused.updated(*news.last_fused(current, len(deleted)))
        pairs = joined(news.sender, news.receiver)
        self.add(pairs, news.time, news.row, now, timely=True)
        rows = np.flatnonzero((news.subject != NOBODY) & (news.sender != NOBODY))
        uses, times = news.row[rows, :SUBJECT_WIDTH], news.time[rows]
        uses[:, EARLINESS] = -NEVER - times
        self.add_subjects(joined(news.subject[rows], news.sender[rows]), times, uses)
        if len(self._subjects) > 3 * SUBJECT_ROWS:
            self._free_subjects()

    def add(self, pairs: Ints, times: Ints, rows: Ints, now: int, timely: bool = False) -> None:
        """Add rows to their pairs, each in the slice of its time."""
        for start, chosen in self._by_slice(times):
            part, own, own_times = self._slice(start), rows[chosen], times[chosen]
            own[:, LAST] = part.stamps(own_times)
            keys, sums = grouped(pairs[chosen], own, maxima=1)
            senders = distinct(keys >> 32) << 32
            known, volume = part.pairs.has_between(senders, senders + (1 << 32)), part.volume
            volume = Volume(
                volume.messages + int(sums[keys >> 32 != NOBODY, MESSAGES].sum()),
                volume.senders + int(np.count_nonzero(~known)),
                volume.timely + (self.window.timely(own_times, now) if timely else 0),
                max(volume.last, int(own_times.max())),
            )
            self._slices[start] = part._replace(volume=volume, used=now)
            self._refuse_ties(start, keys, sums)
            self._add_to_pairs(start, keys, sums)

    def add_subjects(self, keys: Ints, times: Ints, rows: Ints) -> None:
        """Past its share of ``SUBJECT_ROWS``, a slice keeps the subjects with the most senders."""
        for start, chosen in self._by_slice(times):
            part, own = self._slice(start), rows[chosen]
            own[:, LAST] = part.stamps(times[chosen])
            used, sums = grouped(keys[chosen], own, maxima=2)
            table = part.subjects.updated(used, _joined_rows(part.subjects.rows(used), sums, 2))
            most = int(SUBJECT_ROWS * self.window.share(start))
            if table.most_rows > 2 * most:
                used, sums = table.whole()
                senders = np.bincount(used >> 32, 1 + (sums[:, HARMFUL] > 0))[used >> 32]
                kept = np.sort(np.argsort(-senders, kind="stable")[:most])
                table = SparseTable(SUBJECT_WIDTH).updated(used[kept], sums[kept])
            self._slices[start] = part._replace(subjects=table)

    def strike(self, struck: Bools, deleted: Ints) -> None:
        """Take nodes out of the pairs whose last message is older than their ``deleted`` time.

        The messages still count for the other party.
        """
        for start, part in self._slices.items():
            keys = part.pairs.pairs_with(struck)
            rows = part.pairs.rows(keys)
            last = part.times(rows[:, LAST])
            u, v = (np.where(struck[e] & (last < deleted[e]), NOBODY, e) for e in ends(keys))
            gone = joined(u, v) != keys
            self._write(start, keys[gone], rows[gone], np.zeros_like(rows[gone]))
            self._add_to_pairs(start, *grouped(joined(u, v)[gone], rows[gone], maxima=1))

            keys, rows = part.subjects.whole()
            senders = ends(keys)[1]
            gone = struck[senders] & (part.times(rows[:, LAST]) < deleted[senders])
            subjects = part.subjects.without(keys[gone])
            self._slices[start] = self._slices[start]._replace(subjects=subjects)
        slots = np.flatnonzero(struck)
        self.forget(slots[self._fused.column(slots, 0) + NEVER < deleted[slots]])

    def forget(self, slots: Ints) -> None:
        """Drop the last results that these nodes received."""
        self._fused = self._fused.without(slots)

    def compact(self) -> None:
        counts = self.counts
        counts.sent, counts.received = counts.sent.compacted(), counts.received.compacted()
        self._fused = self._fused.compacted()
        for start, part in self._slices.items():
            pairs, subjects = part.pairs.compacted(), part.subjects.compacted()
            self._slices[start] = part._replace(pairs=pairs, subjects=subjects)

    def move(self, now: int, until: int | None = None, short_of_slots: bool = False) -> None:
        """Place the window, and drop the slices that are no longer needed or have no room."""
        slices = self._slices
        counted = self.window.move({at: part.volume for at, part in slices.items()}, now, until)
        for start in counted ^ self._counted:
            for keys, rows in slices[start].pairs.parts():
                self.counts.replace(keys, *((None, rows) if start in counted else (rows, None)))
        self._counted = counted
        for start in counted:
            slices[start] = slices[start]._replace(used=now)

        self._drop_outside(now, short_of_slots)
        excess = self.excess_bytes()
        for start in sorted(slices)[:-1]:
            if excess > 0:
                excess -= self._drop(start)
                self.evicted += 1

    def time(self, now: int) -> int:
        return self.window.time({at: self._slices[at].volume for at in self._counted}, now)

    def next_due(self, now: int) -> int:
        """The real time at which a slice that lies in the future may begin to count."""
        ahead = [start for start in self._slices if start > now and self.window.follows_traffic]
        return min(ahead, default=-NEVER)

    def mentioned(self, slots: int) -> Bools:
        """The slots that any slice names, in the window or not."""
        return widened(self._mentions, slots)[:slots] > 0

    def frozen(self) -> FrozenTraffic:
        self._free_subjects()
        return FrozenTraffic(
            self.window.step,
            self.window.position,
            self._slices.copy(),
            self._counted.copy(),
            self.counts.sent,
            self.counts.received,
            self._fused,
            self._subjects.frozen(),
        )

    def restore(self, stored: FrozenTraffic, now: int) -> None:
        """Slices of another length are added afresh, each pair at the time of its last message."""
        self._subjects, self._fused = NameIndex(2**30, stored.subjects), stored.fused
        if stored.step == self.window.step:
            self.window.position, self._slices = stored.position, stored.slices.copy()
            self._counted = stored.counted
            self.counts.sent, self.counts.received = stored.sent, stored.received
            for start, part in self._slices.items():
                for keys, _ in part.pairs.parts():
                    self._mention(keys, 1)
                    if start in self._counted:
                        self._changed.add(keys)
            return
        # What counted goes on counting until the window next moves, so the graph stays as it was.
        for start in sorted(stored.slices, key=lambda start: start not in stored.counted):
            part = stored.slices[start]
            for keys, rows in part.pairs.parts():
                times = part.times(rows[:, LAST])
                if start in stored.counted:
                    self._counted.update(distinct(self.window.starts(times)).tolist())
                self.add(keys, times, rows, now)
            keys, rows = part.subjects.whole()
            self.add_subjects(keys, part.times(rows[:, LAST]), rows)
        self.window.resume(stored.position)

    def _slice(self, start: int) -> Slice:
        return self._slices.get(start) or Slice(start, self._no_pairs, SparseTable(SUBJECT_WIDTH))

    def _by_slice(self, times: Ints) -> list[tuple[int, Ints | slice]]:
        starts = self.window.starts(times)
        if len(starts) and starts.min() == starts.max():
            return [(int(starts[0]), slice(None))]
        order = np.argsort(starts, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(starts[order])) + 1)
        return [(int(starts[rows[0]]), rows) for rows in groups if len(rows)]

    def _refuse_ties(self, start: int, keys: Ints, sums: Ints) -> None:
        """Past the limit of ties, the messages of new pairs are counted but worth nothing."""
        near = [p.pairs for at, p in self._slices.items() if abs(at - start) <= self.window.length]
        if sum(table.most_rows for table in near) + len(keys) <= self._limits.max_ties:
            return
        parts = [pairs[rows[:, WORTH] > 0] for table in near for pairs, rows in table.parts()]
        known, ties = distinct(tie(*ends(np.concatenate([keys[:0], *parts])))), tie(*ends(keys))
        new = np.setdiff1d(ties[ties >> 32 != NOBODY], known)
        refused = new[max(self._limits.max_ties - len(known), 0) :]
        sums[np.isin(ties, refused), WORTH] = 0
        self.refused += len(refused)

    def _add_to_pairs(self, start: int, keys: Ints, sums: Ints) -> None:
        u, v = ends(keys)
        sums[(u == NOBODY) | (v == NOBODY), WORTH] = 0
        held = self._slices[start].pairs.rows(keys)
        self._write(start, keys, held, _joined_rows(held, sums, 1))

    def _write(self, start: int, keys: Ints, held: Ints, rows: Ints) -> None:
        part = self._slices[start]
        self._slices[start] = part._replace(pairs=part.pairs.updated(keys, rows))
        self._mention(keys[held[:, LAST] == 0], 1)
        self._mention(keys[rows[:, LAST] == 0], -1)
        if start in self._counted:
            self.counts.replace(keys, held, rows)

    def _mention(self, pairs: Ints, change: int) -> None:
        for slots in ends(pairs):
            self._mentions = widened(self._mentions, int(slots.max(initial=0)) + 1)
            np.add.at(self._mentions, slots, np.int32(change))

    def _drop_outside(self, now: int, short_of_slots: bool) -> None:
        """Until the window has settled it may move back, so what is behind it waits a while."""
        slices, position = self._slices, self.window.position
        outside = sorted(slices.keys() - self._counted, key=lambda at: (slices[at].used, at))
        excess, stale = self.excess_bytes(), now - min(self.window.length, DAY)
        for turn, start in enumerate(outside):
            behind = start < position.start and (position.settled or slices[start].used < stale)
            crowded = short_of_slots or excess > 0 or len(outside) - turn > _MOST_SLICES_OUTSIDE
            # Ahead of a period's window is what the next period needs.
            if behind or (crowded and self.window.follows_traffic):
                excess -= self._drop(start)

    def _drop(self, start: int) -> int:
        """Gives the bytes that it freed."""
        part = self._slices.pop(start)
        for keys, rows in part.pairs.parts():
            self._mention(keys, -1)
            if start in self._counted:
                self.counts.replace(keys, rows, None)
        self._counted.discard(start)
        return part.nbytes

    def excess_bytes(self) -> float:
        held = sum(part.nbytes for part in self._slices.values())
        return held - self._limits.max_traffic_mb * 2**20

    def _free_subjects(self) -> None:
        needed = np.zeros(len(self._subjects.names), np.bool_)
        for part in self._slices.values():
            for keys, _ in part.subjects.parts():
                needed[keys >> 32] = True
        self._subjects.keep(needed)


def _joined_rows(held: Ints, news: Ints, maxima: int) -> Ints:
    rows = held + news
    rows[:, :maxima] = np.maximum(held[:, :maxima], news[:, :maxima])
    return rows
