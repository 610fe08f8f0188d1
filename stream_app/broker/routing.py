"""The key and the partition of each input record, as Kafka's Java client would choose them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from xxhash import xxh64_hexdigest

from engine.arrays import Ints
from stream_app.events.batches import addresses
from stream_app.events.fields import Fields
from stream_app.events.keys import KEY_FIELDS, key_of
from stream_app.events.layout import Layout
from stream_app.events.records import Kind, Records
from stream_app.events.requests import as_records
from stream_app.events.strings import Texts
from stream_app.pipeline.identity import partitions_of
from stream_app.settings import Settings

_ONE_RECEIVER = Layout([("receiver", "id")])


class Routed(NamedTuple):
    values: Sequence[bytes | None]
    keys: Sequence[str | None]
    partitions: Ints
    rows: Ints
    """Which of the given records each came from."""


class Router:
    """A record that cannot be read is routed all the same: the service says what is wrong."""

    def __init__(self, settings: Settings) -> None:
        self._settings, fields = settings.fields, settings.fields
        self._extra_paths = settings.extra_paths
        ends = ("receiver", "sender") if fields.public_posts else ("receiver",)
        self._layouts = {
            kind: Layout((name, getattr(getattr(fields, kind), name)) for name in names)
            for kind, names in (KEY_FIELDS | {Kind.MESSAGES: ends}).items()
        }

    def route(self, kind: Kind, records: Records, partitions: int) -> Routed:
        if kind is Kind.MESSAGES:
            return self._messages(records, partitions)
        # All evidence goes to one partition, where it keeps its order.
        rows = np.arange(len(records))
        return Routed(records.values, self._evidence_keys(kind, records), rows * 0, rows)

    def _evidence_keys(self, kind: Kind, records: Records) -> list[str | None]:
        """A compacted topic keeps one record of each key, so those without ids must differ."""
        fields = Fields(self._layouts[kind], records)
        columns = [
            fields.optional_ids(name) if name == "receiver" else fields.ids(name)
            for name in KEY_FIELDS[kind]
        ]
        keys: list[str | None] = [
            key_of([id_ or "" for id_ in ids]).decode() for ids in zip(*columns, strict=True)
        ]
        for row in fields.problems:
            keys[row] = xxh64_hexdigest(records.values[row] or b"")
        return keys

    def _messages(self, records: Records, partitions: int) -> Routed:
        fields = self._fields(self._layouts[Kind.MESSAGES], records)
        ids, counts = fields.receivers(public=True)
        starts = np.arange(len(ids)) if counts is None else counts.cumsum() - counts
        firsts: Sequence[str] = ids.take(starts)
        if self._settings.public_posts:
            firsts = addresses(fields.ids("sender"), firsts)
        values, rows = records.values, np.arange(len(records))
        if counts is not None:
            homes = partitions_of(ids, partitions)
            apart = np.minimum.reduceat(homes, starts) < np.maximum.reduceat(homes, starts)
            if apart.any():
                values, firsts, rows = self._divided(values, firsts, apart.tolist(), partitions)
        keys = firsts if not len(Texts.of(firsts).missing) else [each or None for each in firsts]
        return Routed(values, keys, partitions_of(firsts, partitions), rows)

    def _divided(
        self,
        values: Sequence[bytes | None],
        keys: Sequence[str],
        apart: list[bool],
        partitions: int,
    ) -> tuple[list[bytes | None], list[str], Ints]:
        """One record for each partition that a message's receivers are in, listing only those.

        A classifier would forward the others, and they could then be overtaken.
        """
        path = self._settings.messages.receiver.split(".")
        events: dict[int, Any] = {}
        for row in np.flatnonzero(apart).tolist():
            with suppress(msgspec.DecodeError):
                event = msgspec.json.decode(values[row] or b"")
                if not self._is_read_whole(event, path):
                    events[row] = event
        written = [list(_leaves(event, path)) for event in events.values()]
        singles = [msgspec.json.encode({"id": leaf}) for leaves in written for leaf in leaves]
        ids = self._fields(_ONE_RECEIVER, as_records(singles, 0)).ids("receiver")
        found = zip(ids, partitions_of(ids, partitions).tolist(), strict=True)
        listed = {
            row: [next(found) for _ in each] for row, each in zip(events, written, strict=True)
        }

        parts: list[tuple[bytes | None, str, int]] = []
        for row, value in enumerate(values):
            if row not in listed:
                parts.append((value, keys[row], row))
                continue
            for home, key in {home: id_ for id_, home in reversed(listed[row])}.items():
                kept = (own == home for _, own in listed[row])
                parts.append((msgspec.json.encode(_pruned(events[row], path, kept)), key, row))
        new_values, new_keys, rows = zip(*parts, strict=True)
        return list(new_values), list(new_keys), np.array(rows)

    def _fields(self, layout: Layout, records: Records) -> Fields:
        fields = Fields(layout, records)
        for name, pattern in self._settings.patterns.items():
            fields.extract(name, pattern)
        return fields

    def _is_read_whole(self, event: Any, path: list[str]) -> bool:
        """Whether a copied or learned field is found in the list of receivers."""
        depth = 0
        while isinstance(event, dict) and depth < len(path):
            event, depth = event.get(path[depth]), depth + 1
        return any(extra.split(".")[:depth] == path[:depth] for extra in self._extra_paths)


def _leaves(found: Any, path: list[str]) -> Iterator[Any]:
    """The values at a path that may pass through lists."""
    if isinstance(found, list):
        for item in found:
            yield from _leaves(item, path)
    elif path:
        yield from _leaves(found[path[0]], path[1:])
    else:
        yield found


def _pruned(found: Any, path: list[str], kept: Iterator[bool]) -> Any:
    """A copy with only some of those values, or None if it has none of them."""
    if isinstance(found, list):
        items = (_pruned(item, path, kept) for item in found)
        return [item for item in items if item is not None] or None
    if path:
        inner = _pruned(found[path[0]], path[1:], kept)
        return None if inner is None else found | {path[0]: inner}
    return found if next(kept) else None
