"""Gives each message the weights that the verdicts dated before it have taught.

A verdict waits until a later message comes, and is then one *step* of the filters. The belief after
each step is kept, so that a message that comes out of order reads an earlier one. When a verdict
is corrected, or turns out to belong before others, the steps from there on are taken again.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Bytes, Ints, with_room
from engine.compiled import copy_bytes, kernel, step
from engine.learning.filters import HARM_RATE, learn, predict_classes, predict_harm, priors
from engine.learning.histories import ALL_OF_LATE, HARMFUL, HARMFUL_OF_LATE, HARMLESS
from engine.learning.layout import (
    BLOCK,
    CAUTIOUS,
    NEVER,
    RATE,
    RECENT,
    SOURCES,
    TIME,
    UNIT,
    Shape,
    Sightings,
    Signals,
    Singles,
)
from engine.learning.verdicts import VerdictRows, VerdictTable

_STEPS, _KEPT = 32_768, 8192
"""A trail has room for so many steps. A new one starts so many verdicts back."""
_STRIDE = 128
"""Steps between two points from which the filters can start again."""
_PER_MESSAGE, _PER_VERDICT, _PER_CORRECTION, _MOST_CREDIT = 0.25, 2, 64, 2.0 * _STEPS
"""Taking steps again is paid for with credit, so that no order of events can make it costly."""
_PATIENCE = 512
"""When so many more messages have been dated off the trail than on it, a new one starts."""
_TAKEN, _WATCHED, _PAID = 1, 2, 4
"""Flags of a verdict: it is a step; its correction is among the events; it has given its credit."""

_STATE = np.dtype(
    [
        ("events", "i8"),
        ("steps", "i8"),
        ("floor", "i8"),  # The time of the earliest verdict that was too old for this trail.
        ("misplaced", "i8"),  # Of the earliest one that was taken after a later one.
        ("corrected", "i8"),  # Of the earliest one that was taken and no longer stands.
        ("off", "i8"),
        ("credit", "f8"),
    ]
)


class _Steps(NamedTuple):
    state: Ints
    events: Ints
    """A heap of times and rows. A row's complement stands for the correction of its verdict."""
    flags: Bytes
    rows: Ints
    known: Ints
    """The time of the latest verdict or correction up to each step."""
    beliefs: Singles
    """Before the first step, and after each."""
    spread: Singles
    """The covariance of each filter's weights."""
    spreads: Singles
    """The same, as it was after every stride."""


class Estimates(NamedTuple):
    effects: Singles
    """How far each signal moves the log odds of harm from a usual message's, where they moved."""
    tilts: Singles
    """How far the logarithm of each class's chance is moved, within its side."""


class Trail:
    def __init__(self, shape: Shape, horizon: int, table: VerdictTable) -> None:
        self._shape, self._horizon, self._table, self._prior = shape, horizon, table, priors(shape)
        belief, variances, _ = self._prior
        spread = np.array([np.diag(each) for each in variances])
        self._steps = steps = _Steps(
            np.zeros(1, _STATE),
            np.zeros((0, 2), np.int64),
            np.zeros(0, np.uint8),
            np.zeros(_STEPS, np.int64),
            np.zeros(_STEPS, np.int64),
            np.empty((_STEPS + 1, len(belief)), np.float32),
            spread,
            np.empty((_STEPS // _STRIDE + 1, *spread.shape), np.float32),
        )
        steps.beliefs[0], steps.spreads[0], self._started = belief, spread, False

    @property
    def nbytes(self) -> int:
        steps = self._steps
        used = (
            (steps.beliefs.nbytes + steps.spreads.nbytes) * int(steps.state[0]["steps"]) // _STEPS
        )
        return used + steps.events.nbytes + steps.flags.nbytes

    def latest(self, most: int) -> Ints:
        """The rows of the last verdicts that were learned from."""
        rows = self._steps.rows[: self._steps.state[0]["steps"]][-most:]
        standing: Ints = rows[self._table.rows.until[rows] == NEVER]
        return standing

    def teaching(self, rows: Ints) -> Ints:
        """Which of these verdicts the weights learn from, as positions among them."""
        held = self._table.rows
        delay = held.ids[rows, TIME] - np.minimum(held.sent[rows], NEVER // 2)
        timely = (delay >= 0) & (delay <= self._horizon)
        return np.flatnonzero(timely & held.sampled[rows] & (held.label[rows] != self._shape.whole))

    def add(self, rows: Ints, corrected: Ints) -> None:
        """Take note of new verdicts, and of those that they correct."""
        if self._started:
            self._make_room(len(rows) + len(corrected))
            _queue(self._steps, self._table.rows, rows[self.teaching(rows)], corrected)

    def follow(self, seen: Sightings, counts: Singles, awaited: tuple[Ints, Ints]) -> Estimates:
        """Fill in the messages' odds. ``awaited`` pairs messages with verdicts that came first."""
        shape, rows, done = self._shape, len(seen.ids), 0
        effects = np.empty((rows, shape.width), np.float32)
        out = Estimates(effects, np.zeros((rows, shape.classes), np.float32))
        if not len(self._table):
            seen.odds[:, CAUTIOUS:] = seen.odds[:, [SOURCES]]
            return out
        teaches = np.zeros(len(awaited[1]), np.bool_)
        teaches[self.teaching(awaited[1])] = True
        while done < rows:
            if not self._started:
                self._start(seen.ids[done, TIME], awaited[1][awaited[0] >= done])
            self._make_room(len(teaches))
            model = self._steps, self._prior, shape, self._table.rows
            done = _follow(*model, seen, counts, (*awaited, teaches), out, done)
            self._started = done == rows
        return out

    def _start(self, time: int, not_yet: Ints) -> None:
        """Begin again, with the last verdicts before a time."""
        rows = self.teaching(np.arange(len(self._table)))
        rows = rows[~np.isin(rows, not_yet)]
        times = self._table.rows.ids[rows, TIME]
        events = np.column_stack([times, rows])[np.argsort(times, kind="stable")]
        first = max(int(np.searchsorted(events[:, 0], time)) - _KEPT, 0)
        floor = events[0, 0] if first else NEVER
        self._steps = steps = self._steps._replace(events=events[first:].copy())
        steps.state[0] = len(steps.events), 0, floor, NEVER, NEVER, 0, _MOST_CREDIT
        steps.flags[:], steps.spread[:] = 0, steps.spreads[0]

    def _make_room(self, more: int) -> None:
        state, events, flags, *_ = self._steps
        # Each step can come back as an event, and so can its correction.
        events = with_room(events, state[0]["events"] + 2 * more + 4 * _STEPS)
        if len(flags) < len(self._table):
            flags = np.r_[flags, np.zeros(len(self._table), np.uint8)]
        self._steps = self._steps._replace(events=events, flags=flags)


@step
def _is_before(events: Ints, at: int, time: int, row: int) -> bool:
    return bool(events[at, 0] < time or (events[at, 0] == time and events[at, 1] < row))


@step
def _push(steps: _Steps, time: int, row: int) -> None:
    events, at = steps.events, steps.state[0]["events"]
    steps.state[0]["events"] += 1
    while at and not _is_before(events, (at - 1) // 2, time, row):
        above = (at - 1) // 2
        events[at, 0], events[at, 1], at = events[above, 0], events[above, 1], above
    events[at, 0], events[at, 1] = time, row


@step
def _pop(steps: _Steps) -> int:
    events, at, size = steps.events, 0, steps.state[0]["events"] - 1
    first, time, row = events[0, 1], events[size, 0], events[size, 1]
    steps.state[0]["events"] = size
    while 2 * at + 1 < size:
        below = 2 * at + 1
        below += below + 1 < size and _is_before(
            events, below + 1, events[below, 0], events[below, 1]
        )
        if not _is_before(events, below, time, row):
            break
        events[at, 0], events[at, 1], at = events[below, 0], events[below, 1], below
    events[at, 0], events[at, 1] = time, row
    return int(first)


@kernel
def _queue(steps: _Steps, verdicts: VerdictRows, rows: Ints, corrected: Ints) -> None:
    for row in rows:
        _push(steps, verdicts.ids[row, TIME], row)
    for row in corrected:
        if steps.flags[row] & (_TAKEN | _WATCHED):
            _push(steps, verdicts.until[row], ~row)
            steps.flags[row] |= _WATCHED


@step
def _steps_before(steps: _Steps, time: int) -> int:
    low, high = 0, steps.state[0]["steps"]
    if high and steps.known[high - 1] < time:
        return int(high)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if steps.known[middle] < time else (low, middle)
    return low


@step
def _copy(source: Singles, target: Singles) -> None:
    copy_bytes(source, 0, source.size * source.itemsize, target, 0)


@step
def _advance(
    steps: _Steps,
    prior: tuple[Singles, Singles, Singles],
    shape: Shape,
    verdicts: VerdictRows,
    time: int,
    work: Singles,
) -> None:
    """Take the verdicts that are dated before a time."""
    state, flags = steps.state[0], steps.flags
    while state["events"] and steps.events[0, 0] < time and state["steps"] < _STEPS:
        row = _pop(steps)
        if row < 0:
            flags[~row] &= _TAKEN | _PAID
            if flags[~row] & _TAKEN:
                state["credit"] += _PER_CORRECTION
                state["corrected"] = min(state["corrected"], verdicts.ids[~row, TIME])
            continue
        at, given, until = state["steps"], verdicts.ids[row, TIME], verdicts.until[row]
        known, belief = steps.known[at - 1] if at else -NEVER, steps.beliefs[at + 1]
        if given < known:
            state["misplaced"] = min(state["misplaced"], given)
        if not flags[row] & _PAID:
            flags[row] |= _PAID
            state["credit"] += _PER_VERDICT
        _copy(steps.beliefs[at], belief)
        if until < time:
            given = until
        else:
            verdict = verdicts.odds[row], verdicts.signals[row], int(verdicts.label[row])
            learn(belief, steps.spread, prior, shape, verdict, work)
            if until != NEVER and not flags[row] & _WATCHED:
                _push(steps, until, ~row)
                flags[row] |= _WATCHED
            flags[row] |= _TAKEN
        steps.rows[at], steps.known[at], state["steps"] = row, max(known, given), at + 1
        if (at + 1) % _STRIDE == 0:
            _copy(steps.spread, steps.spreads[(at + 1) // _STRIDE])


@step
def _go_back(steps: _Steps, verdicts: VerdictRows, time: int) -> bool:
    """Undo the steps that mislead a message of this date, if there is credit to take them again."""
    state = steps.state[0]
    hidden = state["misplaced"] < time <= steps.known[state["steps"] - 1]
    if not hidden and state["corrected"] == NEVER:
        return False
    since = min(state["corrected"], state["misplaced"] if hidden else NEVER)
    kept = _steps_before(steps, since) // _STRIDE * _STRIDE
    if state["steps"] - kept > state["credit"]:
        return False
    state["credit"] -= state["steps"] - kept
    for row in steps.rows[kept : state["steps"]]:
        _push(steps, verdicts.ids[row, TIME], row)
        steps.flags[row] &= _WATCHED | _PAID
    _copy(steps.spreads[kept // _STRIDE], steps.spread)
    state["steps"], state["corrected"] = kept, NEVER
    if state["misplaced"] >= since:
        state["misplaced"] = NEVER
    return True


@step
def _write_rates(counts: Singles, rate: float, signals: Signals) -> None:
    """Each history's verdicts against the overall rate, which counts as one more verdict."""
    for history in range(len(counts)):
        of_late = counts[history, ALL_OF_LATE]
        if of_late:
            bad, good = counts[history, HARMFUL], counts[history, HARMLESS]
            ratio = np.log(np.float32((1 + bad / rate) / (1 + good / (1 - rate))))
            excess = 3 * (counts[history, HARMFUL_OF_LATE] - rate * of_late) / (of_late + 0.5)
            signals[BLOCK * (1 + history) + RATE] = np.rint(min(max(UNIT * ratio, -127), 127))
            signals[BLOCK * (1 + history) + RECENT] = np.rint(UNIT * excess)


@kernel
def _follow(
    steps: _Steps,
    prior: tuple[Singles, Singles, Singles],
    shape: Shape,
    verdicts: VerdictRows,
    seen: Sightings,
    counts: Singles,
    awaited: tuple[Ints, Ints, Bools],
    out: Estimates,
    first: int,
) -> int:
    """Stops at a message that needs a new trail."""
    state, width, (messages, rows, teaches) = steps.state[0], out.effects.shape[1], awaited
    work, coming = np.zeros((3, width), np.float32), np.searchsorted(messages, first)
    for row in range(first, len(seen.ids)):
        time, odds, signals = seen.ids[row, TIME], seen.odds[row], seen.signals[row]
        state["credit"] = min(state["credit"] + _PER_MESSAGE, _MOST_CREDIT)
        for again in (False, True):
            _advance(steps, prior, shape, verdicts, time, work)
            if again or not _go_back(steps, verdicts, time):
                break
        at = _steps_before(steps, time)
        off = at == _STEPS or (at < _KEPT // 2 and state["floor"] < time)
        state["off"] = max(state["off"] + (1 if off else -1), 0)
        if state["off"] >= _PATIENCE:
            return row

        belief = steps.beliefs[at]
        _write_rates(counts[row], belief[HARM_RATE], signals)
        predict_harm(belief, odds, signals, out.effects[row], work)
        predict_classes(belief, signals, width, out.tilts[row])
        while coming < len(messages) and messages[coming] == row:
            _copy(odds, verdicts.odds[rows[coming]])
            for column in range(len(signals)):
                verdicts.signals[rows[coming], column] = signals[column]
            if teaches[coming]:
                _push(steps, verdicts.ids[rows[coming], TIME], rows[coming])
            coming += 1
    return len(seen.ids)
