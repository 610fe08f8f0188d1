"""Follows communities from one snapshot to the next: lasting ids and life-cycle events."""

from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Indices, Ints
from engine.communities.cover import Cover, CoverRows
from engine.communities.overlaps import Overlaps
from engine.compiled import kernel

__all__ = ["Event", "track"]


class Event(StrEnum):
    """What became of a community since the snapshot before."""

    BORN = "born"
    CONTINUED = "continued"
    GREW = "grew"
    SHRANK = "shrank"
    MERGED = "merged"
    SPLIT = "split"
    DIED = "died"


class Change(NamedTuple):
    """What happened to a community, and the ids of the others that took part."""

    event: Event
    related: tuple[int, ...] = ()


class Occurrence(NamedTuple):
    """One of the things that happened to a community."""

    event: Event
    related: tuple[int, ...]
    members: int
    """How many members it concerns."""
    echo: bool = False
    """Whether it is another's event too: the split of its parent, or the merger that ended it."""


@dataclass(frozen=True, slots=True, eq=False)
class Lineage:
    """Communities with lasting ids. Community ``c`` of the cover has the id ``ids[c]``."""

    cover: Cover
    ids: Ints
    """Rising, so older communities come first."""
    next_id: int
    events: dict[int, list[Occurrence]]
    """By id, every event since the last snapshot but ``continued``, the main one first."""
    moved: Bools
    """The nodes whose memberships differ from the last snapshot's."""

    @property
    def changes(self) -> dict[int, Change]:
        """By id, the main event."""
        return {id: Change(main.event, main.related) for id, (main, *_) in self.events.items()}

    @classmethod
    def resumed(cls, cover: Cover, ids: Ints, next_id: int) -> Self:
        """Known communities, to which nothing has happened."""
        return cls(cover, ids, next_id, {}, np.zeros(cover.n, np.bool_))

    @classmethod
    def empty(cls) -> Self:
        return cls.resumed(Cover.from_labels([]), np.empty(0, np.int64), 1)


def track(
    found: Cover,
    previous: Lineage | None = None,
    former: ArrayLike | None = None,
    tolerance: float = 0.05,
) -> Lineage:
    """Give the communities just found the ids of those they continue, and say what happened.

    Old and new communities pair off by their Jaccard index |A ∩ B| / |A ∪ B|, best first, as in
    Greene, Doyle and Cunningham 2010. A new one left over has split from the community that most
    of its members come from, or is born. An old one left over dies, and the community that most
    of its members went to has merged with it. A community may both split and merge.

    A node whose communities are the same keeps its degrees until one moves by ``tolerance``.

    Args:
        found: The communities just found.
        previous: What the last call gave, if there was one.
        former: Each node's number in the previous cover, or -1; by default the numbers stayed.
        tolerance: How far a degree must move to be taken over.

    >>> first = track(Cover.from_labels([0, 0, 0, 0, 0, 1, 1]))
    >>> second = track(Cover.from_labels([2, 2, 2, 1, 1, 0, 0]), first)
    >>> second.ids[second.cover.labels].tolist()
    [1, 1, 1, 3, 3, 2, 2]
    >>> {id: (str(event), related) for id, (event, related) in second.changes.items()}
    {1: ('split', (3,)), 3: ('split', (1,))}
    """
    previous = previous or Lineage.empty()
    if former is None:
        former = np.where(np.arange(found.n) < previous.cover.n, np.arange(found.n), -1)
    before = previous.cover.take(former)
    if before.n != found.n:
        raise ValueError(f"former needs one number for each of the {found.n} nodes")
    old_sizes, new_sizes = previous.cover.sizes, found.sizes
    overlaps = Overlaps.between(before, found, old_sizes)

    ids = _inherit(overlaps, previous.ids, len(new_sizes))
    newborn = np.flatnonzero((ids == 0) & (new_sizes > 0))
    newborn = newborn[np.argsort(-new_sizes[newborn], kind="stable")]
    ids[newborn] = previous.next_id + np.arange(len(newborn))
    events = _events(overlaps, (previous.ids, old_sizes), (ids, new_sizes))

    # From here on, old and new communities are numbered alike: by the rank of their id.
    living = np.sort(ids[ids > 0])
    old = before.offsets, _ranks(previous.ids, living)[before.communities], before.degrees
    new = found.offsets, _ranks(ids, living)[found.communities], found.degrees.copy()
    moved = np.ones(found.n, np.bool_)
    _hold_still(old, new, tolerance, moved)
    cover = Cover(*new, found.names)
    return Lineage(cover, living, previous.next_id + len(newborn), events, moved)


def _ranks(ids: Ints, living: Ints) -> Indices:
    return np.where(np.isin(ids, living), np.searchsorted(living, ids), -1).astype(np.int32)


@kernel
def _hold_still(old: CoverRows, new: CoverRows, tolerance: float, moved: Bools) -> None:
    """Give a node its old memberships back, if the new ones are the same within the tolerance."""
    (old_offsets, olds, old_degrees), (offsets, news, degrees) = old, new
    for node in range(len(moved)):
        first, held = old_offsets[node], old_offsets[node + 1] - old_offsets[node]
        same, was = held == offsets[node + 1] - offsets[node], first
        while same and was < first + held:
            same = False
            for now in range(offsets[node], offsets[node + 1]):
                same |= olds[was] == news[now] and abs(old_degrees[was] - degrees[now]) < tolerance
            was += 1
        if same:
            moved[node] = False
            for place in range(held):
                news[offsets[node] + place] = olds[first + place]
                degrees[offsets[node] + place] = old_degrees[first + place]


def _inherit(overlaps: Overlaps, old_ids: Ints, count: int) -> Ints:
    """The id that each new community takes over, or 0."""
    ids, taken = [0] * count, set()
    for old_id, new in zip(old_ids[overlaps.old].tolist(), overlaps.new.tolist(), strict=True):
        if not ids[new] and old_id not in taken:
            ids[new] = old_id
            taken.add(old_id)
    return np.array(ids, np.int64)


def _events(
    overlaps: Overlaps, olds: tuple[Ints, Ints], news: tuple[Ints, Ints]
) -> dict[int, list[Occurrence]]:
    was, now = (
        dict(zip(ids[sizes > 0].tolist(), sizes[sizes > 0].tolist(), strict=True))
        for ids, sizes in (olds, news)
    )
    old_ids, new_ids = olds[0][overlaps.old], news[0][overlaps.new]
    heirs = _best(old_ids, new_ids, overlaps.most_of_old & ~np.isin(old_ids, news[0]))
    mostly_itself = new_ids[overlaps.most_of_new & (old_ids == new_ids)]
    parents = _best(new_ids, old_ids, overlaps.most_of_new & ~np.isin(new_ids, mostly_itself))
    # Nothing has split from a community that it took in.
    parents = {child: parent for child, parent in parents.items() if heirs.get(parent) != child}
    absorbed, children = _inverse(heirs), _inverse(parents)

    def involving(event: Event, others: list[int], sizes: dict[int, int]) -> Occurrence:
        return Occurrence(event, tuple(sorted(others)), sum(sizes[other] for other in others))

    events = {}
    resized = {id for id, _ in was.items() ^ now.items()}
    for id in sorted(resized.union(absorbed, children)):
        own = []
        if absorbed[id]:
            own.append(involving(Event.MERGED, absorbed[id], was))
        if children[id]:
            own.append(involving(Event.SPLIT, children[id], now))
        if id in parents:
            own.append(Occurrence(Event.SPLIT, (parents[id],), now[id], echo=True))
        own.sort(key=lambda occurrence: -occurrence.members)
        if id not in now:
            successors = sorted({*children[id], *([heirs[id]] if id in heirs else [])})
            own.insert(0, Occurrence(Event.DIED, tuple(successors), was[id], echo=id in heirs))
        elif not own:
            growth = now[id] - was.get(id, 0)
            event = Event.BORN if id not in was else Event.GREW if growth > 0 else Event.SHRANK
            own.append(Occurrence(event, (), abs(growth)))
        events[id] = own
    return events


def _best(keys: Ints, values: Ints, among: Bools) -> dict[int, int]:
    """For each key its first value. Going backwards, the first is written last."""
    return dict(zip(keys[among][::-1].tolist(), values[among][::-1].tolist(), strict=True))


def _inverse(mapping: dict[int, int]) -> defaultdict[int, list[int]]:
    inverse = defaultdict(list)
    for key, value in mapping.items():
        inverse[value].append(key)
    return inverse
