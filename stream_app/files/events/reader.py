"""Reads one file of any format as rows of JSON events."""

from collections.abc import Iterator
from dataclasses import replace

from stream_app.events.records import Kind
from stream_app.files.events.dates import AmbiguousDateError
from stream_app.files.events.from_json import JsonEvents
from stream_app.files.events.from_tables import TableEvents
from stream_app.files.events.headerless import infer_names, matrix_grids, may_be_header
from stream_app.files.events.reading import Reading
from stream_app.files.events.rows import Rows
from stream_app.files.events.schema import ENDS, NO_KIND, Schema
from stream_app.files.formats.graphs import graph_grids
from stream_app.files.formats.grid import Cells, Grid, is_figure, plain_name
from stream_app.files.formats.json_values import json_values
from stream_app.files.sources import Format, Source
from stream_app.files.tables import open_grid
from stream_app.files.wording import listed


def read_events(source: Source, schema: Schema, reading: Reading, alone: bool) -> Iterator[Rows]:
    """The file's rows in line order. ``reading`` is filled in on the way.

    Unless the file is ``alone``, ``--columns`` spares a table whose header shows another kind.
    """
    reading.form = form = source.format()
    if form in (Format.JSON, Format.JSON_LINES):
        yield from map(JsonEvents(schema, reading).rows, json_values(source, form))
        return
    try:
        for table in _tables(source, form, schema, reading, alone):
            yield from table.rows(reading)
    except AmbiguousDateError as error:
        raise source.error(str(error)) from None


def _tables(
    source: Source, form: Format, schema: Schema, reading: Reading, alone: bool
) -> list[TableEvents]:
    if form in (Format.GML, Format.GRAPHML):
        return _graph(source, graph_grids(source, form), schema)
    options = schema.options
    any_kind = Schema(schema.settings, replace(options, kind=None))

    def is_header(row: Cells) -> bool:
        if schema.columns(row):
            return True
        if any(map(is_figure, row)):
            return False
        if options.columns:
            familiar = {*map(plain_name, options.columns), "from", "to", "recipient"} - {"_"}
            return not familiar.isdisjoint(map(plain_name, row))
        # Despite --kind, the header of another kind of table is not its first row.
        return bool(any_kind.columns(row))

    grid = open_grid(source, options, is_header)
    reading.form = grid.description
    if not grid.width:
        return []
    if len(options.columns) > grid.width and grid.header is None:
        raise source.error(
            f"--columns names {len(options.columns)} columns, and it has {grid.width}"
        )
    names: Cells | None
    own_kinds = schema.columns(grid.header or ()).keys()
    if own_kinds and not alone and own_kinds.isdisjoint(schema.columns(options.columns)):
        names = grid.header
    elif options.columns or own_kinds:
        names = options.columns or grid.header
    elif options.kind in (None, Kind.EDGES) and (matrix := matrix_grids(grid)):
        reading.form = matrix[0].description
        return _graph(source, matrix, schema)
    else:
        names = grid.header or infer_names(grid, options.kind)
    if not names:
        raise source.error(
            f"no header names its columns, and its first row is {listed(grid.sample[0], 8)}. Name "
            "them, as in --columns sender,receiver,time or --columns source,target,weight"
        )
    if not grid.header and len(grid.sample) > 1 and may_be_header(grid.sample):
        reading.notes.append(
            f"its first row ({listed(grid.sample[0], 8)}) was read as an event: "
            "if it is a header, name the columns with --map"
        )
    return [_table(source, grid, names, schema)]


def _graph(source: Source, grids: tuple[Grid, Grid], schema: Schema) -> list[TableEvents]:
    return [
        _table(
            source, grid, grid.header, Schema(schema.settings, replace(schema.options, kind=kind))
        )
        for kind, grid in zip((Kind.ATTRIBUTES, Kind.EDGES), grids, strict=True)
        if grid.header
    ]


def _table(source: Source, grid: Grid, names: Cells, schema: Schema) -> TableEvents:
    columns = schema.columns(names)
    plain = [*map(plain_name, names)]
    if not columns:
        kind = schema.options.kind
        needs = f"needs {' and '.join(ENDS[kind])}" if kind else NO_KIND
        raise source.error(
            f"has the columns {listed(names)}, and {needs}. Say which is which, as in "
            "--map sender=COLUMN or --columns sender,receiver,time"
        )
    for kind, found in columns.items():
        for at in found.values():
            if plain.count(plain[at]) > 1:
                raise source.error(f"has two columns named {names[at]}: choose with --columns")
        for whole in found.keys() & {field.partition(".")[0] for field in found if "." in field}:
            raise source.error(
                f"has {whole} both in one column and in several: skip one with --columns"
            )
        # Graph editors keep a node's display name under "label".
        from_editor = grid.description in (Format.GML, Format.GRAPHML) or (
            "node" in found and plain[found["node"]] == "id"
        )
        if (
            from_editor
            and "label" in found
            and not _names_classes(grid, found["label"], schema.classes(kind))
        ):
            del found["label"]
    return TableEvents(grid, names, columns, schema)


def _names_classes(grid: Grid, column: int, classes: Cells) -> bool:
    labels = {part for row in grid.sample if len(row) > column for part in row[column].split("|")}
    return not labels - {""} or not {*map(plain_name, labels)}.isdisjoint(map(plain_name, classes))
