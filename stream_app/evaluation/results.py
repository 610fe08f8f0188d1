"""Reads back the files that a replay wrote."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from engine.communities.cover import Cover
from stream_app.errors import ServiceError, UsageError

_BLOCK_BYTES = 1 << 22


@dataclass(frozen=True, slots=True)
class Members:
    """One snapshot: its nodes, and their communities by each method."""

    snapshot: int
    nodes: list[str]
    covers: dict[str, Cover]


class _Fused(msgspec.Struct, gc=False):
    decision: str | None


class Decision(msgspec.Struct, gc=False):
    id: str | None
    content: str | None
    decision: str | None
    fused: _Fused | None = None


class _Classes(msgspec.Struct):
    betp: dict[str, float]


class _Row(NamedTuple):
    node: str
    sugeno: str
    preference: str
    degrees: str


def read_members(folder: Path, snapshot: int | None) -> Members:
    """A snapshot from ``members.csv``, by default the last."""
    path = _result(folder, "members.csv")
    rows: list[_Row] = []
    kept = last = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            lines = csv.reader(file)
            header = next(lines)
            places = [header.index(name) for name in ("snapshot", *_Row._fields)]
            for line in lines:
                number, *cells = (line[place] for place in places)
                last = int(number)
                if snapshot is None and last != kept:
                    rows.clear()
                if snapshot in (None, last):
                    kept = last
                    rows.append(_Row(*cells))
        covers = {
            "sugeno": _cover([row.sugeno for row in rows], None),
            "preference": _cover([row.preference for row in rows], [row.degrees for row in rows]),
        }
    except (csv.Error, IndexError, StopIteration, ValueError):
        raise ServiceError(f"{path} is not as replay wrote it: run replay again") from None
    if snapshot is not None and not rows:
        raise UsageError(f"{path} has no members at snapshot {snapshot}; its last is {last}")
    # The apostrophe is there for spreadsheets.
    return Members(kept, [row.node.removeprefix("'") for row in rows], covers)


def read_classes(folder: Path) -> list[str]:
    """The message classes of the replay. There are none if it decided nothing."""
    path = _result(folder, "decisions.jsonl")
    with path.open("rb") as file:
        first = file.readline()
    try:
        return [*msgspec.json.decode(first, type=_Classes).betp] if first else []
    except msgspec.DecodeError as error:
        raise ServiceError(f"{path} is not as replay wrote it: {error}") from None


def read_decisions(folder: Path) -> Iterator[Decision]:
    path, decoder = _result(folder, "decisions.jsonl"), msgspec.json.Decoder(Decision)
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            try:
                yield from decoder.decode_lines(block)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise ServiceError(f"{path} is not as replay wrote it: {error}") from None


def _result(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise ServiceError(f"{folder} has no {name}: give the folder that was replay's --out")
    return folder / name


def _cover(ids: list[str], degrees: list[str] | None) -> Cover:
    """From one cell a node, each with its ids or degrees apart by spaces."""
    nodes = np.repeat(np.arange(len(ids)), [len(cell.split()) for cell in ids])
    numbers = np.unique(" ".join(ids).split(), return_inverse=True)[1]
    # A degree may have been rounded to 0.
    strengths = np.array(" ".join(degrees).split(), float).clip(min=1e-9) if degrees else None
    return Cover.from_pairs(len(ids), nodes, numbers, strengths)
