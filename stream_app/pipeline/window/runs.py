"""Sorted files of rows on local disk: how they are written, merged and searched."""

import os
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from engine.arrays import Bools, Ints, distinct, with_room
from engine.compiled import kernel, prefetch, step
from stream_app.errors import ServiceError
from stream_app.pipeline.history import FOREVER, NEVER
from stream_app.pipeline.window.rows import (
    ENTRIES,
    HEAD,
    KEY,
    LAST_SHARE,
    RECEIVER,
    SENDER,
    SERIAL_SHIFT,
    SHARE_BITS,
    TAIL,
    TIME,
)

Wanted = Callable[[Ints, Ints, Ints, Ints], Bools]
"""Which rows stay, by their time, serial, sender and receiver."""

_PAGE_WORDS = 256
_KEYS_A_WORD = 6
"""In the filter. About one absent key in 60 then passes it."""
_ROWS_AT_ONCE = 16_384
_PAGES_AT_ONCE = 512
_LAST_ORDER = np.iinfo(np.int64).max


@contextmanager
def on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ServiceError(
            f"the fusion window cannot use its local disk ({error}): give service.data_dir a "
            "folder with more room, or lower fusion.max_messages"
        ) from None


class Run:
    """One file, which has no name and so ends with the process.

    Memory holds where each page begins, a Bloom filter of the keys, and the range of the times.
    """

    def __init__(self, folder: Path | None, most_keys: int) -> None:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self.file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self.rows = self.keys = self.words = 0
        self.earliest, self.latest = FOREVER, NEVER
        self._filter = np.zeros(most_keys // _KEYS_A_WORD + 1, np.int64)
        self._parts: list[Ints] = [np.empty((2, 0), np.int64)]
        self.firsts = self.offsets = np.empty(0, np.int64)
        """The order of each page's first row, and its place in words. The file's end follows."""

    @property
    def nbytes(self) -> int:
        return self._filter.nbytes + self.firsts.nbytes + self.offsets.nbytes

    def append(self, words: Ints, addresses: Ints, wanted: Wanted) -> None:
        """Write the wanted ones of these rows, which are in order."""
        serials = words[TAIL:][addresses] >> SERIAL_SHIFT
        time, sender, receiver = (words[word:][addresses] for word in (TIME, SENDER, RECEIVER))
        kept = wanted(time, serials, sender, receiver)
        addresses, time = addresses[kept], time[kept]
        self.earliest, self.latest = time.min(initial=self.earliest), time.max(initial=self.latest)
        size = HEAD * len(addresses) + int((words[TAIL:][addresses] & ENTRIES).sum())
        out, pages = np.empty(size, np.int64), np.empty((2, size // _PAGE_WORDS + 1), np.int64)
        count, keys = _copy(words, addresses, out, pages, self._filter)
        self.file.write(out.data)
        pages[1] += self.words
        self._parts.append(pages[:, :count])
        self.rows, self.keys, self.words = (
            self.rows + len(addresses),
            self.keys + keys,
            self.words + size,
        )

    def finish(self) -> None:
        self.file.flush()
        self.firsts = np.concatenate([part[0] for part in self._parts])
        self.offsets = np.concatenate([*(part[1] for part in self._parts), [self.words]])
        self._parts = []

    def locate(self, keys: Ints, shares: Ints, asked: Bools, extents: Ints) -> None:
        """Write where the file may have rows of each asked key, within a range of shares."""
        scratch = np.empty((3, 2 * asked.size), np.int64)
        _locate(self._filter, self.firsts, self.offsets, keys, shares, asked, scratch, extents)


def written(words: Ints, end: int, run: Run, wanted: Wanted) -> Run:
    """Fill a new file with the rows in memory, each of which follows the word that links it."""
    addresses, orders, _ = _rows_up_to(_LAST_ORDER, words, 1, end, spacing=1)
    addresses = addresses[np.argsort(orders)]
    for start in range(0, len(addresses), _ROWS_AT_ONCE):
        run.append(words, addresses[start : start + _ROWS_AT_ONCE], wanted)
    run.finish()
    return run


def merging(runs: Sequence[Run], merged: Run, wanted: Wanted) -> Generator[int, None, None]:
    """Fill a new file from others, a step at a time. Yields how many rows each step read."""
    samples = np.sort(np.concatenate([run.firsts[:: _PAGES_AT_ONCE // 8] for run in runs]))
    done, words = [0] * len(runs), np.empty(0, np.int64)
    for bound in distinct(np.append(samples[8::8], _LAST_ORDER)).tolist():
        ends = [int(run.offsets[run.firsts.searchsorted(bound, "right")]) for run in runs]
        words, at, parts = with_room(words, sum(ends) - sum(done)), 0, []
        for number, (run, end) in enumerate(zip(runs, ends, strict=True)):
            room = words[at : at + end - done[number]]
            if os.preadv(run.file.fileno(), [room.data], 8 * done[number]) != room.nbytes:
                raise OSError("a file was cut short")
            *rows, reached = _rows_up_to(bound, words, at, at + len(room), spacing=0)
            parts.append(rows)
            done[number], at = done[number] + reached - at, reached
        addresses, orders = map(np.concatenate, zip(*parts, strict=True))
        merged.append(words, addresses[np.argsort(orders, kind="stable")], wanted)
        yield len(addresses)
    merged.finish()


def _rows_up_to(
    bound: int, words: Ints, start: int, end: int, spacing: int
) -> tuple[Ints, Ints, int]:
    """The address and order of each row as far as the bound, and where the next row begins."""
    out = np.empty((2, (end - start) // HEAD + 1), np.int64)
    count, reached = _list_rows(words, start, end, spacing, bound, out)
    return out[0, :count], out[1, :count], reached


@step
def _order(words: Ints, row: int) -> int:
    return int(words[row + KEY] << SHARE_BITS | words[row + SENDER] & LAST_SHARE)


@step
def _filter_word(key: int, size: int) -> int:
    """It rises with the order, so that writing a file fills its filter from end to end."""
    return ((key << SHARE_BITS >> 33) + (1 << 30)) * size >> 31


@step
def _filter_bits(key: int) -> int:
    mixed = np.int64(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40))
    return int(
        1 << (mixed & 63) | 1 << (mixed >> 6 & 63) | 1 << (mixed >> 12 & 63) | 1 << (mixed >> 18)
    )


@kernel
def _list_rows(
    words: Ints, at: int, end: int, spacing: int, bound: int, out: Ints
) -> tuple[int, int]:
    count = 0
    while at < end and _order(words, at + spacing) <= bound:
        at += spacing
        out[0, count], out[1, count] = at, _order(words, at)
        count += 1
        at += HEAD + (words[at + TAIL] & ENTRIES)
    return count, at


@kernel
def _copy(words: Ints, addresses: Ints, out: Ints, pages: Ints, filter_: Ints) -> tuple[int, int]:
    """Gives the number of pages begun, and of keys."""
    end = count = keys = next_page = last = 0
    for i in range(len(addresses)):
        prefetch(words, addresses[min(i + 8, len(addresses) - 1)])
        row = addresses[i]
        if end >= next_page:
            pages[0, count], pages[1, count] = _order(words, row), end
            count, next_page = count + 1, end + _PAGE_WORDS
        if i == 0 or words[row + KEY] != last:
            last, keys = words[row + KEY], keys + 1
            filter_[_filter_word(last, len(filter_))] |= _filter_bits(last)
        for word in range(row, row + HEAD + (words[row + TAIL] & ENTRIES)):
            out[np.uint64(end)] = words[np.uint64(word)]
            end += 1
    return count, keys


@kernel
def _locate(
    filter_: Ints,
    firsts: Ints,
    offsets: Ints,
    keys: Ints,
    shares: Ints,
    asked: Bools,
    scratch: Ints,
    extents: Ints,
) -> None:
    passed, bounds, pages = scratch[0], scratch[1], scratch[2]
    count = 0
    for i in range(len(keys)):
        prefetch(filter_, _filter_word(keys[min(i + 16, len(keys) - 1), 0], len(filter_)))
        for side in range(2):
            key, bits = keys[i, side], _filter_bits(keys[i, side])
            if asked[i, side] and filter_[_filter_word(key, len(filter_))] & bits == bits:
                passed[count], passed[count + 1] = i, side
                bounds[count] = (key << SHARE_BITS | shares[i, 0]) - 1
                bounds[count + 1] = key << SHARE_BITS | shares[i, 1]
                pages[count] = pages[count + 1] = 0
                count += 2
    # The last page that begins by each bound. The searches keep step, so their waits overlap.
    size = len(firsts)
    while size > 1:
        half = size // 2
        for k in range(count):
            pages[k] += half * (firsts[pages[k] + half] <= bounds[k])
        size -= half
    for k in range(0, count, 2):
        extents[passed[k], passed[k + 1], 0] = offsets[pages[k]]
        extents[passed[k], passed[k + 1], 1] = offsets[pages[k + 1] + 1]
