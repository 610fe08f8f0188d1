"""Finds the fields of JSON records, wherever the settings say they are."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import UNSET

from stream_app.events.records import MAX_RECORD_BYTES
from stream_app.settings.events import EventFields

Tree = dict[str, "Tree"]


class Layout:
    """A decoder for one kind of event that skips every field but those it was told of.

    A field that a record lacks reads as ``UNSET``, which is not the same as ``null``.
    """

    def __init__(self, fields: EventFields, unread: Sequence[str] = ()) -> None:
        self.paths: dict[str, str] = {n: path for n, path in fields if path and n not in unread}
        tree: Tree = {}
        # JSON keys need not be Python names, so each becomes an attribute named by its position.
        self._routes: dict[str, list[str]] = {}
        for name, path in self.paths.items():
            branch, self._routes[name] = tree, []
            for key in path.split("."):
                below = branch.setdefault(key, {})
                self._routes[name].append(f"f{list(branch).index(key)}")
                branch = below
        record = _struct(tree)
        self._decode = msgspec.json.Decoder(record).decode
        self._blank = record()

    def decode(self, values: Sequence[bytes | None]) -> tuple[list[Any], dict[int, str]]:
        """One object a record, and why each that could not be decoded is blank."""
        problems: dict[int, str] = {}
        if None in values or max(map(len, values), default=0) > MAX_RECORD_BYTES:  # type: ignore[arg-type]
            for row, value in enumerate(values):
                if value is None:
                    problems[row] = "the record has no value"
                elif len(value) > MAX_RECORD_BYTES:
                    problems[row] = f"the record has {len(value):,} bytes, and the limit is 1 MB"
            values = [b"{}" if row in problems else value for row, value in enumerate(values)]
        decoded: list[Any] = []
        remaining = map(self._decode, values)  # type: ignore[arg-type]
        while len(decoded) < len(values):
            try:
                decoded.extend(remaining)
            except (ValueError, RecursionError) as error:
                problems[len(decoded)] = _reason(error)
                decoded.append(self._blank)
        return decoded, problems

    def column(self, decoded: list[Any], name: str) -> list[Any]:
        """One field of every record."""
        if name not in self._routes:
            return [UNSET] * len(decoded)
        route = self._routes[name]
        try:
            return list(map(attrgetter(".".join(route)), decoded))
        except AttributeError:
            return _follow(decoded, route)


def _struct(tree: Tree) -> Any:
    fields: list[tuple[str, Any, Any]] = []
    for position, branch in enumerate(tree.values()):
        if branch:
            inner = _struct(branch)
            fields.append((f"f{position}", inner | list[inner] | None, inner()))  # type: ignore[valid-type]
        else:
            fields.append((f"f{position}", Any, UNSET))
    names = {f"f{position}": key for position, key in enumerate(tree)}
    return msgspec.defstruct("Event", fields, rename=names, frozen=True, gc=False)


def _follow(found: list[Any], route: list[str]) -> list[Any]:
    """Follow a route past a null, which leads to null, and through lists, which give lists."""
    for attribute in route:
        step = attrgetter(attribute)
        found = [
            [item and step(item) for item in at] if type(at) is list else at and step(at)
            for at in map(_flattened, found)
        ]
    return found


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
