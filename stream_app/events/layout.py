"""Finds the fields of JSON records, wherever the settings say they are."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET
from msgspec.structs import astuple

from stream_app.events.records import MAX_RECORD_BYTES
from stream_app.events.strings import Strings

_OPEN, _CLOSE = b"{}"

Tree = dict[str, "Tree"]


class Decoded(NamedTuple):
    columns: dict[str, list[Any]]
    """By field. Where a record lacks one it has ``UNSET``, which is not the same as ``null``."""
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

    def decode(self, values: Sequence[bytes | None]) -> Decoded:
        strings, problems = Strings.of(values), dict[int, str]()
        longest = int(strings.lengths.max(initial=0))
        records = self._together(strings) if longest <= MAX_RECORD_BYTES else None
        if records is None:
            records = [self._alone(value, row, problems) for row, value in enumerate(values)]
        found = dict(_columns(records, self._tree))
        return Decoded({name: found[path] for name, path in self.paths.items()}, problems)

    def _together(self, values: Strings) -> list[Any] | None:
        """All records in one call, unless one is bad.

        No JSON has a line break between ``}`` and ``{``. So if each record has those at its ends,
        none can run on into the next, and a right count means that each is one object.
        """
        data, starts, lengths = values.arrays
        if (lengths <= 0).any():
            return None
        if ((data[starts] == _OPEN) & (data[starts + lengths - 1] == _CLOSE)).all():
            with suppress(ValueError, RecursionError):
                records = self._decoder.decode_lines(values.lines().data)
                return records if len(records) == len(values) else None
        return None

    def _alone(self, value: bytes | None, row: int, problems: dict[int, str]) -> Any:
        if value is None:
            problems[row] = "the record has no value"
        elif len(value) > MAX_RECORD_BYTES:
            problems[row] = f"the record has {len(value):,} bytes, and the limit is 1 MB"
        else:
            try:
                return self._decoder.decode(value)
            except (ValueError, RecursionError) as error:
                problems[row] = _reason(error)
        return self._blank


def _columns(objects: list[Any], tree: Tree, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The column of each path below a column of objects."""
    try:
        cells = list(chain.from_iterable(map(astuple, objects)))
        columns = [cells[position :: len(tree)] for position in range(len(tree))]
    except TypeError:
        columns = [_follow(objects, attrgetter(f"f{position}")) for position in range(len(tree))]
    for (key, branch), column in zip(tree.items(), columns, strict=True):
        if branch:
            yield from _columns(column, branch, f"{prefix}{key}.")
        else:
            yield prefix + key, column


def _struct(tree: Tree) -> Any:
    """JSON keys need not be Python names, so each attribute is named by its position."""
    fields: list[tuple[str, Any, Any]] = []
    for position, branch in enumerate(tree.values()):
        if branch:
            inner = _struct(branch)
            fields.append((f"f{position}", inner | list[inner] | None, inner()))  # type: ignore[valid-type]
        else:
            fields.append((f"f{position}", Any, UNSET))
    names = {f"f{position}": key for position, key in enumerate(tree)}
    return msgspec.defstruct("Event", fields, rename=names, frozen=True, gc=False)


def _follow(objects: list[Any], field: Callable[[Any], Any]) -> list[Any]:
    """One field of each object, where a null leads to null, and a list gives a list."""
    return [
        [item and field(item) for item in at] if type(at) is list else at and field(at)
        for at in map(_flattened, objects)
    ]


def _flattened(found: Any) -> Any:
    if type(found) is list and list in map(type, found):
        return [item for part in found for item in (part if type(part) is list else [part])]
    return found


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the record is nested too deeply"
    if isinstance(error, msgspec.ValidationError):
        return f"the record is not a JSON object of the expected shape: {error}"
    return f"the record is not JSON: {str(error).removeprefix('JSON is malformed: ')}"
