"""Places communities on the map as circles that don't overlap and that hold still.

A community keeps its place for as long as it fits there. A new one takes the free place nearest
to those it is tied to. When one outgrows its room, the smaller of two that touch gives way.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from engine.arrays import Floats, Ints

Place = tuple[float, float, float]
"""x, y and radius. A circle's area is π times its members."""

_ROOM = 1.25
"""A circle is placed as if it were this much wider, so it can grow by half before it touches."""
_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_MOST_RAYS = 24
_RAYS_BY_CIRCLES = 4000
"""A small map is searched in many directions for a tight fit, a large one in few for speed."""


def arrange(
    ids: Sequence[str],
    sizes: Ints,
    before: Mapping[str, Place],
    near: Mapping[int, Sequence[int]],
) -> Floats:
    """One row of x, y and radius for each community, given largest first.

    ``near`` lists, by row, the rows that a newcomer would like to lie beside, the dearest first.
    """
    unplaced = (math.nan, math.nan, 0.0)
    x, y, old = np.array([before.get(name, unplaced) for name in ids]).reshape(-1, 3).T.copy()
    radius = np.sqrt(sizes)
    settled = ~np.isnan(x)
    for row in np.flatnonzero(settled & (radius > old)).tolist():
        if not settled[row]:
            continue
        touching = settled & ((x - x[row]) ** 2 + (y - y[row]) ** 2 < (radius + radius[row]) ** 2)
        if touching[:row].any():
            settled[row] = False
        else:
            settled[row + 1 :] &= ~touching[row + 1 :]

    count = int(settled.sum())
    taken = np.empty((3, len(ids)))
    taken[:, :count] = x[settled], y[settled], radius[settled]
    for row in np.flatnonzero(~settled).tolist():
        anchors = [row] if old[row] else [other for other in near.get(row, ()) if settled[other]]
        wish = (x[anchors[0]], y[anchors[0]]) if anchors else (0.0, 0.0)
        x[row], y[row] = _free_place(wish, radius[row], taken[:, :count])
        taken[:, count] = x[row], y[row], radius[row]
        settled[row] = True
        count += 1
    return np.column_stack([x, y, radius])


def _free_place(wish: tuple[float, float], radius: float, taken: Floats) -> tuple[float, float]:
    """Walk outwards from the wish along a few rays, and keep the best of their first gaps."""
    count = taken.shape[1]
    dx, dy = taken[0] - wish[0], taken[1] - wish[1]
    clearance = ((taken[2] + radius) * _ROOM) ** 2 - dx * dx - dy * dy
    rays = min(max(_RAYS_BY_CIRCLES // (count + 1), 1), _MOST_RAYS)
    found = []
    for ray in range(rays):
        angle = count * _GOLDEN_ANGLE + 2 * math.pi * ray / rays
        cos, sin = math.cos(angle), math.sin(angle)
        along = dx * cos + dy * sin
        chord = clearance + along * along
        crossed = np.flatnonzero(chord > 0)
        half, along = np.sqrt(chord[crossed]), along[crossed]
        distance = 0.0
        for enter, leave in sorted(
            zip((along - half).tolist(), (along + half).tolist(), strict=True)
        ):
            if enter > distance:
                break
            distance = max(distance, leave)
        x, y = wish[0] + distance * cos, wish[1] + distance * sin
        # The pull to the middle keeps the map compact.
        found.append((distance + math.hypot(x, y), x, y))
    return min(found)[1:]
