"""Event times: ISO 8601 or Unix time in any unit, as microseconds."""

import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import repeat
from operator import sub
from typing import Any

import msgspec
import numpy as np

from engine.arrays import Floats, Ints
from engine.compiled import kernel

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# A number below 1e11 is seconds, which reaches the year 5138. Each finer unit takes over there.
_UNIT_ENDS = np.array([1e11, 1e14, 1e17])
LATEST = 1e20
_MICROSECONDS = np.array([1e6, 1e3, 1, 1e-3])
_EXPECTED = "must be an ISO 8601 time before the year 5138, or Unix time"


def real_time() -> int:
    """The time now, in microseconds."""
    return time.time_ns() // 1000


def parse_time(value: object) -> int:
    """One time in microseconds."""
    return int(microseconds(np.array([unix_time(value)]))[0])


def microseconds(times: Floats) -> Ints:
    """Unix times whose unit is told by their size, in microseconds."""
    _scale(times, scaled := np.empty(len(times), np.int64))
    return scaled


@kernel
def _scale(times: Floats, out: Ints) -> None:
    for row, moment in enumerate(times):
        unit = 0
        while unit < len(_UNIT_ENDS) and abs(moment) >= _UNIT_ENDS[unit]:
            unit += 1
        out[row] = np.rint(moment * _MICROSECONDS[unit])


def unix_time(value: object) -> float:
    """A time as a number: seconds for a date, and a Unix time in the unit that it has."""
    if isinstance(value, str):
        if moment := _moment(value.strip()):
            seconds = (moment - _epoch_for(moment)).total_seconds()
            if seconds < _UNIT_ENDS[0]:
                return seconds
        else:
            with suppress(ValueError):
                value = float(value)
    if isinstance(value, int | float) and type(value) is not bool and abs(value) < LATEST:
        return float(value)
    raise ValueError(_EXPECTED)


def uniform_times(column: list[Any]) -> Floats | None:
    """``unix_time`` of a whole column, quickly, if all are numbers or all RFC 3339 times."""
    kinds = set(map(type, column))
    with suppress(msgspec.ValidationError, OverflowError, TypeError):
        if kinds <= {int, float}:
            times = np.array(column, np.float64)
            return times if np.all(np.abs(times) < LATEST) else None
        if kinds == {str}:
            moments = msgspec.convert(column, list[datetime])
            spans = map(sub, moments, repeat(_epoch_for(moments[0])))
            times = np.fromiter(map(timedelta.total_seconds, spans), np.float64, len(column))
            return times if np.all(times < _UNIT_ENDS[0]) else None
    return None


def _moment(text: str) -> datetime | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(text, datetime)
    # Eight digits are a date, as in 20240115. Any other bare number is Unix time.
    if len(text) == 8 or not text.replace(".", "").isdigit():
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    return None


def _epoch_for(moment: datetime) -> datetime:
    """A time without a zone is UTC."""
    return _EPOCH if moment.tzinfo else _EPOCH.replace(tzinfo=None)
