"""One partition's window."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Ints
from engine.belief import Frame, Fused, Masses
from engine.belief.sums import fused_from, sums_width
from engine.belief.weights import weigh
from engine.keys import ABSENT, pair
from stream_app.events.batches import SECOND
from stream_app.events.times import real_time
from stream_app.pipeline.envelopes import Envelopes
from stream_app.pipeline.history import NEVER
from stream_app.pipeline.identity import NO_ID
from stream_app.pipeline.network import BeliefNetwork
from stream_app.pipeline.window import stored
from stream_app.pipeline.window.gaps import Gap, lacking
from stream_app.pipeline.window.held import (
    EVERYWHERE,
    NO_FRAME,
    UNNAMED_FRAME,
    Erasures,
    Held,
    fingerprint,
)
from stream_app.pipeline.window.ids import SeenIds
from stream_app.pipeline.window.lifetimes import Lifetimes
from stream_app.pipeline.window.matters import Matters
from stream_app.pipeline.window.retention import SKEW, Retention
from stream_app.pipeline.window.rows import Heads
from stream_app.pipeline.window.store import RowStore
from stream_app.settings import Settings

MEMORY_WORDS = 18_000_000
"""For the recent messages of all partitions together: up to two million. Ids get half as much."""
_SUMS_AT_ONCE = 1 << 19
_ROWS_AT_ONCE = 4096
_PURGED_AT_ONCE = 4_000_000


class Fusion(NamedTuple):
    fused: Fused
    late: Bools
    """Whether part of each message's window was no longer held."""
    held: Held
    """What the journal must keep of the messages."""


class MessageWindow:
    """Tells which messages are new, and fuses those. Call ``admit`` and then ``fuse``, in turn.

    No result depends on the size of the batches, on what is in memory, or on a restart.
    """

    def __init__(
        self,
        settings: Settings,
        partition: int = 0,
        partitions: int = 1,
        folder: Path | None = None,
        now: Callable[[], int] = real_time,
    ) -> None:
        fusion, classes = settings.fusion, settings.belief.frames.messages
        self._settings, self._partition, self._now = fusion, partition, now
        self._frame, self._fingerprint = Frame(classes), fingerprint(classes)
        self._span = round(fusion.window * SECOND)
        self._lifetimes = lifetimes = Lifetimes(self._span)
        # Ids are seldom found, so it costs little to look for them in more files.
        words, width = MEMORY_WORDS // partitions, sums_width(self._frame)
        self._ids = SeenIds(RowStore(folder, words // 2, 1, lifetimes.held), lifetimes)
        store = RowStore(folder, words, 3, lifetimes.held)
        self._matters = Matters(store, lifetimes, fusion.voices == "sender", width, partitions)
        self._rows_at_once = min(_ROWS_AT_ONCE, _SUMS_AT_ONCE // width)
        self._admitted: list[tuple[int, tuple[Gap, ...]]] = []
        """For each stretch of the admitted messages, its length and the gaps that it came to."""
        self._released_rows, self._released_until = 0, NEVER
        self._erasures = [Erasures(*np.empty((3, 0), np.int64))]
        self._resumed = self._purging = False
        self._use(stored.WindowState(partitions, self._fingerprint))

    def __len__(self) -> int:
        return len(self._retention)

    @property
    def evicted(self) -> int:
        """How many messages were dropped at the limit while they were still needed."""
        return self._retention.evicted

    @property
    def nbytes(self) -> int:
        return self._ids.store.nbytes + self._matters.nbytes

    @property
    def disk_bytes(self) -> int:
        return self._ids.store.disk_bytes + self._matters.store.disk_bytes

    def admit(self, envelopes: Envelopes) -> Bools:
        """Which messages are new. A duplicate has the id, sender and receiver of a held one."""
        retention, e, done = self._retention, envelopes, 0
        self._state.uncounted, before = False, self._lifetimes.gaps
        heads = Heads(e.identity, e.sender, e.receiver, e.time, e.time)
        arrived, new = np.minimum(e.arrived, self._now()), np.empty(len(e), np.bool_)
        while done < len(e):
            # A stretch ends before a review could drop what the rest would repeat.
            rows = slice(done, done + min(retention.until_review, _ROWS_AT_ONCE))
            some, gaps, done = heads.take(rows), retention.progress.gaps, rows.stop
            self._lifetimes.gaps = gaps
            new[rows] = ~(self._ids.seen(some) | self._seen_by_release(e, rows))
            self._ids.strike_repeats(some.key, some.time, new[rows])
            if len(kept := np.flatnonzero(new[rows])):
                some = some.take(kept)
                self._ids.add(
                    some._replace(serial=retention.progress.serial + np.arange(len(kept)))
                )
                self._admitted.append((len(kept), gaps))
                retention.take(some.time, int(arrived[rows][kept].max()))
        self._lifetimes.gaps = before
        self._ids.store.tidy()
        return new

    def fuse(
        self, new: Envelopes, content: Masses, context: Masses, network: BeliefNetwork
    ) -> Fusion:
        """Fuse the messages that ``admit`` has just found new."""
        serials = self._retention.progress.serial + np.arange(-len(new), 0)
        heads = Heads(new.matter, new.sender, new.receiver, new.time, serials)
        weights = weigh(self._frame, (content, context))
        ahead = new.time > np.minimum(new.arrived, self._now()) + SKEW
        parts = [] if len(new) else [fused_from(np.empty((0, sums_width(self._frame)), np.int64))]
        late, done = np.empty(len(new), np.bool_), 0
        for count, gaps in self._admitted:
            self._matters.follow(gaps, network.deletions)
            for start in range(done, done + count, self._rows_at_once):
                rows = slice(start, min(start + self._rows_at_once, done + count))
                times = new.time[rows]
                late[rows] = lacking(gaps, times - (self._span - 1), times, ahead[rows])
                parts.append(fused_from(self._matters.fuse(heads.take(rows), weights.part(rows))))
            done += count
        self._admitted = []
        self._matters.follow(self._retention.progress.gaps, network.deletions)
        self._finish_purge()
        held = Held(
            time=new.time,
            serial=serials,
            matter=heads.key,
            identity=new.identity,
            sender=new.sender,
            receiver=new.receiver,
            route=new.route.astype(np.int32),
            frame=np.full(len(new), self._fingerprint, np.uint32),
            content=content,
            context=context,
        )
        return Fusion(Fused.concatenate(parts), late, held)

    def erase(self, nodes: Ints) -> Erasures:
        """Drop the messages that these nodes have sent and received so far."""
        nodes = nodes[nodes != NO_ID]
        return self._erase(nodes, np.full(len(nodes), self._now()))

    def erase_stragglers(self, nodes: Ints, arrived: Ints) -> Ints:
        """Erase again the ends of messages that were waiting at their erasure. Gives their rows."""
        times = self._lifetimes.erased_at.find(nodes)
        if len(rows := np.flatnonzero((times != ABSENT) & (arrived <= times))):
            nodes, firsts = np.unique(nodes[rows], return_index=True)
            self._erase(nodes, times[rows := rows[firsts]])
        return rows

    def restore_erasures(self, erasures: Erasures) -> None:
        """Take back notes of the journal, before or after the messages that they strike."""
        self._erasures.append(erasures)
        self._lifetimes.erase(erasures)
        self._matters.doubt(erasures.node)

    def forget_erased(self, before: int) -> None:
        """The journal has none of what was erased before this time. Clear the rest of it too."""
        known = Erasures.concatenate(self._erasures)
        if len(recent := known.since(before)) < len(known):
            self._erasures, self._purging = [recent], True
            self._ids.store.purge(_PURGED_AT_ONCE)
            self._matters.store.purge(_PURGED_AT_ONCE)
            self._matters.clear_totals()
            self._finish_purge()

    def needed(self, held: Held) -> Bools:
        """Which rows of the journal were neither dropped nor erased."""
        return self._lifetimes.held(held.time, held.serial, held.sender, held.receiver)

    def restore(self, held: Held) -> None:
        """Take back rows of the journal, in any order."""
        homes = held.homes(self._state.partitions)
        kept = self.needed(held) & ((homes == self._partition) | (homes == EVERYWHERE))
        held = held if kept.all() else held.take(np.flatnonzero(kept))
        if self._state.uncounted:
            self._retention.count(held.time)
        else:
            self._retention.restore(held.time, held.serial)
        heads = Heads(held.identity, self._voices_of(held), held.receiver, held.time, held.serial)
        self._ids.add(heads)
        self._ids.store.tidy()
        # Masses on other classes have lost their meaning, and only their ids stay.
        frames = np.where(held.frame == UNNAMED_FRAME, self._state.released_frame, held.frame)
        heads = heads._replace(key=held.matter)
        if len(rows := np.flatnonzero(frames == self._fingerprint)) < len(held):
            if (lost := (frames != self._fingerprint) & (frames != NO_FRAME)).any():
                self._retention.mark(held.time[lost])
                self._lifetimes.gaps = self._retention.progress.gaps
            heads, held = heads.take(rows), held.take(rows)
        self._matters.hold(heads, weigh(self._frame, (held.content, held.context)))

    def state(self) -> bytes:
        """The little that ``resume`` needs besides the rows."""
        return stored.encode(self._state)

    def resume(self, state: bytes, classes: tuple[str, ...] | None = None) -> None:
        """Go on from a stored state, or after partitions were added from each of several.

        A version 1 state does not name its ``classes``. By default they are today's.
        """
        frame = fingerprint(classes) if classes else self._fingerprint
        found = stored.decode(state, frame, self._span, round(self._settings.lateness * SECOND))
        if self._resumed or found.partitions != self._state.partitions:
            found = stored.pooled(self._state, found, self._span)
        self._use(found)
        self._resumed = True

    def close(self) -> None:
        self._ids.store.close()
        self._matters.store.close()

    def _use(self, state: stored.WindowState) -> None:
        if state.uncounted:
            state.progress.slices = []
        limit = max(1, self._settings.max_messages // state.partitions)
        lateness = round(self._settings.lateness * SECOND)
        self._state, self._retention = state, Retention(self._span, lateness, limit, state.progress)
        self._lifetimes.gaps = state.progress.gaps

    def _erase(self, nodes: Ints, times: Ints) -> Erasures:
        erasures = Erasures(nodes, np.full(len(nodes), self._retention.progress.serial), times)
        self.restore_erasures(erasures)
        return erasures

    def _finish_purge(self) -> None:
        if self._purging and self._ids.store.purged and self._matters.store.purged:
            self._purging = False
            self._lifetimes.forget_erased()
            self._lifetimes.erase(Erasures.concatenate(self._erasures))

    def _voices_of(self, held: Held) -> Ints:
        """Version 1 rows have no sender, so each is a voice of its own."""
        senders, rows = held.sender.copy(), np.flatnonzero(held.route == EVERYWHERE)
        senders[rows] = pair(self._released_rows + 1 + np.arange(len(rows)), 0)
        self._released_rows += len(rows)
        self._released_until = int(held.time[rows].max(initial=self._released_until))
        return senders

    def _seen_by_release(self, envelopes: Envelopes, rows: slice) -> Bools | bool:
        """Version 1 knew an id by its receiver alone, and a late one apart, at the present."""
        times = envelopes.time[rows]
        if times.min() >= self._released_until + self._span:
            return False
        ids, receivers = envelopes.id[rows], envelopes.receiver[rows]
        heads = Heads(
            np.where(ids == NO_ID, NO_ID, pair(receivers, ids)), ids, receivers, times, times
        )
        apart = np.where(ids == NO_ID, NO_ID, pair(heads.key, 1))
        present = np.maximum(times, self._state.released_present)
        return self._ids.seen(heads) | self._ids.seen(heads._replace(key=apart, time=present))
