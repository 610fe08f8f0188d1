"""State as pieces of bytes: all of it, or only what differs from an earlier state."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, Literal

import msgspec
import numpy as np

from engine.arrays import Ints
from stream_app.events.columns import FORMAT_VERSION, Columns, check_format
from stream_app.pipeline.monitor.tally import Tally

# Encoding holds the GIL, so it goes by parts.
_ROWS_AT_ONCE = 10_000
_COMPARED_AT_ONCE = 256

_Kind = Literal["header", "tally", "list"]


@dataclass(slots=True)
class State:
    header: bytes = b""
    tallies: dict[str, Tally] = field(default_factory=dict)
    lists: dict[str, list[Any]] = field(default_factory=dict)


class _Header(msgspec.Struct):
    full: bool
    content: bytes
    widths: dict[str, int]
    """Of every tally that the state has."""
    lengths: dict[str, int]


@dataclass(frozen=True, slots=True)
class _Rows(Columns):
    keys: Ints
    values: Any


def pieces(state: State, earlier: State | None) -> Iterator[bytes]:
    """A checkpoint, in pieces that each fit a Kafka record. Without ``earlier`` it is full."""
    widths = {name: tally.values.shape[1] for name, tally in state.tallies.items()}
    lengths = {name: len(values) for name, values in state.lists.items()}
    header = _Header(earlier is None, state.header, widths, lengths)
    yield _piece("header", "", msgspec.msgpack.encode(header))
    earlier = earlier or State()
    for name, tally in state.tallies.items():
        changes = tally.changes_since(earlier.tallies.get(name, Tally.empty(widths[name])))
        yield from _row_pieces("tally", name, changes.keys, changes.values)
    for name, values in state.lists.items():
        rows = list(_differing(values, earlier.lists.get(name, [])))
        yield from _row_pieces("list", name, np.array(rows), [values[row] for row in rows])


def replayed(stored: Iterable[bytes]) -> State:
    """The state that a run of checkpoints ends in."""
    header = _Header(True, b"", {}, {})
    changes: dict[str, list[_Rows]] = {}
    lists: dict[str, list[Any]] = {}
    for piece in stored:
        version, kind, name, content = msgspec.msgpack.decode(piece)
        check_format(version, "checkpoint of the monitor")
        if kind == "header":
            header = msgspec.msgpack.decode(content, type=_Header)
            if header.full:
                changes, lists = {}, {}
            changes = {name: changes.get(name, []) for name in header.widths}
            for name, length in header.lengths.items():
                lists.setdefault(name, []).extend([None] * (length - len(lists[name])))
        elif kind == "tally":
            changes[name].append(_Rows.unpack(content))
        else:
            rows = _Rows.unpack(content)
            for row, value in zip(rows.keys.tolist(), rows.values, strict=True):
                lists[name][row] = value
    tallies = {name: _last_rows(changes.pop(name), width) for name, width in header.widths.items()}
    return State(header.content, tallies, lists)


def _differing(values: list[Any], earlier: list[Any]) -> Iterator[int]:
    """Few differ, and a stretch of the same objects is compared without a look at them."""
    for start in range(0, len(values), _COMPARED_AT_ONCE):
        part = slice(start, start + _COMPARED_AT_ONCE)
        if values[part] != earlier[part]:
            pairs = enumerate(zip_longest(values[part], earlier[part]), start)
            yield from (row for row, (now, was) in pairs if now != was)


def _row_pieces(kind: _Kind, name: str, keys: Ints, values: Any) -> Iterator[bytes]:
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        for packed in _Rows(keys[part], values[part]).pack():
            yield _piece(kind, name, packed)


def _piece(kind: _Kind, name: str, content: bytes) -> bytes:
    return msgspec.msgpack.encode((FORMAT_VERSION, kind, name, content))


def _last_rows(changes: list[_Rows], width: int) -> Tally:
    if not changes:
        return Tally.empty(width)
    rows = _Rows.concatenate(changes)
    # A stable sort finds the rising runs, one a checkpoint, and only merges them.
    order = np.argsort(rows.keys, kind="stable")
    last = order[np.diff(rows.keys[order], append=-1) != 0]
    return Tally.empty(width).updated(Tally(rows.keys[last], rows.values.take(last, axis=0)))
