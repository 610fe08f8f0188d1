"""Decisions that wait to be counted, and what they add up to by tie and by node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Bools, Bytes, Indices, Ints, distinct
from engine.compiled import kernel, prefetch
from engine.pairs import tie
from stream_app.events.batches import MILLION, Decisions
from stream_app.events.columns import Columns
from stream_app.pipeline.monitor.ledger.roster import REFUSED
from stream_app.pipeline.monitor.mail import ADVERTISING, BETP, RECEIVED, SENT, advertises
from stream_app.pipeline.monitor.tally import Tally

FUSED_COLUMNS = 4
"""In a row of ``Fused``, those before the BetP."""
_AHEAD = 16


class Fused(NamedTuple):
    """The fused result of one message, in the units of ``Decisions``."""

    time: int
    decision: int
    conflict: int
    messages: int
    betp: Ints

    @classmethod
    def from_row(cls, row: Ints) -> Self:
        time, decision, conflict, messages = row[:FUSED_COLUMNS].tolist()
        return cls(time, decision, conflict, messages, row[FUSED_COLUMNS:])


class Valuation(NamedTuple):
    """What the settings make of a decision."""

    worths: Sequence[float]
    least_worth: float
    advertising: int


@dataclass(frozen=True, slots=True)
class Arrivals(Columns):
    """Senders and receivers are slots, or ``REFUSED``."""

    time: Ints
    sender: Indices
    receiver: Indices
    worth: Indices
    """In millionths."""
    advertising: Bools
    betp: Indices
    fused_decision: Bytes
    fused_betp: Indices
    fused_conflict: Indices
    fused_messages: Indices

    @classmethod
    def of(cls, decided: Decisions, senders: Ints, receivers: Ints, by: Valuation) -> Self:
        # Class by class, since a matrix product may round a row by its place in the batch.
        worth = sum(decided.betp[:, k] * worth for k, worth in enumerate(by.worths))
        return cls(
            time=decided.time,
            sender=senders.astype(np.int32),
            receiver=receivers.astype(np.int32),
            worth=np.rint(np.maximum(worth, by.least_worth * MILLION)).astype(np.int32),
            advertising=advertises(decided.decision, by.advertising),
            betp=decided.betp,
            fused_decision=decided.fused_decision,
            fused_betp=decided.fused_betp,
            fused_conflict=decided.fused_conflict,
            fused_messages=decided.fused_messages,
        )

    def last_fused(self, slots: int) -> Tally:
        """By slot, the ``Fused`` of the last message that it received."""
        last = np.full(slots + 1, -1)  # The extra one is for ``REFUSED``.
        np.maximum.at(last, self.receiver, np.arange(len(self)))
        receivers = np.flatnonzero(last[:REFUSED] >= 0)
        rows = last[receivers]
        fused = np.empty((len(rows), FUSED_COLUMNS + self.betp.shape[1]), np.int64)
        fused[:, 0], fused[:, 1] = self.time[rows], self.fused_decision[rows]
        fused[:, 2], fused[:, 3] = self.fused_conflict[rows], self.fused_messages[rows]
        fused[:, FUSED_COLUMNS:] = self.fused_betp.take(rows, axis=0)
        return Tally(receivers, fused)

    def counted(self, starts: Ints, deleted: Ints) -> Iterator[tuple[int, Tally, Tally]]:
        """For each of the ``starts``, the worth by tie and the mail by slot of its messages.

        A message does not count for a node that was ``deleted`` after its time.
        """
        senders, receivers = (
            np.where(self.time >= deleted[end], end, REFUSED)
            for end in (self.sender, self.receiver)
        )
        tied = (np.minimum(senders, receivers) != REFUSED) & (senders != receivers)
        tied &= self.worth > 0
        places = np.zeros(len(deleted) + 1, np.int32)
        order = np.argsort(starts, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(starts[order])) + 1):
            slots = distinct(np.concatenate((senders[rows], receivers[rows])))
            slots = slots[slots != REFUSED].astype(np.int64)
            places[slots] = np.arange(len(slots))
            mail = np.zeros((len(slots), BETP + self.betp.shape[1]), np.int64)
            _add_mail(rows, (senders, receivers, self.advertising, self.betp), places, mail)

            ties = rows[tied[rows]]
            keys = tie(senders[ties].astype(np.int64), receivers[ties])
            worth = Tally.summed(keys, self.worth[ties, None].astype(np.int64))
            yield int(starts[rows[0]]), worth, Tally(slots, mail)


@kernel
def _add_mail(
    rows: Ints, messages: tuple[Indices, Indices, Bools, Indices], places: Indices, mail: Ints
) -> None:
    senders, receivers, advertising, betp = messages
    for turn, row in enumerate(rows):
        soon = rows[min(turn + _AHEAD, len(rows) - 1)]
        prefetch(mail, places[senders[soon]] * mail.shape[1])
        prefetch(mail, places[receivers[soon]] * mail.shape[1])
        if senders[row] != REFUSED:
            mail[places[senders[row]], SENT] += 1
        if receivers[row] != REFUSED:
            place = places[receivers[row]]
            mail[place, RECEIVED] += 1
            mail[place, ADVERTISING] += advertising[row]
            for k in range(betp.shape[1]):
                mail[place, BETP + k] += betp[row, k]
