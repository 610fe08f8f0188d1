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
from itertools import compress, pairwise
from types import NoneType
from typing import Any, TypeVar

import numpy as np
from msgspec import UNSET, UnsetType

from engine.arrays import Bools, Floats, Ints
from stream_app.events.batches import PUBLIC
from stream_app.events.keys import ids_in_key
from stream_app.events.layout import Layout
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.events.times import microseconds, uniform_times, unix_time

MAX_ID_BYTES = 512
MAX_RECEIVERS = 10_000

Value = TypeVar("Value")
_ABSENT = {UnsetType, NoneType}
_NO_RECEIVER = "is missing: if this is a public post, set fields.public_posts=true"
_SPACES = [space for space in map(chr, range(128)) if space.isspace()]
_SLACK = 1e-4
"""How far rounding, as in single precision, may leave a probability outside 0 to 1."""
_SURELY_SHORT = MAX_ID_BYTES // 4
"""So many characters are within the limit, since one takes up to four bytes."""


class Fields:
    """The decoded records of one batch, and what is wrong with each so far."""

    def __init__(self, layout: Layout, records: Records) -> None:
        self._layout, self._records = layout, records
        self._originals = records.originals or records.values
        self._columns, self.problems, self._longest = layout.decode(records.values)
        self.problems |= records.problems
        self.skipped: list[int] = []
        """The rows that are not meant for us. They are neither used nor dead letters."""
        self.timestamps = records.timestamps.astype(np.int64)

    def __len__(self) -> int:
        return len(self._records)

    def raw(self, name: str) -> list[Any]:
        return self._columns.get(name) or [UNSET] * len(self)

    def present(self, name: str) -> list[Any] | None:
        """A column, unless no record has the field at all."""
        column = self.raw(name)
        absent = not column or (column[0] is UNSET and column.count(UNSET) == len(column))
        return None if absent else column

    def read_tombstones(self, names: Sequence[str], fills: Mapping[str, object]) -> None:
        """Let each record without a value stand for ``fills``, with the ids that its key names."""
        for row in [row for row in self.problems if self._originals[row] is None]:
            key = self._records.keys[row] if self._records.keys else None
            ids = ids_in_key(key, [self._layout.paths[name] for name in names])
            if ids is None:
                self.problems[row] = f"the key of a tombstone must name its {' and '.join(names)}"
                continue
            del self.problems[row]
            for name, value in (*zip(names, ids, strict=True), *fills.items()):
                self._columns.setdefault(name, self.raw(name))[row] = value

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

        if column := self.present(name):
            self._columns[name] = self.each(name, column, group, None)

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

    def optional_ids(self, name: str) -> list[str | None]:
        column = self.present(name)
        if column is None:
            return [None] * len(self)
        column, odd = self._plain_ids(column)
        return self.each(name, column, _id, None, odd) if odd else column

    def ids(self, name: str) -> list[str]:
        column, odd = self._plain_ids(self.raw(name))
        ids: list[Any] = self.each(name, column, _id, None, odd)
        for row in odd:
            if not ids[row]:
                self.refuse(row, name, "is missing")
                ids[row] = ""
        return ids

    def receivers(self, public: bool = False) -> tuple[list[str], Ints | None]:
        """Every receiver and, unless each record has just one, how many each has.

        With ``public``, a record that names none has the receiver ``PUBLIC``.
        """
        column = self.raw("receiver")
        if column and type(column[0]) is list:
            column = [ids[0] if _lists_one(ids) else ids for ids in column]
        column, odd = self._plain_ids(column)
        if not odd:
            return column, None
        lists: list[Any] = self.each("receiver", column, _id_list, None, odd)
        for row in odd:
            if not (lists[row] or public):
                self.refuse(row, "receiver", _NO_RECEIVER)
            lists[row] = lists[row] or [PUBLIC]
        counts = np.ones(len(column), np.int64)
        counts[odd] = [len(lists[row]) for row in odd]
        ids: list[str] = []
        for last, row in pairwise([-1, *odd]):
            ids += column[last + 1 : row] + lists[row]
        return ids + column[odd[-1] + 1 :], counts

    def numbers(self, name: str, column: list[Any], most: float) -> Floats:
        """Numbers from 0 to ``most``, and NaN for a record without one."""
        values = uniform_numbers(column)
        if values is None:
            odd = [row for row, value in enumerate(column) if type(value) is not float]
            values = np.array(self.each(name, column, number, math.nan, odd), np.float64)
        slack = _SLACK if most == 1 else 0
        for row in np.flatnonzero((values < -slack) | (values > most + slack)).tolist():
            self.refuse(row, name, f"must be from 0 to {most:g}, not {values[row]:.15g}")
            values[row] = math.nan
        return values.clip(0, most)

    def flags(self, name: str) -> Bools:
        column = self.raw(name)
        if not set(map(type, column)) <= {bool, *_ABSENT}:
            column = self.each(name, column, _flag, False)
        return np.frombuffer(bytearray(map(bool, column)), np.bool_)

    def times(self) -> tuple[Ints, Bools]:
        """Each event's time, and whether it is its own or its record's."""
        column = self.present("time")
        if column is None:
            return self.timestamps.copy(), np.zeros(len(self), np.bool_)
        times = uniform_times(column)
        if times is None:
            times = _times_with_gaps(column)
        if times is None:
            times = np.array(self.each("time", column, _time, math.nan), np.float64)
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

    def _plain_ids(self, column: list[Any]) -> tuple[list[Any], list[int]]:
        """A column of ids, and the rows in which it has anything but short text."""
        if column and type(column[0]) is int:
            column = [str(id_) if type(id_) is int else id_ for id_ in column]
        with suppress(TypeError):
            if self._are_plain(column) and all(column):
                return column, []
        # Some records lack the field, as with subjects and the receivers of public posts.
        if set(map(type, column)) <= {str, *_ABSENT} and self._are_plain([*filter(None, column)]):
            return column, [row for row, id_ in enumerate(column) if not id_]
        column = [_tidied(id_) if type(id_) is str else id_ for id_ in column]
        return column, [
            row
            for row, id_ in enumerate(column)
            if type(id_) is not str or not 0 < len(id_) <= _SURELY_SHORT
        ]

    def _are_plain(self, ids: list[str]) -> bool:
        """Whether all are short and need no tidying. Raises TypeError unless all are text."""
        joined = "\0".join(ids)
        if not joined.isascii() or any(space in joined for space in _SPACES):
            tidy = unicodedata.is_normalized("NFC", joined) and list(map(str.strip, ids)) == ids
            if not tidy:
                return False
        # An id is no longer than its record.
        return self._longest <= MAX_ID_BYTES or max(map(len, ids), default=0) <= _SURELY_SHORT


def shown(value: object) -> str:
    """A value as a reason quotes it: short, whatever its size."""
    return reprlib.repr(value)


def number(value: object) -> float:
    if isinstance(value, int | float | str) and type(value) is not bool:
        with suppress(ValueError, OverflowError):
            if math.isfinite(read := float(value)):
                return read
    raise ValueError(f"must be a number, not {shown(value)}")


def uniform_numbers(column: list[Any]) -> Floats | None:
    """A column that holds JSON numbers alone, as an array."""
    if set(map(type, column)) <= {float, int}:
        with suppress(OverflowError):
            return np.fromiter(column, np.float64, len(column))
    return None


def _id(value: object) -> str | None:
    # Tools that hold a column of ids as floats write 7 as 7.0.
    if type(value) is float and value.is_integer() and abs(value) <= 2**53:
        value = int(value)
    if type(value) not in (str, int):
        raise ValueError(f"must be text or a whole number, not {shown(value)}")
    text = _tidied(str(value))
    if len(text) > _SURELY_SHORT and (size := len(text.encode())) > MAX_ID_BYTES:
        raise ValueError(f"has {size:,} bytes, and the limit is {MAX_ID_BYTES}")
    return text or None


def _tidied(id_: str) -> str:
    """Ids that look the same are the same: spaces around and the coding of accents do not count."""
    return unicodedata.normalize("NFC", id_.strip())


def _lists_one(value: object) -> bool:
    return type(value) is list and len(value) == 1 and type(value[0]) in (str, int)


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


def _times_with_gaps(column: list[Any]) -> Floats | None:
    """A column whose times are uniform, though some records have none."""
    given = [value is not UNSET and value is not None for value in column]
    if (found := uniform_times(list(compress(column, given)))) is None:
        return None
    times = np.full(len(column), math.nan)
    times[given] = found
    return times


def _time(value: object) -> float:
    try:
        return math.nan if value == "" else unix_time(value)
    except ValueError as error:
        raise ValueError(f"{error}, not {shown(value)}") from None
