"""One field's JSON values in a batch of records, held as MessagePack.

Values in the usual form are converted by kernels, all at once. The others are named as *odd*, for
the caller to read one by one.
"""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import UNSET

from engine.arrays import Bools, Bytes, Floats, Ints
from engine.compiled import copy_bytes, kernel, step
from stream_app.events.msgpack_steps import (
    ARRAY32,
    FALSE,
    NIL,
    ONE_ITEM,
    TRUE,
    is_list,
    is_map,
    is_number,
    is_string,
    is_unsigned,
    read_head,
    read_number,
    skip,
    write_head,
)
from stream_app.events.strings import Strings, Texts
from stream_app.events.template import write_digits

_ABSENT = -1
_SPACE, _ASCII = 0x20, 0x7F
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(ext_hook=lambda _, digits: int(digits)).decode


class Entries(NamedTuple):
    """Row ``i`` has the names and numbers from ``starts[i]`` to ``starts[i + 1]``."""

    starts: Ints
    names: Texts
    numbers: Floats


@dataclass(eq=False)
class Values:
    data: Bytes
    starts: Ints
    """Where each row's value begins, or ``_ABSENT``."""

    @classmethod
    def of(cls, items: list[Any]) -> Self:
        """``UNSET`` is absent, which is not the same as ``None``."""
        buffer = bytearray(pack([None if item is UNSET else item for item in items]))
        values = cls(np.frombuffer(buffer, np.uint8), np.empty(len(items), np.int64))
        _locate_items(values.data, values.starts)
        values.starts[[row for row, item in enumerate(items) if item is UNSET]] = _ABSENT
        values.items = items
        return values

    @classmethod
    def absent(cls, rows: int) -> Self:
        return cls(np.empty(0, np.uint8), np.full(rows, _ABSENT))

    @classmethod
    def of_objects(cls, lists: bytearray, rows: int, keys: Strings) -> list[Self]:
        """Each key's values, from what ``pack`` wrote of objects with some of them, in order."""
        data, starts = np.frombuffer(lists, np.uint8), np.full((len(keys), rows), _ABSENT)
        _locate_objects(data, keys.arrays, starts)
        return [cls(data, each) for each in starts]

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def given(self) -> Bools:
        given: Bools = self.starts != _ABSENT
        return given

    @cached_property
    def items(self) -> list[Any]:
        """As Python objects."""
        out = np.empty(5 + len(self.data) + len(self), np.uint8)
        items: list[Any] = _decode(out.data[: _gather(self.data, self.starts, out)])
        for row in np.flatnonzero(~self.given).tolist():
            items[row] = UNSET
        return items

    def below(self, keys: Strings) -> list["Values"]:
        """The same as ``of_objects``. A null leads to nulls, and a list of objects to lists."""
        starts = np.full((len(keys), len(self)), _ABSENT)
        if _locate_below(self.data, self.starts, keys.arrays, starts):
            return [Values(self.data, each) for each in starts]
        return [Values.of([_follow(item, key) for item in self.items]) for key in Texts.of(keys)]

    def unlisted(self) -> "Values":
        """With its item in place of each list that has just one."""
        rows = np.flatnonzero(self.given)
        rows = rows[self.data[self.starts[rows]] == ONE_ITEM]
        starts = self.starts.copy()
        starts[rows] += 1
        return Values(self.data, starts)

    def ids(self, longest: int) -> tuple[Texts, list[int]]:
        """Counting numbers, and text of at most so many bytes that needs no tidying.

        The odd rows are ``None``, like the ones that are empty, null or absent.
        """
        room = np.empty(min(3 * len(self.data), max(longest, 20) * len(self)), np.uint8)
        spans, (odd, foreign) = np.empty((2, len(self)), int), np.zeros((2, len(self)), np.bool_)
        size = _ids(self.data, self.starts, longest, room, spans, odd, foreign)
        ids = Texts(room[:size].copy(), spans[0], spans[1])
        if foreign.any():
            texts = [*ids.take(np.flatnonzero(foreign))]
            composed = unicodedata.is_normalized("NFC", "\0".join(texts))
            if not (composed and [*map(str.strip, texts)] == texts):
                odd[foreign], ids.lengths[foreign] = True, -1
        return ids, odd.nonzero()[0].tolist()

    def numbers(self) -> tuple[Floats, list[int]]:
        """Numbers, with NaN for none, and the odd rows."""
        numbers, odd = np.empty(len(self)), np.zeros(len(self), np.bool_)
        _numbers(self.data, self.starts, numbers, odd)
        return numbers, odd.nonzero()[0].tolist()

    def flags(self) -> tuple[Bools, list[int]]:
        """Which are true, and the odd rows."""
        markers = np.full(len(self), NIL)
        markers[self.given] = self.data[self.starts[self.given]]
        odd = (markers != NIL) & (markers != FALSE) & (markers != TRUE)
        return markers == TRUE, odd.nonzero()[0].tolist()

    def entries(self, most: int) -> tuple[Entries, list[int]]:
        """Objects from at most so many names to numbers, and the odd rows, which get none."""
        starts, odd = np.zeros(len(self) + 1, np.int64), np.zeros(len(self), np.bool_)
        room = _count_entries(self.data, self.starts, most)
        spans, numbers = np.empty((2, room), np.int64), np.empty(room)
        count = _entries(self.data, self.starts, most, starts, spans, numbers, odd)
        names = Texts(self.data, spans[0, :count], spans[1, :count])
        return Entries(starts, names, numbers[:count]), odd.nonzero()[0].tolist()


def pack(items: list[Any]) -> bytes:
    """A list of what JSON decodes to."""
    try:
        return _encode(items)
    except OverflowError:
        return _encode(_with_long_numbers(msgspec.to_builtins(items)))


def _with_long_numbers(value: Any) -> Any:
    """MessagePack has whole numbers of up to 64 bits. Longer ones are kept as their digits."""
    if type(value) is list:
        return [*map(_with_long_numbers, value)]
    if type(value) is dict:
        return {key: _with_long_numbers(item) for key, item in value.items()}
    too_long = type(value) is int and value.bit_length() >= 64
    return msgspec.msgpack.Ext(0, b"%d" % value) if too_long else value


def _follow(found: Any, key: str) -> Any:
    if type(found) is not list:
        return found.get(key, UNSET) if type(found) is dict else found
    items = (item for part in found for item in (part if type(part) is list else [part]))
    return [None if item is None else item.get(key) for item in items]


@kernel
def _locate_items(data: Bytes, starts: Ints) -> None:
    _, at = read_head(data, 0)
    for row in range(len(starts)):
        starts[row], at = at, skip(data, at)


@step
def _locate_keys(data: Bytes, at: int, keys: tuple[Bytes, Ints, Ints], out: Ints, row: int) -> int:
    """Note where each value of the object at ``at`` begins. Returns where the object ends."""
    (names, starts, lengths), (count, at), key = keys, read_head(data, at), 0
    for _ in range(count):
        (length, at), same = read_head(data, at), False
        while not same:
            same = lengths[key] == length
            for byte in range(length if same else 0):
                same &= data[np.uint64(at + byte)] == names[np.uint64(starts[key] + byte)]
            key += 1
        out[key - 1, row], at = at + length, skip(data, at + length)
    return at


@kernel
def _locate_objects(data: Bytes, keys: tuple[Bytes, Ints, Ints], out: Ints) -> None:
    at = row = 0
    while row < out.shape[1]:
        count, at = read_head(data, at)
        for _ in range(count):
            at, row = _locate_keys(data, at, keys, out, row), row + 1


@kernel
def _locate_below(data: Bytes, starts: Ints, keys: tuple[Bytes, Ints, Ints], out: Ints) -> bool:
    """It gives up at a list."""
    for row, at in enumerate(starts):
        if at != _ABSENT and is_list(data[at]):
            return False
        if at != _ABSENT and is_map(data[at]):
            _locate_keys(data, at, keys, out, row)
        else:
            for key in range(len(out)):
                out[key, row] = at
    return True


@kernel
def _gather(data: Bytes, starts: Ints, out: Bytes) -> int:
    size = write_head(out, 0, ARRAY32, len(starts))
    for at in starts:
        length, out[size] = 1, NIL
        if at != _ABSENT:
            length = skip(data, at) - at
            copy_bytes(data, at, length, out, size)
        size += length
    return size


@kernel
def _ids(
    data: Bytes, cells: Ints, longest: int, out: Bytes, spans: Ints, odd: Bools, foreign: Bools
) -> int:
    size = 0
    for row, at in enumerate(cells):
        spans[0, row], spans[1, row] = size, -1
        if at == _ABSENT:
            continue
        (length, start), bits = read_head(data, at), 0
        if is_unsigned(data[at]):
            size = write_digits(np.uint64(length), out, size)
            spans[1, row] = size - spans[0, row]
        elif not is_string(data[at]) or length > longest:
            odd[row] = True
        elif length and min(data[start], data[start + length - 1]) <= _SPACE:
            odd[row] = True  # It has spaces around it.
        elif length:
            for byte in range(length):
                out[np.uint64(size + byte)] = data[np.uint64(start + byte)]
                bits |= data[np.uint64(start + byte)]
            spans[1, row], foreign[row], size = length, bits > _ASCII, size + length
    return size


@kernel
def _numbers(data: Bytes, cells: Ints, out: Floats, odd: Bools) -> None:
    for row, at in enumerate(cells):
        if at != _ABSENT and is_number(data[at]):
            out[row], _ = read_number(data, at)
        else:
            out[row], odd[row] = np.nan, at != _ABSENT and data[at] != NIL


@kernel
def _count_entries(data: Bytes, cells: Ints, most: int) -> int:
    count = 0
    for at in cells:
        if at != _ABSENT and is_map(data[at]):
            count += min(read_head(data, at)[0], most)
    return count


@kernel
def _entries(
    data: Bytes, cells: Ints, most: int, starts: Ints, spans: Ints, numbers: Floats, odd: Bools
) -> int:
    count = 0
    for row, cell in enumerate(cells):
        if cell != _ABSENT and data[cell] != NIL:
            size, at = read_head(data, cell)
            odd[row] = not is_map(data[cell]) or size > most
            for _ in range(0 if odd[row] else size):
                length, start = read_head(data, at)
                if not is_number(data[start + length]):
                    odd[row], count = True, starts[row]
                    break
                spans[0, count], spans[1, count] = start, length
                numbers[count], at = read_number(data, start + length)
                count += 1
        starts[row + 1] = count
    return count
