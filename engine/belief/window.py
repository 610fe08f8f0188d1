"""Conjunctive fusion of each key's messages over a sliding window of time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Floats, Ints, with_room
from engine.belief import timetree
from engine.belief.frame import MAX_CLASSES, Frame
from engine.belief.masses import Masses
from engine.belief.weights import Weights, weigh
from engine.keys import KeyTable

_EPOCH = 1 << 61
"""Added to every time, because the trie orders times by their bits and has no use for a sign."""


class Fused(NamedTuple):
    """For each message, the combination of the messages in its window, its own included."""

    mass: Masses
    """Normalised, since what is not conflict soon grows too small for a float."""
    conflict: Floats
    messages: Ints

    @classmethod
    def blank(cls, frame: Frame, rows: int) -> "Fused":
        masses = Masses.blank(rows, rows * frame.whole + 1)
        return cls(masses, np.empty(rows), np.empty(rows, np.int64))


class Window:
    """Fuses each message with those so far that have its key and a time in (t − span, t].

    Keys and times are integers. Messages may come in any order and in batches of any size, and
    the result is the same to the last bit. Every mass should leave some doubt: see ``discount``.

    >>> from engine.belief import MESSAGES, Judge, Mass
    >>> reports = Masses.of([Mass(MESSAGES, {"PC": 0.6}), Mass(MESSAGES, {"PNC": 0.9})] * 50_000)
    >>> window = Window(MESSAGES, span=100_000)
    >>> fused = window.fuse(np.zeros(100_000, int), np.arange(100_000), reports)
    >>> fused.mass.row(MESSAGES, 1), round(float(fused.conflict[1]), 6)
    (Mass({'PC': 0.130435, 'PNC': 0.782609, '*': 0.0869565}), 0.54)
    >>> Judge(MESSAGES).decide(fused.mass.row(MESSAGES, 99_999))
    'PNC'
    """

    def __init__(self, frame: Frame, span: int) -> None:
        if span <= 0:
            raise ValueError("a window's span must be above 0")
        if not 2 <= len(frame) <= MAX_CLASSES:
            raise ValueError(f"a window takes a frame of 2 to {MAX_CLASSES} classes")
        self.frame, self.span = frame, int(span)
        sets = frame.whole + 1
        self._scratch = timetree.Scratch(
            np.empty(2 * sets, np.int64), np.empty(timetree.MAX_DEPTH + 2, np.int64), np.zeros(sets)
        )
        self._clear(0)

    def __len__(self) -> int:
        return self._held

    @property
    def nbytes(self) -> int:
        return self._heap.nbytes + self._roots.nbytes

    def fuse(self, keys: Ints, times: Ints, *sources: Masses) -> Fused:
        """Add messages, in order, and fuse each. A message's sources are combined first."""
        fused = self._add_new(keys, times, sources, self.span)
        return fused._replace(mass=fused.mass.trimmed())

    def hold(self, keys: Ints, times: Ints, *sources: Masses) -> None:
        """Add messages that were fused before, as when state is restored."""
        self._add_new(keys, times, sources, span=0)

    def retain(self, wanted: Callable[[Ints], Bools]) -> None:
        """Keep the messages whose times are wanted, and free the memory of the rest.

        This copies what stays, key by key, which also makes later fusion kinder to the cache.
        """
        keys, roots = self._roots.items()
        owners, cells = np.empty(self._held, np.int64), np.empty(self._held, np.int64)
        timetree.list_cells(self._heap, roots, self._scratch.stack, owners, cells)
        times = self._heap[cells]
        kept = wanted(times - _EPOCH)
        owners, cells, times = owners[kept], cells[kept], times[kept]
        weights = Weights(np.zeros(len(cells) + 1, np.int64), np.empty_like(self._heap))
        timetree.read_cells(self._heap, cells, weights)
        del cells, roots
        self._clear(timetree.CELL_WORDS * len(times) + weights.starts[-1])
        counts = np.bincount(owners, minlength=len(keys))
        slots = np.repeat(self._roots.place(keys[counts > 0]), counts[counts > 0])
        self._add(slots, times, weights, span=0)

    def _clear(self, words: int) -> None:
        self._heap = np.empty(timetree.FIRST_ADDRESS + words * 3 // 2, np.int64)
        self._heap[0] = timetree.FIRST_ADDRESS
        self._roots = KeyTable()
        self._held = 0

    def _add_new(self, keys: Ints, times: Ints, sources: tuple[Masses, ...], span: int) -> Fused:
        weights = weigh(self.frame, sources)
        if not len(keys) == len(times) == len(sources[0]):
            raise ValueError("keys, times and masses must have the same length")
        if len(times) and not -_EPOCH < times.min() <= times.max() < _EPOCH:
            raise ValueError("times must be between -2**61 and 2**61")
        return self._add(self._roots.place(keys), times + _EPOCH, weights, span)

    def _add(self, slots: Ints, times: Ints, weights: Weights, span: int) -> Fused:
        fused = Fused.blank(self.frame, len(slots) if span else 0)
        rows, out = (slots, times, weights), (fused.mass.arrays, fused.conflict, fused.messages)
        done = 0
        while True:
            done = timetree.add(
                self._heap, self._roots.values, rows, done, span, self._scratch, out
            )
            if done == len(slots):
                self._held += done
                return fused
            self._heap = with_room(self._heap, len(self._heap) + 4096)
