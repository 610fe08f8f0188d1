"""Converts a column of decoded JSON values at once, and tells which are not in the usual form."""

import unicodedata
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET

from engine.arrays import Bools, Bytes, Floats, Ints
from engine.compiled import kernel
from stream_app.events.msgpack_steps import (
    NIL,
    is_map,
    is_number,
    is_string,
    read_head,
    read_number,
    skip,
)
from stream_app.events.strings import Texts, packed

_SPACE, _ASCII = 0x20, 0x7F


class Entries(NamedTuple):
    """Row ``i`` has the names and values from ``starts[i]`` to ``starts[i + 1]``."""

    starts: Ints
    names: Texts
    values: Floats


def ids(column: list[Any], longest: int) -> tuple[Texts, list[int]]:
    """Text of at most so many bytes that needs no tidying, and the rows that have anything else.

    Those rows are ``None``, like the ones that are empty or absent.
    """
    data, starts, lengths = _packed(column), *np.empty((2, len(column)), np.int64)
    odd, foreign = np.zeros((2, len(column)), np.bool_)
    if _ids(data, longest, starts, lengths, odd, foreign):
        texts = [column[row] for row in np.flatnonzero(foreign).tolist()]
        tidy = unicodedata.is_normalized("NFC", "\0".join(texts))
        if not (tidy and [*map(str.strip, texts)] == texts):
            odd |= foreign
            lengths[foreign] = -1
    return Texts(data, starts, lengths), odd.nonzero()[0].tolist()


def numbers(column: list[Any]) -> tuple[Floats, list[int]]:
    """Numbers, with NaN for none, and the rows that have anything else."""
    values, odd = np.empty(len(column)), np.zeros(len(column), np.bool_)
    _numbers(_packed(column), values, odd)
    return values, odd.nonzero()[0].tolist()


def entries(column: list[Any], most: int) -> tuple[Entries, list[int]]:
    """Objects from at most so many names to numbers, and the rows that have anything else."""
    data, starts = _packed(column), np.zeros(len(column) + 1, np.int64)
    room, odd = min(len(data) // 2, most * len(column)), np.zeros(len(column), np.bool_)
    spans, values = np.empty((2, room), np.int64), np.empty(room)
    count = _entries(data, most, starts, spans, values, odd)
    found = Entries(starts, Texts(data, spans[0, :count], spans[1, :count]), values[:count])
    return found, odd.nonzero()[0].tolist()


def _packed(column: list[Any]) -> Bytes:
    try:
        return packed(column)
    except (TypeError, OverflowError, RecursionError):
        column = [None if value is UNSET else value for value in column]
    try:
        return packed(column)
    except (TypeError, OverflowError, RecursionError):
        return packed([value if _is_packable(value) else [] for value in column])


def _is_packable(value: object) -> bool:
    """JSON has larger whole numbers than MessagePack."""
    try:
        return bool(msgspec.msgpack.encode([[value]]))
    except (TypeError, OverflowError, RecursionError):
        return False


@kernel
def _ids(
    data: Bytes, longest: int, starts: Ints, lengths: Ints, odd: Bools, foreign: Bools
) -> bool:
    """Tells whether any is not ASCII."""
    (_, at), any_foreign = read_head(data, 0), False
    for row in range(len(starts)):
        (length, start), lengths[row] = read_head(data, at), -1
        starts[row] = start
        if not is_string(data[at]):
            odd[row], at = True, skip(data, at)
            continue
        at, bits = start + length, 0
        if length > longest or (length and min(data[start], data[at - 1]) <= _SPACE):
            odd[row] = True
        elif length:
            for byte in range(start, at):
                bits |= data[np.uint64(byte)]
            lengths[row], foreign[row] = length, bits > _ASCII
            any_foreign |= bits > _ASCII
    return any_foreign


@kernel
def _numbers(data: Bytes, values: Floats, odd: Bools) -> None:
    _, at = read_head(data, 0)
    for row in range(len(values)):
        if is_number(data[at]):
            values[row], at = read_number(data, at)
        else:
            values[row], odd[row], at = np.nan, data[at] != NIL, skip(data, at)


@kernel
def _entries(data: Bytes, most: int, starts: Ints, spans: Ints, values: Floats, odd: Bools) -> int:
    (_, at), count = read_head(data, 0), 0
    for row in range(len(odd)):
        begin = at
        size, at = read_head(data, begin)
        usual = data[begin] == NIL or (is_map(data[begin]) and size <= most)
        for _ in range(size if usual else 0):
            length, start = read_head(data, at)
            if not is_number(data[start + length]):
                usual = False
                break
            spans[0, count], spans[1, count] = start, length
            values[count], at = read_number(data, start + length)
            count += 1
        if not usual:
            odd[row], at, count = True, skip(data, begin), starts[row]
        starts[row + 1] = count
    return count
