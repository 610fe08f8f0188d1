"""The verdicts on each sender, receiver, pair and subject, as they stood at any time.

A pair that is new has none, and reads those on the first messages of others to its receiver.

A message reads the verdicts that are dated before it. There is no clock, so verdicts and messages
may come in any order, and a wrong date harms nothing else.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Indices, Ints, with_room
from engine.compiled import kernel, prefetch, step
from engine.keys import ABSENT, KeyTable
from engine.learning.layout import (
    CONTENT,
    FROM_SENDER,
    HIGH,
    NEVER,
    PAIR,
    SURGE,
    TIME,
    UNIT,
    Shape,
    Sightings,
    Signals,
    Singles,
)
from engine.learning.verdicts import VerdictRows

HARMFUL, HARMLESS, HARMFUL_OF_LATE, ALL_OF_LATE, HARMFUL_OF_TEN, ALL_OF_TEN = range(6)
"""What is counted of a history's verdicts. The first four fade; the last two are for people."""
OF_STRANGERS = 6
"""In what a message reads, 1 where the receiver's strangers stand in for a new pair."""
_VOUCHES, _CLASSES = 6, 8
"""A verdict vouches for a sender's high scores if it found one of them harmless."""
_START, _LENGTH, _ROOM, _FROM, _TO, _LATEST = range(6)

_DEPTH = 64
"""How many of its latest verdicts a history reads."""
_FADING, _QUICK_FADING = 0.985, 0.6
"""What is left of a verdict's weight when another follows."""


class _Lists(NamedTuple):
    entries: Indices
    """Rows of verdicts. Each history has a stretch of them, in order of time."""
    spans: Ints
    """Each history's stretch, and the times for which its counts were last made and still hold."""
    counts: Singles


class VerdictHistories:
    def __init__(self, shape: Shape, memory: int) -> None:
        self._shape, self._memory = shape, float(memory)
        self._numbers, self._end = KeyTable(load=0.5), 0
        self._lists = _Lists(
            np.zeros(0, np.int32), np.zeros((0, 6), np.int64), np.zeros((0, 16), np.float32)
        )

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self._lists, self._numbers))

    def add(self, verdicts: VerdictRows, rows: Ints, keys: Ints) -> None:
        """Put each row in the histories that its keys name."""
        rows, keys = np.repeat(rows, keys.shape[1])[keys.ravel() != 0], keys[keys != 0]
        known = len(self._numbers)
        slots = self._numbers.place(keys)
        entries, spans, counts = self._lists
        spans, counts = with_room(spans, len(self._numbers)), with_room(counts, len(self._numbers))
        spans[known : len(self._numbers)] = 0
        _number(self._numbers.values, slots, known)
        numbers, done = self._numbers.values[slots], 0
        while done < len(rows):
            entries = with_room(entries, self._end + 2 * (spans[numbers[done], _ROOM] + len(rows)))
            done, self._end = _insert(entries, spans, self._end, verdicts.ids, numbers, rows, done)
        self._lists = _Lists(entries, spans, counts)

    def recount(self, keys: Ints) -> None:
        """A verdict in these histories has changed."""
        numbers = self._numbers.find(keys.ravel())
        self._lists.spans[numbers[numbers >= 0], _FROM] = NEVER

    def read(self, verdicts: VerdictRows, keys: Ints, strangers: Ints, seen: Sightings) -> Singles:
        """The counts of each history of each message. It also writes the signals of the classes."""
        counts = np.zeros((*keys.shape, OF_STRANGERS + 1), np.float32)
        if len(self._numbers):
            find, shape = self._numbers.find, self._shape
            numbers = find(keys.ravel()).reshape(keys.shape), find(strangers)
            _read(self._lists, verdicts, numbers, seen, shape, shape.width, self._memory, counts)
        return counts


@kernel
def _number(numbers: Ints, slots: Ints, count: int) -> None:
    for slot in slots:
        if numbers[slot] == ABSENT:
            numbers[slot], count = count, count + 1


@step
def _first_from(entries: Indices, ids: Ints, start: int, end: int, time: int) -> int:
    """The first entry of a stretch that is not dated before a time."""
    if start == end or ids[entries[end - 1], TIME] < time:
        return end
    while start < end:
        middle = (start + end) // 2
        start, end = (middle + 1, end) if ids[entries[middle], TIME] < time else (start, middle)
    return start


@kernel
def _insert(
    entries: Indices, spans: Ints, end: int, ids: Ints, numbers: Ints, rows: Ints, first: int
) -> tuple[int, int]:
    """Stops where the entries have no more room. A stretch that is full moves to their end."""
    for done in range(first, len(rows)):
        number, row = numbers[done], rows[done]
        start, length, time = spans[number, _START], spans[number, _LENGTH], ids[row, TIME]
        if length == spans[number, _ROOM]:
            room = max(2, 2 * length)
            if end + room > len(entries):
                return done, end
            for offset in range(length):
                entries[end + offset] = entries[start + offset]
            start, end = end, end + room
            spans[number, _START], spans[number, _ROOM] = start, room
        at = _first_from(entries, ids, start, start + length, time + 1)
        while at > start and ids[entries[at - 1], TIME] == time and entries[at - 1] > row:
            at -= 1
        for moved in range(start + length, at, -1):
            entries[moved] = entries[moved - 1]
        entries[at], spans[number, _LENGTH] = row, length + 1
        spans[number, _TO] = min(spans[number, _TO], time)
    return len(rows), end


@step
def _count_classes(out: Singles, label: int, shape: Shape, weight: float) -> None:
    """A label counts for the classes that it names on a side, unless it names them all."""
    for side in (shape.harmful, (1 << shape.classes) - 1 - shape.harmful):
        for one in range(shape.classes if label & side != side else 0):
            out[_CLASSES + one] += weight * ((label & side) >> one & 1)


@step
def _count(
    lists: _Lists, verdicts: VerdictRows, number: int, time: int, shape: Shape, memory: float
) -> None:
    """Count a history as of a time, and note for which other times the counts hold."""
    entries, spans, counts = lists
    ids, until, label = verdicts.ids, verdicts.until, verdicts.label
    start, harmless = spans[number, _START], (1 << shape.classes) - 1 - shape.harmful
    end = start + spans[number, _LENGTH]
    stop = _first_from(entries, ids, start, end, time)
    since = ids[entries[stop - 1], TIME] if stop > start else -NEVER
    to, latest = ids[entries[stop], TIME] if stop < end else NEVER, NEVER
    out, weight, quick = counts[number], 1.0, 1.0
    for column in range(len(out)):
        out[column] = 0
    bad = good = bad_of_late = all_of_late = 0.0
    sided = 0
    for at in range(stop - 1, max(start, stop - _DEPTH) - 1, -1):
        row = entries[at]
        if until[row] < time:
            since = max(since, until[row])
            continue
        to, named = min(to, until[row]), int(label[row])
        latest = ids[row, TIME] if latest == NEVER else latest
        left = memory / (memory + (latest - ids[row, TIME]))
        if named != shape.harmful and named != harmless:
            _count_classes(out, named, shape, weight * left)
        harm, no_harm = named & harmless == 0, named & shape.harmful == 0
        if harm or no_harm:
            bad, good = bad + weight * left * harm, good + weight * left * no_harm
            bad_of_late, all_of_late = bad_of_late + quick * left * harm, all_of_late + quick * left
            if sided < 10:
                out[HARMFUL_OF_TEN] += harm
                out[_VOUCHES] += sided < 2 and no_harm and verdicts.odds[row, CONTENT] >= HIGH
            sided, quick = sided + 1, quick * _QUICK_FADING
        weight *= _FADING
    out[HARMFUL], out[HARMLESS], out[ALL_OF_TEN] = bad, good, min(sided, 10)
    out[HARMFUL_OF_LATE], out[ALL_OF_LATE] = bad_of_late, all_of_late
    spans[number, _FROM], spans[number, _TO] = since, to
    spans[number, _LATEST] = min(latest, time)


@step
def _has_any(lists: _Lists, verdicts: VerdictRows, number: int, time: int) -> bool:
    entries, spans, _ = lists
    return bool(number >= 0 and verdicts.ids[entries[spans[number, _START]], TIME] < time)


@step
def _write_classes(
    counts: Singles, number: int, left: float, classes: int, signals: Signals, row: int, first: int
) -> None:
    for one in range(classes):
        count = counts[number, _CLASSES + one]
        if count:
            signals[row, first + one] = int(UNIT * np.log(1 + 2 * left * count) + 0.5)


@kernel
def _read(
    lists: _Lists,
    verdicts: VerdictRows,
    found: tuple[Ints, Ints],
    seen: Sightings,
    shape: Shape,
    width: int,
    memory: float,
    out: Singles,
) -> None:
    (_, spans, counts), (numbers, strangers), (ids, _, signals) = lists, found, seen
    for row in range(len(numbers)):
        time = ids[row, TIME]
        for history in range(numbers.shape[1]):
            coming = numbers[min(row + 3, len(numbers) - 1), history]
            prefetch(spans, coming * spans.shape[1] + _FROM)
            prefetch(counts, coming * counts.shape[1])
            number = numbers[row, history]
            is_first = history == PAIR and strangers[row] >= 0
            if is_first and not _has_any(lists, verdicts, number, time):
                number, out[row, history, OF_STRANGERS] = strangers[row], 1
            if number < 0:
                continue
            if not spans[number, _FROM] < time <= spans[number, _TO]:
                _count(lists, verdicts, number, time, shape, memory)
            left = memory / (memory + max(time - spans[number, _LATEST], 0))
            for column in range(ALL_OF_TEN + 1):
                fades = column < HARMFUL_OF_TEN
                out[row, history, column] = counts[number, column] * (left if fades else 1)
            if history == FROM_SENDER and counts[number, _VOUCHES]:
                signals[row, SURGE] = 0
            if history >= FROM_SENDER:
                first = width + shape.classes * (1 + history - FROM_SENDER)
                _write_classes(counts, number, left, shape.classes, signals, row, first)
