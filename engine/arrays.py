"""The array types that the engine passes around, and what numpy lacks for them."""

from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Ints = NDArray[np.int64]

Array = TypeVar("Array", bound=NDArray[Any])


def with_room(array: Array, rows: int) -> Array:
    """The array, or a longer copy of it, so that appending costs constant time on average."""
    if rows <= len(array):
        return array
    longer: Array = np.empty_like(array, shape=(max(rows, len(array) * 3 // 2), *array.shape[1:]))
    longer[: len(array)] = array
    return longer


def distinct(keys: Array) -> Array:
    """Rising. It sorts the keys in place, which is many times quicker than ``np.unique``."""
    keys.sort()
    first = np.ones(len(keys), np.bool_)
    first[1:] = keys[1:] != keys[:-1]
    return cast(Array, keys[first])
