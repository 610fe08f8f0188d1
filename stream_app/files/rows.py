"""What every format is read into: JSON records in line order, and an account of the reading."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import msgspec
import numpy as np

from engine.arrays import Bytes, Ints
from stream_app.events.columns import Columns
from stream_app.events.records import Kind
from stream_app.events.times import microseconds, uniform_times, unix_time
from stream_app.files.dates import moment
from stream_app.files.grid import Fault
from stream_app.terminal import printable

KINDS = (Kind.ATTRIBUTES, Kind.EDGES, Kind.MESSAGES)
"""In the order in which they are delivered. A row's kind is held as its place here."""
NODE, EDGE, MESSAGE, UNREADABLE = range(4)
UNTIMED = np.iinfo(np.int64).min
_NOUNS = ("node", "edge", "message", "unreadable row")


@dataclass(frozen=True, slots=True)
class Rows(Columns):
    line: Ints
    kind: Bytes
    time: Ints
    """Microseconds, or ``UNTIMED``."""
    value: list[bytes]
    """The JSON event. An unreadable row holds its reason and its original instead."""

    @classmethod
    def of(
        cls, kind: Kind, lines: Sequence[int], values: list[bytes], times: Sequence[object] = ()
    ) -> Self:
        kinds = np.full(len(values), KINDS.index(kind), np.uint8)
        timed = _read_times(times) if times else np.full(len(values), UNTIMED)
        return cls(np.array(lines, np.int64), kinds, timed, values)

    @classmethod
    def unreadable(cls, faults: Sequence[Fault]) -> Self:
        return cls(
            np.array([fault.line for fault in faults], np.int64),
            np.full(len(faults), UNREADABLE, np.uint8),
            np.full(len(faults), UNTIMED),
            [msgspec.msgpack.encode((fault.reason, fault.original)) for fault in faults],
        )

    @classmethod
    def merged(cls, parts: Iterable[Self], faults: Sequence[Fault]) -> Self:
        """The rows of one stretch of a file, back in line order."""
        filled = [part for part in parts if len(part)]
        if len(filled) == 1 and not faults:
            return filled[0]
        whole = cls.concatenate([*filled, cls.unreadable(faults)])
        return whole.take(np.argsort(whole.line, kind="stable"))


@dataclass(slots=True)
class Reading:
    """How one file was read."""

    name: str
    form: str = ""
    counts: Counter[int] = field(default_factory=Counter)
    used: dict[str, str] = field(default_factory=dict)
    """For each field, the column that held it."""
    unused: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    span: tuple[int, ...] = ()
    """The first and the last time, which show a time column that was misread."""

    def add(self, rows: Rows) -> None:
        self.counts += Counter(dict(enumerate(np.bincount(rows.kind).tolist())))
        if len(times := rows.time[rows.time != UNTIMED]):
            known = (*self.span, int(times.min()), int(times.max()))
            self.span = min(known), max(known)

    def __str__(self) -> str:
        counts = [counted(self.counts[kind], _NOUNS[kind]) for kind in sorted(self.counts)]
        taken = [name if at == name else f"{name} = {at}" for name, at in self.used.items()]
        unused = [name for name in self.unused if name not in self.used.values()]
        lines = [
            f"{self.name}: {', '.join(counts) or 'no rows'} ({self.form})",
            *([f"  read: {listed(taken)}"] if taken else []),
            *([f"  not used: {listed(unused)}"] if unused else []),
            *([f"  times: {' to '.join(map(moment, self.span))} UTC"] if self.span else []),
            *(f"  {note}" for note in self.notes),
        ]
        return "\n".join(map(printable, lines))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 30) -> str:
    shown = ", ".join(name[:60] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def _read_times(column: Sequence[object]) -> Ints:
    """A bad time is no time here. The event reader will make its row a dead letter."""
    times = uniform_times(column)
    if times is not None:
        return microseconds(times)
    times = np.array([*map(_time_or_nan, column)])
    return np.where(np.isnan(times), UNTIMED, microseconds(np.nan_to_num(times)))


def _time_or_nan(value: object) -> float:
    try:
        return unix_time(value) if value or value == 0 else np.nan
    except ValueError:
        return np.nan
