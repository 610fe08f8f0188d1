"""Names of groups, as the numbers that a cover takes."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Ints


def numbered(names: Sequence[str]) -> Ints:
    """Each name's place among the distinct ones. ``np.unique`` pads all to the longest.

    >>> numbered(["b", "a", "b"]).tolist()
    [1, 0, 1]
    """
    places = {name: place for place, name in enumerate(sorted({*names}))}
    return np.fromiter(map(places.__getitem__, names), np.int64, len(names))
