"""Writes many JSON objects of one shape straight from columns, with no Python object a field."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np

from engine.arrays import Bytes, Ints
from engine.compiled import copy_bytes, kernel, step
from stream_app.events.strings import Spans, Strings, Texts

_MINUS, _POINT, _ZERO, _NEWLINE, _QUOTE, _BACKSLASH, _SPACE = b'-.0\n"\\ '
_LONGEST_NUMBER = 21
_LENGTH_BITS = 28
_LENGTH = (1 << _LENGTH_BITS) - 1
_CHUNK = 32
"""Text is copied in whole chunks, which is quicker than to the byte. Buffers have one to spare."""
_NULL, _HEX = np.array([*b"null"], np.uint8), np.array([*b"0123456789abcdef"], np.uint8)
_TRIPLES = np.array([*b"".join(b"%03d " % number for number in range(1000))], np.uint8)
_SIGNIFICANT = np.array([len(f"{number:03}".rstrip("0")) for number in range(1000)], np.uint8)
_encode_lines = msgspec.json.Encoder().encode_lines


class Slot(IntEnum):
    """What a template's gap is filled with."""

    WORD = 0
    """JSON text that ``Words.written`` has taken."""
    TEXT = 1
    """Text that ``Words.texts`` has taken, in quotes, or null."""
    INTEGER = 2
    MILLIONTHS = 3
    """Written with up to six decimals."""
    SHARE = 4
    """The same, and null where it is negative."""
    HEX = 5
    """Eight hexadecimal digits as text, and null for 0."""


class Words:
    """Gathers the text that fills slots. A cell is ``start << _LENGTH_BITS | length``, or -1."""

    def __init__(self) -> None:
        self._parts: list[Bytes] = []
        self._size = 0

    def written(self, words: Spans[Any]) -> Ints:
        """A cell for each piece of JSON text."""
        self._parts.append(words.data)
        cells = (words.starts + self._size) << _LENGTH_BITS | words.lengths
        self._size += len(words.data)
        return cells

    def texts(self, values: Sequence[str | None]) -> Ints:
        """A cell for each text."""
        if isinstance(values, Texts) and not _may_need_escapes(values.data):
            return self.written(values)
        lines = np.frombuffer(bytearray(_encode_lines([*values])), np.uint8)
        ends = np.flatnonzero(lines == _NEWLINE)
        starts = np.append(0, ends + 1)[:-1]
        lengths = np.where(lines[starts] == _QUOTE, ends - starts - 2, -1)
        return self.written(Texts(lines, starts + 1, lengths))

    def joined(self) -> Bytes:
        return np.concatenate([*self._parts, np.zeros(_CHUNK, np.uint8)])


class Template:
    """The text of a line, as literal parts and slots.

    >>> words = Words()
    >>> names = words.texts(["ann", None])
    >>> template = Template([b'{"name":', Slot.TEXT, b',"share":', Slot.MILLIONTHS, b"}"])
    >>> list(template.fill(words, [names, np.array([250_000, -1_000_000])]))
    [b'{"name":"ann","share":0.25}', b'{"name":null,"share":-1.0}']
    """

    def __init__(self, parts: Sequence[bytes | Slot]) -> None:
        text, ends = b"", [0]
        for part in [*parts, b"\n"]:
            if isinstance(part, Slot):
                ends.append(len(text))
            else:
                text += part
        slots = np.array([part for part in parts if isinstance(part, Slot)], np.int64)
        self._form = (
            np.frombuffer(text + bytes(_CHUNK), np.uint8),
            np.array([*ends, len(text)]),
            slots,
        )

    def fill(self, words: Words, columns: Sequence[Ints]) -> Strings:
        """One line a row, from a column for each slot. The buffer has a line break after each."""
        text, _, slots = self._form
        cells, rows = np.array(columns, np.int64), len(columns[0])
        room = _word_bytes(slots, cells) + _LONGEST_NUMBER * cells.size + len(text) * rows
        out, starts = np.empty(room + _CHUNK, np.uint8), np.zeros(rows + 1, np.int64)
        _fill(self._form, words.joined(), cells, out, starts)
        return Strings(out[: starts[-1]], starts[:-1], starts[1:] - starts[:-1] - 1)


@kernel
def _may_need_escapes(data: Bytes) -> bool:
    found = False
    for at in range(len(data)):
        found |= (data[at] < _SPACE) | (data[at] == _QUOTE) | (data[at] == _BACKSLASH)
    return found


@kernel
def _word_bytes(slots: Ints, cells: Ints) -> int:
    total = 0
    for slot in range(len(slots)):
        for row in range(cells.shape[1] if slots[slot] <= Slot.TEXT.value else 0):
            total += max(cells[slot, row], 0) & _LENGTH
    return total


@step
def _copy(source: Bytes, start: int, end: int, out: Bytes, at: int) -> int:
    copy_bytes(source, start, _CHUNK, out, at)
    if end - start > _CHUNK:
        copy_bytes(source, start, end - start, out, at)
    return at + end - start


@step
def write_digits(value: np.uint64, out: Bytes, at: int) -> int:
    """Returns where they end."""
    # Unsigned numbers divide without a correction, and index without a check for the sign.
    ten = np.uint64(10)
    end, rest = at + 1, value // ten
    while rest:
        end, rest = end + 1, rest // ten
    for place in range(end - 1, at - 1, -1):
        out[np.uint64(place)], value = _ZERO + value % ten, value // ten
    return end


@step
def _millionths(value: np.uint64, out: Bytes, at: int) -> int:
    thousand = np.uint64(1000)
    units = value // thousand // thousand
    if units < np.uint64(10):
        out[np.uint64(at)], at = _ZERO + units, at + 1
    else:
        at = write_digits(units, out, at)
    high, low = value // thousand % thousand, value % thousand
    out[np.uint64(at)] = _POINT
    copy_bytes(_TRIPLES, 4 * int(np.int64(high)), 4, out, at + 1)
    copy_bytes(_TRIPLES, 4 * int(np.int64(low)), 4, out, at + 4)
    return at + 1 + int(max(1, _SIGNIFICANT[high], (3 + _SIGNIFICANT[low]) * (low != 0)))


@step
def _number(slot: int, cell: int, out: Bytes, at: int) -> int:
    if (slot == Slot.SHARE.value and cell < 0) or (slot == Slot.HEX.value and cell == 0):
        copy_bytes(_NULL, 0, 4, out, at)
        return at + 4
    if slot == Slot.HEX.value:
        out[at] = out[at + 9] = _QUOTE
        for digit in range(8):
            out[np.uint64(at + 8 - digit)] = _HEX[cell >> 4 * digit & 15]
        return at + 10
    out[np.uint64(at)] = _MINUS
    size, at = np.uint64(abs(cell)), at + (cell < 0)
    return write_digits(size, out, at) if slot == Slot.INTEGER.value else _millionths(size, out, at)


@step
def _word(quoted: bool, cell: int, words: Bytes, out: Bytes, at: int) -> int:
    if cell < 0:
        copy_bytes(_NULL, 0, 4, out, at)
        return at + 4
    start, out[np.uint64(at)] = cell >> _LENGTH_BITS, _QUOTE
    at = _copy(words, start, start + (cell & _LENGTH), out, at + quoted)
    out[np.uint64(at)] = _QUOTE
    return at + quoted


@kernel
def _fill(
    form: tuple[Bytes, Ints, Ints], words: Bytes, cells: Ints, out: Bytes, starts: Ints
) -> None:
    text, ends, slots = form
    at = 0
    for row in range(cells.shape[1]):
        for slot in range(len(slots)):
            at, cell = _copy(text, ends[slot], ends[slot + 1], out, at), cells[slot, row]
            if slots[slot] <= Slot.TEXT.value:
                at = _word(slots[slot] == Slot.TEXT.value, cell, words, out, at)
            else:
                at = _number(slots[slot], cell, out, at)
        at = starts[row + 1] = _copy(text, ends[-2], ends[-1], out, at)
