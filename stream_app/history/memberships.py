"""A snapshot's memberships as rows: all of them, or who joined and left what."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Floats, Ints
from engine.communities.graph import entries_of
from engine.pairs import joined
from stream_app.history.rows import METHODS, Memberships
from stream_app.pipeline.monitor import Communities, Snapshot


def codes(found: Communities) -> Ints:
    """Each community's ``rows.code_of``."""
    return 2 * found.lineage.ids + METHODS.index(found.method)


class _Held(NamedTuple):
    """Some nodes' memberships by one method."""

    owner: Ints
    """A position among those nodes."""
    community: Ints
    degree: Floats
    weight: Floats
    strongest: Ints
    """By position, each node's first community, or 0."""

    @classmethod
    def of(cls, found: Communities, nodes: Ints) -> Self:
        """A node that the snapshot lacks is -1."""
        cover = found.cover
        counts = np.append(cover.held, 0)[nodes]
        owner, starts = np.repeat(np.arange(len(nodes)), counts), counts.cumsum() - counts
        entries = entries_of(cover.offsets, nodes[nodes >= 0])
        community = codes(found)[cover.communities[entries]]
        strongest = np.where(counts > 0, np.append(community, 0)[starts], 0)
        weight = found.cohesion.member_inner[entries]
        return cls(owner, community, cover.degrees[entries], weight, strongest)

    def rows(self, snapshot: int, names: Sequence[str], change: Ints, other: Ints) -> Memberships:
        return Memberships(
            snapshot=np.full(len(self.owner), snapshot),
            node=[names[owner] for owner in self.owner.tolist()],
            community=self.community,
            degree=self.degree.round(6).astype(np.float32),
            weight=self.weight.astype(np.float32),
            change=change.astype(np.int32),
            other=np.where(change != 0, other[self.owner], 0),
        )


def all_memberships(snapshot: Snapshot, but: Sequence[str]) -> Iterator[Memberships]:
    nodes = np.arange(len(snapshot.nodes))
    skipped = _numbers(snapshot, but)
    nodes[skipped[skipped >= 0]] = -1
    for found in snapshot.methods:
        held = _Held.of(found, nodes)
        yield held.rows(snapshot.number, snapshot.nodes, np.zeros_like(held.owner), held.strongest)


def changed_memberships(
    snapshot: Snapshot, previous: Snapshot, moved: Sequence[str], erased: Collection[str]
) -> Iterator[Memberships]:
    """What the ``moved`` nodes are in, and what they left. An erased one has no past."""
    nodes, former = _numbers(snapshot, moved), _numbers(previous, moved)
    former[np.array([name in erased for name in moved], np.bool_)] = -1
    for found, before in zip(snapshot.methods, previous.methods, strict=True):
        now, was = _Held.of(found, nodes), _Held.of(before, former)
        pairs, old_pairs = joined(now.owner, now.community), joined(was.owner, was.community)
        came, went = ~np.isin(pairs, old_pairs), ~np.isin(old_pairs, pairs)
        yield now.rows(snapshot.number, moved, came.astype(np.int64), was.strongest)
        left = was.rows(snapshot.number, moved, -went.astype(np.int64), now.strongest)
        yield left.take(np.flatnonzero(went))


def _numbers(snapshot: Snapshot, names: Sequence[str]) -> Ints:
    found = map(snapshot.index, names)
    return np.array([-1 if node is None else node for node in found], np.int64)
