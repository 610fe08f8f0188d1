"""MessagePack, as kernels read and write it. Their cache misses a change that is made only here.

The library turns a list into one buffer, and back, quicker than anything else does.
"""

import numpy as np

from engine.arrays import Bytes
from engine.compiled import as_float, step

NIL, FALSE, TRUE = 0xC0, 0xC2, 0xC3
BIN8, BIN32, UINT32, STR8, ARRAY32 = 0xC4, 0xC6, 0xCE, 0xD9, 0xDD
ONE_ITEM = 0x91
"""The marker of a list of one."""
MAP = 0x80
"""With the number of its keys added, the marker of a small map."""
_SHORT_LIST, _SHORT_TEXT, _FLOAT64, _INT8, _SMALL_NEGATIVE = 0x90, 0xA0, 0xCB, 0xD0, 0xE0
_SIZES = np.zeros(256, np.uint8)
"""How many bytes follow each marker: of binary data, numbers, text, lists and maps."""
_SIZES[[BIN8, 0xCC, _INT8, STR8]], _SIZES[[0xC5, 0xCD, 0xD1, 0xDA, 0xDC, 0xDE]] = 1, 2
_SIZES[[BIN32, UINT32, 0xD2, 0xDB, ARRAY32, 0xDF]], _SIZES[[_FLOAT64, 0xCF, 0xD3]] = 4, 8
_EXTENSION8, _EXTENSION32 = 0xC7, 0xC9
_SIZES[_EXTENSION8 : _EXTENSION32 + 1] = 1, 2, 4


@step
def is_string(marker: int) -> bool:
    """Whether it marks text, binary data or nil."""
    return _SHORT_TEXT <= marker <= NIL or BIN8 <= marker <= BIN32 or STR8 <= marker <= 0xDB


@step
def is_number(marker: int) -> bool:
    return marker < MAP or _FLOAT64 <= marker <= 0xD3 or marker >= _SMALL_NEGATIVE


@step
def is_unsigned(marker: int) -> bool:
    return marker < MAP or _FLOAT64 < marker < _INT8


@step
def is_list(marker: int) -> bool:
    return _SHORT_LIST <= marker < _SHORT_TEXT or 0xDC <= marker <= ARRAY32


@step
def is_map(marker: int) -> bool:
    return MAP <= marker < _SHORT_LIST or 0xDE <= marker <= 0xDF


@step
def read_head(data: Bytes, at: int) -> tuple[int, int]:
    """The number, length or count that an item begins with, and where that head ends."""
    marker = int(data[np.uint64(at)])
    if marker < NIL:
        return marker & (0x7F if marker < MAP else 0x0F if marker < _SHORT_TEXT else 0x1F), at + 1
    number, end = 0, at + 1 + int(_SIZES[marker])
    for byte in range(at + 1, end):
        number = number << 8 | data[np.uint64(byte)]
    return number, end


@step
def read_number(data: Bytes, at: int) -> tuple[float, int]:
    marker = int(data[np.uint64(at)])
    bits, end = read_head(data, at)
    if marker == _FLOAT64:
        return as_float(bits), end
    if marker < _INT8:
        return float(np.uint64(bits)), end
    unused = 64 - 8 * (end - at - 1)
    return float(marker - 256 if marker >= _SMALL_NEGATIVE else bits << unused >> unused), end


@step
def skip(data: Bytes, at: int) -> int:
    """Where an item ends, with all that it holds."""
    items = 1
    while items:
        marker = int(data[np.uint64(at)])
        items -= 1
        if _SHORT_TEXT <= marker < NIL or marker == _FLOAT64:
            at += 9 if marker == _FLOAT64 else 1 + marker - _SHORT_TEXT
            continue
        count, at = read_head(data, at)
        at += (count + 1) * (_EXTENSION8 <= marker <= _EXTENSION32) + count * is_string(marker)
        items += count * (is_list(marker) + 2 * is_map(marker))
    return at


@step
def write_head(out: Bytes, at: int, marker: int, number: int) -> int:
    """One of the heads whose number has four bytes. Returns its end."""
    out[at] = marker
    for byte in range(4):
        out[at + 4 - byte] = number >> 8 * byte & 0xFF
    return at + 5


@step
def write_string_head(out: Bytes, at: int, marker: int, length: int) -> int:
    """The marker is ``STR8`` or ``BIN8``, and a length of -1 is nil. Returns the head's end."""
    if length < 0 or (length < 32 and marker == STR8):
        out[at] = NIL if length < 0 else _SHORT_TEXT + length
        return at + 1
    if length > 255:
        return write_head(out, at, marker + 2, length)
    out[at], out[at + 1] = marker, length
    return at + 2
