"""Louvain's search through the levels: from nothing, or from an earlier partition."""

import numpy as np

from engine.arrays import Bools
from engine.communities.louvain.level import Labels, Level, compact, group_count
from engine.communities.louvain.moving import Mover


def build(level: Level, mover: Mover) -> Labels:
    """Move nodes, fold the communities into nodes, and repeat. Move again on the way down."""
    labels = mover.settle(level, level.singletons())
    if group_count(labels) == level.size:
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
    revised = revise(level.coarsened(pieces), mover, homes, _any(active, pieces) | divided, divided)
    changed = _regrouped(homes, revised)
    return mover.settle(level, revised[pieces], changed[pieces]) if changed.any() else labels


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
