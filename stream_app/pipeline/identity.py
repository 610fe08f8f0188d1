"""Ids as numbers: the hashes under which state is kept, and the partition of a receiver."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Bytes, Ints
from engine.compiled import kernel, step
from stream_app.events.strings import AnyStrings, Strings, Texts

NO_ID = 0

_SIP_START = 0x736F6D6570736575, 0x646F72616E646F6D, 0x6C7967656E657261, 0x7465646279746573
_MURMUR_SEED = 0x9747B28C
_MURMUR_FACTOR = 0x5BD1E995
_WORD = 0xFFFFFFFF


def hashes(ids: AnyStrings) -> Ints:
    """SipHash-1-3 of each id with the key 0, or ``NO_ID``.

    Stored state depends on it. It is a strong hash, so that nobody can make up a name that passes
    for a trusted sender's.
    """
    _siphash(*Strings.of(ids).arrays, out := np.empty(len(ids), np.int64))
    return out


def message_names(ids: Sequence[str | None], times: Ints) -> Sequence[str]:
    """What a verdict calls each message: its id, or for one without, ``@`` and its microsecond."""
    if not len((texts := Texts.of(ids)).missing):
        return texts
    return [id_ or f"@{time}" for id_, time in zip(ids, times.tolist(), strict=True)]


def routes(keys: AnyStrings) -> Ints:
    """The murmur2 of each key, without its sign."""
    _murmur2(*Strings.of(keys).arrays, out := np.empty(len(keys), np.int64))
    return out


def partitions_of(keys: AnyStrings, partitions: int) -> Ints:
    """Where Kafka's default partitioner puts each key."""
    return routes(keys) % partitions


@step
def _little_endian(data: Bytes, at: int, size: int) -> int:
    word = 0
    if at + 8 <= len(data):  # Eight steps compile to one load.
        for byte in range(8):
            word |= data[np.uint64(at + byte)] << 8 * byte
        return word & ~(-1 << 4 * size << 4 * size)
    for byte in range(size):
        word |= data[np.uint64(at + byte)] << 8 * byte
    return word


@step
def _rotated(word: int, bits: int) -> int:
    return word << bits | word >> 64 - bits & (1 << bits) - 1


@step
def _added(a: int, b: int) -> int:
    """A sum that wraps around, which for signed numbers the compiler may assume it never does."""
    return int(np.int64(np.uint64(a) + np.uint64(b)))


@step
def _sip_round(a: int, b: int, c: int, d: int) -> tuple[int, int, int, int]:
    a, c = _added(a, b), _added(c, d)
    a, b, d = _rotated(a, 32), _rotated(b, 13) ^ a, _rotated(d, 16) ^ c
    c, a = _added(c, b), _added(a, d)
    return a, _rotated(b, 17) ^ c, _rotated(c, 32), _rotated(d, 21) ^ a


@kernel
def _siphash(data: Bytes, starts: Ints, lengths: Ints, out: Ints) -> None:
    for row in range(len(out)):
        start, length, out[row] = starts[row], lengths[row], NO_ID
        if length <= 0:
            continue
        a, b, c, d = _SIP_START
        for done in range(0, length + 1, 8):
            word = _little_endian(data, start + done, min(8, length - done))
            word |= length << 56 if length - done < 8 else 0
            a, b, c, d = _sip_round(a, b, c, d ^ word)
            a ^= word
        c ^= 0xFF
        for _ in range(3):
            a, b, c, d = _sip_round(a, b, c, d)
        out[row] = a ^ b ^ c ^ d


@kernel
def _murmur2(data: Bytes, starts: Ints, lengths: Ints, out: Ints) -> None:
    for row in range(len(out)):
        at, end, state = starts[row], starts[row] + lengths[row], _MURMUR_SEED ^ lengths[row]
        while at < end:
            size = min(4, end - at)
            word = _little_endian(data, at, size)
            at += size
            if size == 4:
                word = word * _MURMUR_FACTOR & _WORD
                state = (state * _MURMUR_FACTOR ^ (word ^ word >> 24) * _MURMUR_FACTOR) & _WORD
            else:
                state = (state ^ word) * _MURMUR_FACTOR & _WORD
        state = (state ^ state >> 13) * _MURMUR_FACTOR & _WORD
        out[row] = (state ^ state >> 15) & _WORD >> 1
