"""Turns the rows of a table into JSON events, a column at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import compress
from typing import Any

import msgspec

from stream_app.events.records import Kind
from stream_app.files import cells
from stream_app.files.dates import TimeColumn, is_clock
from stream_app.files.grid import Block, Cells, Fault, Grid, plain_name
from stream_app.files.rows import Reading, Rows
from stream_app.files.schema import ENDS, Schema, put
from stream_app.files.sources import as_bytes

Converter = Callable[[Cells], list[Any]]

_CONVERTERS: dict[str, Converter] = {
    "receiver": cells.receivers,
    "label": cells.words,
    "mass": cells.objects,
    "attributes": cells.objects,
    "deleted": cells.flags,
}
_NUMBERS = ("weight", "confidence", "score", "mass.", "attributes.")
_NOT_TEXT = "the row is not UTF-8 text: name the file's encoding, as in --encoding cp1252"
_encode_lines = msgspec.json.Encoder().encode_lines


class TableEvents:
    """``columns`` holds, for each kind of row that the table may have, the column of each field."""

    def __init__(
        self, grid: Grid, names: Cells, columns: dict[Kind, dict[str, int]], schema: Schema
    ) -> None:
        self._grid, self._names, self._columns, self._schema = grid, names, columns, schema
        self._width = max(grid.width, len(names))
        self._time = next((found["time"] for found in columns.values() if "time" in found), None)
        self._day = self._day_column()
        self._times = TimeColumn(schema.options.dates, self._every_time)
        self._used = {at for found in columns.values() for at in found.values()}
        self._used |= set() if self._day is None else {self._day}
        self._mark = self._decimal_mark()

    def rows(self, reading: Reading) -> Iterator[Rows]:
        for block in map(self._even, self._grid.blocks()):
            faults = [*block.faults]
            parts = [self._events(kind, part, faults) for kind, part in self._by_kind(block)]
            yield Rows.merged(parts, faults)
        self._account(reading)

    def _even(self, block: Block) -> Block:
        """Rows of one width. With a cell too many or too few, the others may have shifted."""
        if {*map(len, block.rows)} <= {self._width}:
            return block
        lines, rows, faults = [], [], [*block.faults]
        for line, row in zip(block.lines, block.rows, strict=True):
            if len(row) > max(self._used) and not any(map(str.strip, row[self._width :])):
                lines.append(line)
                rows.append([*row, *[""] * self._width][: self._width])
            else:
                reason = f"the row has {len(row)} cells, where the table has {self._width} columns"
                faults.append(self._fault(line, reason, row))
        return Block(lines, rows, faults)

    def _by_kind(self, block: Block) -> Iterator[tuple[Kind, Block]]:
        kinds = [*self._columns]
        if len(kinds) == 1:
            yield kinds[0], block
            return

        def share_of_ends(row: Cells, kind: Kind) -> float:
            filled = [bool(row[self._columns[kind][end]].strip()) for end in ENDS[kind]]
            return sum(filled) / len(filled)

        chosen = [max(kinds, key=partial(share_of_ends, row)) for row in block.rows]
        for kind in kinds:
            wanted = [choice is kind for choice in chosen]
            yield kind, Block([*compress(block.lines, wanted)], [*compress(block.rows, wanted)])

    def _events(self, kind: Kind, block: Block, faults: list[Fault]) -> Rows:
        if not block.rows:
            return Rows.of(kind, [], [])
        table = [*zip(*block.rows, strict=True)]
        if self._time is not None and self._day is not None:
            table[self._time] = tuple(map("{} {}".format, table[self._day], table[self._time]))
        values = {
            field: self._converter(field)(table[at]) for field, at in self._columns[kind].items()
        }
        tree: dict[str, Any] = {}
        for field, column in sorted(values.items()):
            put(tree, self._schema.path(kind, field), column)
        events = _objects(tree)
        try:
            encoded = _encode_lines(events).split(b"\n")[:-1]
        except UnicodeEncodeError:
            return self._events(kind, self._decodable(block, faults), faults)
        return Rows.of(kind, block.lines, encoded, values.get("time", ()))

    def _decodable(self, block: Block, faults: list[Fault]) -> Block:
        lines, rows = [], []
        for line, row in zip(block.lines, block.rows, strict=True):
            try:
                "".join(row[at] for at in self._used).encode()
            except UnicodeEncodeError:
                faults.append(self._fault(line, _NOT_TEXT, row))
            else:
                lines.append(line)
                rows.append(row)
        return Block(lines, rows)

    def _converter(self, field: str) -> Converter:
        declared = self._schema.settings.attributes.get(field.removeprefix("attributes."))
        if field == "time":
            return self._times
        if field.startswith("attributes.") and declared and declared.category:
            return cells.texts
        if field.startswith(_NUMBERS):
            return partial(cells.numbers, mark=self._mark)
        return _CONVERTERS.get(field, cells.texts)

    def _decimal_mark(self) -> str | None:
        figures = {
            at
            for found in self._columns.values()
            for field, at in found.items()
            if field.startswith(_NUMBERS)
        }
        sample = (row[at] for row in self._grid.sample for at in figures if at < len(row))
        # Between semicolons, 1,234 is as likely to have decimals as 1.234 is.
        return cells.decimal_mark(sample) or (".," if self._grid.delimiter == ";" else None)

    def _day_column(self) -> int | None:
        """The column of dates that goes with a column of times of day."""
        plain = [*map(plain_name, self._names)]
        if self._time is None or "date" not in plain:
            return None
        times = (row[self._time] for row in self._grid.sample if len(row) > self._time)
        return plain.index("date") if any(map(is_clock, times)) else None

    def _every_time(self) -> Iterator[tuple[int, str]]:
        at = self._time or 0 if self._day is None else self._day
        for block in map(self._even, self._grid.blocks()):
            yield from zip(block.lines, (row[at] for row in block.rows), strict=True)

    def _fault(self, line: int, reason: str, row: Cells) -> Fault:
        delimiter = self._grid.delimiter
        spelled = (
            '"' + cell.replace('"', '""') + '"' if delimiter in cell else cell for cell in row
        )
        return Fault(line, reason, as_bytes(delimiter.join(spelled)))

    def _account(self, reading: Reading) -> None:
        header = [*(self._grid.header or ()), *[""] * self._width]
        titles = [header[at] or f"column {at + 1}" for at in range(self._width)]
        for found in self._columns.values():
            reading.used |= {field: titles[at] for field, at in found.items()}
        reading.unused |= {title: None for at, title in enumerate(titles) if at not in self._used}
        if self._times.spelling:
            reading.notes.append(f"dates read as {self._times.spelling}")


def _objects(tree: dict[str, Any]) -> list[Any]:
    """Columns, nested as the keys are, as one object a row. An empty cell is an absent key."""
    columns = []
    for branch in tree.values():
        if isinstance(branch, dict):
            blank = _shape(tuple(branch))()
            branch = [None if inner == blank else inner for inner in _objects(branch)]
        columns.append(branch)
    return [*map(_shape(tuple(tree)), *columns)]


@cache
def _shape(keys: Sequence[str]) -> Any:
    names = {f"f{at}": key for at, key in enumerate(keys)}
    fields = [(name, Any, None) for name in names]
    return msgspec.defstruct("Row", fields, rename=names, omit_defaults=True, gc=False)
