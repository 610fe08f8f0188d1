"""Ids as numbers: the hashes under which state is kept, and the partition of a receiver."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from engine.arrays import Bytes, Ints
from engine.compiled import kernel

NO_ID = 0

_MURMUR_SEED = 0x9747B28C
_MURMUR_FACTOR = 0x5BD1E995
_WORD = 0xFFFFFFFF


def hashes(ids: Sequence[str | None]) -> Ints:
    """A 64-bit hash of each id, the same in every process and release, or ``NO_ID``."""
    if ids and ids[0] is None and ids.count(None) == len(ids):
        return np.full(len(ids), NO_ID)
    try:
        digests = map(xxh3_64_intdigest, map(str.encode, ids))  # type: ignore[arg-type]
        return np.fromiter(digests, np.uint64, len(ids)).view(np.int64)
    except TypeError:
        mixed = [NO_ID if id_ is None else xxh3_64_intdigest(id_.encode()) for id_ in ids]
        return np.array(mixed, np.uint64).view(np.int64)


def partitions_of(keys: Sequence[str], partitions: int) -> Ints:
    """Where Kafka's default partitioner puts each key: murmur2(key) mod the partition count."""
    joined = "".join(keys)
    lengths = map(len, keys if joined.isascii() else map(str.encode, keys))
    out = np.fromiter(lengths, np.int64, len(keys))
    _murmur2(np.frombuffer(joined.encode(), np.uint8), out)
    return (out & 0x7FFFFFFF) % partitions


@kernel
def _murmur2(data: Bytes, lengths: Ints) -> None:
    """Replace the length of each key in ``data`` by its hash."""
    at = 0
    for row in range(len(lengths)):
        end, state = at + lengths[row], _MURMUR_SEED ^ lengths[row]
        while at < end:
            word, size = 0, min(4, end - at)
            for byte in range(size):
                word |= data[at + byte] << 8 * byte
            at += size
            if size == 4:
                word = word * _MURMUR_FACTOR & _WORD
                state = (state * _MURMUR_FACTOR ^ (word ^ word >> 24) * _MURMUR_FACTOR) & _WORD
            else:
                state = (state ^ word) * _MURMUR_FACTOR & _WORD
        state = (state ^ state >> 13) * _MURMUR_FACTOR & _WORD
        lengths[row] = state ^ state >> 15
