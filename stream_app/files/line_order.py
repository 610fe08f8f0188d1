"""Gives untimed rows the times that keep them in line order.

At equal times evidence goes before messages, so evidence that follows a message is one
microsecond later than it. All other untimed rows share the time of the row before them.
"""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Bools, Bytes, Ints
from stream_app.events.batches import Edges, Nodes
from stream_app.files.rows import MESSAGE, UNREADABLE, UNTIMED


def fill_times(files: Sequence[tuple[Bytes, Ints]], now: int | None) -> None:
    """Fill in the times of each file's rows, given as their kinds and times.

    Files without any time follow one another, from ``now`` or else from the last time in the
    input. One that holds only evidence, and comes before them, starts at the first time.
    """
    known = [times[times != UNTIMED] for _, times in files]
    spans = [(int(times.min()), int(times.max())) for times in known if len(times)]
    clock = max((last for _, last in spans), default=0) if now is None else now
    beginning = min([clock, *(first for first, _ in spans)])
    after_message = bool(spans)
    messages_began = False
    for (kinds, times), given in zip(files, known, strict=True):
        if len(given) == len(times):
            continue
        if len(given):
            _fill_between(kinds, times, int(given.min()))
        elif messages_began or MESSAGE in kinds:
            times[:] = clock + np.cumsum(_follows_message(kinds, after_message))
            clock, after_message, messages_began = int(times[-1]), True, True
        else:
            times[:] = beginning


def _fill_between(kinds: Bytes, times: Ints, earliest: int) -> None:
    timed = times != UNTIMED
    ticks = np.cumsum(_follows_message(kinds, False) & ~timed)
    before = np.maximum.accumulate(np.where(timed, np.arange(len(times)), -1))
    first = int(np.argmax(timed))
    times[first:] = (times - ticks)[before[first:]] + ticks[first:]
    times[:first] = earliest - ticks[first] + ticks[:first]


def _follows_message(kinds: Bytes, at_start: bool) -> Bools:
    follows = np.zeros(len(kinds), np.bool_)
    readable = np.flatnonzero(kinds != UNREADABLE)
    message = kinds[readable] == MESSAGE
    follows[readable] = ~message & np.r_[at_start, message][:-1]
    return follows


class FirstValues:
    """Finds the undated evidence that has always held: a node's or an edge's first values."""

    def __init__(self) -> None:
        self._has_mass: dict[object, bool] = {}

    def __call__(self, evidence: Nodes | Edges) -> Bools:
        """Which rows are such. It must be shown all evidence, in time order."""
        if isinstance(evidence, Nodes):
            keys: Sequence[object] = evidence.node
        else:
            keys = [*zip(evidence.source, evidence.target, strict=True)]
        first = []
        for key, sets_mass in zip(keys, evidence.sets_mass.tolist(), strict=True):
            had_mass = self._has_mass.get(key)
            first.append(had_mass is None or (sets_mass and not had_mass))
            self._has_mass[key] = had_mass or sets_mass
        return np.array(first, np.bool_) & ~evidence.dated & ~evidence.deleted
