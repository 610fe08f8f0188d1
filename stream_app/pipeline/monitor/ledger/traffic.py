"""The messages within the window, as totals by tie and by node for each slice of event time."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Bools, Bytes, Indices, Ints
from stream_app.events.batches import MILLION, SECOND, Decisions
from stream_app.events.columns import Columns
from stream_app.pipeline.clock import NEVER
from stream_app.pipeline.monitor.ledger.roster import REFUSED
from stream_app.pipeline.monitor.mail import ADVERTISING, BETP, RECEIVED, SENT
from stream_app.pipeline.monitor.tally import Tally, ends, tie
from stream_app.settings import Settings

SLICES = 30
"""The service's window moves on in this many steps of its own length."""
_MOST_SLICES_AHEAD = 100
_FUSED_COLUMNS = 4


@dataclass(frozen=True, slots=True)
class Span:
    """Which traffic a snapshot counts. By default, the window behind the stream's clock."""

    windowed: bool = True
    start: int = 0
    every: int | None = None

    @classmethod
    def whole(cls) -> Self:
        """All of it."""
        return cls(windowed=False)

    @classmethod
    def periods(cls, start: int, every: int) -> Self:
        """Exactly the window before the end of a period, in microseconds."""
        return cls(start=start, every=every)


class Fused(NamedTuple):
    """The fused result of one message, in the units of ``Decisions``."""

    time: int
    decision: int
    conflict: int
    messages: int
    betp: Ints

    @classmethod
    def from_row(cls, row: Ints) -> Self:
        time, decision, conflict, messages = row[:_FUSED_COLUMNS].tolist()
        return cls(time, decision, conflict, messages, row[_FUSED_COLUMNS:])


class Totals(NamedTuple):
    worth: Tally
    """By tie, the worth of its messages in millionths."""
    mail: Tally
    """By slot, the columns of ``Mail``."""
    clock: int = NEVER
    """Where the stream stood when these last grew."""

    @classmethod
    def empty(cls, classes: int) -> Self:
        return cls(Tally.empty(1), Tally.empty(BETP + classes))

    def plus(self, other: "Totals") -> "Totals":
        return Totals(self.worth + other.worth, self.mail + other.mail, other.clock)

    def minus(self, other: "Totals") -> "Totals":
        return Totals(self.worth - other.worth, self.mail - other.mail, self.clock)

    def of(self, nodes: Bools) -> "Totals":
        u, v = ends(self.worth.keys)
        return Totals(self.worth.where(nodes[u] | nodes[v]), self.mail.where(nodes[self.mail.keys]))

    @property
    def nbytes(self) -> int:
        return self.worth.nbytes + self.mail.nbytes


@dataclass(frozen=True, slots=True)
class _Arrivals(Columns):
    time: Ints
    sender: Ints
    receiver: Ints
    decision: Bytes
    betp: Indices
    fused_decision: Bytes
    fused_betp: Indices
    fused_conflict: Indices
    fused_messages: Indices


class Traffic:
    def __init__(self, settings: Settings, span: Span) -> None:
        classes = settings.belief.frames.messages
        self.total = self._nothing = Totals.empty(len(classes))
        self.slices: dict[int, Totals] = {}
        """By the time at which each starts."""
        self.fused = Tally.empty(_FUSED_COLUMNS + len(classes))
        """By slot, the ``Fused`` of the last message received."""
        self.waiting = self.refused = self.evicted = 0
        self._arrivals: list[_Arrivals] = []
        self._settings = settings.communities
        self._worths = settings.communities.worths(classes)
        self._advertising = settings.web.advertising_mask(classes)
        self.window = round(settings.communities.window * SECOND) if span.windowed else -2 * NEVER
        self.width = span.every or (self.window // SLICES if span.windowed else self.window)
        self._origin = span.start - self.window if span.windowed else NEVER

    def observe(self, decisions: Decisions, senders: Ints, receivers: Ints) -> None:
        """Note a batch of decisions. ``fold`` counts them."""
        d = decisions
        fused = d.fused_decision, d.fused_betp, d.fused_conflict, d.fused_messages
        self._arrivals.append(_Arrivals(d.time, senders, receivers, d.decision, d.betp, *fused))
        self.waiting += len(decisions)

    def fold(self, deleted: Ints, struck: Bools | None, clock: int) -> None:
        """Remove the traffic of the nodes just deleted (``struck``), and count what was noted."""
        if struck is not None:
            for start, totals in self.slices.items():
                lost = totals.of(struck & (deleted > start))
                self.slices[start], self.total = totals.minus(lost), self.total.minus(lost)
        if not self._arrivals:
            return
        arrivals = _Arrivals.concatenate(self._arrivals)
        self._arrivals, self.waiting = [], 0
        clock = int(arrivals.time.min()) if clock == NEVER else clock
        self._keep_fused(arrivals, len(deleted))
        starts = arrivals.time - (arrivals.time - self._origin) % self.width
        order = np.argsort(starts, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(starts[order])) + 1)
        news = {
            int(starts[rows[0]]): self._count(arrivals.take(rows), deleted, clock) for rows in parts
        }
        self.add(self._admitted(news))
        self._evict()

    def add(self, news: dict[int, Totals]) -> None:
        for start, totals in news.items():
            self.slices[start] = self.slices.get(start, self._nothing).plus(totals)
        self.total = self.total.plus(self._sum(list(news.values())))

    def expire(self, now: int) -> None:
        """Drop the slices that the window has left behind, or that it will never reach.

        A slice far ahead holds wrong dates, unless the stream is about to resume there after a
        pause. So it stays for as long as it would have with the right date.
        """
        horizon = now - self.window
        ahead = sorted(start for start in self.slices if start > now + self.window)
        stale = [
            start for start in ahead[:_MOST_SLICES_AHEAD] if self.slices[start].clock < horizon
        ]
        behind = [start for start in self.slices if start + self.width <= horizon]
        self._drop(behind + stale + ahead[_MOST_SLICES_AHEAD:])

    def _count(self, arrivals: _Arrivals, deleted: Ints, clock: int) -> Totals:
        sender, receiver, decision = arrivals.sender, arrivals.receiver, arrivals.decision
        sent = (sender != REFUSED) & (arrivals.time >= deleted[sender])
        received = (receiver != REFUSED) & (arrivals.time >= deleted[receiver])
        # Class by class, since a matrix product may round a row by its place in the batch.
        worth = sum(arrivals.betp[:, k] * worth for k, worth in enumerate(self._worths))
        worth = np.rint(np.maximum(worth, self._settings.least_worth * MILLION)).astype(np.int64)
        tied = sent & received & (sender != receiver) & (worth > 0)

        mail = np.zeros((len(arrivals), self._nothing.mail.values.shape[1]), np.int64)
        mail[:, RECEIVED], mail[:, BETP:] = 1, arrivals.betp
        mail[:, ADVERTISING] = (decision != 0) & (decision & self._advertising == decision)
        senders, counts = np.unique(sender[sent], return_counts=True)
        outgoing = np.zeros((len(senders), mail.shape[1]), np.int64)
        outgoing[:, SENT] = counts
        incoming = Tally.summed(receiver[received], mail.compress(received, axis=0))
        ties = Tally.summed(tie(sender[tied], receiver[tied]), worth[tied].reshape(-1, 1))
        return Totals(ties, incoming + Tally(senders, outgoing), clock)

    def _keep_fused(self, arrivals: _Arrivals, slots: int) -> None:
        last = np.full(slots + 1, -1)
        np.maximum.at(last, arrivals.receiver, np.arange(len(arrivals)))
        receivers = np.flatnonzero(last[:REFUSED] >= 0)
        new = arrivals.take(last[receivers])
        columns = new.time, new.fused_decision, new.fused_conflict, new.fused_messages
        rows = np.concatenate((np.stack(columns, 1), new.fused_betp), axis=1, dtype=np.int64)
        self.fused = self.fused.updated(Tally(receivers, rows))

    def _admitted(self, news: dict[int, Totals]) -> dict[int, Totals]:
        """Without the pairs that would take the traffic past the limit of ties."""
        limit = self._settings.max_ties
        if len(self.total.worth) + sum(len(totals.worth) for totals in news.values()) <= limit:
            return news
        offered = self._sum(list(news.values())).worth
        admitted = self.total.worth.admitted(offered, limit)
        self.refused += len(offered) - len(admitted)
        return {
            start: new._replace(worth=new.worth.where(admitted.rows(new.worth.keys)[:, 0] > 0))
            for start, new in news.items()
        }

    def _evict(self) -> None:
        starts = sorted(self.slices)
        behind = np.cumsum([self.slices[start].nbytes for start in reversed(starts)])[1:]
        excess = int(np.count_nonzero(behind > self._settings.max_traffic_mb * 2**20))
        self.evicted += excess
        self._drop(starts[:excess])

    def _drop(self, starts: list[int]) -> None:
        self.total = self.total.minus(self._sum([self.slices.pop(start) for start in starts]))

    def _sum(self, parts: list[Totals]) -> Totals:
        """By halves, so that many small parts cost little more than their rows."""
        if len(parts) <= 1:
            return parts[0] if parts else self._nothing
        half = len(parts) // 2
        return self._sum(parts[:half]).plus(self._sum(parts[half:]))
