"""Plain tables, for the commands that read texts, labels or groups rather than events."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from stream_app.files.formats.delimited import delimited_grid
from stream_app.files.formats.grid import Block, Cells, Grid, HeaderTest, grid_of, plain_name
from stream_app.files.formats.json_values import json_values, parse
from stream_app.files.options import FileOptions
from stream_app.files.sources import Format, Source, opened


class Table(NamedTuple):
    lines: list[int]
    columns: list[list[str]]


def read_columns(path: Path, wanted: Sequence[str], options: FileOptions) -> Table:
    """The wanted columns, in that order.

    Columns are found by ``--columns``, by ``--map`` or by their name. A table that has no
    header and just as many columns as are wanted is taken by position.
    """
    sought = [plain_name(options.mapping.get(name, name)) for name in wanted]

    def is_header(row: Cells) -> bool:
        return {*map(plain_name, row)} >= {*sought}

    with opened(path, options.encoding) as source:
        grid = open_grid(source, options, is_header)
        given = options.columns or grid.header or (sought if grid.width == len(sought) else ())
        names = [*map(plain_name, given)]
        if not is_header(names):
            has = f"the columns {', '.join(given)}" if given else "no header"
            raise source.error(
                f"needs the columns {', '.join(wanted)}, and has {has}: "
                "name them with --map or --columns"
            )
        return take_columns(source, grid, names, sought)


def take_columns(source: Source, grid: Grid, names: Cells, wanted: Sequence[str]) -> Table:
    """Some columns of a grid whose columns have these names."""
    places, width = [*map(names.index, wanted)], max(grid.width, len(names))
    table = Table([], [[] for _ in places])
    for block in _sound_blocks(source, grid):
        if {*map(len, block.rows)} != {width}:
            for line, row in zip(block.lines, block.rows, strict=True):
                if len(row) <= max(places) or any(map(str.strip, row[width:])):
                    raise source.error(f"line {line} has {len(row)} cells, not {width}")
        table.lines.extend(block.lines)
        for column, place in zip(table.columns, places, strict=True):
            column.extend([row[place].strip() for row in block.rows])
    return table


def read_rows(source: Source, options: FileOptions) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of every row, however many they are. A header is the first row."""
    grid = open_grid(source, options, lambda _: False)
    if grid.header:
        yield 0, list(grid.header)
    for block in _sound_blocks(source, grid):
        yield from zip(block.lines, ([*map(str.strip, row)] for row in block.rows), strict=True)


def open_grid(source: Source, options: FileOptions, is_header: HeaderTest) -> Grid:
    form = source.format()
    if form is Format.DELIMITED:
        return delimited_grid(source, options.delimiter, is_header)
    if form is Format.PARQUET:
        from stream_app.files.formats.parquet import parquet_grid

        return parquet_grid(source)
    if form in (Format.GML, Format.GRAPHML):
        raise source.error(f"this is a {form} graph, where a table is needed")
    return _json_grid(source, form)


def _sound_blocks(source: Source, grid: Grid) -> Iterator[Block]:
    """These commands have no dead letters, so a bad row stops them."""
    for block in grid.blocks():
        for fault in block.faults:
            raise source.error(f"line {fault.line}: {fault.reason}")
        try:
            "".join(map("".join, block.rows)).encode()
        except UnicodeEncodeError as error:
            ends = [*accumulate(sum(map(len, row)) for row in block.rows)]
            line = block.lines[bisect_right(ends, error.start)]
            raise source.error(f"line {line} is not UTF-8: name its --encoding") from None
        yield block


def _json_grid(source: Source, form: Format) -> Grid:
    objects = []
    for lines, values in json_values(source, form):
        for line, parsed in zip(lines, map(parse, values), strict=True):
            if not isinstance(parsed, dict):
                raise source.error(f"line {line} is not a JSON object")
            objects.append((line, parsed))
    try:
        return grid_of(form, objects)
    except RecursionError:
        raise source.error("its objects are nested too deeply") from None
