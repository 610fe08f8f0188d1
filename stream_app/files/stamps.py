"""Writes into untimed records the times that keep their line order through Kafka."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec
import numpy as np

from stream_app.events.reader import EventReader
from stream_app.events.records import Kind, Records
from stream_app.files.line_order import FirstValues
from stream_app.files.schema import Schema, dig, put

_EPOCH = datetime(1970, 1, 1)


class Stamper:
    """Must be shown all records of its kind, in order. First values stay undated."""

    def __init__(self, kind: Kind, schema: Schema) -> None:
        self._kind, self._path = kind, schema.path(kind, "time")
        self._reader = EventReader(schema.settings)
        self._first_values = FirstValues()

    def __call__(self, records: Records) -> Records:
        values = [*records.values]
        for row in self._rows_to_date(records) if self._path else ():
            # A record that cannot be read is sent as it is, to become a dead letter.
            with suppress(ValueError, RecursionError):
                record = msgspec.json.decode(values[row] or b"", type=dict)
                if dig(record, self._path) in (None, ""):
                    moment = _EPOCH + timedelta(microseconds=int(records.timestamps[row]))
                    put(record, self._path, f"{moment.isoformat()}Z")
                    values[row] = msgspec.json.encode(record)
        return replace(records, values=values)

    def _rows_to_date(self, records: Records) -> list[int]:
        rows = np.arange(len(records))
        if self._kind is Kind.MESSAGES:
            return [*range(len(records))]
        read = self._reader.edges if self._kind is Kind.EDGES else self._reader.nodes
        evidence, dead = read(replace(records, origin=lambda row: {"row": row}))
        usable = np.delete(rows, [int(letter.origin["row"]) for letter in dead])
        return [*map(int, usable[~evidence.dated & ~self._first_values(evidence)])]
