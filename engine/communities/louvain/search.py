"""Louvain's search through the levels: from nothing, or from an earlier partition."""

import numpy as np

from engine.arrays import Bools, Ints
from engine.communities.louvain.level import Labels, Level, compact, group_count
from engine.communities.louvain.moving import Mover
from engine.communities.louvain.planted import Planted
from engine.compiled import kernel

SMALL_GRAPH = 50_000
MOST_ATTEMPTS = 4
"""A small graph gets several attempts, up to these many ties and attempts in all."""
DOUBTED_TIES = 100_000
"""An update looks for splits among this many ties, or half as many as its active nodes have."""
HUGE_GRAPH = 2_000_000
"""With more ties than this, an update also looks for merges only around those."""


def maximise(
    level: Level, resolution: float, random: np.random.Generator, attempts: int = MOST_ATTEMPTS
) -> Labels:
    """A partition of high modularity into connected communities."""
    mover = Mover.of(level, resolution, random)
    attempts = min(SMALL_GRAPH // level.tie_count, attempts)
    if not attempts:
        return level.connected(build(level, mover))
    everyone = np.ones(level.size, np.bool_)
    found = (
        level.connected(revise(level, mover, build(level, mover), everyone, everyone))
        for _ in range(attempts)
    )
    return max(found, key=lambda labels: Planted.of(level, labels).modularity(resolution))


def update(
    level: Level, resolution: float, random: np.random.Generator, labels: Labels, active: Bools
) -> Labels:
    """An earlier partition, mended where the graph has changed."""
    mover = Mover.of(level, resolution, random)
    doubted = _doubted(level, labels, active, random)[labels]
    return level.connected(revise(level, mover, labels, active, doubted))


def build(level: Level, mover: Mover, start: Labels | None = None) -> Labels:
    """Move nodes, fold the communities into nodes, and repeat. Move again on the way down."""
    labels = mover.settle(level, level.singletons() if start is None else start)
    if group_count(labels) in (1, level.size):
        return labels
    merged = build(level.coarsened(labels), mover)
    if group_count(merged) == len(merged):
        return labels
    return mover.settle(level, merged[labels])


def revise(level: Level, mover: Mover, labels: Labels, active: Bools, doubted: Bools) -> Labels:
    """Improve a partition around the active nodes, and leave the rest as it is.

    Communities with a doubted node are cut into pieces, which may leave on the next level up, as
    in the Leiden algorithm. The others go up whole, so they can only merge.
    """
    labels = mover.settle(level, labels, active)
    doubted = _any(doubted, labels)[labels]
    pieces = labels.copy()
    inner = level.within(labels, doubted)
    pieces[doubted] = group_count(labels) + mover.settle(inner, inner.singletons())
    pieces = compact(pieces)
    if group_count(pieces) == level.size:
        pieces = labels
    if group_count(pieces) == level.size:
        return labels

    homes = np.empty(group_count(pieces), np.uint32)
    homes[pieces] = labels
    divided = np.bincount(homes)[homes] > 1
    around = _any(doubted, pieces) if level.tie_count > HUGE_GRAPH else None
    revised = revise(
        level.coarsened(pieces, around), mover, homes, _any(active, pieces) | divided, divided
    )
    changed = _regrouped(homes, revised)
    return mover.settle(level, revised[pieces], changed[pieces]) if changed.any() else labels


def _doubted(level: Level, labels: Labels, active: Bools, random: np.random.Generator) -> Bools:
    """The communities to search for a split, which costs as much as finding them anew.

    Those that are mostly active always are. The others with an active member take turns, by lot.
    """
    sums, changed = np.zeros((group_count(labels), 2), np.int64), np.flatnonzero(active)
    _count_members(level, labels, sums)
    sizes, ends = sums.T
    shares = np.bincount(labels[changed], minlength=len(sizes)) / sizes
    touched = np.flatnonzero(shares)
    turns = touched[np.argsort(random.random(len(touched)) / shares[touched])]
    ties, allowance = ends[turns] / 2, max(DOUBTED_TIES, level.ends_at(changed) / 4)
    doubted: Bools = shares > 0.5
    doubted[turns[np.cumsum(ties) - ties < allowance]] = True
    return doubted


def _any(marked: Bools, labels: Labels) -> Bools:
    """Whether each group has a marked member."""
    found = np.zeros(group_count(labels), np.bool_)
    found[labels[marked]] = True
    return found


def _regrouped(before: Labels, after: Labels) -> Bools:
    """The nodes whose community has not the same members in both partitions."""
    pairs = before.astype(np.int64) * len(after) + after
    _, pair, shared = np.unique(pairs, return_inverse=True, return_counts=True)
    largest = np.maximum(np.bincount(before)[before], np.bincount(after)[after])
    regrouped: Bools = shared[pair] < largest
    return regrouped


@kernel
def _count_members(level: Level, labels: Labels, sums: Ints) -> None:
    """For each group, its size and the sum of its members' degrees."""
    for node in range(len(labels)):
        sums[labels[node], 0] += 1
        sums[labels[node], 1] += np.int64(level.indptr[node + 1] - level.indptr[node])
