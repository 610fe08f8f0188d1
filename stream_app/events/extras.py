"""The further fields that users name: copied to a decision, or given a history of their own."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from msgspec import UNSET

from engine.arrays import Ints
from stream_app.events.fields import Fields
from stream_app.events.strings import Strings
from stream_app.pipeline.identity import hashes

MAX_COPIED_BYTES = 4096

_encode = msgspec.json.Encoder().encode


def copied(fields: Fields, paths: Sequence[str]) -> Sequence[bytes | None]:
    """For each record, a JSON object from each path to its value there."""
    if not paths:
        return Strings.blank(len(fields), length=0)
    objects = []
    for row, values in enumerate(zip(*(fields.raw(f"+{path}") for path in paths), strict=True)):
        try:
            written = _encode(dict(zip(paths, map(_nulled, values), strict=True)))
        except RecursionError:
            written = b""
        if not 0 < len(written) <= MAX_COPIED_BYTES:
            fields.problems.setdefault(row, "fields.copied take more than their limit of 4 KB")
        objects.append(written)
    return objects


def keys(fields: Fields, paths: Sequence[str]) -> Ints:
    """The hash of each path's value, one column a path. A list counts by its first value."""
    found = np.zeros((len(fields), len(paths)), np.int64)
    for position, path in enumerate(paths):
        found[:, position] = hashes(list(map(_as_key, fields.raw(f"+{path}"))))
    return found


def _nulled(value: Any) -> Any:
    """A path through a list of objects gives a list, with gaps where one lacks the field."""
    if type(value) is list:
        return [None if item is UNSET else item for item in value]
    return None if value is UNSET else value


def _as_key(value: Any) -> str | None:
    if type(value) is list and value:
        value = value[0]
    return str(value) if type(value) in (str, int, float, bool) else None
