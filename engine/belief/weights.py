"""Masses as weights of evidence, which the conjunctive rule simply adds.

The conjunctive rule multiplies commonalities q, so it adds their logarithms. Writing
ln q(A) = Σ w(B) over B ⊇ A gives weights w that add up in the same way (the canonical
decomposition of Smets, 1995) and that are zero except on intersections of focal sets. A message
therefore needs a handful of numbers, whatever the size of the frame.

The weights are in fixed point, so a sum is exact and does not depend on the order of its terms.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bools, Bytes, Ints
from engine.belief.frame import MAX_CLASSES, Frame
from engine.belief.mass import NEGLIGIBLE
from engine.belief.masses import Masses, Sparse
from engine.compiled import kernel, step
from engine.keys import home_slot

UNIT = float(1 << 42)
"""The weight 1 in fixed point. Rounding moves a BetP by under 1e-7 in a million messages."""
SET_BITS = MAX_CLASSES
SET = (1 << SET_BITS) - 1
MAX_SOURCES = 2
_LEAST_COMMONALITY = 1e-26
"""Keeps the weights of ``MAX_SOURCES`` masses within the 56 bits that an entry has for them."""
_PATTERN_SLOTS, _LONGEST_PATTERN = 1024, 7
_ZERO, _ONE = np.uint64(0), np.uint64(1)


class Weights(NamedTuple):
    """Row ``i`` is ``entries[starts[i]:starts[i + 1]]``, each ``weight << SET_BITS | set``."""

    starts: Ints
    entries: Ints

    def part(self, rows: slice) -> "Weights":
        return Weights(self.starts[rows.start : rows.stop + 1], self.entries)


class _Closures(NamedTuple):
    """Rows have few patterns of focal sets, so each one's closure is kept under its hash."""

    patterns: NDArray[np.uint64]
    members: Bytes
    listed: Bools


def weigh(frame: Frame, sources: Sequence[Masses]) -> Weights:
    """The weights of the conjunctive combination, row by row, of one or two columns."""
    if not 0 < len(sources) <= MAX_SOURCES or len({len(source) for source in sources}) != 1:
        raise ValueError(f"expected up to {MAX_SOURCES} columns of masses, of the same length")
    intersections = sum(1 << np.minimum(source.counts, len(frame)) for source in sources)
    room = int(np.minimum(intersections, frame.whole).sum())
    out = Weights(np.zeros(len(sources[0]) + 1, np.int64), np.empty(room + 1, np.int64))
    slots, size = _PATTERN_SLOTS, frame.whole + 1
    closures = _Closures(
        np.zeros(slots, np.uint64), np.empty((slots, size), np.uint8), np.zeros(size, np.bool_)
    )
    weights, totals = np.zeros((2, size), np.int64)
    scratch = weights, totals, np.empty(MAX_SOURCES * size, np.uint8)
    _weigh(tuple(source.arrays for source in sources), closures, scratch, out)
    return out


@step
def _close(sets: Bytes, first: Any, end: Any, closure: Bytes, listed: Bools) -> None:
    """List the non-empty intersections of some sets, each after all its supersets, and then 0."""
    closure[0], size = len(listed) - 1, 1
    listed[0] = listed[closure[0]] = True
    for k in range(first, end):
        for known in range(size):
            meet = closure[known] & sets[k]
            if not listed[meet]:
                listed[meet] = True
                closure[size] = meet
                size += 1
    for i in range(1, size):
        member, j = closure[i], i
        listed[member] = False
        while closure[j - 1] < member:
            closure[j] = closure[j - 1]
            j -= 1
        closure[j] = member
    closure[size] = 0


@step
def _place_closure(sets: Bytes, first: Any, end: Any, closures: _Closures) -> int:
    """The row of ``members`` that lists these sets' closure."""
    pattern = _ONE
    for k in range(first, end):
        pattern = pattern << np.uint64(SET_BITS) | sets[k]
    slot = home_slot(int(pattern), _PATTERN_SLOTS)
    if closures.patterns[slot] != pattern or end - first > _LONGEST_PATTERN:
        _close(sets, first, end, closures.members[slot], closures.listed)
        closures.patterns[slot] = _ZERO if end - first > _LONGEST_PATTERN else pattern
    return slot


@step
def _log_commonality(masses: Sparse, first: Any, end: Any, subset: int) -> int:
    (_, sets, values), commonality, rest = masses, 0.0, 1.0
    for k in range(first, end):
        rest -= values[k]
        commonality += values[k] * (sets[k] & subset == subset)
    commonality += rest if rest > NEGLIGIBLE else 0.0
    return int(math.log(max(commonality, _LEAST_COMMONALITY)) * UNIT - 0.5)


@kernel
def _weigh(
    sources: tuple[Sparse, ...],
    closures: _Closures,
    scratch: tuple[Ints, Ints, Bytes],
    out: Weights,
) -> None:
    (weights, totals, touched), stored = scratch, _ZERO
    for row in range(len(out.starts) - 1):
        count = _ZERO
        for masses in sources:
            first, end = np.uint64(masses[0][row]), np.uint64(masses[0][row + 1])
            closure, i = closures.members[_place_closure(masses[1], first, end, closures)], _ZERO
            while closure[i]:
                subset = touched[count] = closure[i]
                weight = _log_commonality(masses, first, end, subset)
                for j in range(i):
                    weight -= weights[j] * (closure[j] & subset == subset)
                weights[i] = weight
                totals[subset] += weight
                i, count = i + _ONE, count + _ONE
        for subset in touched[:count]:
            out.entries[stored] = totals[subset] << SET_BITS | subset
            stored += np.uint64(totals[subset] != 0)
            totals[subset] = 0
        out.starts[row + 1] = stored
