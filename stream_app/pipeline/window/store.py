"""Rows by key: the recent ones in memory, and the rest in a few sorted files.

When memory is full it is written out as a file. Files are merged a little with each batch, so
that a look-up reads few of them, and rows that are no longer wanted are left out on the way.
"""

from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np

from engine.arrays import Indices, Ints, with_room
from engine.belief.weights import Weights
from engine.compiled import kernel, prefetch, step
from engine.keys import KeyTable
from stream_app.pipeline.history import FOREVER, NEVER
from stream_app.pipeline.window.rows import (
    ENTRIES,
    HEAD,
    KEY,
    LAST_SHARE,
    RECEIVER,
    SENDER,
    SERIAL_SHIFT,
    TAIL,
    TIME,
    Found,
    Heads,
)
from stream_app.pipeline.window.runs import Run, Wanted, merging, on_disk, written

_LENGTH_BITS = 28
"""A key's rows in memory are a chain, known by ``its newest row << _LENGTH_BITS | its length``."""
_LENGTH = (1 << _LENGTH_BITS) - 1
_MOST_KEYS_EXPECTED = 1_600_000
_MERGE_PACE = 24
"""Rows merged for each row added. It has to exceed the number of times that a row is merged."""

_pread = numba.types.ExternalFunction(
    "pread", numba.int64(numba.int32, numba.uintp, numba.int64, numba.int64)
)


class Lookups(NamedTuple):
    """Where the rows are that have one of two keys, and a share within a range."""

    keys: Ints
    shares: Ints
    chains: Ints
    extents: Ints
    """By file, look-up and key: from which word to which."""

    @property
    def in_memory(self) -> Ints:
        """How many rows of its keys each has there."""
        return (self.chains[:, 0] & _LENGTH) + (self.chains[:, 1] & _LENGTH)

    @property
    def on_disk(self) -> Ints:
        """How many words each has to read."""
        sizes = (self.extents[..., 1] - self.extents[..., 0]).sum(axis=0)
        return np.asarray(sizes[:, 0] + sizes[:, 1])

    def take(self, rows: Ints) -> "Lookups":
        keys, shares, chains = (column.take(rows, axis=0) for column in self[:3])
        return Lookups(keys, shares, chains, self.extents.take(rows, axis=1))


class RowStore:
    """A file is merged with the newer ones once they have ``1 / growth`` of its rows."""

    def __init__(self, folder: Path | None, words: int, growth: int, wanted: Wanted) -> None:
        self._folder, self._room, self._growth, self._wanted = folder, words, growth, wanted
        self.words = np.empty(2 * words, np.int64)
        """The rows in memory, and after them what was last read from disk."""
        self.end = 1
        self._chains = KeyTable(expected=min(words // (HEAD + 1), _MOST_KEYS_EXPECTED))
        self._runs: list[Run] = []
        self._merge: Generator[int, None, None] | None = None
        self._stale: list[Run] = []
        self._due = 0

    @property
    def nbytes(self) -> int:
        return 8 * self.end + self._chains.nbytes + sum(run.nbytes for run in self._runs)

    @property
    def disk_bytes(self) -> int:
        return 8 * sum(run.words for run in self._runs)

    @property
    def purged(self) -> bool:
        """Whether all that was unwanted at the last call of ``purge`` has gone."""
        return not any(run in self._runs for run in self._stale)

    def add(self, heads: Heads, weights: Weights) -> Ints:
        """Gives the rows' addresses, which hold until ``tidy``."""
        addresses = np.empty(len(heads.key), np.int64)
        size = (HEAD + 1) * len(addresses) + int(weights.starts[-1] - weights.starts[0])
        self.words, slots = with_room(self.words, self.end + size), self._chains.place(heads.key)
        _add(self.words, self.end, self._chains.values, slots, (*heads, *weights), addresses)
        self.end += size
        self._due += _MERGE_PACE * len(addresses)
        return addresses

    def locate(
        self,
        first: Ints,
        last: Ints,
        shares: Ints | None = None,
        memory: bool = True,
        during: tuple[int, int] = (NEVER, FOREVER),
    ) -> Lookups:
        """Find where each pair of keys has its rows, without reading any.

        A file is passed over if none of its rows can be dated ``during`` that range.
        """
        keys, asked = np.empty((len(first), 2), np.int64), np.ones((len(first), 2), np.bool_)
        keys[:, 0], keys[:, 1], asked[:, 1] = first, last, first != last
        chains = np.zeros_like(keys)
        if shares is None:
            shares = np.zeros_like(keys)
            shares[:, 1] = LAST_SHARE
        if memory:
            chains[:, 0] = np.maximum(self._chains.find(first), 0)
            others = np.flatnonzero(asked[:, 1])
            chains[:, 1][others] = np.maximum(self._chains.find(last[others]), 0)
        extents = np.zeros((len(self._runs), len(keys), 2, 2), np.int64)
        for run, extent in zip(self._runs, extents, strict=True):
            if run.earliest <= during[1] and during[0] <= run.latest:
                run.locate(keys, shares, asked, extent)
        return Lookups(keys, shares, chains, extents)

    def read(self, lookups: Lookups) -> Found:
        recent, words = int(lookups.in_memory.sum()), int(lookups.on_disk.sum())
        self.words = with_room(self.words, self.end + words)
        chained, open_ends = np.empty(recent, np.int64), np.empty((lookups.keys.size, 2), np.int64)
        _follow(self.words, lookups.chains.ravel(), open_ends, chained)
        files = np.array([run.file.fileno() for run in self._runs], np.int32)
        starts = np.zeros(len(lookups.keys) + 1, np.int64)
        out = np.empty((4, recent + words // HEAD), np.int64)
        if not _collect(self.words, self.end, *lookups, chained, files, starts, out):
            with on_disk():
                raise OSError("a file could not be read")
        return Found(starts, *out[:, : starts[-1]])

    def tidy(self) -> None:
        """Write memory out if it is full, and merge files for as long as the added rows allow."""
        with on_disk():
            if self.end >= self._room:
                self._write_out()
            while self._due > 0 and (merge := self._merge or self._next_merge()):
                rows = next(merge, None)
                self._merge, self._due = None if rows is None else merge, self._due - (rows or 0)
        self._due = min(self._due, 0)

    def purge(self, rows: int) -> None:
        """Write everything again without the unwanted: this many rows now, and then by ``tidy``."""
        self._stale, self._due = list(self._runs), rows
        with on_disk():
            self._write_out()
        self.tidy()

    def close(self) -> None:
        if self._merge:
            self._merge.close()
        for run in self._runs:
            run.file.close()
        self.words = np.empty(0, np.int64)  # Now, and not when the collector finds its owner.
        self._chains, self._runs, self._merge, self.end = KeyTable(), [], None, 1

    def _write_out(self) -> None:
        run = written(self.words, self.end, Run(self._folder, len(self._chains)), self._wanted)
        self._runs += _unless_empty(run)
        self._chains.clear()
        self.end = 1

    def _next_merge(self) -> Generator[int, None, None] | None:
        if not self.purged:
            return self._merging(list(self._runs))
        self._stale, chosen = [], self._runs[-1:]
        for run in reversed(self._runs[:-1]):
            if run.rows > self._growth * sum(newer.rows for newer in chosen):
                break
            chosen.insert(0, run)
        return self._merging(chosen) if len(chosen) > 1 else None

    def _merging(self, runs: list[Run]) -> Generator[int, None, None]:
        merged = Run(self._folder, sum(run.keys for run in runs))
        if not self.purged and len(runs) < len(self._runs):
            self._stale.append(merged)
        try:
            yield from merging(runs, merged, self._wanted)
        except BaseException:
            merged.file.close()
            raise
        first = self._runs.index(runs[0])
        self._runs[first : first + len(runs)] = _unless_empty(merged)
        for run in runs:
            run.file.close()


def _unless_empty(run: Run) -> list[Run]:
    if not run.rows:
        run.file.close()
    return [run] if run.rows else []


@kernel
def _add(
    words: Ints, end: int, chains: Ints, slots: Ints, rows: tuple[Ints, ...], out: Ints
) -> None:
    keys, senders, receivers, times, serials, starts, entries = rows
    for i in range(len(slots)):
        chain, row, length = max(chains[slots[i]], 0), end + 1, starts[i + 1] - starts[i]
        words[end] = chain >> _LENGTH_BITS
        chains[slots[i]] = row << _LENGTH_BITS | (chain & _LENGTH) + 1
        words[row + KEY], words[row + SENDER] = keys[i], senders[i]
        words[row + RECEIVER], words[row + TIME] = receivers[i], times[i]
        words[row + TAIL] = serials[i] << SERIAL_SHIFT | length
        for k in range(length):
            words[row + HEAD + k] = entries[starts[i] + k]
        out[i], end = row, row + HEAD + length


@kernel
def _follow(words: Ints, chains: Ints, open_ends: Ints, out: Ints) -> None:
    """List the chains' rows, chain by chain. All advance in step, so that their waits overlap."""
    count = at = 0
    for chain in chains:
        open_ends[count, 0], open_ends[count, 1] = chain >> _LENGTH_BITS, at
        count, at = count + (chain != 0), at + (chain & _LENGTH)
    while count:
        left = 0
        for i in range(count):
            ahead = open_ends[min(i + 16, count - 1), 0]
            prefetch(words, ahead - 1)
            prefetch(words, ahead + 7)
            row, at = open_ends[i, 0], open_ends[i, 1]
            out[at] = row
            open_ends[left, 0], open_ends[left, 1] = words[row - 1], at + 1
            left += words[row - 1] != 0
        count = left


@step
def _list(words: Ints, row: int, shares: Ints, out: Ints, count: int) -> int:
    out[0, count], out[1, count] = row, words[row + SENDER]
    out[2, count], out[3, count] = words[row + TIME], words[row + TAIL] >> SERIAL_SHIFT
    return count + int(shares[0] <= words[row + SENDER] & LAST_SHARE <= shares[1])


@kernel
def _collect(
    words: Ints,
    end: int,
    keys: Ints,
    shares: Ints,
    chains: Ints,
    extents: Ints,
    chained: Ints,
    files: Indices,
    starts: Ints,
    out: Ints,
) -> bool:
    """List each look-up's rows, reading those on disk to the end of ``words``."""
    count = taken = 0
    for i in range(len(keys)):
        for _ in range((chains[i, 0] & _LENGTH) + (chains[i, 1] & _LENGTH)):
            count, taken = _list(words, chained[taken], shares[i], out, count), taken + 1
        for file in range(len(files)):
            first, last = extents[file, i, 0], extents[file, i, 1]
            # Neighbouring keys are neighbours on disk, where one read serves both.
            joined = first[0] < first[1] and last[0] <= first[1] and first[0] <= last[0] < last[1]
            for side in range(1 if joined else 2):
                start, stop = extents[file, i, side, 0], extents[file, i, side | joined, 1]
                size, row, used = stop - start, end, end
                if (
                    size
                    and _pread(
                        files[file], words.ctypes.data + np.uintp(8 * end), 8 * size, 8 * start
                    )
                    != 8 * size
                ):
                    return False
                while row < end + size:
                    after = row + HEAD + (words[row + TAIL] & ENTRIES)
                    if (
                        words[row + KEY] == keys[i, side]
                        or words[row + KEY] == keys[i, side | joined]
                    ):
                        count, used = _list(words, row, shares[i], out, count), after
                    row = after
                end = used
        starts[i + 1] = count
    return True
