"""Discounting and combining whole columns of masses, row by row."""

import numpy as np

from engine.arrays import Bytes, Floats
from engine.belief.frame import MAX_CLASSES, Frame
from engine.belief.mass import NEGLIGIBLE
from engine.belief.masses import Masses, Sparse
from engine.compiled import kernel

LEAST_DOUBT = 1e-6
"""The least mass on the whole frame. One source that is certain must not veto all the others."""

_SETS = np.arange(1 << MAX_CLASSES).astype(np.uint8)
_INTERSECTIONS = _SETS[:, None] & _SETS


def discount(frame: Frame, masses: Masses, reliability: float = 1.0) -> Masses:
    """Discount each row by a reliability, and further if ``*`` would hold under ``LEAST_DOUBT``.

    Args:
        frame: The frame of the masses.
        masses: One mass function a row.
        reliability: The share of each that is believed. The rest goes to the whole frame.

    >>> from engine.belief import Mass
    >>> frame = Frame(["spam", "ham"])
    >>> discount(frame, Masses.of([Mass(frame, {"spam": 1})])).row(frame, 0)
    Mass({'spam': 0.999999, '*': 1e-06})
    """
    out = Masses.blank(len(masses), len(masses.sets) + len(masses))
    _discount(masses.arrays, frame.whole, float(reliability), out.arrays)
    return out.trimmed()


def conjoin(frame: Frame, first: Masses, second: Masses) -> Masses:
    """The conjunctive rule, row by row: m(C) is the sum of m₁(A)·m₂(B) where A ∩ B = C.

    Args:
        frame: The frame of both columns.
        first: One mass function a row.
        second: As many more.
    """
    size = frame.whole + 1
    return combine(first, second, np.ascontiguousarray(_INTERSECTIONS[:size, :size]))


def carry_over(masses: Masses, old: Frame, new: Frame) -> Masses:
    """The same masses on another frame, as far as its classes have the old names.

    A set that has lost a class gains all the new ones, since one may be that class renamed.

    Args:
        masses: A column on the old frame.
        old: Its frame.
        new: The frame to move to.

    >>> from engine.belief import Mass
    >>> old, new = Frame(["a", "b", "c"]), Frame(["d", "b", "a"])
    >>> carry_over(Masses.of([Mass(old, {"a": 0.5, "b|c": 0.25})]), old, new).row(new, 0)
    Mass({'d|b': 0.25, 'a': 0.5, '*': 0.25})
    """
    return combine(masses, Masses.vacuous(len(masses)), np.tile(old.images_in(new)[:, None], 2))


def combine(first: Masses, second: Masses, images: Bytes) -> Masses:
    """Row by row, give m₁(A)·m₂(B) to the set ``images[A, B]``.

    The table has a row and a column for every subset of the two frames, so its last cell is the
    image of total ignorance: the whole frame of the result.
    """
    if len(first) != len(second):
        raise ValueError(f"cannot combine {len(first)} masses with {len(second)}")
    most = np.minimum((first.counts + 1) * (second.counts + 1), int(images[-1, -1]) + 1)
    out = Masses.blank(len(first), int(most.sum()) + 1)
    _combine(first.arrays, second.arrays, images, np.zeros(len(_SETS)), out.arrays)
    return out.trimmed()


@kernel
def _discount(masses: Sparse, whole: int, reliability: float, out: Sparse) -> None:
    starts, sets, values = masses
    out_starts, out_sets, out_values = out
    end = 0
    for row in range(len(starts) - 1):
        committed = 0.0
        for k in range(starts[row], starts[row + 1]):
            if sets[k] != whole:
                committed += values[k]
        share, doubt = reliability, 1 - reliability * committed
        if doubt < LEAST_DOUBT:
            share, doubt = (1 - LEAST_DOUBT) / committed, LEAST_DOUBT
        for k in range(starts[row], starts[row + 1]):
            if sets[k] != whole and values[k] > 0:
                out_sets[end], out_values[end] = sets[k], share * values[k]
                end += 1
        if starts[row] < starts[row + 1]:
            out_sets[end], out_values[end] = whole, doubt
            end += 1
        out_starts[row + 1] = end


@kernel
def _combine(first: Sparse, second: Sparse, images: Bytes, sums: Floats, out: Sparse) -> None:
    a_starts, a_sets, a_values = first
    b_starts, b_sets, b_values = second
    out_starts, out_sets, out_values = out
    end = 0
    for row in range(len(a_starts) - 1):
        a_end, b_end = a_starts[row + 1], b_starts[row + 1]
        if a_starts[row] < a_end or b_starts[row] < b_end:
            # One step past a row's last entry stands what it lacks to 1, on the whole frame.
            a_rest = 1.0
            for i in range(a_starts[row], a_end + 1):
                a, x = (a_sets[i], a_values[i]) if i < a_end else (images.shape[0] - 1, a_rest)
                if i == a_end and x <= NEGLIGIBLE:
                    break
                a_rest -= x
                b_rest = 1.0
                for j in range(b_starts[row], b_end + 1):
                    b, y = (b_sets[j], b_values[j]) if j < b_end else (images.shape[1] - 1, b_rest)
                    if j == b_end and y <= NEGLIGIBLE:
                        break
                    b_rest -= y
                    out_sets[np.uint64(end)] = image = images[a, b]
                    end += (sums[image] == 0) & (x * y > 0)
                    sums[image] += x * y
        for k in range(out_starts[row], end):
            out_values[k] = sums[out_sets[k]]
            sums[out_sets[k]] = 0
        out_starts[row + 1] = end
