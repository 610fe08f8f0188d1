"""Which communities of an earlier cover and of a later one could be the same."""

from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Bools, Indices, Ints, with_room
from engine.communities.cover import Cover, Members, member_lists
from engine.compiled import kernel, prefetch
from engine.pairs import joined

LEAST_LIKENESS = 0.25
"""A community that swapped more than half its members is still itself at this Jaccard index."""


class Overlaps(NamedTuple):
    """Pairs of an old and a new community, the most alike first.

    A pair is listed if it is alike enough, or if one of the two holds most of the other.
    """

    old: Ints
    new: Ints
    most_of_old: Bools
    most_of_new: Bools

    @classmethod
    def between(cls, before: Cover, after: Cover, old_sizes: Ints) -> Self:
        """Two covers of the same nodes. ``old_sizes`` also counts the members who have left."""
        new_sizes, done, used = after.sizes, 0, 0
        members = member_lists(before)
        rows, sizes = (after.offsets, after.communities), (old_sizes, new_sizes)
        scratch, pairs = np.zeros((2, len(new_sizes) + 1), np.int64), np.empty((0, 3), np.int64)
        while done < before.count:
            pairs = with_room(pairs, used + 2 * len(new_sizes))
            done, used = _pair_up(members, rows, sizes, scratch, pairs, (done, used))
        old, new, shared = pairs[:used].T
        likeness = shared / (old_sizes[old] + new_sizes[new] - shared)
        old, new, shared = pairs[np.lexsort((joined(old, new), -likeness))].T
        return cls(old, new, 2 * shared > old_sizes[old], 2 * shared > new_sizes[new])


@kernel
def _pair_up(
    members: Members,
    rows: tuple[Ints, Indices],
    sizes: tuple[Ints, Ints],
    scratch: Ints,
    pairs: Ints,
    progress: tuple[int, int],
) -> tuple[int, int]:
    """One old community after another, while there is room. Gives the communities and pairs done.

    Slight overlaps are dropped at once: where nodes have many communities, they would fill memory.
    """
    (offsets, news), (old_sizes, new_sizes), (done, used) = rows, sizes, progress
    shared, met = scratch[0], scratch[1]
    starts, nodes = members
    while done < len(starts) - 1 and used + len(new_sizes) <= len(pairs):
        old, done, count = done, done + 1, 0
        for member in range(starts[old], starts[old + 1]):
            prefetch(offsets, nodes[min(member + 64, len(nodes) - 1)])
            prefetch(news, offsets[nodes[min(member + 32, len(nodes) - 1)]])
            node = nodes[member]
            for entry in range(offsets[node], offsets[node + 1]):
                new = met[count] = np.uint32(news[entry])
                count += shared[new] == 0
                shared[new] += 1
        for new in met[:count]:
            both, shared[new] = shared[new], 0
            alike = both >= LEAST_LIKENESS * (old_sizes[old] + new_sizes[new] - both)
            if alike or 2 * both > min(old_sizes[old], new_sizes[new]):
                pairs[used, 0], pairs[used, 1], pairs[used, 2] = old, new, both
                used += 1
    return done, used
