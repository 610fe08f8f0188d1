"""Finds the fields of JSON records, wherever the settings say they are."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET
from msgspec.structs import astuple

from engine.arrays import Bools, Bytes, Ints
from engine.compiled import kernel
from stream_app.events.records import MAX_RECORD_BYTES
from stream_app.events.strings import Strings
from stream_app.events.values import Values, pack

_OPEN, _CLOSE, _OPEN_LIST = b"{}["
MAX_DEPTH = 200
"""Of the fields that are read. It leaves room on Python's stack for whatever is done with them."""
_PIECE = 128
"""So many records are Python objects at a time. They stay in the processor's cache."""
_TOO_DEEP = f"the record is nested too deeply: the limit is {MAX_DEPTH} levels"

Tree = dict[str, "Tree"]


class Decoded(NamedTuple):
    columns: dict[str, Values]
    problems: dict[int, str]
    """By row, why a record could not be decoded, and so has no fields."""


class Layout:
    """A decoder for one kind of event that skips every field but those it was told of."""

    def __init__(self, paths: Iterable[tuple[str, str]], unread: Container[str] = ()) -> None:
        self.paths = {name: path for name, path in paths if path and name not in unread}
        self._tree: Tree = {}
        for path in self.paths.values():
            branch = self._tree
            for key in path.split("."):
                branch = branch.setdefault(key, {})
        record = _struct(self._tree)
        self._decoder, self._blank = msgspec.json.Decoder(record), record()

    @cached_property
    def _keys(self) -> Strings:
        return Strings.of([*self._tree])

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        problems = dict[int, str]()
        pieces = self._pieces(Strings.of(values), problems, shallow=True)
        top = Values.of_objects(bytearray().join(map(pack, pieces)), len(values), self._keys)
        found = dict(_columns(top, self._tree))
        return Decoded({name: found[path] for name, path in self.paths.items()}, problems)

    def lists(self, values: Sequence[bytes | None]) -> tuple[dict[str, list[Any]], dict[int, str]]:
        """The same as Python objects, with ``UNSET`` for absent, if no path has a dot."""
        problems = dict[int, str]()
        records = chain.from_iterable(self._pieces(Strings.of(values), problems, shallow=False))
        cells, width = [*chain.from_iterable(map(astuple, records))], len(self._tree)
        return {key: cells[at::width] for at, key in enumerate(self._tree)}, problems

    def _pieces(
        self, values: Strings, problems: dict[int, str], shallow: bool
    ) -> Iterator[list[Any]]:
        """Each piece is decoded in one call, unless one of its records is bad.

        No JSON has a line break between ``}`` and ``{``. So if each record has those at its ends,
        none can run on into the next, and a right count means that each is one object.
        With ``shallow``, a record is bad if what is read of it is deeper than ``MAX_DEPTH``.
        """
        lines, ends = values.lines().data, np.empty(len(values) + 1, np.int64)
        _find_ends(*values.arrays, ends, doubtful := np.zeros(len(values) // _PIECE + 1, np.bool_))
        for first in range(0, len(values), _PIECE):
            rows, records = range(first, min(first + _PIECE, len(values))), []
            if not doubtful[first // _PIECE]:
                with suppress(ValueError, RecursionError):
                    records = self._decoder.decode_lines(lines[ends[first] : ends[rows.stop]])
            if len(records) != len(rows):
                pairs = zip(values[first : rows.stop], rows, strict=True)
                records = [self._alone(value, row, problems, shallow) for value, row in pairs]
            yield records

    def _alone(self, value: bytes | None, row: int, problems: dict[int, str], shallow: bool) -> Any:
        if value is None:
            problems[row] = "the record has no value"
        elif len(value) > MAX_RECORD_BYTES:
            problems[row] = f"the record has {len(value):,} bytes, and the limit is 1 MB"
        else:
            try:
                record = self._decoder.decode(value)
                if not (shallow and _is_too_deep(record, value)):
                    return record
                problems[row] = _TOO_DEEP
            except (ValueError, RecursionError) as error:
                problems[row] = _reason(error)
        return self._blank


@kernel
def _find_ends(data: Bytes, starts: Ints, lengths: Ints, ends: Ints, doubtful: Bools) -> None:
    """Where each line ends, and which pieces have one that must be looked at alone."""
    ends[0] = 0
    for row, length in enumerate(lengths):
        ends[row + 1], start, opened = ends[row] + max(length, 0) + 1, starts[row], 0
        for at in range(start, start + length if length > 2 * MAX_DEPTH else start):
            opened += (data[np.uint64(at)] == _OPEN) | (data[np.uint64(at)] == _OPEN_LIST)
        modest = 0 < length <= MAX_RECORD_BYTES and opened <= MAX_DEPTH
        if not (modest and data[start] == _OPEN and data[start + length - 1] == _CLOSE):
            doubtful[row // _PIECE] = True


def _is_too_deep(record: Any, written: bytes) -> bool:
    if written.count(_OPEN) + written.count(_OPEN_LIST) <= MAX_DEPTH:
        return False
    level = [msgspec.to_builtins(record)]
    for _ in range(MAX_DEPTH):
        inner = chain.from_iterable(it.values() if type(it) is dict else it for it in level)
        if not (level := [it for it in inner if type(it) in (dict, list)]):
            return False
    return True


def _columns(values: list[Values], tree: Tree, prefix: str = "") -> Iterator[tuple[str, Values]]:
    """The values of each path, from those of its first key."""
    for (key, branch), column in zip(tree.items(), values, strict=True):
        if branch:
            yield from _columns(column.below(Strings.of([*branch])), branch, f"{prefix}{key}.")
        else:
            yield prefix + key, column


def _struct(tree: Tree) -> Any:
    """JSON keys need not be Python names, so each attribute is named by its position."""
    fields: list[tuple[str, Any, Any]] = []
    for position, branch in enumerate(tree.values()):
        inner = _struct(branch) if branch else None
        kind = Any if inner is None else inner | list[inner] | None  # type: ignore[valid-type]
        fields.append((f"f{position}", kind, UNSET))
    names = {f"f{position}": key for position, key in enumerate(tree)}
    return msgspec.defstruct("Event", fields, rename=names, frozen=True, gc=False)


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    if isinstance(error, msgspec.ValidationError):
        return f"the record is not a JSON object of the expected shape: {error}"
    return f"the record is not JSON: {str(error).removeprefix('JSON is malformed: ')}"
