"""Holds the records of all files on disk, so that memory only has to order their times."""

import os
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np

from engine.arrays import Ints
from stream_app.files.events.rows import Rows


class Places(NamedTuple):
    starts: Ints
    sizes: Ints


class Spool:
    def __init__(self) -> None:
        self._file = TemporaryFile()  # noqa: SIM115

    def close(self) -> None:
        self._file.close()

    def write(self, rows: Rows) -> Places:
        """Store rows by kind and time, so that any stretch of time is few reads for each block."""
        order = np.lexsort((rows.time, rows.kind))
        sizes = np.fromiter(map(len, rows.value), np.int64, len(rows))
        starts = np.empty_like(sizes)
        starts[order] = self._file.tell() + np.cumsum(sizes[order]) - sizes[order]
        self._file.write(b"".join(map(rows.value.__getitem__, order.tolist())))
        self._file.flush()
        return Places(starts, sizes)

    def read(self, places: Places) -> list[bytes]:
        """The records at one or more places, in the order asked for."""
        order = np.argsort(places.starts, kind="stable")
        starts, sizes = places.starts[order], places.sizes[order]
        firsts = np.flatnonzero(np.r_[True, starts[1:] != (starts + sizes)[:-1]])
        runs = zip(np.add.reduceat(sizes, firsts).tolist(), starts[firsts].tolist(), strict=True)
        joined = b"".join(os.pread(self._file.fileno(), size, start) for size, start in runs)
        ends = np.empty_like(sizes)
        ends[order] = np.cumsum(sizes)
        spans = zip((ends - places.sizes).tolist(), ends.tolist(), strict=True)
        return [joined[start:end] for start, end in spans]
