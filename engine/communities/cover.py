"""Communities that may overlap, as each node's graded memberships."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Floats, Indices, Ints
from engine.compiled import kernel, prefetch, step

__all__ = ["Cover"]


CoverRows = tuple[Ints, Indices, Floats]


class Members(NamedTuple):
    """Community ``c`` has the members ``nodes[starts[c]:starts[c + 1]]``, in rising order."""

    starts: Ints
    nodes: Indices


@dataclass(frozen=True, eq=False)
class Cover:
    """Node ``v`` belongs to ``communities[offsets[v]:offsets[v + 1]]``, each to a degree.

    A node's degrees sum to 1, the largest first. A node may belong nowhere. Communities are
    numbered from 0.

    >>> cover = Cover.from_groups(5, [[0, 1, 2], [2, 3]])
    >>> cover.memberships(2), cover.memberships(4)
    ({0: 0.5, 1: 0.5}, {})
    >>> cover.groups()
    [{0, 1, 2}, {2, 3}]
    """

    offsets: Ints
    """Where each node's memberships start, and where the last node's end."""
    communities: Indices
    """The community of each membership."""
    degrees: Floats
    """Its degree."""
    names: Sequence[Hashable] | None = None
    """What each node is called, by default its number."""

    @classmethod
    def from_pairs(
        cls, n: int, nodes: ArrayLike, communities: ArrayLike, strengths: ArrayLike | None = None
    ) -> Self:
        """From distinct (node, community) pairs. A node's degrees follow their strengths.

        Args:
            n: The number of nodes.
            nodes: The node of each pair.
            communities: Its community.
            strengths: How strongly the node belongs there, by default 1.
        """
        node, community = np.asarray(nodes), np.require(communities, np.int32, ["C", "W"])
        strength = np.ones(len(node)) if strengths is None else np.asarray(strengths)
        if not node.shape == community.shape == strength.shape:
            raise ValueError("nodes, communities and strengths must be equally long")
        if len(node) and (node.min() < 0 or node.max() >= n or community.min() < 0):
            raise ValueError(f"nodes are numbered from 0 to {n - 1}, and communities from 0")
        node = np.require(node, np.int32, ["C", "W"])
        strength = np.require(strength, np.float64, ["C", "W"])
        offsets = _offsets(np.bincount(node, minlength=n))
        rows = np.empty(len(node), np.int32), np.empty(len(node))
        _fill_rows(node, community, strength, offsets.copy(), *rows)
        return cls(offsets, *rows)

    @classmethod
    def from_groups(cls, n: int, groups: Iterable[Iterable[int]]) -> Self:
        """From each community's members. A node is shared equally among its communities.

        Args:
            n: The number of nodes.
            groups: The node numbers in each community.
        """
        members = [set(group) for group in groups]
        nodes = [node for group in members for node in group]
        sizes = [len(group) for group in members]
        return cls.from_pairs(n, nodes, np.repeat(np.arange(len(members)), sizes))

    @classmethod
    def from_labels(cls, labels: ArrayLike) -> Self:
        """From a partition.

        Args:
            labels: Each node's community, negative for none.
        """
        label = np.asarray(labels, np.int32)
        placed = label >= 0
        return cls(_offsets(placed), label[placed], np.ones(np.count_nonzero(placed)))

    @property
    def n(self) -> int:
        """The number of nodes."""
        return len(self.offsets) - 1

    @cached_property
    def count(self) -> int:
        """The number of communities, empty ones below the highest number included."""
        return int(self.communities.max(initial=-1)) + 1

    @property
    def rows(self) -> CoverRows:
        """``offsets``, ``communities`` and ``degrees``."""
        return self.offsets, self.communities, self.degrees

    @property
    def held(self) -> Ints:
        """How many communities each node belongs to."""
        return np.diff(self.offsets)

    @property
    def nodes(self) -> Indices:
        """The node of each entry of ``communities`` and ``degrees``."""
        return np.repeat(np.arange(self.n, dtype=np.int32), self.held)

    @cached_property
    def sizes(self) -> Ints:
        """How many members each community has."""
        sizes = np.zeros(self.count, np.int64)
        np.add.at(sizes, self.communities, 1)
        return sizes

    @property
    def labels(self) -> Indices:
        """Each node's strongest community, or -1."""
        labels = np.empty(self.n, np.int32)
        _fill_labels(self.offsets, self.communities, labels)
        return labels

    def memberships(self, node: Hashable) -> dict[int, float]:
        """The degree to which a node belongs to each of its communities.

        Args:
            node: Its name, or its number if there are no names.
        """
        row = self._names().index(node)
        own = slice(self.offsets[row], self.offsets[row + 1])
        return dict(zip(self.communities[own].tolist(), self.degrees[own].tolist(), strict=True))

    def groups(self) -> list[set[Any]]:
        """Each community's members, in the form that networkx uses."""
        names = self._names()
        starts, members = (column.tolist() for column in member_lists(self))
        return [{names[node] for node in members[start:end]} for start, end in pairwise(starts)]

    def take(self, rows: ArrayLike) -> Self:
        """The cover of other nodes. Communities keep their numbers, and arrays may be shared.

        Args:
            rows: New node i gets the memberships of node ``rows[i]``, or none for −1.

        >>> Cover.from_groups(3, [[0, 1], [1, 2]]).take([2, -1, 0]).groups()
        [{2}, {0}]
        """
        row = np.require(rows, np.int64, ["C", "W"])
        if row.max(initial=-1) >= self.n:
            raise IndexError(f"nodes are numbered from 0 to {self.n - 1}")
        if len(row) == self.n and (row[:1] == 0).all() and (row[1:] > row[:-1]).all():
            return self if self.names is None else replace(self, names=None)
        offsets = np.zeros(len(row) + 1, np.int64)
        _count_taken(self.offsets, row, offsets)
        taken = offsets, np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        _copy_taken(self.rows, row, taken)
        return type(self)(*taken)

    def _names(self) -> Sequence[Hashable]:
        return range(self.n) if self.names is None else self.names


def member_lists(cover: Cover) -> Members:
    members = Members(_offsets(cover.sizes), np.empty(len(cover.communities), np.int32))
    _fill_members(cover.offsets, cover.communities, members.starts.copy(), members.nodes)
    return members


def _offsets(counts: Ints | Bools) -> Ints:
    offsets = np.zeros(len(counts) + 1, np.int64)
    offsets[1:] = counts
    return np.cumsum(offsets, out=offsets)


@kernel
def _fill_labels(offsets: Ints, communities: Indices, labels: Indices) -> None:
    for node in range(len(labels)):
        labels[node] = communities[offsets[node]] if offsets[node] < offsets[node + 1] else -1


@kernel
def _fill_members(offsets: Ints, communities: Indices, ends: Ints, nodes: Indices) -> None:
    for node in range(len(offsets) - 1):
        for entry in range(offsets[node], offsets[node + 1]):
            prefetch(nodes, ends[communities[min(entry + 32, len(communities) - 1)]])
            nodes[ends[communities[entry]]] = node
            ends[communities[entry]] += 1


@kernel
def _count_taken(old_offsets: Ints, rows: Ints, offsets: Ints) -> None:
    total = 0
    for node, row in enumerate(rows):
        total += old_offsets[row + 1] - old_offsets[row] if row >= 0 else 0
        offsets[node + 1] = total


@kernel
def _copy_taken(old: CoverRows, rows: Ints, new: CoverRows) -> None:
    (old_offsets, old_communities, old_degrees), (offsets, communities, degrees) = old, new
    for node, row in enumerate(rows):
        coming = old_offsets[rows[min(node + 16, len(rows) - 1)]]
        prefetch(old_communities, coming)
        prefetch(old_degrees, coming)
        for entry in range(offsets[node], offsets[node + 1]):
            source = old_offsets[row] + entry - offsets[node]
            communities[entry], degrees[entry] = old_communities[source], old_degrees[source]


@kernel
def _fill_rows(
    node: Indices,
    community: Indices,
    strength: Floats,
    ends: Ints,
    communities: Indices,
    degrees: Floats,
) -> None:
    """A counting sort by node. ``ends`` begins as where each node's row starts."""
    for pair in range(len(node)):
        position = ends[node[pair]]
        communities[position], degrees[position] = community[pair], strength[pair]
        ends[node[pair]] += 1
    start = 0
    for end in ends:
        total = 0.0
        for position in range(start, end):
            total += degrees[position]
        _strongest_first(communities[start:end], degrees[start:end])
        for position in range(start, end):
            degrees[position] /= total
        start = end


@step
def _strongest_first(communities: Indices, strengths: Floats) -> None:
    """Shell's sort, with the lower number first among equals."""
    gap = len(strengths)
    while gap > 1:
        gap = gap // 3 + 1
        for unsorted in range(gap, len(strengths)):
            community, strength, position = communities[unsorted], strengths[unsorted], unsorted
            while position >= gap:
                rival, its_strength = communities[position - gap], strengths[position - gap]
                if its_strength > strength or (its_strength == strength and rival < community):
                    break
                communities[position], strengths[position] = rival, its_strength
                position -= gap
            communities[position], strengths[position] = community, strength
