"""Many byte strings in one buffer, so that ids, keys and records need no Python object each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import msgspec
import numpy as np

from engine.arrays import Bytes, Ints
from engine.compiled import copy_bytes, kernel
from stream_app.events.msgpack_steps import ARRAY32, BIN32, NIL, is_string, read_head, write_head

_NEWLINE = 10
_encode_into, _decode = msgspec.msgpack.Encoder().encode_into, msgspec.msgpack.decode


@dataclass(frozen=True, slots=True)
class Strings(Sequence[bytes | None]):
    """Row ``i`` is the ``lengths[i]`` bytes from ``starts[i]``. A length of -1 is ``None``.

    >>> list(Strings.of(["ann", None, b"bo"]).take(np.array([2, 1, 0])))
    [b'bo', None, b'ann']
    """

    data: Bytes
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, values: "AnyStrings") -> "Strings":
        if isinstance(values, Strings):
            return values
        _encode_into(values, packed := bytearray())
        data, (starts, lengths) = np.frombuffer(packed, np.uint8), np.empty((2, len(values)), int)
        if not _locate(data, starts, lengths):
            raise TypeError("expected only text, bytes and None")
        return cls(data, starts, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[bytes | None]:
        packed = np.empty(5 + 5 * len(self) + self.nbytes, np.uint8)
        values: list[bytes | None] = _decode(packed.data[: _pack(*self.arrays, packed)])
        return iter(values)

    @overload
    def __getitem__(self, rows: int) -> bytes | None: ...
    @overload
    def __getitem__(self, rows: slice) -> "Strings": ...
    def __getitem__(self, rows: int | slice) -> "Strings | bytes | None":
        if isinstance(rows, slice):
            return self.take(rows)
        start, length = self.starts[rows], self.lengths[rows]
        return None if length < 0 else self.data[start : start + length].tobytes()

    @property
    def arrays(self) -> tuple[Bytes, Ints, Ints]:
        return self.data, self.starts, self.lengths

    @property
    def nbytes(self) -> int:
        return int(np.maximum(self.lengths, 0).sum())

    def take(self, rows: Ints | slice) -> "Strings":
        return Strings(self.data, self.starts[rows], self.lengths[rows])

    def lines(self) -> Bytes:
        """All of them, each with a line break after it."""
        _join(*self.arrays, lines := np.empty(self.nbytes + len(self), np.uint8))
        return lines


AnyStrings = Sequence[str | bytes | None]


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
def _pack(data: Bytes, starts: Ints, lengths: Ints, out: Bytes) -> int:
    at = write_head(out, 0, ARRAY32, len(starts))
    for row, length in enumerate(lengths):
        if length < 0:
            out[at], at = NIL, at + 1
        else:
            at = write_head(out, at, BIN32, length)
            copy_bytes(data, starts[row], length, out, at)
            at += length
    return at


@kernel
def _join(data: Bytes, starts: Ints, lengths: Ints, out: Bytes) -> None:
    at = 0
    for row, start in enumerate(starts):
        copy_bytes(data, start, max(lengths[row], 0), out, at)
        at += max(lengths[row], 0) + 1
        out[at - 1] = _NEWLINE
