"""The history's rows, in small numbered pieces that are compressed one by one.

They lie in SQLite, which can overwrite one piece and leave no copy of it in the file.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
import numpy as np
from cramjam import zstd

from engine.arrays import Ints
from engine.communities.cores import side_by_side
from stream_app.events.batches import Decisions, Verdicts
from stream_app.events.columns import Columns, check_format
from stream_app.history.packed import cut
from stream_app.history.rows import (
    CommunityRecords,
    Documents,
    Events,
    Headers,
    Memberships,
    Totals,
)

Item = TypeVar("Item")
Result = TypeVar("Result")

VERSION = 1
ROWS = 512
"""The most in a piece. A row's number is this times its piece's, plus its position there."""
_EVERY_POSITION = np.arange(ROWS)
LOT = 128
"""So many pieces are read or written together."""
KINDS: dict[str, type[Columns]] = {
    "decisions": Decisions,
    "verdicts": Verdicts,
    "snapshots": Headers,
    "communities": CommunityRecords,
    "memberships": Memberships,
    "events": Events,
    "documents": Documents,
    "totals": Totals,
}

_SCHEMA = f"""
    PRAGMA user_version = {VERSION};
    CREATE TABLE pieces (
        number INTEGER PRIMARY KEY, kind TEXT, stored REAL, size INTEGER, value BLOB
    );
    CREATE INDEX catalogue ON pieces (kind, stored, size);
    CREATE TABLE unsent (number INTEGER PRIMARY KEY, new INTEGER);
    CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB);
"""


class Piece(NamedTuple):
    kind: str
    stored: float
    """When, in Unix seconds of real time."""
    positions: list[int] | None
    """Where each row was at first, once some have been erased."""
    packed: bytes

    def encode(self) -> bytes:
        return bytes(zstd.compress(msgspec.msgpack.encode((VERSION, *self)), level=1))

    @classmethod
    def decode(cls, value: bytes) -> Self:
        version, *fields = msgspec.msgpack.decode(memoryview(zstd.decompress(value)))
        check_format(version, "history", VERSION)
        return cls(*fields)

    def places(self, numbers: Iterable[int]) -> dict[int, int]:
        """Where each of these rows of it is now, unless that was erased."""
        if self.positions is None:
            return {number: number % ROWS for number in numbers}
        held = (number for number in numbers if number % ROWS in self.positions)
        return {number: self.positions.index(number % ROWS) for number in held}

    def without(self, gone: Ints) -> Self | None:
        """Without the rows that were at these positions at first, or ``None`` if none is left."""
        held, kept = np.array(self.positions or _EVERY_POSITION), np.ones(ROWS, np.bool_)
        kept[gone] = False
        packed, left = cut(self.packed, kept := kept[held])
        return self._replace(positions=held[kept][:left].tolist(), packed=packed) if left else None

    def rows(self, piece: int) -> tuple[Any, Ints]:
        """The rows, and their numbers, given the piece's."""
        rows = KINDS[self.kind].unpack(self.packed)
        positions = np.arange(len(rows)) if self.positions is None else np.array(self.positions)
        return rows, piece * ROWS + positions


class PieceFile:
    """Any thread may read. With ``changelog``, it notes which pieces Kafka has yet to be sent."""

    def __init__(self, path: Path, *, changelog: bool = False, read_only: bool = False) -> None:
        self._changelog, self._lock = changelog, RLock()
        self.touched: set[int] = set()
        """The pieces rewritten or dropped since changes were last collected."""
        address = f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rwc'}"
        self._sqlite = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._sqlite.execute("PRAGMA secure_delete = ON")
        self._sqlite.execute(f"PRAGMA synchronous = {'NORMAL' if changelog else 'OFF'}")
        if version := self.column("PRAGMA user_version")[0]:
            check_format(version, "history", VERSION)
        else:
            self._sqlite.executescript(f"BEGIN; {_SCHEMA} COMMIT;")

    def close(self) -> None:
        with self._lock:
            self._sqlite.close()

    def column(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return [row[0] for row in self._sqlite.execute(query, values)]

    def value(self, number: int) -> bytes | None:
        return next(iter(self.column("SELECT value FROM pieces WHERE number = ?", number)), None)

    def get(self, number: int) -> Piece | None:
        return Piece.decode(value) if (value := self.value(number)) else None

    def get_all(self, numbers: Sequence[int]) -> Iterator[tuple[int, Piece]]:
        """Those of these pieces that are there, with their numbers."""
        for first in range(0, len(numbers), LOT):
            found = {n: value for n in numbers[first : first + LOT] if (value := self.value(n))}
            yield from zip(found, _on_two_cores(Piece.decode, [*found.values()]), strict=True)

    def put(self, pieces: Sequence[tuple[int, Piece]], *, new: bool) -> None:
        values = _on_two_cores(Piece.encode, [piece for _, piece in pieces])
        rows = [
            (number, piece.kind, piece.stored, len(value), value)
            for (number, piece), value in zip(pieces, values, strict=True)
        ]
        with self._writing() as sqlite:
            sqlite.executemany("REPLACE INTO pieces VALUES (?, ?, ?, ?, ?)", rows)
            self._note_unsent([number for number, *_ in rows], new)

    def delete(self, numbers: Sequence[int]) -> None:
        with self._writing() as sqlite:
            sqlite.executemany("DELETE FROM pieces WHERE number = ?", zip(numbers, strict=True))
            self._note_unsent(numbers, new=False)

    def restore(self, records: Iterable[tuple[int, bytes | None]]) -> bool:
        """Take in what Kafka holds. Tells whether that changed a piece that was here."""
        changed = False
        with self._writing() as sqlite:
            for number, value in records:
                changed |= value is not None and self.value(number) not in (None, value)
                sqlite.execute("DELETE FROM pieces WHERE number = ?", [number])
                if value is not None:
                    kind, stored, *_ = Piece.decode(value)
                    row = number, kind, stored, len(value), value
                    sqlite.execute("INSERT INTO pieces VALUES (?, ?, ?, ?, ?)", row)
        return changed

    def sent(self, numbers: Sequence[int], position: bytes) -> None:
        with self._writing() as sqlite:
            for number in numbers:
                change = (
                    "UPDATE unsent SET new = 0" if number in self.touched else "DELETE FROM unsent"
                )
                sqlite.execute(f"{change} WHERE number = ?", [number])
            sqlite.execute("REPLACE INTO notes VALUES ('position', ?)", [position])

    def forget(self, numbers: Sequence[int]) -> None:
        """Drop pieces that Kafka never got."""
        with self._writing() as sqlite:
            for table in ("pieces", "unsent"):
                sqlite.executemany(
                    f"DELETE FROM {table} WHERE number = ?", zip(numbers, strict=True)
                )

    def clear(self) -> None:
        with self._writing() as sqlite:
            for table in ("pieces", "unsent", "notes"):
                sqlite.execute(f"DELETE FROM {table}")

    def note(self, name: str) -> bytes | None:
        return next(iter(self.column("SELECT value FROM notes WHERE name = ?", name)), None)

    def write_note(self, name: str, value: bytes) -> None:
        with self._writing() as sqlite:
            sqlite.execute("REPLACE INTO notes VALUES (?, ?)", [name, value])

    def _note_unsent(self, numbers: Sequence[int], new: bool) -> None:
        if self._changelog:
            self.touched.update(() if new else numbers)
            rows = [(number, new) for number in numbers]
            self._sqlite.executemany("INSERT OR IGNORE INTO unsent VALUES (?, ?)", rows)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._sqlite:
            yield self._sqlite


def _on_two_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Compression is free of the GIL."""
    if (half := len(items) // 2) < LOT // 4:
        return list(map(work, items))
    front, back = items[:half], items[half:]
    first, second = side_by_side(lambda: [*map(work, front)], lambda: [*map(work, back)])
    return first + second
