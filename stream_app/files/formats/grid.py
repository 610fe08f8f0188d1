"""A table as rows of text, whatever format it came in."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from types import NoneType
from typing import Any, NamedTuple

SAMPLE_ROWS = 500

Cells = Sequence[str]
HeaderTest = Callable[[Cells], bool]
"""Whether a row names the columns that the caller is looking for."""
Objects = list[tuple[int, dict[str, Any]]]
"""Each with the line on which it starts."""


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


def grid_of(description: str, objects: Objects) -> Grid:
    """Objects as a table. Nested keys are columns such as ``mass.PC``."""
    columns = [*_columns([found for _, found in objects])]
    rows = [*zip(*(cells for _, cells in columns), strict=True)]
    block = Block([line for line, _ in objects] if columns else [], rows)
    header = [name for name, _ in columns]
    return Grid(description, header, len(header), rows[:SAMPLE_ROWS], lambda: iter([block]))


def _columns(objects: list[dict[str, Any]], prefix: str = "") -> Iterator[tuple[str, Cells]]:
    for name in dict.fromkeys(chain.from_iterable(objects)):
        values = [found.get(name) for found in objects]
        kinds = {*map(type, values)}
        if kinds - {dict, NoneType}:
            yield prefix + name, [*map(str if kinds <= {str, int, float} else _text, values)]
        if dict in kinds:
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(inner, f"{prefix}{name}.")


def _text(value: object) -> str:
    if value is None or isinstance(value, dict):
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list) else str(value)
