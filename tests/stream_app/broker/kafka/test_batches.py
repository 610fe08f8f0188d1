"""The batch codec against kafka-python's, which shares no code with it."""

import pytest
from crc32c import crc32c
from hypothesis import given
from hypothesis import strategies as st
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder

from stream_app.broker.kafka.batches import (
    MAX_BATCH_BYTES,
    MAX_PAYLOAD_BYTES,
    append,
    decode,
)
from stream_app.errors import ServiceError

values = st.none() | st.binary(max_size=200) | st.sampled_from([b"x" * 63, b"y" * 64, b"z" * 8192])
keys = st.text(max_size=40) | st.sampled_from(["k" * 31, "k" * 32, "名" * 100, "k" * 70_000])


def theirs(records, base=0, producer=-1, headers=()):
    """One batch of (offset within it, key, value), stamped a millisecond apart, backwards."""
    builder = DefaultRecordBatchBuilder(2, 0, producer >= 0, producer, 0, 0, 1 << 24)
    for offset, key, value in records:
        builder.append(offset, 5000 - offset, key, value, list(headers))
    return base.to_bytes(8, "big") + bytes(builder.build())[8:]


def marker(offset, producer):
    """A control batch that compaction has emptied."""
    batch = bytearray(theirs([], offset, producer))
    batch[22] |= 0x20
    batch[17:21] = crc32c(batch[21:]).to_bytes(4, "big")
    return bytes(batch)


def read_back(batches):
    for batch in batches:
        batch.seal(7, 1, 0, transactional=True)
        assert len(batch.data) <= MAX_BATCH_BYTES
        parsed = MemoryRecords(bytes(batch.data)).next_batch()
        assert parsed.validate_crc() and parsed.is_transactional
        records = list(parsed)
        assert [record.offset for record in records] == list(range(batch.count))
        yield from ((record.key, record.value) for record in records)


@given(st.lists(st.tuples(keys, values), max_size=80), st.integers(0, 80))
def test_another_client_reads_what_is_written_in_two_parts(records, cut):
    batches = []
    for part in (records[:cut], records[cut:]):
        append(batches, [value for _, value in part], [key for key, _ in part])
    assert list(read_back(batches)) == [(key.encode(), value) for key, value in records]


def test_many_lines_are_cut_into_batches_that_fit():
    lines = [b"%d" % number * 9 for number in range(70_000)]
    batches = append(append([], lines[:9], lines[:9]), lines[9:], lines[9:])
    assert len(batches) > 1
    assert list(read_back(batches)) == list(zip(lines, lines, strict=True))


def test_a_record_too_large_for_any_batch_is_refused():
    largest = bytes(MAX_PAYLOAD_BYTES)
    assert list(read_back(append([], [largest]))) == [(None, largest)]
    with pytest.raises(ServiceError, match="too large"):
        append([], [largest], ["k"])


@given(st.lists(st.tuples(st.none() | st.binary(max_size=70), values), min_size=1, max_size=80))
def test_what_another_client_wrote_is_read(records):
    data = theirs([(n, *record) for n, record in enumerate(records)], headers=[("trace", b"id")])
    fetched = decode(data, 0)
    assert list(fetched.values) == [value for _, value in records]
    assert list(fetched.keys) == [key for key, _ in records]
    assert fetched.timestamps.tolist() == [1000 * (5000 - n) for n in range(len(records))]


def test_offsets_may_have_holes_and_begin_before_the_position():
    fetched = decode(theirs([(n, None, b"%d" % n) for n in (0, 1, 5, 9)], base=100), 101)
    assert (list(fetched.values), fetched.offsets.tolist()) == ([b"1", b"5", b"9"], [101, 105, 109])
    assert fetched.end == 110


def test_an_aborted_transaction_is_left_out_and_its_producers_next_one_is_not():
    data = theirs([(0, None, b"aborted")], 0, producer=3) + theirs([(0, None, b"other")], 1, 4)
    data += marker(2, 3) + theirs([(0, None, b"next")], 3, 3) + marker(4, 3)
    fetched = decode(data, 0, aborted=[(3, 0)])
    assert (list(fetched.values), fetched.end) == ([b"other", b"next"], 5)


def test_a_batch_that_the_broker_cut_short_waits_for_the_next_fetch():
    fetched = decode(theirs([(0, None, b"whole")]) + theirs([(0, None, b"cut")], 1)[:-2], 0)
    assert (list(fetched.values), fetched.end) == ([b"whole"], 1)


def test_a_corrupt_batch_is_refused():
    with pytest.raises(ServiceError, match="corrupt"):
        decode(theirs([(0, None, b"right")]).replace(b"right", b"wrong"), 0)
