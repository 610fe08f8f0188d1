"""MessagePack, as kernels read and write it. Their cache misses a change that is made only here.

The library turns a list into one buffer, and back, quicker than anything else does.
"""

import numpy as np

from engine.arrays import Bytes
from engine.compiled import step

NIL, BIN32, UINT32, ARRAY32 = 0xC0, 0xC6, 0xCE, 0xDD
MAP = 0x80
"""With the number of its keys added, the marker of a small map."""
_SHORT_TEXT = 0xA0
_SIZES = np.zeros(256, np.uint8)
"""How many bytes follow each marker: of binary data, numbers, text, lists and maps."""
_SIZES[[0xC4, 0xCC, 0xD9]], _SIZES[[0xC5, 0xCD, 0xDA, 0xDC, 0xDE]] = 1, 2
_SIZES[[BIN32, UINT32, 0xDB, ARRAY32, 0xDF]] = 4


@step
def is_string(marker: int) -> bool:
    """Whether it marks text, binary data or nil."""
    return _SHORT_TEXT <= marker <= NIL or 0xC4 <= marker <= BIN32 or 0xD9 <= marker <= 0xDB


@step
def read_head(data: Bytes, at: int) -> tuple[int, int]:
    """The number, length or count that an item begins with, and where that head ends."""
    marker = int(data[np.uint64(at)])
    if marker < NIL:
        return marker & (0x7F if marker < MAP else 0x0F if marker < _SHORT_TEXT else 0x1F), at + 1
    number, end = 0, at + 1 + int(_SIZES[marker])
    for byte in range(at + 1, end):
        number = number << 8 | data[byte]
    return number, end


@step
def write_head(out: Bytes, at: int, marker: int, number: int) -> int:
    """One of the heads whose number has four bytes. Returns its end."""
    out[at] = marker
    for byte in range(4):
        out[at + 4 - byte] = number >> 8 * byte & 0xFF
    return at + 5
