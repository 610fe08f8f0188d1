"""The array types that the engine passes around."""

from typing import Any, TypeVar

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
