"""A linear support vector machine, fitted on the features where they lie.

scikit-learn's is the same machine. It copies the features at twice their size for each fit, and
training needs eleven fits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from engine.arrays import Bools, Floats, Indices, Ints
from engine.compiled import kernel

Singles = NDArray[np.float32]

TOLERANCE = 0.01
"""The steepest slope that may remain in the dual problem."""
_MOST_SWEEPS = 1000


class _Problem(NamedTuple):
    starts: Indices
    columns: Indices
    values: Singles
    signs: Floats
    softness: Floats
    """For each row, 1 / (2 · its cost)."""


class _Solution(NamedTuple):
    plane: Singles
    duals: Floats
    slopes: Floats
    """For each row, the dual problem's slope when the row was last visited."""


def fit_plane(features: csr_array, positive: Bools, costs: Floats, seed: int) -> Floats:
    """The weights w, and after them the bias b, for rows x of length 1 and signs y.

    They minimise (|w|² + b²) / 2 + Σ cost · max(0, 1 − y · (w·x + b))². The method is dual
    coordinate descent with shrinking (Hsieh et al., ICML 2008).

    >>> plane = fit_plane(csr_array(np.eye(2)), np.array([True, False]), np.full(2, 0.5), 0)
    >>> plane[:2].round(1).tolist()
    [0.5, -0.5]
    """
    rows, width = features.shape
    if not rows == len(positive) == len(costs):
        raise ValueError("each row needs a sign and a cost")
    values = features.data.astype(np.float32, copy=False)
    signs = np.where(positive, 1.0, -1.0)
    problem = _Problem(features.indptr, features.indices, values, signs, 0.5 / costs)
    found = _Solution(np.zeros(width + 1, np.float32), np.zeros(rows), np.zeros(rows))
    random, active = np.random.default_rng(seed), np.arange(rows)
    for _ in range(_MOST_SWEEPS):
        steepest = _sweep(problem, random.permutation(active), found)
        if steepest > TOLERANCE:
            # A row that is well clear of the margin will hardly come to matter.
            active = active[(found.duals[active] > 0) | (found.slopes[active] < steepest)]
        elif len(active) < rows:
            active = np.arange(rows)
        else:
            break
    return found.plane.astype(np.float64)


@kernel
def _sweep(problem: _Problem, order: Ints, found: _Solution) -> float:
    """Give each row in turn its best dual. Returns the steepest slope that one could follow."""
    plane, steepest = found.plane, 0.0
    for row in order:
        own = slice(problem.starts[row], problem.starts[row + 1])
        columns, values = problem.columns[own], problem.values[own]
        score = plane[-1]
        for at in range(len(columns)):
            score += plane[np.uint32(columns[at])] * values[at]
        dual, sign, softness = found.duals[row], problem.signs[row], problem.softness[row]
        found.slopes[row] = slope = sign * score - 1 + softness * dual
        if dual == 0 and slope >= 0:
            continue
        steepest = max(steepest, abs(slope))
        # The row and the bias each add 1 to the curvature.
        found.duals[row] = max(dual - slope / (2 + softness), 0.0)
        change = np.float32(sign * (found.duals[row] - dual))
        for at in range(len(columns)):
            plane[np.uint32(columns[at])] += change * values[at]
        plane[-1] += change
    return steepest
