"""Sparse tables of whole numbers, which hold the graph between snapshots.

A tally never changes: every operation makes a new one, in one pass. So a snapshot can read it on
another thread without a copy, and whole numbers make its sums the same in any order.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bools, Ints
from engine.compiled import kernel

_ADD, _SUBTRACT, _REPLACE, _COMPARE = range(4)
_LAST = np.iinfo(np.int64).max


@dataclass(frozen=True, slots=True, eq=False)
class Tally:
    """A row of values for each key. A key that is not listed has a row of zeros."""

    keys: Ints
    """Strictly rising."""
    values: Ints

    @classmethod
    def empty(cls, width: int) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, width), np.int64))

    @classmethod
    def summed(cls, keys: Ints, values: Ints) -> Self:
        """From keys in any order, adding up the rows of equal ones."""
        out = np.empty(len(keys), np.int64), np.zeros(values.shape, np.int64)
        count = _add_runs(np.argsort(keys), (keys, values), out)
        return cls._cut(*out, count)

    def __len__(self) -> int:
        return len(self.keys)

    def __add__(self, other: Self) -> Self:
        return self._merged(other, _ADD) if len(other) else self

    def __sub__(self, other: Self) -> Self:
        return self._merged(other, _SUBTRACT) if len(other) else self

    def updated(self, changes: Self) -> Self:
        """With the rows of ``changes`` in place of its own. A row of zeros removes a key."""
        return self._merged(changes, _REPLACE) if len(changes) else self

    def changes_since(self, earlier: Self) -> Self:
        """The fewest rows with which ``earlier.updated`` gives this tally."""
        if self is earlier:
            return self.empty(self.values.shape[1])
        return earlier._merged(self, _COMPARE) if len(earlier) else self

    def where(self, kept: Bools) -> Self:
        return type(self)(self.keys[kept], self.values.compress(kept, axis=0))

    def rows(self, keys: Ints) -> Ints:
        """The values of the given keys. It is quickest if they rise."""
        values = np.zeros((len(keys), self.values.shape[1]), np.int64)
        _look_up((self.keys, self.values), np.ascontiguousarray(keys), values)
        return values

    def admitted(self, changes: Self, limit: int) -> Self:
        """The rows of ``changes`` that do not take this tally past ``limit`` keys."""
        room = limit - len(self)
        if len(changes) <= room:
            return changes
        listed = self.rows(changes.keys).any(axis=1)
        return changes.where(listed | (np.cumsum(~listed) <= room))

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + self.values.nbytes

    def _merged(self, other: Self, how: int) -> Self:
        most = len(self) + len(other)
        out = np.empty(most, np.int64), np.empty((most, self.values.shape[1]), np.int64)
        count = _merge((self.keys, self.values), (other.keys, other.values), how, out)
        return self._cut(*out, count)

    @classmethod
    def _cut(cls, keys: Ints, values: Ints, count: int) -> Self:
        keys.resize(count, refcheck=False)
        values.resize((count, values.shape[1]), refcheck=False)
        return cls(keys, values)


@kernel
def _add_runs(order: Ints, rows: tuple[Ints, Ints], out: tuple[Ints, Ints]) -> int:
    (keys, values), (out_keys, sums) = rows, out
    count = 0
    for row in order:
        if count == 0 or keys[row] != out_keys[count - 1]:
            out_keys[count] = keys[row]
            count += 1
        for column in range(values.shape[1]):
            sums[count - 1, column] += values[row, column]
    return count


@kernel
def _look_up(rows: tuple[Ints, Ints], wanted: Ints, out: Ints) -> None:
    """Each search gallops on from where the last one ended, so it stays within the cache."""
    keys, values = rows
    low = 0
    for row in range(len(wanted)):
        key, stride = wanted[row], 1
        if row and key < wanted[row - 1]:
            low = 0
        while low + stride <= len(keys) and keys[low + stride - 1] < key:
            low, stride = low + stride, 2 * stride
        while stride := stride // 2:
            if low + stride <= len(keys) and keys[low + stride - 1] < key:
                low += stride
        if low < len(keys) and keys[low] == key:
            for column in range(values.shape[1]):
                out[row, column] = values[low, column]


@kernel
def _merge(
    left: tuple[Ints, Ints], right: tuple[Ints, Ints], how: int, out: tuple[Ints, Ints]
) -> int:
    (left_keys, lefts), (right_keys, rights), (keys, values) = left, right, out
    i = j = count = 0
    while i < len(left_keys) or j < len(right_keys):
        # Most often the right side is a few changes, and rows between them are only copied.
        bound = right_keys[j] if j < len(right_keys) else _LAST
        while how != _COMPARE and i + 1 < len(left_keys) and left_keys[i + 1] < bound:
            keys[count] = left_keys[i]
            for column in range(values.shape[1]):
                values[count, column] = lefts[i, column]
            i, count = i + 1, count + 1
        in_left = j == len(right_keys) or (i < len(left_keys) and left_keys[i] <= right_keys[j])
        in_right = i == len(left_keys) or (j < len(right_keys) and right_keys[j] <= left_keys[i])
        keys[count] = left_keys[i] if in_left else right_keys[j]
        kept = 0
        for column in range(values.shape[1]):
            a = lefts[i, column] if in_left else 0
            b = rights[j, column] if in_right else 0
            if how == _COMPARE:
                value = b
                kept |= a ^ b
            else:
                value = a - b if how == _SUBTRACT else b if how == _REPLACE and in_right else a + b
                kept |= value
            values[count, column] = value
        i, j, count = i + in_left, j + in_right, count + (kept != 0)
    return count
