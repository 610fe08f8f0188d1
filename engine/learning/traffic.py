"""What each sender, receiver, pair and subject has sent so far, whatever the verdicts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints
from engine.compiled import kernel, prefetch, step
from engine.keys import home_slot
from engine.learning.layout import (
    BLOCK,
    CONTENT,
    COUNT,
    FROM_SENDER,
    GAP,
    HIGH,
    KNOWN,
    MEAN_SCORE,
    PACE,
    PAIR,
    RECEIVER,
    REPLIES,
    REVERSE,
    SCORE,
    SENDER,
    SURGE,
    TIME,
    TO_RECEIVER,
    UNIT,
    Sightings,
    Signals,
)

Rows = NDArray[Any]

ROW = np.dtype(
    [
        ("key", "<i8"),
        ("sender", "<i4"),  # Half of a hash each, by which the rows of an erased node are found.
        ("receiver", "<i4"),
        ("second", "<i4"),  # Of the last message. It wraps around.
        ("turn", "<i4"),  # How many messages had been counted by then. It wraps around too.
        ("count", "<u2"),
        ("score", "<u2"),  # This and the next are running means, as shares of _FULL.
        ("replies", "<u2"),
        ("pace", "i1"),
        ("surge", "u1"),
    ]
)
_ROWS_A_PAGE = 4096 // ROW.itemsize
_FULL = 65_535
_REACH = 8
"""A key is in one of this many rows from its home on."""
_SPAN = 64
"""A mean is over about this many messages."""
_LOG_COUNTS = np.round(np.log1p(np.arange(_FULL + 1)) * UNIT / 3).astype(np.int8)
_ERASED = 1
_TURN, _USED, _MEAN = range(3)


class Traffic:
    """A hash table that grows to a limit. Then rare keys that were long unused give way.

    Age is counted in messages, so no date can make it forget.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._rows = np.zeros(min(limit, 16_384) + _REACH, ROW)
        self._next, self._mapped = np.empty(0, ROW), 0
        """The table that it will grow into, and how many of its rows have their memory."""
        self.totals = np.array([0, 0, 0.5])
        """Messages counted, rows in use, and the mean score."""

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes

    def count(self, keys: Ints, seen: Sightings, new: Bools) -> None:
        """Write each message's signals, and then add it to its histories if it is new."""
        done = 0
        while done < len(keys):
            room = self._room(keys.shape[1])
            done = _count(self._rows, self.totals, room, keys, seen, new, done)

    def rows(self) -> Rows:
        """A copy of those in use. As plain words, they are copied several times as fast."""
        words = self._rows.view(np.int64).reshape(len(self._rows), -1)
        return words.compress(self._rows["count"] > 0, axis=0).view(ROW).ravel()

    def restore(self, rows: Rows) -> None:
        self._room(len(rows))
        _insert(self._rows, self.totals, rows)

    def restore_totals(self, totals: Floats) -> None:
        self.totals[[_TURN, _MEAN]] = totals[[_TURN, _MEAN]]

    def erase(self, nodes: Ints) -> None:
        rows, halves = self._rows, nodes.astype(np.int32)
        gone = np.isin(rows["sender"], halves) | np.isin(rows["receiver"], halves)
        rows[gone] = (_ERASED, 0, 0, 0, 0, 0, 0, 0, 0, 0)

    def _room(self, more: int) -> float:
        """Make room for more keys, and tell how many the table takes before it must grow again."""
        while (size := len(self._rows) - _REACH) < self._limit:
            if not len(self._next):
                self._next, self._mapped = np.zeros(min(4 * size, self._limit) + _REACH, ROW), 0
            if (share := (self.totals[_USED] + more) / (size / 3)) <= 1:
                # Fresh memory is slow. All at once, it would hold decisions up for half a second.
                mapped = max(self._mapped, int((2 * share - 1) * len(self._next)))
                self._next["key"][self._mapped : mapped : _ROWS_A_PAGE], self._mapped = 0, mapped
                return size / 3
            held, self._rows, self._next = self._rows, self._next, np.empty(0, ROW)
            self.totals[_USED] = 0
            _insert(self._rows, self.totals, held)
        return np.inf


@step
def _home(rows: Rows, key: int) -> int:
    return home_slot(key, len(rows) - _REACH)


@step
def _find(rows: Rows, key: int) -> int:
    home = _home(rows, key)
    for at in range(home, home + _REACH):
        if rows[at]["key"] == key or rows[at]["key"] == 0:
            return at if rows[at]["key"] else -1
    return -1


@step
def _claim(rows: Rows, totals: Floats, key: int) -> int:
    """A free row for a new key, or else the one that will be missed least."""
    home = _home(rows, key)
    chosen, idlest = home, -1.0
    for at in range(home, home + _REACH):
        if rows[at]["count"] == 0:
            totals[_USED] += rows[at]["key"] == 0
            return at
        idle = ((int(totals[_TURN]) - rows[at]["turn"]) & 0xFFFFFFFF) / min(rows[at]["count"], 16)
        if idle > idlest:
            chosen, idlest = at, idle
    return chosen


@kernel
def _insert(rows: Rows, totals: Floats, more: Rows) -> None:
    for at in range(len(more)):
        if more[at]["count"]:
            rows[_claim(rows, totals, more[at]["key"])] = more[at]


@step
def _rounded(value: float) -> int:
    return int(min(max(value, -127.0), 127.0) + 128.5) - 128


@step
def _read(held: Any, second: int, usual: float, signals: Signals, row: int, block: int) -> None:
    count = held["count"]
    mean = (held["score"] / _FULL * count + usual) / (count + 1)
    odds = np.float32(mean * (1 - usual) / (usual * (1 - mean)))
    gap = np.float32(1 + abs(np.int64(np.int32(second - held["second"]))))
    signals[row, block + MEAN_SCORE] = _rounded(UNIT * np.log(odds))
    signals[row, block + COUNT] = _LOG_COUNTS[count]
    signals[row, block + KNOWN] = UNIT
    signals[row, block + GAP] = _rounded(UNIT * (np.log(gap) - 8) / 4)
    signals[row, block + PACE] = held["pace"]
    signals[row, block + REPLIES] = _rounded(UNIT * (2 / _FULL * held["replies"] - 1))


@step
def _surge(held: Any, alarming: bool) -> int:
    """It rises with each alarming message of a sender that used to be calm, and falls by half as
    much with any other."""
    if not alarming:
        return max(int(held["surge"]) - 1, 0)
    calm = held["count"] > 0 and held["score"] < _FULL / 2
    return min(int(held["surge"]) + 2, UNIT) if calm or held["surge"] else 0


@step
def _begin(held: Any, key: int, sender: int, receiver: int) -> None:
    held["key"], held["sender"], held["receiver"] = key, sender, receiver
    held["count"], held["pace"] = 0, 0


@step
def _add(held: Any, score: float, is_reply: bool, gap: int) -> None:
    held["count"] = min(held["count"] + 1, _FULL)
    share = 1 / min(held["count"], _SPAN)
    held["score"] = (1 - share) * held["score"] + share * _FULL * score + 0.5
    held["replies"] = (1 - share) * held["replies"] + share * _FULL * is_reply + 0.5
    held["pace"] = _rounded(0.75 * held["pace"] + 0.25 * gap)


@step
def _stamp(held: Any, second: int, turn: int, surge: int) -> None:
    held["second"], held["turn"], held["surge"] = second, turn, surge


@kernel
def _count(
    rows: Rows, totals: Floats, room: float, keys: Ints, seen: Sightings, new: Bools, first: int
) -> int:
    ids, odds, signals = seen
    histories = keys.shape[1]
    found = np.empty(histories, np.int64)
    for row in range(first, len(keys)):
        if totals[_USED] + histories > room:
            return row
        second, usual = ids[row, TIME] // 1_000_000, min(max(totals[_MEAN], 0.01), 0.99)
        for history in range(histories):
            prefetch(rows, _home(rows, keys[min(row + 4, len(keys) - 1), history]))
            at = found[history] = _find(rows, keys[row, history]) if keys[row, history] else -1
            if at >= 0:
                _read(rows[at], second, usual, signals, row, BLOCK * (1 + history))
        if found[FROM_SENDER] >= 0:
            signals[row, SURGE] = _surge(rows[found[FROM_SENDER]], odds[row, CONTENT] >= HIGH)
        if not new[row]:
            continue

        score = 1 / (1 + np.exp(-odds[row, CONTENT] - signals[row, SCORE] / UNIT))
        totals[_TURN] += 1
        totals[_MEAN] += (score - totals[_MEAN]) / min(totals[_TURN] + 1, 65_536)
        for history in range(FROM_SENDER, histories):
            key = keys[row, history]
            if not key:
                continue
            at = found[history]
            if at < 0 or rows[at]["key"] != key:  # Another of its keys may have taken the row.
                at = _find(rows, key)
            if at < 0:
                at = _claim(rows, totals, key)
                sender = ids[row, SENDER] if history in (FROM_SENDER, PAIR) else 0
                receiver = ids[row, RECEIVER] if history in (TO_RECEIVER, PAIR) else 0
                _begin(rows[at], key, sender, receiver)
            _add(rows[at], score, found[REVERSE] >= 0, signals[row, BLOCK * (1 + history) + GAP])
            surge = signals[row, SURGE] if history == FROM_SENDER else 0
            _stamp(rows[at], second, int(totals[_TURN]), surge)
    return len(keys)
