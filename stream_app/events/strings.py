"""Many strings in one buffer, so that ids, keys and records need no Python object each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar, overload

import msgspec
import numpy as np

from engine.arrays import Bytes, Ints
from engine.compiled import copy_bytes, kernel
from stream_app.events.msgpack_steps import (
    ARRAY32,
    BIN8,
    NIL,
    STR8,
    is_string,
    read_head,
    write_head,
    write_string_head,
)

Item = TypeVar("Item")
AnyStrings = Sequence[str | bytes | None]

_NEWLINE = 10
_encode_into, _decode = msgspec.msgpack.Encoder().encode_into, msgspec.msgpack.decode


@dataclass(eq=False)
class Spans(Sequence[Item]):
    """Row ``i`` is the ``lengths[i]`` bytes from ``starts[i]``. A length of -1 is ``None``.

    It is never changed, and is equal to the list of its items.
    """

    MARKER: ClassVar[int]

    data: Bytes
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, values: AnyStrings) -> Self:
        if isinstance(values, Spans):
            return values if isinstance(values, cls) else cls(*values.arrays)
        _encode_into(values, packed := bytearray())
        return cls.unpacked(packed)

    @classmethod
    def unpacked(cls, packed: bytearray) -> Self:
        """From a list in MessagePack."""
        data = np.frombuffer(packed, np.uint8)
        starts, lengths = np.empty((2, _count(data)), np.int64)
        if not _locate(data, starts, lengths):
            raise TypeError("expected only text, bytes and None")
        return cls(data, starts, lengths)

    @classmethod
    def blank(cls, rows: int, length: int = -1) -> Self:
        """Only ``None``, or with the length 0 only empty strings."""
        return cls(np.empty(0, np.uint8), np.zeros(rows, np.int64), np.full(rows, length))

    @classmethod
    def concatenate(cls, parts: Sequence[AnyStrings]) -> Self:
        """In a new buffer that holds nothing else."""
        spans = [*map(cls.of, parts)]
        lengths = np.concatenate([part.lengths for part in spans])
        data, starts = np.empty(_size(lengths), np.uint8), np.empty(len(lengths), np.int64)
        row = at = 0
        for part in spans:
            row, at = row + len(part), _join(*part.arrays, False, data, starts[row:], at)
        return cls(data, starts, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Item]:
        items: list[Item] = _decode(self.packed())
        return iter(items)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | Spans) and [*self] == [*other]

    @overload
    def __getitem__(self, rows: int) -> Item: ...
    @overload
    def __getitem__(self, rows: slice) -> Self: ...
    def __getitem__(self, rows: int | slice) -> Self | Item:
        return self.take(rows) if isinstance(rows, slice) else self._item(rows)

    @property
    def arrays(self) -> tuple[Bytes, Ints, Ints]:
        return self.data, self.starts, self.lengths

    @cached_property
    def nbytes(self) -> int:
        return _size(self.lengths)

    @property
    def missing(self) -> Ints:
        """The rows that are ``None`` or empty."""
        return (self.lengths <= 0).nonzero()[0]

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.data, self.starts[rows], self.lengths[rows])

    def packed(self) -> memoryview:
        """As a list in MessagePack."""
        out = np.empty(5 + 5 * len(self) + self.nbytes, np.uint8)
        return out.data[: _pack(*self.arrays, self.MARKER, out)]

    def lines(self) -> Bytes:
        """All of them, each with a line break after it."""
        lines = np.empty(self.nbytes + len(self), np.uint8)
        _join(*self.arrays, True, lines, np.empty(len(self), np.int64), 0)
        return lines

    def _item(self, row: int) -> Any:
        start, length = self.starts[row], self.lengths[row]
        return None if length < 0 else self.data[start : start + length].tobytes()


class Strings(Spans[bytes | None]):
    """
    >>> list(Strings.of(["ann", None, b"bo"]).take(np.array([2, 1, 0])))
    [b'bo', None, b'ann']
    """

    MARKER = BIN8


class Texts(Spans[Any]):
    """Its items are text, and are made only if they are asked for."""

    MARKER = STR8

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __repr__(self) -> str:
        return repr(self._items)

    def never_none(self) -> Self:
        """With empty text in place of ``None``."""
        return type(self)(self.data, self.starts, np.maximum(self.lengths, 0))

    @cached_property
    def _items(self) -> list[str | None]:
        return [*super().__iter__()]

    def _item(self, row: int) -> str | None:
        return self._items[row]


@kernel
def _count(packed: Bytes) -> int:
    return read_head(packed, 0)[0]


@kernel
def _locate(packed: Bytes, starts: Ints, lengths: Ints) -> bool:
    _, at = read_head(packed, 0)
    for row in range(len(starts)):
        if not is_string(packed[at]):
            return False
        length, starts[row] = read_head(packed, at)
        lengths[row], at = -1 if packed[at] == NIL else length, starts[row] + length
    return True


@kernel
def _size(lengths: Ints) -> int:
    size = 0
    for row in range(len(lengths)):
        size += max(lengths[row], 0)
    return size


@kernel
def _pack(data: Bytes, starts: Ints, lengths: Ints, marker: int, out: Bytes) -> int:
    at = write_head(out, 0, ARRAY32, len(starts))
    for row, length in enumerate(lengths):
        at = write_string_head(out, at, marker, length)
        if length > 0:
            copy_bytes(data, starts[row], length, out, at)
            at += length
    return at


@kernel
def _join(
    data: Bytes, starts: Ints, lengths: Ints, breaks: bool, out: Bytes, new_starts: Ints, at: int
) -> int:
    for row, start in enumerate(starts):
        copy_bytes(data, start, max(lengths[row], 0), out, at)
        new_starts[row], at = at, at + max(lengths[row], 0) + breaks
        if breaks:
            out[at - 1] = _NEWLINE
    return at
