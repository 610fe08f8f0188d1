"""Reads what is known: the groups of nodes, or the labels of messages."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from stream_app.errors import ServiceError
from stream_app.files.cells import MISSING, objects
from stream_app.files.formats.graphs import graph_grids
from stream_app.files.formats.grid import Cells, plain_name
from stream_app.files.options import FileOptions
from stream_app.files.sources import Format, Source, opened
from stream_app.files.tables import open_grid, read_rows, take_columns
from stream_app.files.wording import listed

KEYS = ("node", "id", "node_id", "message_id", "member", "name")
VALUES = ("gt", "group", "community", "truth", "department", "cluster", "circle", "label", "class")
"""The usual names of the two columns, the likeliest first."""
_MOSTLY = 0.9


class Facts(NamedTuple):
    """A row for each group of each node, or for each label."""

    lines: list[int]
    keys: list[str]
    """Nodes, or the ids of messages."""
    values: list[str]

    def where(self, kept: Sequence[object]) -> "Facts":
        lines, keys, values = self
        return Facts([*compress(lines, kept)], [*compress(keys, kept)], [*compress(values, kept)])


@dataclass(frozen=True, slots=True)
class Truth:
    facts: Facts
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
    with opened(path, options.encoding) as source:
        truth = _read(source, layout, options, nodes)
    if not truth.facts.keys:
        raise ServiceError(f"{path} holds no group or label (read as {truth.reading})")
    return truth


def _read(
    source: Source, layout: str | None, options: FileOptions, nodes: Collection[str]
) -> Truth:
    keys, values = _sought(KEYS, options, "node", "id"), _sought(VALUES, options, "group", "label")

    def is_header(row: Cells) -> bool:
        names = {*map(plain_name, row)}
        return bool(names & {*keys}) + bool(names & {*values}) >= (1 if len(row) == 2 else 2)

    if (form := source.format()) in (Format.GML, Format.GRAPHML):
        return _from_graph(source, form, values)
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
            raise source.error("has no header for --map to refer to: use --columns")
        return _from_rows(source, layout, options, nodes)
    key, value = _columns(source, header, keys, values, options)
    lines, columns = take_columns(source, grid, [*map(plain_name, header)], (key, value))
    reading = f"a table with the columns {key} and {value}"
    return Truth(_facts(lines, *columns), reading, of_messages=key != "node" and value == "label")


def _sought(usual: Sequence[str], options: FileOptions, *fields: str) -> Sequence[str]:
    mapped = [plain_name(options.mapping[field]) for field in fields if field in options.mapping]
    return mapped or usual


def _from_graph(source: Source, form: Format, names: Sequence[str]) -> Truth:
    nodes, _ = graph_grids(source, form)
    header = nodes.header or ()
    present = {plain_name(name): name for name in header if name != "node"}
    # In a graph file, a label is the node's name.
    names = [name for name in names if name != "label" or len(names) == 1]
    name = next((present[name] for name in names if name in present), None)
    if name is None:
        raise source.error(
            f"no node has the attribute {names[0]}; they have "
            f"{listed([*present.values()]) or 'none'}. Name one with --map group=ATTRIBUTE"
        )
    lines, columns = take_columns(source, nodes, header, ("node", name))
    return Truth(_facts(lines, *columns), f"a graph with the node attribute {name}")


def _columns(
    source: Source, header: Cells, keys: Sequence[str], values: Sequence[str], options: FileOptions
) -> tuple[str, str]:
    """The names of the key and the value. Of two columns, one known name or none is enough."""
    names = [*map(plain_name, header)]
    key = next((name for name in keys if name in names), None)
    value = next((name for name in values if name in names and name != key), None)
    if len(names) == 2 and (key or keys is KEYS) and (value or values is VALUES):
        others = [name for name in names if name not in (key, value)]
        key, value = key or others[0], value or others[-1]
    if key is None or value is None:
        advice = "--columns node,_,group" if options.columns else "--map node=COLUMN,group=COLUMN"
        raise source.error(
            f"has the columns {listed(header)}: say which two to use, as in {advice} "
            "(for messages, id and label)"
        )
    return key, value


def _from_rows(
    source: Source, layout: str | None, options: FileOptions, nodes: Collection[str]
) -> Truth:
    rows = [(line, cells) for line, row in read_rows(source, options) if (cells := _trimmed(row))]
    layout = layout or _layout(source, [cells for _, cells in rows], nodes)
    if layout == "lines":
        rows = [(line, [str(line), *cells]) for line, cells in rows]
    lines = [line for line, cells in rows for _ in range(1, len(cells))]
    firsts = [cells[0] for _, cells in rows for _ in range(1, len(cells))]
    others = [cell for _, cells in rows for cell in cells[1:]]
    if layout == "table":
        return Truth(_facts(lines, firsts, others), "a table without a header")
    facts = Facts(lines, others, firsts).where(others)
    reading = "one group a line" if layout == "lines" else "one named group a line"
    return Truth(facts, reading, exhaustive=True)


def _layout(source: Source, rows: list[list[str]], nodes: Collection[str]) -> str:
    if sum(len(row) <= 2 for row in rows) >= _MOSTLY * len(rows):
        return "table"
    firsts, others = {row[0] for row in rows}, {cell for row in rows for cell in row[1:]}
    if not any(first in nodes or first.isdigit() for first in firsts):
        return "circles"
    # Groups are fewer than their members, so few values after many first cells are groups.
    if len(others) < len(firsts) or len(others.intersection(nodes)) < len(firsts) / 2:
        if not _is_ragged(rows):
            raise source.error(
                f"has {len(rows[0])} columns and no header: name them, as in "
                "--columns node,_,group, or give its --layout"
            )
        return "table"
    return "lines"


def _facts(lines: list[int], keys: list[str], cells: list[str]) -> Facts:
    """The rows that have a key and a value. A cell may hold a JSON list of values."""
    facts = Facts(lines, keys, cells)
    if "[" in "".join(cells):
        facts = Facts([], [], [])
        for line, key, found in zip(lines, keys, objects(cells), strict=True):
            for value in found if isinstance(found, list) else [found]:
                facts.lines.append(line)
                facts.keys.append(key)
                facts.values.append(str(value))
    pairs = zip(facts.keys, facts.values, strict=True)
    return facts.where([key and value not in MISSING for key, value in pairs])


def _is_ragged(rows: Sequence[Cells]) -> bool:
    return len({len(_trimmed(row)) for row in rows}) > 1


def _trimmed(row: Cells) -> list[str]:
    cells = list(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells
