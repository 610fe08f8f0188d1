"""Time columns as people and spreadsheets spell them, turned into ISO 8601 or Unix time."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from stream_app.events.times import uniform_times
from stream_app.files.cells import numbers, words

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[012])([0-3]\d)(?:T?(\d\d)(\d\d)(\d\d)?)?(?:\.0)?")
_CLOCK = re.compile(
    r"(?:T|,?\s*|\s+at\s+)(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:Z|UTC|GMT)?\s*(?:([-+])(\d{1,2}):?(\d\d)?)?(?:\s*\(\w+\))?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]\s*(\d{1,2})[-/.]\s*(\d{1,2})")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])\s*(\d{1,2})\2\s*(\d{4}|\d\d)(?![\d/.-])")
_MAIL_DATE = re.compile(
    r"(?:\w{3},? )?(?:\d\d? \w{3} \d{4}|\w{3} [ \d]?\d) \d\d:\d\d(?::\d\d)?"
    r"(?P<zone> [A-Z]+| [-+]\d{4})?(?: \d{4})?"
)
_FEW = 10
_SERIAL_OF_1970 = 25_569
_SERIALS = 36_526, 54_789
"""The years 2000 to 2049, as spreadsheets count days."""
_SAY_WHICH = "say which comes first with --dates dmy or --dates mdy"


class AmbiguousDateError(ValueError):
    """The column can be read in two ways. The message says how to choose."""


class TimeColumn:
    """Reads one column the same way from its first row to its last."""

    def __init__(self, dates: str | None, every_cell: Callable[[], Iterable[tuple[int, str]]]):
        self._order = dates if dates in ("dmy", "mdy") else None
        self._unit = dates if dates in ("seconds", "serial") else None
        self._every_cell = every_cell
        self._compact: bool | None = False if self._unit else None
        self.spelling: str | None = None
        """A reading that the user may want to check."""

    def __call__(self, cells: Sequence[str]) -> list[Any]:
        times = self._read(cells)
        return [*map(_from_serial, times)] if self._unit == "serial" else times

    def _read(self, cells: Sequence[str]) -> list[Any]:
        present = words(cells)
        if self._compact is None and (sample := [*filter(None, present)][:1000]):
            # Seconds from 0 pass through 20240115 too, but few of them look like a date.
            self._compact = 2 * sum(map(bool, map(_COMPACT.fullmatch, sample))) >= len(sample)
            self.spelling = "YYYYMMDD" if self._compact else None
            if _doubtful_serial(enumerate(sample)) and (
                doubtful := _doubtful_serial(self._every_cell())
            ):
                raise AmbiguousDateError(
                    f"{doubtful} may be a spreadsheet's count of days, or seconds: "
                    "say which with --dates serial or --dates seconds"
                )
        if self._compact:
            return [cell and _spelled_out(cell) for cell in present]
        if uniform_times(present) is not None:
            return present
        # Both ways give the same. Trying the likelier reading first halves the time.
        if any(isinstance(value, str) for value in numbers(cells[:_FEW])):
            return [cell and (self._iso(cell) or numbers([cell])[0]) for cell in present]
        return [
            self._iso(value) or value if type(value) is str else value for value in numbers(cells)
        ]

    def _iso(self, cell: str) -> str | None:
        clock = _CLOCK.search(cell) if len(cell) < 80 else None
        day = cell[: clock.start()] if clock else cell
        if self._order is None and _YEAR_LAST.match(day):
            self._order = _find_order(self._every_cell())
            self.spelling = "day first" if self._order == "dmy" else "month first"
        iso_day = _iso_day(day, self._order)
        if iso_day is None:
            return _mail_date(cell)
        return f"{iso_day}T{_iso_clock(clock) if clock else '00:00:00'}"


def is_clock(cell: str) -> bool:
    """Whether a cell holds a time of day and no date."""
    return _CLOCK.fullmatch(cell) is not None


def _doubtful_serial(cells: Iterable[tuple[int, str]]) -> str | None:
    """The first number that may count days, if most of the column's numbers may."""
    first, lead = None, 0
    for line, cell in cells:
        if not isinstance(value := numbers([cell])[0], float):
            continue
        if _SERIALS[0] <= value < _SERIALS[1]:
            first, lead = first or f"{cell} on line {line}", lead + 1
        else:
            lead -= 1
    return first if lead > 0 else None


def _mail_date(cell: str) -> str | None:
    """As mail headers, Twitter and C's ctime write it. Another zone must not pass for UTC."""
    if found := _MAIL_DATE.fullmatch(cell):
        with suppress(ValueError, OverflowError):
            read = parsedate_to_datetime(cell)
            return read.isoformat() if read.tzinfo or not found["zone"] else None
    return None


def _from_serial(value: object) -> object:
    """To the second, since a spreadsheet rounds its fractions of a day."""
    return round((value - _SERIAL_OF_1970) * 86_400) if isinstance(value, float) else value


def _spelled_out(cell: str) -> str:
    found = _COMPACT.fullmatch(cell)
    if found:
        return "{}-{}-{}T{}:{}:{}".format(*found.groups("00"))
    # Among dates, a bare number is a wrong date, and must not pass for Unix time.
    return f"{cell[:4]}-{cell[4:6]}-{cell[6:]}" if cell.isdigit() else cell


def _find_order(cells: Iterable[tuple[int, str]]) -> str:
    shown: dict[str, str] = {}
    doubtful = None
    for line, cell in cells:
        if found := _YEAR_LAST.match(cell.strip()):
            first, second = int(found[1]), int(found[3])
            if found[2] == "." or 31 >= first > 12 >= second:
                shown["dmy"] = shown.get("dmy") or f"{cell} on line {line}"
            elif 31 >= second > 12 >= first:
                shown["mdy"] = shown.get("mdy") or f"{cell} on line {line}"
            elif first != second:
                doubtful = doubtful or f"{cell} on line {line}"
    if len(shown) > 1:
        raise AmbiguousDateError(
            f"{shown['dmy']} has the day first, and {shown['mdy']} the month: {_SAY_WHICH}"
        )
    if doubtful and not shown:
        raise AmbiguousDateError(f"{doubtful} may have the day or the month first: {_SAY_WHICH}")
    return next(iter(shown), "dmy")


@lru_cache(maxsize=4096)
def _iso_day(text: str, order: str | None) -> str | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found.groups()
    elif found := _YEAR_LAST.fullmatch(text):
        first, _, second, year = found.groups()
        day, month = (first, second) if order == "dmy" else (second, first)
    else:
        named = [word for word in re.findall(r"\b[a-z]{3}", text.lower()) if word in _MONTHS]
        figures = re.findall(r"\d+", text)
        if len(named) != 1 or len(figures) != 2:
            return None
        month = str(_MONTHS.index(named[0]) + 1)
        year, day = figures if len(figures[0]) == 4 else figures[::-1]
    # Two digits are 1969 to 2068, as in POSIX.
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day)).isoformat()
    except (ValueError, OverflowError):
        return None


def _iso_clock(clock: re.Match[str]) -> str:
    hour, minute, second, fraction, half, sign, hours, minutes = clock.groups("")
    if half:
        hour = str(int(hour) % 12 + 12 * (half.lower() == "p"))
    zone = f"{sign}{hours:0>2}:{minutes:0>2}" if sign else ""
    return f"{hour:0>2}:{minute}:{second:0>2}{fraction.replace(',', '.')}{zone}"
