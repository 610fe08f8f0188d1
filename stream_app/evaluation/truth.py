"""Reads what is known: the groups of nodes, or the labels of messages."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stream_app.errors import ServiceError
from stream_app.files.cells import MISSING, receivers
from stream_app.files.formats.grid import Cells, plain_name
from stream_app.files.options import FileOptions
from stream_app.files.sources import Format, opened
from stream_app.files.tables import open_grid, read_columns, read_rows
from stream_app.files.wording import listed

KEYS = ("node", "id", "node_id", "message_id", "member", "name")
VALUES = ("gt", "group", "community", "truth", "department", "cluster", "circle", "label", "class")
"""The usual names of the two columns, the likeliest first."""
_MOSTLY = 0.9


class Fact(NamedTuple):
    line: int
    key: str
    """A node, or a message's id."""
    value: str
    """One of its groups, or its label."""


@dataclass(frozen=True, slots=True)
class Truth:
    facts: list[Fact]
    reading: str
    """How the file was read, in words."""
    exhaustive: bool = False
    """Whether a node that is not named is known to be in no group, rather than unknown."""
    of_messages: bool = False
    """Whether the names of its columns suggest messages."""


def read_truth(
    path: Path, layout: str | None, options: FileOptions, nodes: Collection[str]
) -> Truth:
    """``nodes`` are those of the replay. They tell a group's name from its first member."""
    keys, values = _sought(KEYS, options, "node", "id"), _sought(VALUES, options, "group", "label")

    def is_header(row: Cells) -> bool:
        names = {*map(plain_name, row)}
        return bool(names & {*keys}) + bool(names & {*values}) >= (1 if len(row) == 2 else 2)

    with opened(path, options.encoding) as source:
        if source.format() in (Format.GML, Format.GRAPHML):
            return _from_graph(path, values, options)
        grid = open_grid(source, options, is_header)
    header = grid.header if layout in (None, "table") else None
    if header and not is_header(header):
        # Words above figures may also be a title, or a first group whose members have names.
        title = len(header) != 2 and _is_ragged(grid.sample)
        members = 2 * sum(cell in nodes for cell in header) >= len(header)
        header = None if title or members else header
    header = options.columns or header
    if not header:
        if options.mapping:
            raise ServiceError(f"{path} has no header for --map to refer to: use --columns")
        truth = _from_rows(path, layout, options, nodes)
    else:
        truth = _from_table(path, _columns(path, header, keys, values, options), options)
    if not truth.facts:
        raise ServiceError(f"{path} holds no group or label (read as {truth.reading})")
    return truth


def _sought(usual: Sequence[str], options: FileOptions, *fields: str) -> Sequence[str]:
    mapped = [plain_name(options.mapping[field]) for field in fields if field in options.mapping]
    return mapped or usual


def _from_graph(path: Path, names: Sequence[str], options: FileOptions) -> Truth:
    from stream_app.files.formats.graphs import read_graph

    nodes = read_graph(path, options.encoding).nodes(data=True)
    present = {plain_name(name): name for _, data in nodes for name in data}
    # In a graph file, a label is the node's name.
    names = [name for name in names if name != "label" or len(names) == 1]
    name = next((present[name] for name in names if name in present), None)
    if name is None:
        raise ServiceError(
            f"{path}: no node has the attribute {names[0]}; they have "
            f"{listed([*present.values()]) or 'none'}. Name one with --map group=ATTRIBUTE"
        )
    rows = ((0, [node, str(data.get(name, ""))]) for node, data in nodes)
    return Truth(_facts(rows), f"a graph with the node attribute {name}")


def _columns(
    path: Path, header: Cells, keys: Sequence[str], values: Sequence[str], options: FileOptions
) -> list[str]:
    """The names of the key and the value. Of two columns, one known name or none is enough."""
    names = [*map(plain_name, header)]
    key = next((name for name in keys if name in names), None)
    value = next((name for name in values if name in names and name != key), None)
    if len(names) == 2 and (key or keys is KEYS) and (value or values is VALUES):
        others = [name for name in names if name not in (key, value)]
        key, value = key or others[0], value or others[-1]
    if key is None or value is None:
        advice = "--columns node,_,group" if options.columns else "--map node=COLUMN,group=COLUMN"
        raise ServiceError(
            f"{path} has the columns {listed(header)}: say which two to use, as in {advice} "
            "(for messages, id and label)"
        )
    return [key, value]


def _from_table(path: Path, columns: list[str], options: FileOptions) -> Truth:
    unmapped = FileOptions(
        columns=options.columns, delimiter=options.delimiter, encoding=options.encoding
    )
    rows = read_columns(path, columns, unmapped)
    reading = f"a table with the columns {' and '.join(columns)}"
    return Truth(_facts(rows), reading, of_messages=columns[0] != "node" and columns[1] == "label")


def _from_rows(
    path: Path, layout: str | None, options: FileOptions, nodes: Collection[str]
) -> Truth:
    rows = [(line, cells) for line, row in read_rows(path, options) if (cells := _trimmed(row))]
    layout = layout or _layout(path, [cells for _, cells in rows], nodes)
    if layout == "table":
        return Truth(_facts(rows), "a table without a header")
    start = int(layout == "circles")
    facts = [
        Fact(line, node, cells[0] if start else str(line))
        for line, cells in rows
        for node in filter(None, cells[start:])
    ]
    return Truth(facts, "one named group a line" if start else "one group a line", exhaustive=True)


def _layout(path: Path, rows: list[list[str]], nodes: Collection[str]) -> str:
    if sum(len(row) <= 2 for row in rows) >= _MOSTLY * len(rows):
        return "table"
    firsts, others = {row[0] for row in rows}, {cell for row in rows for cell in row[1:]}
    if not any(first in nodes or first.isdigit() for first in firsts):
        return "circles"
    # Groups are fewer than their members, so few values after many first cells are groups.
    if len(others) < len(firsts) or len(others.intersection(nodes)) < len(firsts) / 2:
        if not _is_ragged(rows):
            raise ServiceError(
                f"{path} has {len(rows[0])} columns and no header: name them, as in "
                "--columns node,_,group, or give its --layout"
            )
        return "table"
    return "lines"


def _facts(rows: Iterable[tuple[int, list[str]]]) -> list[Fact]:
    """A row is a key and its values. A cell may hold a JSON list of them."""
    return [
        Fact(line, key, str(value))
        for line, (key, *cells) in rows
        for cell in receivers(cells)
        for value in (cell if isinstance(cell, list) else [cell or ""])
        if key and str(value) not in MISSING
    ]


def _is_ragged(rows: Sequence[Cells]) -> bool:
    return len({len(_trimmed(row)) for row in rows}) > 1


def _trimmed(row: Cells) -> list[str]:
    cells = list(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells
