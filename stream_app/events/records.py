"""Events as they arrive, still bytes, and the dead letters that the unreadable ones become."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
import orjson

from engine.arrays import Ints
from stream_app.events.columns import runs
from stream_app.events.strings import Strings

MAX_RECORD_BYTES = 1 << 20
MAX_ORIGINAL_BYTES = 512 << 10
MAX_KEY_BYTES = 4096
BATCH_ROWS = 4096
"""So many records' columns still fit the processor's cache. More cost more each."""

Origin = dict[str, str | int]
"""Where a record was read: ``topic``, ``partition`` and ``offset``, or ``file`` and ``line``."""


class Kind(StrEnum):
    """The kinds of event, each named after its topic."""

    MESSAGES = "messages"
    EDGES = "edges"
    ATTRIBUTES = "attributes"
    VERDICTS = "verdicts"


@dataclass(frozen=True, slots=True)
class Records:
    """A batch of JSON events of one kind, from a topic or from files."""

    values: Sequence[bytes | None]
    timestamps: Ints
    """Microseconds. An event without a time of its own has its record's."""
    origin: Callable[[int], Origin]
    """Tells where a row came from. Only dead letters ask."""
    keys: Sequence[bytes | None] = ()
    """Only tombstones need them: a record without a value deletes what its key names."""
    problems: Mapping[int, str] = field(default_factory=dict)
    """By row, why a record could not be turned into JSON."""
    originals: Sequence[bytes | None] | None = None
    """The values as they came, if that was not as JSON."""

    def __len__(self) -> int:
        return len(self.values)

    @classmethod
    def concatenate(cls, parts: Sequence["Records"]) -> "Records":
        """One or more batches from a topic, end to end."""
        if len(parts) == 1:
            return parts[0]
        placed = list(zip(parts, runs(map(len, parts)), strict=True))

        def origin(row: int) -> Origin:
            return next(part.origin(row - at.start) for part, at in placed if row < at.stop)

        converted = any(part.originals for part in parts)
        return cls(
            Strings.concatenate([part.values for part in parts]),
            np.concatenate([part.timestamps for part in parts]),
            origin,
            Strings.concatenate([part.keys for part in parts]),
            {at.start + row: why for part, at in placed for row, why in part.problems.items()},
            [v for part in parts for v in part.originals or part.values] if converted else None,
        )

    def part(self, start: int, stop: int) -> "Records":
        """A run of these records, which must be plain JSON."""
        rows = slice(start, stop)
        values, timestamps, keys = self.values[rows], self.timestamps[rows], self.keys[rows]
        return Records(values, timestamps, lambda row: self.origin(start + row), keys)


@dataclass(frozen=True, slots=True)
class DeadLetter:
    """A record that could not be used, with what is needed to mend it and send it again."""

    reason: str
    origin: Origin
    original: bytes | None
    kind: Kind | None = None
    key: bytes | None = None
    """Of a tombstone, which has nothing else."""

    def encode(self) -> bytes:
        """One JSON object that fits a Kafka record, whatever the original held."""
        letter: dict[str, object] = {"reason": self.reason, "kind": self.kind}
        letter["origin"] = self.origin
        if self.original is None:
            key = {"key": self.key[:MAX_KEY_BYTES].decode(errors="replace")} if self.key else {}
            return orjson.dumps(letter | {"original": None} | key)
        kept = self.original[:MAX_ORIGINAL_BYTES]
        if len(kept) < len(self.original):
            letter |= {"truncated": True, "original_size": len(self.original)}
        as_base64 = {"original": base64.b64encode(kept).decode(), "encoding": "base64"}
        try:
            as_text = orjson.dumps(letter | {"original": kept.decode(), "encoding": "utf-8"})
        except UnicodeDecodeError:
            return orjson.dumps(letter | as_base64)
        # JSON spells a control character in six bytes, so even text can outgrow a record.
        fits = len(as_text) < 1.5 * MAX_ORIGINAL_BYTES
        return as_text if fits else orjson.dumps(letter | as_base64)
