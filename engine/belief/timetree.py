"""The kernels of ``Window``: for each key, its messages' weights, summed over any span of time.

Everything lives in one array of integers, the heap. A key's messages start as a linked list of
cells. A list that grows long splits under a fork, by the highest bit in which its times differ,
and the fork keeps the sum of all that is below it. That makes a binary trie whose depth does not
depend on the order of arrival, so a flooded receiver or a shuffled stream costs little more than
a quiet one.

A reference is ``address << 16 | length`` for a list, and ``-address`` for a fork.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Ints
from engine.belief.masses import Sparse
from engine.belief.weights import SET_BITS, UNIT, Weights
from engine.compiled import kernel, prefetch, step

# A cell: its time, ``next cell << 16 | number of entries``, then its entries.
CELL_WORDS = 2
# A fork: these five words, then its sums.
_EARLIEST, _LATEST, _BIT, _CHILDREN, _SUMS = 0, 1, 2, 3, 5
_ONE_TIME = -1
"""The bit of a fork whose messages all have the same time. Its list is never split or read."""
MAX_DEPTH = 64
FIRST_ADDRESS = 2
"""Word 0 holds the heap's end, and word 1 the root that is being worked on."""
_END, _ROOT = 0, 1
_LOOK_AHEAD = 7
_LENGTH = 0xFFFF
_SET = (1 << SET_BITS) - 1

# Sums have two words a set, so that no number of messages overflows them: for the set A,
# ``sums[2A]`` adds up the weights' high bits and ``sums[2A + 1]`` their low bits. The empty set
# has no weight, so ``sums[0]`` counts the messages.
_LOW_BITS = 28
_LOW = (1 << _LOW_BITS) - 1
_NO_TRACE = -37.0
"""A commonality whose logarithm is this far below the largest is lost in a float's rounding."""
_NO_MASS = 1e-14


class Scratch(NamedTuple):
    sums: Ints
    stack: Ints
    commonalities: Floats


@step
def _add_cell(heap: Ints, cell: int, sums: Ints, at: int) -> None:
    sums[at] += 1
    for k in range(cell + CELL_WORDS, cell + CELL_WORDS + (heap[cell + 1] & _LENGTH)):
        word, weight = at + 2 * (heap[k] & _SET), heap[k] >> SET_BITS
        sums[word] += weight >> _LOW_BITS
        sums[word + 1] += weight & _LOW


@step
def _push(heap: Ints, slot: int, cell: int) -> int:
    """Put a cell at the head of the list in a slot, and give the list's length."""
    length = min((heap[slot] & _LENGTH) + 1, _LENGTH)
    heap[cell + 1] = heap[slot] & ~_LENGTH | heap[cell + 1] & _LENGTH
    heap[slot] = cell << 16 | length
    return int(length)


@step
def _new_fork(heap: Ints, slot: int, earliest: int, latest: int, width: int) -> int:
    fork = int(heap[_END])
    heap[_END] += _SUMS + width
    for word in range(fork, heap[_END]):
        heap[word] = 0
    bit = _ONE_TIME
    while (earliest ^ latest) >> (bit + 1):
        bit += 1
    heap[fork + _EARLIEST], heap[fork + _LATEST], heap[fork + _BIT] = earliest, latest, bit
    heap[slot] = -fork
    return fork


@step
def _child(heap: Ints, fork: int, time: int) -> int:
    bit = heap[fork + _BIT]
    return int(fork + _CHILDREN + (0 if bit == _ONE_TIME else time >> bit & 1))


@step
def _split(heap: Ints, slot: int, width: int) -> None:
    head = cell = heap[slot] >> 16
    earliest = latest = heap[cell]
    while cell:
        earliest, latest = min(earliest, heap[cell]), max(latest, heap[cell])
        cell = heap[cell + 1] >> 16
    fork = _new_fork(heap, slot, earliest, latest, width)
    while head:
        cell, head = head, heap[head + 1] >> 16
        _add_cell(heap, cell, heap, fork + _SUMS)
        _push(heap, _child(heap, fork, heap[cell]), cell)


@step
def _insert(heap: Ints, cell: int, width: int, longest: int) -> None:
    slot, time, divisible = _ROOT, heap[cell], True
    while heap[slot] < 0:
        fork = -heap[slot]
        earliest, latest = min(time, heap[fork + _EARLIEST]), max(time, heap[fork + _LATEST])
        if (earliest ^ latest) >> (heap[fork + _BIT] + 1):
            # The time differs from this fork's in a higher bit, so a new fork goes above it.
            below, fork = fork, _new_fork(heap, slot, earliest, latest, width)
            heap[_child(heap, fork, heap[below + _EARLIEST])] = -below
            for word in range(_SUMS, _SUMS + width):
                heap[fork + word] = heap[below + word]
        heap[fork + _EARLIEST], heap[fork + _LATEST] = earliest, latest
        _add_cell(heap, cell, heap, fork + _SUMS)
        slot, divisible = _child(heap, fork, time), heap[fork + _BIT] != _ONE_TIME
    if _push(heap, slot, cell) > longest and divisible:
        _split(heap, slot, width)


@step
def _sum_between(heap: Ints, after: int, until: int, sums: Ints, stack: Ints) -> None:
    for word in range(len(sums)):
        sums[word] = 0
    stack[0], depth = heap[_ROOT], 1
    while depth:
        depth -= 1
        if stack[depth] >= 0:
            cell = stack[depth] >> 16
            while cell:
                if after < heap[cell] <= until:
                    _add_cell(heap, cell, sums, 0)
                cell = heap[cell + 1] >> 16
            continue
        fork = -stack[depth]
        if after < heap[fork + _EARLIEST] and heap[fork + _LATEST] <= until:
            for word in range(len(sums)):
                sums[word] += heap[fork + _SUMS + word]
        elif after < heap[fork + _LATEST] and heap[fork + _EARLIEST] <= until:
            stack[depth], stack[depth + 1] = heap[fork + _CHILDREN], heap[fork + _CHILDREN + 1]
            depth += 2


@step
def _over_supersets(values: Floats, sign: float) -> None:
    """Sum each set's value over its supersets or, with the sign -1, undo that."""
    for s in range(0, len(values), 4):
        values[s + 2] += sign * values[s + 3]
        values[s] += sign * values[s + 1]
        values[s] += sign * values[s + 2]
        values[s + 1] += sign * values[s + 3]
    bit = 4
    while bit < len(values):
        for block in range(0, len(values), 2 * bit):
            without, with_bit = values[block : block + bit], values[block + bit : block + 2 * bit]
            for k in range(bit):
                without[k] += sign * with_bit[k]
        bit *= 2


@step
def _to_mass(sums: Ints, q: Floats, out: Sparse, row: int) -> float:
    """Write the normalised mass that summed weights stand for, and give its conflict."""
    starts, sets, values = out
    # 1. From weights to logarithms of commonalities.
    for subset in range(1, len(q)):
        q[subset] = (sums[2 * subset] * float(1 << _LOW_BITS) + sums[2 * subset + 1]) / UNIT
    q[0] = 0.0
    _over_supersets(q, 1.0)
    # 2. Divide by the largest commonality, a single class's, so that nothing underflows.
    top, bit = q[1], 2
    while bit < len(q):
        top, bit = max(top, q[bit]), 2 * bit
    # Most sets of a large frame lie in no focal set but the whole, and share its commonality.
    least = q[-1]
    least_scaled = math.exp(max(least - top, _NO_TRACE))
    # The others are listed first, in the row's own room: a branch here could not be predicted.
    first = end = np.uint64(starts[row])
    for subset in range(1, len(q)):
        sets[end], values[end] = subset, q[subset] - top
        end += np.uint64((q[subset] != least) & (q[subset] - top >= _NO_TRACE))
        q[subset] = least_scaled
    for k in range(first, end):
        q[sets[k]] = math.exp(values[k])
    # 3. From commonalities to masses.
    _over_supersets(q, -1.0)
    agreed, end = 0.0, first
    for subset in range(1, len(q)):
        sets[end], values[end] = subset, q[subset]
        end += np.uint64(q[subset] > _NO_MASS)
    for k in range(first, end):
        agreed += values[k]
    for k in range(first, end):
        values[k] /= agreed
    starts[row + 1] = end
    return max(0.0, 1 - agreed * math.exp(max(top, _NO_TRACE)))


@step
def _prefetch_list(heap: Ints, root: int, depth: int) -> None:
    """Start loading one cell of a key's list. Those before it should have been loaded earlier."""
    cell = max(root, 0) >> 16
    for _ in range(depth):
        cell = heap[cell + 1] >> 16 if cell else 0
    prefetch(heap, cell)
    prefetch(heap, cell + 7)


@kernel
def add(
    heap: Ints,
    roots: Ints,
    rows: tuple[Ints, Ints, Weights],
    first: int,
    span: int,
    scratch: Scratch,
    out: tuple[Sparse, Floats, Ints],
) -> int:
    """Add rows from ``first`` on and, given a span, fuse each with its key's messages in it.

    Stops when the heap is full, and gives the first row that it did not add.
    """
    slots, times, (starts, entries) = rows
    masses, conflicts, counts = out
    width = len(scratch.sums)
    longest = max(24, width // 4)
    for row in range(first, len(slots)):
        cell, length = heap[_END], starts[row + 1] - starts[row]
        if cell + CELL_WORDS + length + 2 * (_SUMS + width) > len(heap):
            return row
        for ahead in range(1, min(_LOOK_AHEAD, len(slots) - row)):
            _prefetch_list(heap, roots[slots[row + ahead]], _LOOK_AHEAD - 1 - ahead)
        heap[_END] += CELL_WORDS + length
        heap[cell], heap[cell + 1] = times[row], length
        for k in range(length):
            heap[cell + CELL_WORDS + k] = entries[starts[row] + k]
        # A key with no root yet has the value -1, which is no fork's reference.
        heap[_ROOT] = 0 if roots[slots[row]] == -1 else roots[slots[row]]
        _insert(heap, cell, width, longest)
        roots[slots[row]] = heap[_ROOT]
        if span:
            _sum_between(heap, times[row] - span, times[row], scratch.sums, scratch.stack)
            counts[row] = scratch.sums[0]
            conflicts[row] = _to_mass(scratch.sums, scratch.commonalities, masses, row)
    return len(slots)


@kernel
def list_cells(heap: Ints, roots: Ints, stack: Ints, owners: Ints, cells: Ints) -> None:
    """The address of every cell and the position of its root, key by key."""
    row = 0
    for owner in range(len(roots)):
        for ahead in range(1, min(4, (len(roots) - owner + 3) // 4)):
            _prefetch_list(heap, roots[owner + 4 * ahead], 3 - ahead)
        stack[0], depth = roots[owner], 1
        while depth:
            depth -= 1
            if stack[depth] < 0:
                children = _CHILDREN - stack[depth]
                stack[depth], stack[depth + 1] = heap[children + 1], heap[children]
                depth += 2
                continue
            cell = stack[depth] >> 16
            while cell:
                owners[row], cells[row] = owner, cell
                row += 1
                cell = heap[cell + 1] >> 16


@kernel
def read_cells(heap: Ints, cells: Ints, out: Weights) -> None:
    starts, entries = out
    for row in range(len(cells)):
        prefetch(heap, cells[min(row + 16, len(cells) - 1)] + 4)
        length = heap[cells[row] + 1] & _LENGTH
        for k in range(length):
            entries[starts[row] + k] = heap[cells[row] + CELL_WORDS + k]
        starts[row + 1] = starts[row] + length
