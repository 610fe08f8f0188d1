"""The verdicts, each with the span of time in which it stands. All else is derived from them."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Bytes, Ints, with_room
from engine.compiled import kernel
from engine.keys import KeyTable
from engine.learning.layout import NAME, NEVER, SUBJECT, TIME, Shape, Signals, Singles


class VerdictRows(NamedTuple):
    ids: Ints
    """Of its message, but with the time of the verdict."""
    until: Ints
    """When it was corrected."""
    repeated: Ints
    """When it was last given."""
    label: Bytes
    sampled: Bools
    sent: Ints
    """The time of its message, once that has been seen. The odds and signals are then its."""
    odds: Singles
    signals: Signals

    @classmethod
    def of(cls, shape: Shape, ids: Ints, label: Bytes, sampled: Bools) -> "VerdictRows":
        never, (_, odds, signals) = np.full(len(ids), NEVER), shape.unweighed(ids)
        return cls(ids, never, ids[:, TIME].copy(), label, sampled, never.copy(), odds, signals)

    def take(self, rows: Ints | slice) -> "VerdictRows":
        return VerdictRows(*(column[rows] for column in self))  # type: ignore[arg-type]


class VerdictTable:
    """Rows in their order of arrival. Those on one message form a chain, from the latest back."""

    def __init__(self, shape: Shape) -> None:
        self._whole, self._count = shape.whole, 0
        nothing = shape.blank(0).ids, np.zeros(0, np.uint8), np.zeros(0, np.bool_)
        self.rows = VerdictRows.of(shape, *nothing)
        """With room to spare at the end."""
        self._latest, self._earlier = KeyTable(load=0.5), np.zeros(0, np.int64)

    def __len__(self) -> int:
        return self._count

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.rows, self._latest, self._earlier))

    @property
    def held(self) -> VerdictRows:
        return self.rows.take(slice(self._count))

    def add(self, new: VerdictRows) -> tuple[Ints, Ints]:
        """Gives the rows of those that are no repeats, and the rows that they correct."""
        first, end = self._count, self._count + len(new.ids)
        self.rows = VerdictRows(*(with_room(each, end) for each in self.rows))  # type: ignore[arg-type]
        self._earlier = with_room(self._earlier, end)
        slots = self._latest.place(new.ids[:, NAME].copy())
        corrected = np.full(len(slots), -1)
        chains = self._latest.values, slots, self._earlier
        self._count = _add(self.rows, first, new, *chains, self._whole, corrected)
        return np.arange(first, self._count), corrected[corrected >= 0]

    def awaiting(self, ids: Ints) -> tuple[Ints, Ints]:
        """Verdicts that came before these messages: the message of each, rising, and its row."""
        rows = self._latest.find(ids[:, NAME].copy())
        if rows.max(initial=-1) < 0:
            return rows[:0], rows[:0]
        messages, found = np.arange(len(rows)), []
        while (chained := rows >= 0).any():
            found.append((messages := messages[chained], rows := rows[chained]))
            rows = self._earlier[rows]
        messages, rows = (np.concatenate(parts) for parts in zip(*found, strict=True))
        fits = (self.rows.sent[rows] == NEVER) & (self.rows.ids[rows, TIME] >= ids[messages, TIME])
        rows, first = np.unique(rows[fits], return_index=True)
        messages = messages[fits][first]
        order = np.argsort(messages, kind="stable")
        return messages[order], rows[order]


@kernel
def _add(
    rows: VerdictRows,
    count: int,
    new: VerdictRows,
    latest: Ints,
    slots: Ints,
    earlier: Ints,
    whole: int,
    corrected: Ints,
) -> int:
    ids, until, repeated, label, sampled, sent, odds, signals = rows
    for row, slot in enumerate(slots):
        time, after, before = new.ids[row, TIME], -1, latest[slot]
        while before >= 0 and ids[before, TIME] > time:
            after, before = before, earlier[before]
        picked = new.sampled[row]
        if before >= 0:
            same = label[before] == new.label[row] and sampled[before] >= picked
            if same or (time < repeated[before] and label[before] != new.label[row]):
                repeated[before] = max(repeated[before], time)
                continue
            # A message that was picked at random remains so, whoever corrects its verdict.
            picked |= sampled[before] and label[before] != whole
            until[before], corrected[row] = time, before
        until[count] = ids[after, TIME] if after >= 0 else NEVER
        repeated[count], label[count], sampled[count] = new.repeated[row], new.label[row], picked

        inherits = before >= 0 and new.sent[row] == NEVER
        source, at = (rows, before) if inherits else (new, row)
        sent[count] = source.sent[at]
        for column in range(ids.shape[1]):
            given = new.ids[row, column]
            ids[count, column] = given if given or column < SUBJECT else source.ids[at, column]
        for column in range(odds.shape[1]):
            odds[count, column] = source.odds[at, column]
        for column in range(signals.shape[1]):
            signals[count, column] = source.signals[at, column]

        earlier[count] = before
        if after >= 0:
            earlier[after] = count
        else:
            latest[slot] = count
        count += 1
    return count
