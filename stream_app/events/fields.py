"""Checks and converts the fields of a batch, a column at a time.

A column in its usual form is converted whole. In any other, the odd values are read one by one,
which notes the reason for each bad row and leaves the rest of the batch as it is.
"""

import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from types import NoneType
from typing import Any, TypeVar

import numpy as np
from msgspec import UNSET, UnsetType
from numpy.typing import NDArray

from engine.arrays import Bools, Floats, Ints
from stream_app.events.batches import PUBLIC
from stream_app.events.keys import ids_in_key
from stream_app.events.layout import Layout
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.events.strings import Texts
from stream_app.events.times import LATEST, microseconds, uniform_times, unix_time
from stream_app.events.values import Values

MAX_ID_BYTES = 512
MAX_RECEIVERS = 10_000

Value = TypeVar("Value")
_ABSENT = {UnsetType, NoneType}
_NO_RECEIVER = "is missing: if this is a public post, set fields.public_posts=true"
_SLACK = 1e-4
"""How far rounding, as in single precision, may leave a probability outside 0 to 1."""


class Fields:
    """The decoded records of one batch, and what is wrong with each so far."""

    def __init__(self, layout: Layout, records: Records) -> None:
        self._layout, self._records = layout, records
        self._originals = records.originals or records.values
        self._columns, self.problems = layout.decode(records.values)
        self.problems |= records.problems
        self.skipped: list[int] = []
        """The rows that are not meant for us. They are neither used nor dead letters."""
        self.timestamps = records.timestamps.astype(np.int64)

    def __len__(self) -> int:
        return len(self._records)

    def values(self, name: str) -> Values:
        return self._columns[name] if name in self._columns else Values.absent(len(self))

    def raw(self, name: str) -> list[Any]:
        """A column as Python objects, with ``UNSET`` where a record lacks the field."""
        return self.values(name).items

    def has(self, name: str) -> bool:
        """Whether any record has the field."""
        return name in self._columns and bool(self._columns[name].given.any())

    def read_tombstones(self, names: Sequence[str], fills: Mapping[str, object]) -> None:
        """Let each record without a value stand for ``fills``, with the ids that its key names."""
        if not (rows := [row for row in self.problems if self._originals[row] is None]):
            return
        columns = {name: self.raw(name) for name in (*names, *fills)}
        for row in rows:
            key = self._records.keys[row] if self._records.keys else None
            ids = ids_in_key(key, [self._layout.paths[name] for name in names])
            if ids is None:
                self.problems[row] = f"the key of a tombstone must name its {' and '.join(names)}"
                continue
            del self.problems[row]
            for column, value in zip(columns.values(), (*ids, *fills.values()), strict=True):
                column[row] = value
        self._columns |= {name: Values.of(column) for name, column in columns.items()}

    def skip_unless(self, name: str, wanted: str) -> None:
        """Pass over the records in which a field has another value."""
        for row, value in enumerate(self.raw(name)):
            if value != wanted and row not in self.problems and str(value).lower() != wanted:
                self.problems[row] = (
                    f"{self._layout.paths[name]} is not {wanted}, as fields.where asks"
                )
                self.skipped.append(row)

    def extract(self, name: str, pattern: re.Pattern[str]) -> None:
        """Replace each value of a field by the pattern's first group in it."""

        def group(value: Any) -> Any:
            if type(value) is list:
                return list(map(group, value))
            if match := pattern.search(_id(value) or ""):
                return match[1]
            raise ValueError(f"does not match its pattern: {shown(value)}")

        if self.has(name):
            self._columns[name] = Values.of(self.each(name, self.raw(name), group, None))

    def refuse(self, row: int, name: str, reason: str) -> None:
        self.problems.setdefault(row, f"{self._layout.paths[name]} {reason}")

    def each(
        self,
        name: str,
        column: list[Any],
        read: Callable[[Any], Value],
        absent: Value,
        odd: list[int] | None = None,
    ) -> list[Value]:
        """Read the values that are there: all, or those in the odd rows if the others will do.

        ``read`` raises ValueError to refuse its row.
        """
        values = column.copy()
        for row in range(len(column)) if odd is None else odd:
            value = column[row]
            try:
                values[row] = absent if value is UNSET or value is None else read(value)
            except ValueError as error:
                self.refuse(row, name, str(error))
                values[row] = absent
        return values

    def mend(
        self, name: str, out: NDArray[Any], odd: list[int], read: Callable[[Any], Any]
    ) -> None:
        """Read the odd rows into an array. One that is refused keeps what it has there."""
        column = self.each(name, self.raw(name), read, None, odd) if odd else []
        for row in odd:
            if column[row] is not None:
                out[row] = column[row]

    def optional_ids(self, name: str) -> Texts:
        ids, odd = self.values(name).ids(MAX_ID_BYTES)
        if not odd:
            return ids
        read, listed = self.each(name, self.raw(name), _id, None, odd), [*ids]
        for row in odd:
            listed[row] = read[row]
        return Texts.concatenate([listed])

    def ids(self, name: str) -> Texts:
        ids = self.optional_ids(name)
        for row in ids.missing.tolist():
            self.refuse(row, name, "is missing")
        return ids.never_none()

    def receivers(self, public: bool = False) -> tuple[Texts, Ints | None]:
        """Every receiver and, unless each record has just one, how many each has.

        With ``public``, a record that names none has the receiver ``PUBLIC``.
        """
        (ids, odd), counts = self.values("receiver").ids(MAX_ID_BYTES), None
        if odd:
            ids, odd = self.values("receiver").unlisted().ids(MAX_ID_BYTES)
        if odd:
            lists: list[Any] = self.each("receiver", self.raw("receiver"), _id_list, None, odd)
            usual, listed, counts = [*ids], list[str](), np.ones(len(self), np.int64)
            for last, row in pairwise([-1, *odd]):
                listed += usual[last + 1 : row] + (lists[row] or [PUBLIC])
            counts[odd] = [len(lists[row] or [PUBLIC]) for row in odd]
            ids, ends = Texts.concatenate([listed + usual[odd[-1] + 1 :]]), counts.cumsum()
        for at in () if public else ids.missing.tolist():
            row = at if counts is None else int(ends.searchsorted(at, "right"))
            self.refuse(row, "receiver", _NO_RECEIVER)
        return ids.never_none(), counts

    def numbers(self, name: str, most: float, rows: Bools | None = None) -> Floats:
        """Numbers from 0 to ``most``, and NaN for a record without one, or not among the rows."""
        values, odd = self.values(name).numbers()
        if rows is not None:
            values[~rows], odd = math.nan, [row for row in odd if rows[row]]
        self.mend(name, values, odd, number)
        slack = _SLACK if most == 1 else 0
        for row in np.flatnonzero((values < -slack) | (values > most + slack)).tolist():
            self.refuse(row, name, f"must be from 0 to {most:g}, not {values[row]:.15g}")
            values[row] = math.nan
        return values.clip(0, most)

    def flags(self, name: str) -> Bools:
        flags, odd = self.values(name).flags()
        self.mend(name, flags, odd, _flag)
        return flags

    def times(self) -> tuple[Ints, Bools]:
        """Each event's time, and whether it is its own or its record's."""
        times, odd = self.values("time").numbers()
        if odd and (dates := uniform_times([*map(self.raw("time").__getitem__, odd)])) is not None:
            times[odd], odd = dates, []
        beyond = np.flatnonzero(np.abs(times) >= LATEST).tolist()
        times[beyond] = math.nan
        self.mend("time", times, odd + beyond, _time)
        dated = ~np.isnan(times)
        own = microseconds(np.where(dated, times, 0))
        return np.where(dated, own, self.timestamps), dated

    def usable(self) -> Bools:
        usable = np.ones(len(self), np.bool_)
        usable[list(self.problems)] = False
        return usable

    def dead_letters(self, kind: Kind) -> list[DeadLetter]:
        records, skipped = self._records, set(self.skipped)
        keys = records.keys or [None] * len(self)
        return [
            DeadLetter(reason, records.origin(row), self._originals[row], kind, keys[row])
            for row, reason in sorted(self.problems.items())
            if row not in skipped
        ]


def shown(value: object) -> str:
    """A value as a reason quotes it: short, whatever its size."""
    return reprlib.repr(value)


def number(value: object) -> float:
    if isinstance(value, int | float | str) and type(value) is not bool:
        with suppress(ValueError, OverflowError):
            if math.isfinite(read := float(value)):
                return read
    raise ValueError(f"must be a number, not {shown(value)}")


def _id(value: object) -> str | None:
    # Tools that hold a column of ids as floats write 7 as 7.0.
    if type(value) is float and value.is_integer() and abs(value) <= 2**53:
        value = int(value)
    if type(value) not in (str, int):
        raise ValueError(f"must be text or a whole number, not {shown(value)}")
    # Ids that look the same are the same: spaces around and the coding of accents do not count.
    text = unicodedata.normalize("NFC", str(value).strip())
    if (size := len(text.encode())) > MAX_ID_BYTES:
        raise ValueError(f"has {size:,} bytes, and the limit is {MAX_ID_BYTES}")
    return text or None


def _id_list(value: object) -> list[str]:
    listed = value if isinstance(value, list) else [value]
    if len(listed) > MAX_RECEIVERS:
        raise ValueError(f"lists {len(listed):,} ids, and the limit is {MAX_RECEIVERS:,}")
    ids = [None if type(item) in _ABSENT else _id(item) for item in listed]
    if len(ids) > 1 and None in ids:
        raise ValueError("lists an empty id")
    return [id_ for id_ in dict.fromkeys(ids) if id_]


def _flag(value: object) -> bool:
    if value in (True, False):
        return bool(value)
    raise ValueError(f"must be true or false, not {shown(value)}")


def _time(value: object) -> float:
    try:
        return math.nan if value == "" else unix_time(value)
    except ValueError as error:
        raise ValueError(f"{error}, not {shown(value)}") from None
