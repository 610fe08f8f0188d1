"""Two numbers below 2³¹ as one key, which sorts by the first and then by the second."""

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Ints

Numbers = NDArray[np.integer]


def joined(first: Numbers, second: Numbers) -> Ints:
    keys: Ints = first.astype(np.int64, copy=False) << 32 | second
    return keys


def ends(keys: Ints) -> tuple[Ints, Ints]:
    """The two numbers that were joined in each key."""
    return keys >> 32, keys & 0xFFFFFFFF


def tie(first: Numbers, second: Numbers) -> Ints:
    """The key of two nodes, in either order."""
    return joined(np.minimum(first, second), np.maximum(first, second))


def crossed(before: Numbers, after: Numbers) -> tuple[Ints, Ints, Ints]:
    """Each pair of labels that two labellings give one item, and to how many. None is negative."""
    pairs, shared = np.unique(joined(before, after), return_counts=True)
    return *ends(pairs), shared
