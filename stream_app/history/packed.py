"""Cuts and joins what ``Columns.pack`` made, without unpacking it."""

from collections.abc import Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from engine.arrays import Bools, Bytes
from engine.compiled import copy_bytes, kernel, step
from stream_app.events.msgpack_steps import ARRAY32, BIN32, MAP, UINT32, read_head, write_head

_LONGER_HEADS = 1024
"""The bytes that a batch may gain, since each head that is written anew has five."""
_NO_COUNTS = -1


def cut(packed: bytes, kept: Bools) -> tuple[bytes, int]:
    """Only the marked rows, and how many those are.

    There must be a mark for each row at least, and one list or more, all of strings.
    """
    out = np.empty(len(packed) + _LONGER_HEADS, np.uint8)
    size, left = _cut(np.frombuffer(packed, np.uint8), kept, out)
    return out[:size].tobytes(), left


def joined(parts: Sequence[bytes]) -> list[bytes]:
    """The same rows, in one batch for each stretch of parts that have one version."""
    batches = []
    for version, alike in groupby(map(msgspec.msgpack.decode, parts), itemgetter(0)):
        stored = [columns for _, columns in alike]
        columns = {name: _join([part[name] for part in stored]) for name in stored[0]}
        batches.append(msgspec.msgpack.encode((version, columns)))
    return batches


def _join(parts: Sequence[Any]) -> Any:
    first = parts[0]
    if isinstance(first, list):
        return list(chain.from_iterable(parts))
    if "masses" in first:
        return {"masses": [_join([part["masses"][n] for part in parts]) for n in range(3)]}
    shape = [sum(part["shape"][0] for part in parts), *first["shape"][1:]]
    return first | {"shape": shape, "data": b"".join([part["data"] for part in parts])}


@step
def _after_texts(data: Bytes, at: int, texts: int) -> int:
    for _ in range(texts):
        length, at = read_head(data, at)
        at += length
    return at


@step
def _append(data: Bytes, start: int, end: int, out: Bytes, size: int) -> int:
    if start < end:
        copy_bytes(data, start, end - start, out, size)
    return size + end - start


@step
def _cut_list(data: Bytes, at: int, kept: Bools, out: Bytes, head: int) -> tuple[int, int]:
    (rows, at), size, left = read_head(data, at), head + 5, 0
    run = at
    for row in range(rows):
        start, at, left = at, _after_texts(data, at, 1), left + kept[row]
        if not kept[row]:
            size, run = _append(data, run, start, out, size), at
    size = _append(data, run, at, out, size)
    write_head(out, head, ARRAY32, left)
    return at, size


@step
def _cut_array(
    data: Bytes, at: int, kept: Bools, counts: int, out: Bytes, size: int
) -> tuple[int, int, int]:
    """An array is ``{"type": …, "shape": [items, …], "data": …}``.

    It has an item for each row, or as many as the two bytes for that row at ``counts`` say.
    Returns where its data begins and ends, and the new size.
    """
    dimensions, shape = read_head(data, _after_texts(data, at + 1, 3))
    new_shape = _append(data, at, shape, out, size)
    items, at = read_head(data, shape)
    others = at
    for _ in range(dimensions - 1):
        _, at = read_head(data, at)
    at = _after_texts(data, at, 1)
    new_data = _append(data, others, at, out, new_shape + 5)
    length, begin = read_head(data, at)
    at, size, row, left, width = begin, new_data + 5, 0, 0, length // max(items, 1)
    run = at
    while items:
        count = 1 if counts < 0 else data[counts + 2 * row] + 256 * data[counts + 2 * row + 1]
        if not kept[row]:
            size, run = _append(data, run, at, out, size), at + count * width
        at, row, items, left = at + count * width, row + 1, items - count, left + count * kept[row]
    size = _append(data, run, at, out, size)
    write_head(out, new_shape, UINT32, left)
    write_head(out, new_data, BIN32, left * width)
    return begin, at, size


@kernel
def _cut(data: Bytes, kept: Bools, out: Bytes) -> tuple[int, int]:
    _, at = read_head(data, 1)  # The version.
    columns, at = read_head(data, at)
    size, left = _append(data, 0, at, out, 0), 0
    for _ in range(columns):
        name, at = at, _after_texts(data, at, 1)
        if data[at] == MAP + 1:  # {"masses": [counts, sets, values]}
            at = _after_texts(data, at + 1, 1) + 1
            size, counts = _append(data, name, at, out, size), _NO_COUNTS
            for _ in range(3):
                begin, at, size = _cut_array(data, at, kept, counts, out, size)
                counts = begin if counts == _NO_COUNTS else counts
        elif data[at] == MAP + 3:
            size = _append(data, name, at, out, size)
            _, at, size = _cut_array(data, at, kept, _NO_COUNTS, out, size)
        else:
            head = _append(data, name, at, out, size)
            at, size = _cut_list(data, at, kept, out, head)
            left, _ = read_head(out, head)
    return size, left
