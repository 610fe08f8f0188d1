"""All the rows of some files, in time order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from engine.arrays import Bytes, Ints
from stream_app.errors import UsageError
from stream_app.events.columns import Columns
from stream_app.events.records import DeadLetter, Kind, Origin, Records
from stream_app.files.events.reader import read_events
from stream_app.files.events.reading import Reading
from stream_app.files.events.rows import KINDS, MESSAGE, NODE, UNREADABLE, UNTIMED, Rows
from stream_app.files.events.schema import Schema
from stream_app.files.formats.grid import plain_name
from stream_app.files.options import FileOptions
from stream_app.files.sources import opened
from stream_app.files.timeline.line_order import fill_times
from stream_app.files.timeline.spool import Places, Spool
from stream_app.files.timeline.stamps import Stamper
from stream_app.settings import Settings
from stream_app.terminal import Report, unreported

CHUNK_ROWS = 16_384
"""Many, since a chunk costs a read for each stretch of the spool, and ``send`` a wait for Kafka."""
_CHUNK_BYTES = 16 << 20


@dataclass(frozen=True, slots=True)
class Chunk:
    records: dict[Kind, Records]
    dead: list[DeadLetter]
    """Rows that never became a record of any kind."""

    def split(self, rows: int) -> Iterator["Chunk"]:
        """The same in pieces of at most this many records."""
        if self.dead:
            yield Chunk({}, self.dead)
        for kind, records in self.records.items():
            for start in range(0, len(records), rows):
                yield Chunk({kind: _part(records, slice(start, start + rows))}, [])


def _part(records: Records, rows: slice) -> Records:
    def origin(row: int) -> Origin:
        return records.origin(rows.start + row)

    return Records(records.values[rows], records.timestamps[rows], origin)


@dataclass(frozen=True, slots=True)
class _Index(Columns):
    """All that memory holds of a row."""

    time: Ints
    kind: Bytes
    line: Ints
    start: Ints
    size: Ints


class Timeline:
    """Reads the files on entry, and then yields chunks that each hold one kind, in time order.

    All evidence comes before all messages. The network keeps masses by their time, so each message
    still meets the right one, and no result depends on where a chunk ends.

    With ``now``, the records are meant for Kafka, whose timestamps cannot carry line order: the
    time that an untimed row was given is written into it.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: FileOptions,
        settings: Settings,
        report: Report = unreported,
        now: int | None = None,
    ) -> None:
        self._paths, self._report, self._now = paths, report, now
        self._schema = Schema(settings, options)
        self.readings: list[Reading] = []

    def __enter__(self) -> Self:
        self._spool = Spool()
        try:
            self._read_all()
        except BaseException:
            self._spool.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()
        del self._index

    def __len__(self) -> int:
        return int(np.count_nonzero(self._kept))

    def cut(self, since: int | None, until: int | None) -> None:
        """Leave out dated rows from ``until`` on, and dated messages before ``since``."""
        times, messages = self._index.time, self._index.kind == MESSAGE
        if since is not None:
            self._kept &= ~(messages & self._dated & (times < since))
        if until is not None:
            self._kept &= ~(self._dated & (times >= until))

    def times(self, since: int | None) -> Ints:
        """The times at which something happens: those of messages, and of dated evidence."""
        times: Ints = self._index.time[self._kept & self._dated]
        if not len(times):
            times = self._index.time[self._kept & (self._index.kind == MESSAGE)]
        return times if since is None else times[times >= since]

    @property
    def left_out(self) -> int:
        return len(self._kept) - len(self)

    def __iter__(self) -> Iterator[Chunk]:
        for rows in self._in_order(UNREADABLE):
            faults = map(msgspec.msgpack.decode, self._values(rows))
            letters = (
                DeadLetter(why, self._origin(rows, at), was) for at, (why, was) in enumerate(faults)
            )
            yield Chunk({}, [*letters])
        stamp = self._stamper()
        for code, kind in enumerate(KINDS):
            for rows in self._in_order(code):
                origin = partial(self._origin, rows)
                records = Records(self._values(rows), self._index.time[rows], origin)
                if stamp:
                    records = stamp(kind, records, ~self._dated[rows])
                yield Chunk({kind: records}, [])

    def _read_all(self) -> None:
        parts, counts = [self._spooled(Rows.unreadable([]))], []
        for path in self._paths:
            with opened(path, self._schema.options.encoding) as source:
                self.readings.append(reading := Reading(source.name))
                for rows in read_events(source, self._schema, reading, len(self._paths) == 1):
                    parts.append(self._spooled(rows))
                    reading.add(rows)
                    self._report(f"Reading {source.name}", reading.counts.total())
            counts.append(reading.counts.total())
        self._check_names_were_found()
        self._index = _Index.concatenate(parts)
        self._file_ends = np.cumsum(counts)
        self._dated = self._index.time != UNTIMED
        self._kept = np.ones(len(self._index), np.bool_)
        fill_times(self._index.kind, self._index.time, self._file_ends, self._now)

    def _spooled(self, rows: Rows) -> _Index:
        return _Index(rows.time, rows.kind, rows.line, *self._spool.write(rows))

    def _check_names_were_found(self) -> None:
        """A misspelt column would otherwise be a field that is silently missing."""
        used = {plain_name(field) for reading in self.readings for field in reading.used}
        # In JSON, attributes may well be where they belong, and need no option.
        nested = any("JSON" in each.form and each.counts[NODE] for each in self.readings)
        for name in () if nested else self._schema.options.attributes:
            if plain_name(f"attributes.{name}") not in used:
                raise UsageError(f"--attributes {name}: no table of nodes has such a column")
        columns = {plain_name(at) for reading in self.readings for at in reading.used.values()}
        columns |= {*map(plain_name, self._schema.options.columns)}
        for field, column in self._schema.mapping.items():
            if plain_name(column) not in columns:
                raise UsageError(f"--map {field}={column}: no file has such a column for {field}")

    def _in_order(self, code: int) -> Iterator[Ints]:
        rows = np.flatnonzero((self._index.kind == code) & self._kept)
        if code != UNREADABLE:
            rows = rows[np.argsort(self._index.time[rows], kind="stable")]
        while len(rows):
            sizes = np.cumsum(self._index.size[rows[:CHUNK_ROWS]])
            count = max(1, int(np.searchsorted(sizes, _CHUNK_BYTES)))
            yield rows[:count]
            rows = rows[count:]

    def _values(self, rows: Ints) -> list[bytes]:
        return self._spool.read(Places(self._index.start[rows], self._index.size[rows]))

    def _origin(self, rows: Ints, at: int) -> Origin:
        file = int(np.searchsorted(self._file_ends, rows[at], side="right"))
        return {"file": self.readings[file].name, "line": int(self._index.line[rows[at]])}

    def _stamper(self) -> Stamper | None:
        """None where the timestamps of Kafka's records are enough."""
        untimed = ~self._dated & (self._index.kind != UNREADABLE)
        if self._now is None or np.all(self._index.time[untimed] == self._now):
            return None
        return Stamper(self._schema)
