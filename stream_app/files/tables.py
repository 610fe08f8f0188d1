"""Plain tables, for the commands that read texts, labels or groups rather than events."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from stream_app.files.formats.delimited import delimited_grid
from stream_app.files.formats.grid import Cells, Grid, HeaderTest, grid_of, plain_name
from stream_app.files.formats.json_values import json_values, parse_all
from stream_app.files.options import FileOptions
from stream_app.files.sources import Format, Source, opened


def read_columns(
    path: Path, wanted: Sequence[str], options: FileOptions
) -> list[tuple[int, list[str]]]:
    """The line and the wanted cells of every row, in the order of ``wanted``.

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
        places = [*map(names.index, sought)]
        found = []
        for line, row in _rows(source, grid):
            if len(row) <= max(places) or any(row[max(grid.width, len(names)) :]):
                raise source.error(f"line {line} has {len(row)} cells, not {grid.width}")
            found.append((line, [row[place] for place in places]))
        return found


def read_rows(path: Path, options: FileOptions) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of every row, however many they are. A header is the first row."""
    with opened(path, options.encoding) as source:
        grid = open_grid(source, options, lambda _: False)
        if grid.header:
            yield 0, list(grid.header)
        yield from _rows(source, grid)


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


def _rows(source: Source, grid: Grid) -> Iterator[tuple[int, list[str]]]:
    for block in grid.blocks():
        for fault in block.faults:
            raise source.error(f"line {fault.line}: {fault.reason}")
        for line, row in zip(block.lines, block.rows, strict=True):
            try:
                "".join(row).encode()
            except UnicodeEncodeError:
                raise source.error(f"line {line} is not UTF-8: name its --encoding") from None
            yield line, [cell.strip() for cell in row]


def _json_grid(source: Source, form: Format) -> Grid:
    objects = []
    for lines, values in json_values(source, form):
        for line, parsed in zip(lines, parse_all(values), strict=True):
            if not isinstance(parsed, dict):
                raise source.error(f"line {line} is not a JSON object")
            objects.append((line, parsed))
    return grid_of(form, objects)
