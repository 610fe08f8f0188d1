"""Nodes that mostly send harm, and to many: they must not pass for members of what they flood.

Their unanswered messages make no tie. Those that are then left outside the rest of the network
form communities of their own, so that the harm they send shows in one place.
"""

import numpy as np

from engine.arrays import Bools, Indices, Ints
from engine.communities.cover import Cover, CoverRows
from engine.communities.graph import Graph, entries_of
from engine.compiled import kernel
from stream_app.pipeline.monitor.counts import CONTACTS, HARMED
from stream_app.pipeline.monitor.subjects import SubjectUses
from stream_app.pipeline.monitor.table import SparseTable

# A few answers make no member: it takes this much weight of ties for each node harmed, up to a cap.
_WEIGHT_A_VICTIM, _ENOUGH_WEIGHT = 0.1, 10


def find_advertisers(sent: SparseTable, slots: int, reach: int) -> Bools:
    """By slot, those that harmed at least ``reach`` contacts, and most of all they wrote to."""
    if not (reach and sent.runs):
        return np.zeros(slots, np.bool_)
    harmed = sent.dense(HARMED, slots)
    found: Bools = (harmed >= reach) & (2 * harmed > sent.dense(CONTACTS, slots))
    return found


class Outsiders:
    """The advertisers without declared edges that are hardly tied to any ordinary node.

    They are grouped by their ties to each other and by the harmful subjects that they share. Those
    that share nothing are one group.
    """

    def __init__(
        self, graph: Graph, candidates: Bools, harmed: Ints, subjects: SubjectUses
    ) -> None:
        nodes = np.flatnonzero(candidates)
        owners = np.repeat(np.arange(len(nodes)), graph.degrees[nodes])
        entries = entries_of(graph.indptr, nodes)
        others = graph.indices[entries]
        ordinary = np.bincount(owners, graph.weights[entries] * ~candidates[others], len(nodes))
        self.nodes = nodes[ordinary < np.minimum(_WEIGHT_A_VICTIM * harmed, _ENOUGH_WEIGHT)]
        self.groups = self._grouped(nodes[owners], others, subjects) if len(self.nodes) else nodes

    def set_apart(self, cover: Cover) -> Cover:
        """The cover with each outsider in its group, and in no other community."""
        if not len(self.nodes):
            return cover
        room = len(cover.communities) + len(self.nodes)
        offsets = np.zeros(cover.n + 1, np.int64)
        communities, degrees = np.empty(room, np.int32), np.empty(room)
        placed = np.append(self.nodes, -1), self.groups + cover.count
        _regroup(cover.rows, *placed, (offsets, communities, degrees))
        return Cover(offsets, communities[: offsets[-1]], degrees[: offsets[-1]])

    def _grouped(self, tied: Ints, to: Indices, subjects: SubjectUses) -> Ints:
        # SciPy is slow to import, and most networks have no outsider.
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        nodes, count = self.nodes, len(self.nodes)
        among = np.isin(tied, nodes) & np.isin(to, nodes)
        used = np.isin(subjects.sender, nodes) & (2 * subjects.harmful > subjects.messages)
        u = nodes.searchsorted(np.concatenate((tied[among], subjects.sender[used])))
        v = np.concatenate((nodes.searchsorted(to[among]), count + subjects.subject[used]))
        size = max(count, int(v.max(initial=0)) + 1)
        links = coo_array((np.ones(len(u)), (u, v)), shape=(size, size))
        groups = connected_components(links, directed=False)[1][:count]
        alone = np.bincount(groups)[groups] == 1
        numbers: Ints = np.unique(np.where(alone, -1, groups), return_inverse=True)[1]
        return numbers


@kernel
def _regroup(old: CoverRows, nodes: Ints, groups: Ints, new: CoverRows) -> None:
    """The nodes rise, and end with one that is never reached."""
    (old_offsets, old_communities, old_degrees), (offsets, communities, degrees) = old, new
    done = count = 0
    for node in range(len(offsets) - 1):
        if node == nodes[done]:
            communities[count], degrees[count] = groups[done], 1.0
            done, count = done + 1, count + 1
        else:
            for entry in range(old_offsets[node], old_offsets[node + 1]):
                communities[count], degrees[count] = old_communities[entry], old_degrees[entry]
                count += 1
        offsets[node + 1] = count
