"""A truth without a header: a node and its groups a line, or a group and its nodes."""

from collections.abc import Collection, Sequence

from stream_app.evaluation.facts import Facts, Truth, facts_of
from stream_app.files.formats.grid import Cells
from stream_app.files.options import FileOptions
from stream_app.files.sources import Source
from stream_app.files.tables import read_rows

_MOSTLY = 0.9


def read_headerless(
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
        return Truth(facts_of(lines, firsts, others), "a table without a header")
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
        if not is_ragged(rows):
            raise source.error(
                f"has {len(rows[0])} columns and no header: name them, as in "
                "--columns node,_,group, or give its --layout"
            )
        return "table"
    return "lines"


def is_ragged(rows: Sequence[Cells]) -> bool:
    return len({len(_trimmed(row)) for row in rows}) > 1


def _trimmed(row: Cells) -> list[str]:
    cells = list(row)
    while cells and not cells[-1]:
        cells.pop()
    return cells
