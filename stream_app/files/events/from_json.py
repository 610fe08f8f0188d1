"""Finds the events in JSON values. A value is passed on as it is, unless a field must change."""

import base64
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from engine.arrays import Ints
from stream_app.events.layout import Layout
from stream_app.events.records import Kind, Records
from stream_app.files.cells import json_times
from stream_app.files.events.rows import UNREADABLE, Fields, Reading, Repairs, Rows, events, taken
from stream_app.files.events.schema import NO_KIND, Schema, dig, put
from stream_app.files.formats.json_values import parse
from stream_app.formats import decoder_for


class JsonEvents:
    def __init__(self, schema: Schema, reading: Reading) -> None:
        self._schema, self._reading, self._repair = schema, reading, Repairs(schema, reading)
        self._names = {kind: schema.names(kind, in_table=False) for kind in schema.kinds}
        pairs = [pair for names in self._names.values() for pair in names]
        self._known = {name.partition(".")[0] for _, name in pairs}
        wanted = {*Repairs.FIELDS, *schema.mapping, *(field for field, _ in pairs if "." in field)}
        self._layout = Layout((name.partition(".")[0],) * 2 for it, name in pairs if it in wanted)

    def rows(self, lines: list[int], values: list[bytes]) -> Rows:
        self._values = self._originals(values) if b'"original"' in b"".join(values) else values
        decoded, problems = self._layout.lists(self._values)
        self._top = {key: it for key, it in decoded.items() if any(it) or it.count(UNSET) < len(it)}
        rows = events(lines, {kind: self._fields(kind) for kind in self._names}, self._encode)
        for row in np.flatnonzero(rows.kind == UNREADABLE).tolist():
            reason = problems.get(row, f"the record {NO_KIND}")
            rows.value[row] = msgspec.msgpack.encode((reason, self._values[row]))
        for record in (it for it in map(parse, self._values[:20]) if type(it) is dict):
            self._reading.unused |= {key: None for key in record if key not in self._known}
        return rows

    def _column(self, path: list[str]) -> list[Any]:
        column = self._top.get(path[0], [])
        return [it and dig(it, path[1:]) for it in column] if path[1:] else column

    def _fields(self, kind: Kind) -> Fields:
        """Each row has a field under the likeliest of its names that holds a value."""
        schema, fields, mapped = self._schema, Fields(), self._schema.mapping.get
        for field, name in self._names[kind]:
            if column := self._column(name.split(".")):
                if (known := fields.setdefault(field, column)) is not column:
                    pairs = zip(known, column, strict=True)
                    fields[field] = [b if a is UNSET or (a is None and b) else a for a, b in pairs]
                renamed = name != ".".join(schema.path(kind, field)) or name == mapped(field)
                if renamed and any(it or it == 0 for it in column):
                    self._reading.used.setdefault(field.lstrip("+"), name)
        return fields | {it: [None] * len(self._values) for it in fields if mapped(it) == "_"}

    def _encode(self, kind: Kind, fields: Fields, rows: Ints) -> list[bytes]:
        self._repair(kind, fields)
        if "time" in fields:
            fields["time"] = json_times(fields["time"], self._schema.options.dates)
        values, edits = [*taken(self._values, rows)], []
        for field, new in fields.items():
            if path := self._schema.path(kind, field):
                old = taken(self._column(path) or [UNSET] * len(self._values), rows)
                edits += [(path, old, new)] if old != new else []
        for at in range(len(values)) if edits else ():
            changes = [(path, new[at]) for path, old, new in edits if old[at] != new[at]]
            if changes and (record := parse(values[at])):
                for path, value in changes:
                    put(record, path, value)
                values[at] = msgspec.json.encode(record)
        return values

    def _originals(self, values: list[bytes]) -> list[Any]:
        """Dead letters are read as what they hold, which may be Avro or Protobuf."""
        records = Records([*map(_original, values)], np.zeros(0, np.int64), lambda _: {})
        if records.values != values:
            self._repair.scores_are_points = False  # Bad scores may be why they are dead.
        (decoder := decoder_for(self._schema.settings)).fetch(records)
        return [*decoder.decode(records).values]


def _original(value: bytes) -> bytes:
    match parse(value):
        case {"reason": _, "origin": _, "original": str(text)} as letter:
            with suppress(ValueError):  # Unless it was mended as text.
                if letter.get("encoding") == "base64":
                    return base64.b64decode(text, validate=True)
            return text.encode()
        case {"reason": _, "origin": _, "original": mended}:
            return msgspec.json.encode(mended)
    return value
