"""Tables that do not name their columns: edge lists, message logs and adjacency matrices."""

from collections.abc import Sequence
from itertools import chain, pairwise

from stream_app.events.records import Kind
from stream_app.files.cells import numbers
from stream_app.files.events.schema import ENDS
from stream_app.files.formats.grid import SAMPLE_ROWS, Block, Cells, Grid, is_figure

_LEAST_SHARED = 0.1
_LEAST_SECONDS = 1000
_LEAST_UNIX_TIME = 1e8


def infer_names(grid: Grid, kind: Kind | None) -> tuple[str, ...] | None:
    """Names for the columns, where the kind or the values leave little doubt."""
    columns = [
        *zip(*(row[: grid.width] for row in grid.sample if len(row) >= grid.width), strict=True)
    ]
    if kind and grid.width == len(ENDS[kind]):
        return ENDS[kind]
    if kind is Kind.ATTRIBUTES or len(columns) not in (2, 3):
        return None
    if len(columns) == 2:
        return ENDS[Kind.EDGES] if _are_ends(*columns) else None
    ends = ENDS[kind or Kind.MESSAGES]
    first = _is_time(columns[0], columns[1:])
    last = _is_time(columns[2], columns[:2], may_rise=kind is not Kind.EDGES)
    if first and columns[0][0].isdigit() and (last or kind is not Kind.MESSAGES):
        # In a sorted list, the first ids may rise like seconds and be nobody's target.
        first = _shared(*columns[1:]) > _LEAST_SHARED
    if first:
        return ("time", *ends)
    if last or kind is Kind.MESSAGES:
        return (*ends, "time")
    return (*ends, "weight") if kind else None


def may_be_header(rows: Sequence[Cells]) -> bool:
    """Whether the first row is all words that never come again."""
    return not any(map(is_figure, rows[0])) and {*rows[0]}.isdisjoint(chain(*rows[1:]))


def matrix_grids(grid: Grid) -> tuple[Grid, Grid] | None:
    """The nodes and the edges of a square table of numbers, with or without labels around it."""
    lines: list[int] = [0] if grid.header else []
    rows: list[Cells] = [grid.header] if grid.header else []
    if grid.width < 4 or not all(is_figure(row[-1] or "0") for row in grid.sample[1:]):
        return None
    for block in grid.blocks():
        lines += block.lines
        rows += block.rows
        if block.faults or len(rows) > grid.width + 1:
            return None
    size = len(rows[-1])
    top = [cell.strip() for cell in rows[0]]
    side = [row[0].strip() for row in rows[1:]]
    if top[-len(side) :] == side and len(set(side)) == len(side) == size - 1:
        labels = side
    elif len(rows) == size + 1 and len(set(top)) == size:
        labels = top
    elif len(rows) == size and not grid.header:
        labels = [str(node) for node in range(size)]
    else:
        return None
    count = len(labels)
    lines, rows = lines[-count:], rows[-count:]
    if any(len(row) != size for row in rows):
        return None
    found = [
        (source, target, cell)
        for source, row in zip(labels, rows, strict=True)
        for target, cell in zip(labels, row[-count:], strict=True)
        if cell != "0" and numbers([cell])[0]
    ]
    line_of = dict(zip(labels, lines, strict=True))
    edges = Block([line_of[source] for source, _, _ in found], found)
    nodes = Block(lines, [(label,) for label in labels])
    form = f"adjacency matrix of {count:,} nodes"
    return (
        Grid(form, ("node",), 1, (), lambda: iter([nodes])),
        Grid(
            form,
            ("source", "target", "weight"),
            3,
            found[:SAMPLE_ROWS],
            lambda: iter([edges]),
            grid.delimiter,
        ),
    )


def _are_ends(left: Cells, right: Cells) -> bool:
    """Whether two columns hold ids of one sort: some the same, or all whole numbers."""
    if all(cell.isdigit() for cell in (*left, *right)):
        return True
    return not may_be_header([*zip(left, right, strict=True)]) and _shared(left, right) > 0


def _shared(left: Cells, right: Cells) -> float:
    return len({*left} & {*right}) / max(len({*left}), len({*right}))


def _is_time(column: Cells, ends: Sequence[Cells], may_rise: bool = True) -> bool:
    """Dates, Unix times, or seconds that rise far beyond any usual weight, beside two ends."""
    # Sorted or long ids look like times too, but they come again in another column.
    repeats = max(_shared(column, end) for end in ends)
    if not _are_ends(*ends) or repeats > max(_shared(*ends) - _LEAST_SHARED, _LEAST_SHARED):
        return False
    values = [value for value in numbers(column) if value is not None]
    figures = [value for value in values if isinstance(value, float)]
    if 2 * len(figures) <= len(values):
        return 2 * sum(is_figure(cell) and len(cell) >= 6 for cell in column) > len(column)
    rises = sum(earlier <= later for earlier, later in pairwise(figures))
    rising = rises >= 0.95 * (len(figures) - 1) and max(figures) >= _LEAST_SECONDS
    return (may_rise and rising) or sorted(figures)[len(figures) // 2] >= _LEAST_UNIX_TIME
