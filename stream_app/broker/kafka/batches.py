"""Kafka's record batches, read and written whole.

The clients make several Python objects for each record, which costs about as much as deciding
the message. The layout is that of https://kafka.apache.org/documentation/#recordbatch.
"""

import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from aiokafka import codec
from crc32c import crc32c

from engine.arrays import Bytes, Ints, with_room
from engine.compiled import copy_bytes, kernel, step
from stream_app.errors import ServiceError
from stream_app.events.strings import AnyStrings, Strings
from stream_app.state.log import Fetched

MAX_BATCH_BYTES = 1_048_588
"""Kafka's default ``max.message.bytes``, which bounds a whole batch of records."""
_HEADER = struct.Struct(">qiibIhiqqqhii")
_PREFIX = struct.Struct(">qii")
"""Base offset, length and leader epoch."""
_UNCOUNTED = 12
"""The length leaves out the base offset and itself."""
_CRC_AT, _CHECKED_FROM = 17, 21
_MAGIC = 2
_CODEC, _APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20
_DECOMPRESS = {
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}
_RECORD_OVERHEAD = 24
"""The most that a record without headers needs beside its key and value."""
MAX_PAYLOAD_BYTES = MAX_BATCH_BYTES - _HEADER.size - _RECORD_OVERHEAD
"""The largest key and value, together, that a batch takes."""
_MOST_UNPACKED_BYTES = 2 << 20
"""A megabyte of compressed batches can hold hundreds. What is left over is fetched again."""
_SMALL_BATCH_BYTES = 1 << 16
"""A batch that outgrows this gets all its room at once."""


def decode(data: bytes, start: int, aborted: Sequence[tuple[int, int]] = ()) -> Fetched:
    """Read a fetch response, without markers and without the transactions that were aborted.

    ``aborted`` gives the producer id and first offset of each, as the broker lists them.
    """
    upcoming = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting: set[int] = set()
    view, at, end, unpacked = memoryview(data), 0, start, 0
    bodies, batches = [], []
    while at + _HEADER.size <= len(data) and unpacked < _MOST_UNPACKED_BYTES:
        base, length, _, magic, crc, flags, last, first_time, max_time, producer, _, _, count = (
            _HEADER.unpack_from(data, at)
        )
        batch, at = view[at : at + _UNCOUNTED + length], at + _UNCOUNTED + length
        if at > len(data):
            break  # The broker cuts the last batch at the size that was asked for.
        if magic != _MAGIC or crc32c(batch[_CHECKED_FROM:]) != crc:
            raise ServiceError(f"the batch at offset {base} is corrupt, or older than Kafka 0.11")
        end = max(end, base + last + 1)
        while upcoming and upcoming[-1][1] <= base + last:
            aborting.add(upcoming.pop()[0])
        if flags & _CONTROL:
            aborting.discard(producer)
        elif count and not (flags & _TRANSACTIONAL and producer in aborting):
            body = batch[_HEADER.size :]
            bodies.append(_DECOMPRESS[flags & _CODEC](bytes(body)) if flags & _CODEC else body)
            unpacked += len(bodies[-1])
            stamped = flags & _APPEND_TIME
            batches.append((count, base, max_time if stamped else first_time, not stamped))

    table = np.array(batches, np.int64).reshape(-1, 4)
    records = np.frombuffer(bytearray().join(bodies), np.uint8)
    _read_records(records, table, found := np.empty((6, int(table[:, 0].sum())), np.int64))
    # The first batch may begin before the offset that was asked for.
    offsets, timestamps, *spans = found[:, found[0].searchsorted(start) :]
    keys, values = Strings(records, *spans[:2]), Strings(records, *spans[2:])
    return Fetched(start, end, values, offsets, timestamps, keys)


def leader_epochs(data: bytes) -> list[tuple[int, int]]:
    """The first offset and the epoch of each leader that wrote part of a fetch response."""
    epochs: list[tuple[int, int]] = []
    at = 0
    while at + _PREFIX.size <= len(data):
        base, length, epoch = _PREFIX.unpack_from(data, at)
        if not epochs or epoch != epochs[-1][1]:
            epochs.append((base, epoch))
        at += _UNCOUNTED + length
    return epochs


@dataclass(slots=True)
class Batch:
    """Records for one partition. Their header is blank until a producer seals them."""

    stamp_ms: int | None = None
    count: int = 0
    size: int = _HEADER.size
    room: Bytes = field(default_factory=lambda: np.empty(_HEADER.size, np.uint8))

    @property
    def data(self) -> memoryview:
        return self.room.data[: self.size]

    def fill(self, values: Strings, keys: Strings, first: int) -> int:
        """Add the records that fit, from the first on. Returns the first that did not."""
        needed = self.size + values.nbytes + keys.nbytes + _RECORD_OVERHEAD * len(values)
        self.room = with_room(self.room, needed if needed < _SMALL_BATCH_BYTES else MAX_BATCH_BYTES)
        place = self.room, self.size, self.count - first
        end, self.size = _write_records(values.arrays, keys.arrays, first, *place)
        self.count += end - first
        return end

    def seal(self, producer: int, epoch: int, sequence: int, *, transactional: bool) -> None:
        # Never an event's time: brokers reject records dated an hour ahead.
        now, flags = self.stamp_ms or time.time_ns() // 1_000_000, _TRANSACTIONAL * transactional
        front = 0, self.size - _UNCOUNTED, -1, _MAGIC, 0, flags, self.count - 1
        _HEADER.pack_into(self.data, 0, *front, now, now, producer, epoch, sequence, self.count)
        struct.pack_into(">I", self.data, _CRC_AT, crc32c(self.data[_CHECKED_FROM:]))


def append(
    batches: list[Batch],
    values: AnyStrings,
    keys: AnyStrings | None = None,
    stamp_ms: int | None = None,
) -> list[Batch]:
    """Fill up the last of some batches, and add more as needed. ``None`` is a tombstone.

    They are stamped with the time at which they are sent, unless one is given.
    """
    values, keys = Strings.of(values), Strings.of(keys or [None] * len(values))
    if len(keys) != len(values):
        raise ValueError(f"{len(values)} values have {len(keys)} keys")
    done = batches[-1].fill(values, keys, 0) if batches else 0
    while done < len(values):
        done = (batch := Batch(stamp_ms)).fill(values, keys, done)
        if not batch.count:
            raise ServiceError(f"a record of {values.lengths[done]:,} bytes is too large for Kafka")
        batches.append(batch)
    return batches


def warm_up() -> None:
    """Load or compile the kernels, so that no transaction has to wait for that."""
    [batch] = append([], [b"value"], ["key"])
    batch.seal(0, 0, 0, transactional=False)
    list(decode(bytes(batch.data), 0).values)


@step
def _read_varint(data: Bytes, at: int) -> tuple[int, int]:
    zigzag, shift = 0, 0
    while True:
        byte = int(data[at])
        at += 1
        zigzag |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return (zigzag >> 1) ^ -(zigzag & 1), at


@step
def _write_varint(out: Bytes, at: int, number: int) -> int:
    zigzag = (number << 1) ^ (number >> 63)
    while zigzag >= 0x80:
        out[at] = zigzag & 0x7F | 0x80
        zigzag >>= 7
        at += 1
    out[at] = zigzag
    return at + 1


@step
def _copy(source: Bytes, start: int, length: int, out: Bytes, at: int) -> int:
    copy_bytes(source, start, max(length, 0), out, at)
    return at + max(length, 0)


@kernel
def _read_records(records: Bytes, batches: Ints, out: Ints) -> None:
    """Find each record's offset and timestamp, and the start and length of its key and value."""
    row = following = 0
    for batch in range(len(batches)):
        for _ in range(batches[batch, 0]):
            length, at = _read_varint(records, following)
            following = at + length
            delay, at = _read_varint(records, at + 1)
            delta, at = _read_varint(records, at)
            out[0, row] = batches[batch, 1] + delta
            out[1, row] = (batches[batch, 2] + batches[batch, 3] * delay) * 1000
            out[3, row], out[2, row] = _read_varint(records, at)
            out[5, row], out[4, row] = _read_varint(records, out[2, row] + max(out[3, row], 0))
            row += 1


@step
def _varint_size(number: int) -> int:
    size = 1
    while number >= 1 << 7 * size - 1:
        size += 1
    return size


@kernel
def _write_records(
    values: tuple[Bytes, Ints, Ints],
    keys: tuple[Bytes, Ints, Ints],
    first: int,
    out: Bytes,
    size: int,
    shift: int,
) -> tuple[int, int]:
    """A record's place in its batch is its row plus ``shift``. Returns the next row and size."""
    (value_data, value_starts, value_lengths), (key_data, key_starts, key_lengths) = values, keys
    for row in range(first, len(value_starts)):
        key, value = key_lengths[row], value_lengths[row]
        payload = max(key, 0) + max(value, 0)
        if size + payload + _RECORD_OVERHEAD > len(out):
            return row, size
        numbers = _varint_size(row + shift) + _varint_size(key) + _varint_size(value)
        size = _write_varint(out, size, payload + numbers + 3)
        out[size] = out[size + 1] = 0  # No attributes, and the batch's own timestamp.
        size = _write_varint(out, size + 2, row + shift)
        size = _copy(key_data, key_starts[row], key, out, _write_varint(out, size, key))
        size = _copy(value_data, value_starts[row], value, out, _write_varint(out, size, value))
        out[size] = 0  # No headers.
        size += 1
    return len(value_starts), size
