"""How many messages nodes, or communities, sent or received within the window."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.arrays import Bools, Bytes, Floats, Indices, Ints
from engine.communities.cover import Cover
from engine.communities.tracking import Lineage
from engine.compiled import kernel, prefetch
from engine.pairs import ends, joined
from stream_app.events.batches import MILLION
from stream_app.pipeline.monitor.table import SparseTable

CONTACTS, HARMED, MESSAGES, HARMFUL, NO_EVIDENCE, BETP = range(6)
"""The columns of a node's counts. From ``BETP`` on there is one for each class, in millionths.

``CONTACTS`` counts the other party once for each slice of time. ``HARMED`` counts those contacts
whose messages were mostly harmful.
"""
_NODES_AT_ONCE = 200_000


def is_harmful(decision: Bytes, harmful: int) -> Bools:
    """Where every class that a decision names is in the ``harmful`` mask."""
    within: Bools = ((decision | harmful) == harmful) & (decision != 0)
    return within


@dataclass(frozen=True, eq=False)
class MessageCounts:
    table: SparseTable
    keys: Ints
    """Where the table has each node or community."""

    @cached_property
    def messages(self) -> Ints:
        return self.column(MESSAGES)

    @cached_property
    def harmful(self) -> Ints:
        """How many of the messages were decided to be harmful."""
        return self.column(HARMFUL)

    def column(self, column: int) -> Ints:
        if not self.table.runs:
            return np.zeros(len(self.keys), np.int64)
        size = max(int(run.keys.max(initial=0)) for run in self.table.runs)
        return self.table.dense(column, max(size, int(self.keys.max(initial=0))) + 1)[self.keys]

    def betp(self, rows: Ints | int | slice = slice(None)) -> Floats:
        """The mean BetP of the messages with evidence, one column a class; else zeros."""
        keys = self.keys[rows]
        totals = self.table.rows(keys.ravel())
        judged = np.maximum(totals[:, MESSAGES] - totals[:, NO_EVIDENCE], 1)
        mean: Floats = totals[:, BETP:] / (judged[:, None] * MILLION)
        return mean.reshape(*keys.shape, mean.shape[1])

    def summed(self, cover: Cover, nodes: Ints) -> Ints:
        """For each community, the sum of the rows of those of these nodes that are members."""
        sums = np.zeros((cover.count, self.table.width), np.int64)
        if self.table.runs:
            by_key = np.sort(joined(self.keys[nodes], nodes))
            for first in range(0, len(nodes), _NODES_AT_ONCE):
                keys, some = ends(by_key[first : first + _NODES_AT_ONCE])
                _add_members(some, self.table.rows(keys), cover.offsets, cover.communities, sums)
        return sums


@dataclass(frozen=True, eq=False)
class CommunityCounts(MessageCounts):
    """The sums over each community's members, whatever their degree."""

    members: MessageCounts
    lineage: Lineage

    @classmethod
    def empty(cls, classes: int) -> Self:
        none = MessageCounts(SparseTable(BETP + classes), np.empty(0, np.int64))
        return cls(none.table, none.keys, none, Lineage.empty())

    def advanced(
        self, members: MessageCounts, lineage: Lineage, former: Ints, recounted: Bools
    ) -> Self:
        """Those of the next snapshot. Only the nodes that changed are taken out, and put in again.

        ``former`` has each node's number before, and ``recounted`` those with other counts.
        """
        stale = recounted | lineage.moved | (former < 0)
        gone = np.ones(self.lineage.cover.n, np.bool_)
        gone[former[~stale]] = False
        kept = self.table.rows(self.keys)
        kept -= self.members.summed(self.lineage.cover, np.flatnonzero(gone))
        sums = members.summed(lineage.cover, np.flatnonzero(stale))
        _, was, now = np.intersect1d(self.lineage.ids, lineage.ids, True, return_indices=True)
        sums[now] += kept[was]
        keys = np.arange(len(sums))
        return type(self)(SparseTable(sums.shape[1]).updated(keys, sums), keys, members, lineage)


@kernel
def _add_members(nodes: Ints, rows: Ints, offsets: Ints, groups: Indices, sums: Ints) -> None:
    for row, node in enumerate(nodes):
        prefetch(offsets, nodes[min(row + 32, len(nodes) - 1)])
        prefetch(groups, offsets[nodes[min(row + 16, len(nodes) - 1)]])
        for entry in range(offsets[node], offsets[node + 1]):
            for column in range(rows.shape[1]):
                sums[groups[entry], column] += rows[row, column]
