"""Keeps the pieces and their index in step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Ints
from stream_app.events.batches import Decisions
from stream_app.events.columns import Columns
from stream_app.history.index import Index
from stream_app.history.packed import cut, joined
from stream_app.history.pieces import KINDS, ROWS, Piece, PieceFile
from stream_app.history.rows import Topic
from stream_app.settings import Settings

PIECES, INDEX = "pieces.sqlite", "index.duckdb"
_KIND_OF = {rows: kind for kind, rows in KINDS.items()}
_LONG_ROWS = {"communities": 32, "documents": 32}
"""Fewer of these make a piece, since a whole piece is unpacked to read one."""
_PIECES_A_COMMIT = 256


class Storage:
    """One thread writes, and any may read once the index is open."""

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        now: Callable[[], float],
        *,
        changelog: bool = False,
        read_only: bool = False,
    ) -> None:
        self.pieces = PieceFile(folder / PIECES, changelog=changelog, read_only=read_only)
        self.next = 0
        """The number of the next piece."""
        self.written = 0
        """Bytes appended so far, before compression."""
        self.erasing: Set[str] = frozenset()
        """The nodes whose messages are being removed, which can take long. ``find`` hides them."""
        self._folder, self._settings, self._now = folder, settings, now
        self._index: Index | None = None
        self._unstored: list[tuple[int, Piece]] = []
        self._unindexed: defaultdict[str, list[tuple[Any, Ints]]] = defaultdict(list)

    @property
    def has_index(self) -> bool:
        return self._index is not None

    @property
    def index(self) -> Index:
        """Unless it is open already, it is made now, from the pieces."""
        if self._index is None:
            self._store()
            self._index = self.open_index(self._folder / INDEX)
            self.reconcile()
        return self._index

    def open_index(self, path: Path, *, read_only: bool = False) -> Index:
        """Use this file from now on. It may need to ``reconcile``."""
        if self._index:
            self._index.close()
        self._index = Index(path, self._settings.history.memory_mb, read_only=read_only)
        if not read_only:
            self._index.prepare(self._settings.belief.harmful_mask())
        return self._index

    def close(self) -> None:
        if self._index:
            self._index.close()
        self.pieces.close()

    def append(self, rows: Columns) -> None:
        """They can be found after the next ``commit``."""
        kind, numbers = _KIND_OF[type(rows)], []
        step = _LONG_ROWS.get(kind, ROWS)
        for start in range(0, len(rows), step):
            part = rows.part(slice(start, start + step))
            parts = list(part.pack())
            for packed in parts:
                count = len(part if len(parts) == 1 else part.unpack(packed))
                numbers.append(self.next * ROWS + np.arange(count))
                self._unstored.append((self.next, Piece(kind, self._now(), None, packed)))
                self.next += 1
                self.written += len(packed)
            if len(self._unstored) >= _PIECES_A_COMMIT:
                self._store()
        if numbers and self.has_index:
            self._unindexed[kind].append((rows, np.concatenate(numbers)))

    def commit(self) -> None:
        self._store()
        waiting, self._unindexed = self._unindexed, defaultdict(list)
        batches = {}
        for kind, parts in waiting.items():
            rows, numbers = zip(*parts, strict=True)
            batches[kind] = KINDS[kind].concatenate(rows), np.concatenate(numbers)
        if batches:
            self.index.add(batches)

    def drop(self, pieces: Sequence[int]) -> None:
        self.index.remove(pieces)
        self.pieces.delete(pieces)

    def reconcile(self) -> None:
        """Make the index that of the pieces, after a crash or a restore."""
        stored = set(self.pieces.column("SELECT number FROM pieces"))
        indexed = set(self.index.column(f"SELECT number // {ROWS} FROM pieces"))
        self.index.remove(list(indexed - stored))
        for count, number in enumerate(sorted(stored - indexed), 1):
            if piece := self.pieces.get(number):
                self._unindexed[piece.kind].append(piece.rows(number))
            if count % _PIECES_A_COMMIT == 0:
                self.commit()
        self.commit()
        unsent = self.pieces.column("SELECT number FROM unsent")
        self.next = max([*stored, *unsent], default=-1) + 1

    def find(self, numbers: Iterable[int]) -> dict[int, tuple[Any, int]]:
        """By number, each row's batch and its position there. What has just gone is left out."""
        wanted, found = list(numbers), dict[int, tuple[Any, int]]()
        for number, piece, places in self._holding(wanted):
            rows, _ = piece.rows(number)
            found |= {n: (rows, row) for n, row in places.items() if not self._hides(rows, row)}
        return {number: found[number] for number in wanted if number in found}

    def gathered(self, numbers: Iterable[int]) -> tuple[Decisions | None, list[int]]:
        """These decisions as one batch, in this order, and the numbers of those that were found."""
        wanted, found, parts = list(numbers), list[int](), []
        for _, piece, places in self._holding(wanted):
            (kept := np.zeros(ROWS, np.bool_))[[*places.values()]] = True
            parts.append(cut(piece.packed, kept)[0])
            found += places
        if not found:
            return None, []
        batch = Decisions.concatenate([Decisions.unpack(each) for each in joined(parts)])
        rows = {number: row for row, number in enumerate(found) if not self._hides(batch, row)}
        found = [number for number in wanted if number in rows]
        return batch.take(np.array([rows[number] for number in found], np.int64)), found

    def cells(self, column: str, numbers: Iterable[int]) -> dict[int, Any]:
        """One column of these rows, by number."""
        return {n: getattr(rows, column)[at] for n, (rows, at) in self.find(numbers).items()}

    def document(self, snapshot: int, topic: Topic) -> bytes | None:
        """What a snapshot stored about the whole network."""
        query = "SELECT number FROM documents WHERE snapshot = ? AND topic = ?"
        texts = self.cells("json", self.index.column(query, snapshot, int(topic)))
        return next(iter(texts.values()), None)

    def _holding(self, numbers: Iterable[int]) -> Iterator[tuple[int, Piece, dict[int, int]]]:
        """The pieces that these rows lie in, each with its number and the rows' places, rising."""
        rows = {at: [*own] for at, own in groupby(sorted({*numbers}), lambda row: row // ROWS)}
        for number, piece in self.pieces.get_all([*rows]):
            yield number, piece, piece.places(rows[number])

    def _hides(self, rows: Columns, row: int) -> bool:
        ends = (rows.sender[row], rows.receiver[row]) if isinstance(rows, Decisions) else ()
        return not self.erasing.isdisjoint(ends)

    def _store(self) -> None:
        unstored, self._unstored = self._unstored, []
        if unstored:
            self.pieces.put(unstored, new=True)
