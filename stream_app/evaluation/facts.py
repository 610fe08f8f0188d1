"""What is known: the groups of nodes, or the labels of messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

from stream_app.files.cells import MISSING, objects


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


def facts_of(lines: list[int], keys: list[str], cells: list[str]) -> Facts:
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
