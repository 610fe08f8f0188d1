"""Counts, lists and times, as reports and errors about files spell them."""

from collections.abc import Sequence
from datetime import datetime, timedelta


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int = 30) -> str:
    shown = ", ".join(name[:60] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def moment(microseconds: int) -> str:
    """A time as a spreadsheet reads it, in UTC and to the second."""
    earliest = timedelta(days=-719_162)  # The year 1, before which no date can be written.
    elapsed = max(earliest, timedelta(microseconds=microseconds))
    return (datetime(1970, 1, 1) + elapsed).isoformat(" ", "seconds")
