"""A checkpoint as pieces of bytes: all of it, or only what differs from the one before."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from engine.arrays import Floats, Ints
from stream_app.events.columns import MAX_PACKED_BYTES, Columns
from stream_app.pipeline.monitor.table import SortedRun, SparseTable

VERSION = 2

# Encoding holds the GIL, so it goes by parts.
_ROWS_AT_ONCE = 10_000
_COMPARED_AT_ONCE = 256

_Kind = Literal["header", "run", "list", "members"]


@dataclass(frozen=True, slots=True)
class MemberRows(Columns):
    """A row for each membership, a node's rows together. A node with none has the id 0."""

    slot: Ints
    id: Ints
    degree: Floats


@dataclass(slots=True)
class Checkpoint:
    header: bytes = b""
    tables: dict[str, SparseTable] = field(default_factory=dict)
    lists: dict[str, list[Any]] = field(default_factory=dict)
    members: dict[str, MemberRows] = field(default_factory=dict)
    """By method. They are written by ``member_pieces``, since nothing else keeps them so."""


class Written(NamedTuple):
    """What is stored already. It holds on to no table, whose memory can therefore be freed."""

    runs: set[int]
    lists: dict[str, list[Any]]

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        runs = {run.id for table in checkpoint.tables.values() for run in table.runs}
        return cls(runs, checkpoint.lists)


class _Header(msgspec.Struct):
    full: bool
    content: bytes
    tables: dict[str, tuple[int, list[int]]]
    """The width of each, and the ids of its runs."""
    lengths: dict[str, int]


@dataclass(frozen=True, slots=True)
class ListRows(Columns):
    keys: Ints
    values: Any


def pieces(checkpoint: Checkpoint, written: Written | None) -> Iterator[bytes]:
    """In pieces that each fit a Kafka record. With nothing ``written`` it is full."""
    tables = {name: (t.width, [run.id for run in t.runs]) for name, t in checkpoint.tables.items()}
    lengths = {name: len(values) for name, values in checkpoint.lists.items()}
    yield _piece("header", "", _Header(written is None, checkpoint.header, tables, lengths))
    runs, lists = written or Written(set(), {})
    for table in checkpoint.tables.values():
        for run in table.runs:
            if run.id not in runs:
                yield from _run_pieces(run)
    for name, values in checkpoint.lists.items():
        rows = np.fromiter(_differing(values, lists.get(name, [])), np.int64)
        for part in _parts(rows):
            changes = ListRows(part, [values[row] for row in part.tolist()])
            yield from (_piece("list", name, packed) for packed in changes.pack())


def member_pieces(method: str, members: MemberRows) -> Iterator[bytes]:
    """They follow the ``pieces``: those of all nodes if it is full, else of those that moved."""
    return (_piece("members", method, packed) for packed in members.pack())


def replayed(stored: Iterable[bytes]) -> Checkpoint:
    """The full checkpoint that a run of them ends in."""
    header, number = _Header(True, b"", {}, {}), 0
    runs: dict[int, list[Any]] = {}
    lists: dict[str, list[Any]] = {}
    members: dict[str, list[tuple[int, MemberRows]]] = defaultdict(list)
    for piece in stored:
        _, kind, name, content = msgspec.msgpack.decode(piece)
        if kind == "header":
            header, number = msgspec.convert(content, _Header), number + 1
            if header.full:
                runs, lists, members = {}, {}, defaultdict(list)
            runs = {id: runs.get(id, []) for _, ids in header.tables.values() for id in ids}
            lengthen(lists, header.lengths)
        elif kind == "run":
            runs[name].append([np.frombuffer(data, dtype) for dtype, data in content])
        elif kind == "list":
            overwrite(lists[name], ListRows.unpack(content))
        else:
            members[name].append((number, MemberRows.unpack(content)))
    tables = {
        name: SparseTable(width, tuple(_run(id, runs.pop(id)) for id in ids))
        for name, (width, ids) in header.tables.items()
    }
    return Checkpoint(header.content, tables, lists, {k: _latest(v) for k, v in members.items()})


def lengthen(lists: dict[str, list[Any]], lengths: dict[str, int]) -> None:
    for name, length in lengths.items():
        lists.setdefault(name, []).extend([None] * (length - len(lists[name])))


def overwrite(values: list[Any], rows: ListRows) -> None:
    for row, value in zip(rows.keys.tolist(), rows.values, strict=True):
        values[row] = value


def _piece(kind: _Kind, name: str | int, content: object) -> bytes:
    return msgspec.msgpack.encode((VERSION, kind, name, content))


def _parts(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))


def _run_pieces(run: SortedRun) -> Iterator[bytes]:
    arrays = run.keys, *run.columns
    rows = MAX_PACKED_BYTES * 9 // 10 // sum(array.itemsize for array in arrays)
    for start in range(0, max(len(run), 1), rows):
        yield _piece("run", run.id, [(a.dtype.str, a[start : start + rows].data) for a in arrays])


def _run(id: int, parts: list[Any]) -> SortedRun:
    keys, *columns = map(np.concatenate, zip(*parts, strict=True))
    return replace(SortedRun.of(keys, columns), id=id)


def _differing(values: list[Any], earlier: list[Any]) -> Iterator[int]:
    """Few differ, and a stretch of the same objects is compared without a look at them."""
    if values is earlier:
        return
    for start in range(0, len(values), _COMPARED_AT_ONCE):
        part = slice(start, start + _COMPARED_AT_ONCE)
        if values[part] != earlier[part]:
            pairs = enumerate(zip_longest(values[part], earlier[part]), start)
            yield from (row for row, (now, was) in pairs if now != was)


def _latest(parts: list[tuple[int, MemberRows]]) -> MemberRows:
    """Each slot's rows from the last checkpoint that has any."""
    numbers = np.repeat([number for number, _ in parts], [len(part) for _, part in parts])
    members = MemberRows.concatenate([part for _, part in parts])
    last = np.zeros(members.slot.max() + 1, np.int64)
    np.maximum.at(last, members.slot, numbers)
    kept = numbers == last[members.slot]
    return MemberRows(members.slot[kept], members.id[kept], members.degree[kept])
