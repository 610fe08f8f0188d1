"""A table as rows of text, whatever format it came in."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import orjson

SAMPLE_ROWS = 500

Cells = Sequence[str]
HeaderTest = Callable[[Cells], bool]
"""Whether a row names the columns that the caller is looking for."""


class Fault(NamedTuple):
    """A row that could not be taken apart."""

    line: int
    reason: str
    original: bytes


@dataclass(frozen=True, slots=True)
class Block:
    """Rows that follow each other, each with the line on which it starts."""

    lines: Sequence[int]
    rows: Sequence[Cells]
    faults: list[Fault] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Grid:
    description: str
    header: Cells | None
    width: int
    sample: Sequence[Cells]
    """The first rows under the header."""
    blocks: Callable[[], Iterator[Block]]
    """Reads the rows under the header, from the first, each time it is called."""
    delimiter: str = ","


def plain_name(name: str) -> str:
    """A column's name without the case, spaces and marks that do not change its meaning."""
    return re.sub(r"[\s_]+", "_", name.strip().lstrip("#% ").casefold())


def is_figure(cell: str) -> bool:
    """Whether a cell starts as a number or a date does."""
    return re.match(r"[-+.]?\d", cell) is not None


def grid_of(description: str, objects: Sequence[tuple[int, Mapping[str, Any]]]) -> Grid:
    """Objects, each with its line, as a table. Nested keys are columns such as ``mass.PC``."""
    flat = [dict(_cells(found)) for _, found in objects]
    header = list({name: None for cells in flat for name in cells})
    rows = [[cells.get(name, "") for name in header] for cells in flat]
    block = Block([line for line, _ in objects], rows)
    return Grid(description, header, len(header), rows[:SAMPLE_ROWS], lambda: iter([block]))


def _cells(found: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in found.items():
        if isinstance(value, dict):
            yield from _cells(value, f"{prefix}{name}.")
        elif value is not None:
            text = orjson.dumps(value).decode() if isinstance(value, list) else str(value)
            yield f"{prefix}{name}", text
