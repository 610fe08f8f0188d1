"""Input is decided in slices: a backlog one by one, and several partitions' trickles at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from engine.arrays import Ints
from stream_app.broker.classifier.context import Context
from stream_app.broker.classifier.partition import Partition
from stream_app.events.columns import runs
from stream_app.events.records import Kind, Records
from stream_app.pipeline.classifier import decide
from stream_app.state.log import Fetched

MOST_ROWS = 8192
"""A slice can hold a whole fetch of short messages."""
_MOST_COMMAS = 30_000
_SHORT_RECORD_BYTES = 400
_SMALL_BYTES = 64 << 10


class Slice(NamedTuple):
    partition: Partition
    fetched: Fetched
    records: Records
    rest: Fetched
    """What was fetched beyond it."""


def cut(fetched: Fetched, rows: int) -> Fetched:
    """At most so many records, and fewer if they list many receivers."""
    part = fetched.first(rows)
    if part.values.lengths.max(initial=0) > _SHORT_RECORD_BYTES:
        commas = np.cumsum([(value or b"").count(b",") for value in part.values])
        return part.first(max(1, int(commas.searchsorted(_MOST_COMMAS))))
    return part


def have_room(slices: Sequence[Slice]) -> bool:
    """Whether they are so small that it pays to decide one more with them."""
    return sum(each.fetched.values.nbytes for each in slices) < _SMALL_BYTES


def take(context: Context, slices: Sequence[Slice]) -> list[Ints]:
    """Decide slices of different partitions, for their next commits. Gives each one's dates."""
    if not any(each.records for each in slices):
        for each in slices:
            each.partition.note_input(each.fetched, [], 0)
        return [each.records.timestamps for each in slices]
    records = Records.concatenate([each.records for each in slices])
    messages, origins, fields = context.live.reader.traced_messages(records)
    dead, ends = fields.dead_letters(Kind.MESSAGES), np.cumsum([len(s.records) for s in slices])
    counts = _counts(origins, ends)
    skipped = _counts(np.sort(fields.skipped), ends)
    decisions, outcomes = decide([each.partition.classifier() for each in slices], messages, counts)
    written = context.written(decisions, [len(outcome.decisions) for outcome in outcomes])
    parts = [messages.part(rows) for rows in runs(counts)]
    for at, (partition, fetched, *_) in enumerate(slices):
        own = [letter for letter in dead if letter.origin["partition"] == partition.number]
        partition.note_input(fetched, own, skipped[at])
        partition.keep(parts[at], outcomes[at], written[at])
    return [part.time for part in parts]


def _counts(rows: Ints, ends: Ints) -> list[int]:
    """How many of these sorted rows lie in each slice."""
    counts: list[int] = np.diff(rows.searchsorted(ends), prepend=0).tolist()
    return counts
