"""How rows leave the history: with an erased node, or because they are old."""

from collections.abc import Callable, Iterable, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
import orjson

from engine.arrays import Ints
from stream_app.events.batches import Decisions, Verdicts
from stream_app.history.index import is_among
from stream_app.history.pieces import LOT, ROWS
from stream_app.history.rows import Topic
from stream_app.history.storage import Storage
from stream_app.pipeline.identity import hashes
from stream_app.settings.history import HistorySettings

Addressed = TypeVar("Addressed", Decisions, Verdicts)

_REMEMBERED_SECONDS = 3600
_NAMING_ANYONE = tuple(map(int, (Topic.FLOODED, Topic.SENDERS, Topic.CAMPAIGNS)))
_OF_COMMUNITIES = ("related", "communities")
_AFTER_EXPIRY = 0.9
"""The share of ``history.max_mb`` that is left, so that expiry is rare."""
_WITHOUT_INDEX = 1 / 3
"""Pieces that fill less of ``history.max_mb`` leave room for an index that is made later."""


class RecentErasures:
    """Messages from before an erasure may come after it, since partitions are read side by side."""

    def __init__(self, entries: Iterable[tuple[int, int, float]] = ()) -> None:
        self.entries = list(entries)
        """A node's hash, the event time of its erasure, and the real time."""

    def add(self, names: Sequence[str], times: Ints, now: float) -> None:
        self.entries += zip(hashes(names).tolist(), times.tolist(), repeat(now))

    def sifted(self, rows: Addressed, now: float) -> Addressed:
        """Without the rows that an erasure would have removed, had they come in time."""
        self.entries = _recent(self.entries, now)
        if not self.entries:
            return rows
        nodes, times = np.array(sorted(entry[:2] for entry in self.entries)).T
        kept = np.ones(len(rows), np.bool_)
        for end in map(hashes, (rows.sender, rows.receiver)):
            at = nodes.searchsorted(end, "right") - 1
            kept &= (nodes[at] != end) | (rows.time > times[at])
        return rows if kept.all() else rows.take(np.flatnonzero(kept))


def forget_old_erasures(storage: Storage, totals: Iterable[int], now: float) -> None:
    """A hash of an erased id must leave these pieces, even if nothing replaces them."""
    for number in totals:
        if piece := storage.pieces.get(number):
            rows, _ = piece.rows(number)
            if (recent := _recent(rows.erasures[0], now)) != rows.erasures[0]:
                [packed] = replace(rows, erasures=[recent]).pack()
                storage.pieces.put([(number, piece._replace(packed=packed))], new=False)


def _recent(erasures: list[tuple[int, int, float]], now: float) -> list[tuple[int, int, float]]:
    return [entry for entry in erasures if now - entry[2] < _REMEMBERED_SECONDS]


def erase_messages(storage: Storage, names: Set[str]) -> None:
    """Remove the decisions and verdicts on what these nodes sent or received."""
    theirs = " OR ".join(is_among(end, list(names)) for end in ("sender", "receiver"))
    for kind in ("decisions", "verdicts"):
        _remove_rows(storage, kind, theirs)


def erase_from_snapshots(storage: Storage, names: Set[str]) -> None:
    """The memberships go last: they tell which records to look at, also after a crash."""
    theirs = f"node IN ({', '.join(map(str, hashes(list(names)).tolist()))})"
    own = f"community IN (SELECT community FROM memberships WHERE {theirs})"
    pieces = _pieces(storage, "communities", own)
    pieces += _pieces(storage, "documents", f"{own} OR topic IN {_NAMING_ANYONE}")
    for number in pieces:
        if piece := storage.pieces.get(number):
            rows, _ = piece.rows(number)
            texts = [
                orjson.dumps(_without(orjson.loads(text), names))
                if _mentions(text, names)
                else text
                for text in rows.json
            ]
            if texts != rows.json:
                [packed] = replace(rows, json=texts).pack()
                storage.pieces.put([(number, piece._replace(packed=packed))], new=False)
    _remove_rows(storage, "memberships", theirs)


def expire(
    storage: Storage, limits: HistorySettings, now: float, needed: Callable[[], int]
) -> None:
    """Drop the oldest pieces. The totals stay, as do those of snapshots from ``needed`` on."""
    pieces = storage.pieces
    [last] = pieces.column("SELECT max(number) FROM pieces WHERE stored < ?", now - limits.max_age)
    [stored] = pieces.column("SELECT total(size) FROM pieces")
    if not storage.has_index and last is None and stored < _WITHOUT_INDEX * limits.max_mb * 1e6:
        return
    if (share := limits.max_mb * 1e6 / (stored + storage.index.size + 1)) < 1:
        newest_first = "SELECT number, sum(size) OVER (ORDER BY number DESC) AS kept FROM pieces"
        room = stored * share * _AFTER_EXPIRY
        [too_many] = pieces.column(f"SELECT max(number) FROM ({newest_first}) WHERE kept > ?", room)
        last = max(last or 0, too_many or 0)
    if last is not None:
        free = "kind IN ('decisions', 'verdicts') OR (kind != 'totals' AND number < ?)"
        old = f"SELECT number FROM pieces WHERE number <= ? AND ({free})"
        storage.drop(pieces.column(old, last, needed()))


def _remove_rows(storage: Storage, kind: str, condition: str) -> None:
    """The pieces first, so that after a crash the index still leads to what is left."""
    if not len(numbers := storage.index.numbers(kind, condition)):
        return
    pieces, starts = np.unique(numbers // ROWS, return_index=True)
    going = dict(zip(pieces.tolist(), np.split(numbers % ROWS, starts[1:]), strict=True))

    def rewrite(lot: Ints) -> None:
        rewritten, emptied = [], []
        for number, piece in storage.pieces.get_all(lot.tolist()):
            if rest := piece.without(going[number]):
                rewritten.append((number, rest))
            else:
                emptied.append(number)
        storage.pieces.put(rewritten, new=False)
        storage.pieces.delete(emptied)

    with ThreadPoolExecutor(2) as pool:  # One lot is compressed while the other is written.
        list(pool.map(rewrite, np.array_split(pieces, len(pieces) // LOT + 1)))
    storage.index.remove_rows(kind, numbers)


def _pieces(storage: Storage, table: str, condition: str) -> list[int]:
    query = f"SELECT DISTINCT number // {ROWS} FROM {table} WHERE {condition}"
    return storage.index.column(query)


def _mentions(text: bytes, names: Set[str]) -> bool:
    """Parsing costs as much as searching for some dozens of names."""
    return len(names) > 50 or any(orjson.dumps(name) in text for name in names)


def _without(value: Any, names: Set[str]) -> Any:
    """JSON without the items of its lists that are one of these nodes, or are about one."""
    if isinstance(value, dict):
        return {k: v if k in _OF_COMMUNITIES else _without(v, names) for k, v in value.items()}
    if isinstance(value, list):
        return [_without(item, names) for item in value if _node_of(item) not in names]
    return value


def _node_of(item: Any) -> str | None:
    name = item.get("node") if isinstance(item, dict) else item
    return name if isinstance(name, str) else None
