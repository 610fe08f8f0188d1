"""Takes in events and decisions, and gives the network as it is at one moment.

Events are only noted as they come. They are folded into the tables at a snapshot, or sooner when
they are many, since work on long arrays costs less for each event.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Ints
from engine.belief import Frame
from stream_app.events.attributes import AttributeReader
from stream_app.events.batches import Decisions, Edges, Nodes
from stream_app.pipeline.monitor.counts import CONTACTS
from stream_app.pipeline.monitor.network.changes import ChangedTies
from stream_app.pipeline.monitor.network.edges import DeclaredEdges, EdgeTables
from stream_app.pipeline.monitor.network.erasures import ErasedNames
from stream_app.pipeline.monitor.network.graph_window import NEVER, Span
from stream_app.pipeline.monitor.network.names import NOBODY, NameIndex
from stream_app.pipeline.monitor.network.nodes import Declarations, DeclaredNodes
from stream_app.pipeline.monitor.network.traffic import FrozenTraffic, TrafficSlices
from stream_app.pipeline.monitor.table import SparseTable
from stream_app.settings import Settings

_MOST_WAITING = 200_000


class Contents(NamedTuple):
    """All that a checkpoint must hold of the network. Nodes are slots."""

    time: int
    evidence_time: int
    names: list[str | None]
    declarations: list[bytes | None]
    edges: EdgeTables
    traffic: FrozenTraffic
    erasures: SparseTable


@dataclass(frozen=True, slots=True, eq=False)
class Frozen:
    """The network at one moment, by slot. Later events do not touch it."""

    contents: Contents
    declarations: Declarations
    present: Bools
    """The nodes of the graph. Other named slots are of deleted nodes, or outside the window."""
    has_edges: Bools
    changed: ChangedTies
    """The ties that have had events since the moment before. Taking them frees their memory."""
    recounted: Bools
    """The nodes that have had messages since then, or seen some expire."""
    erased: list[str]


class GraphState:
    def __init__(self, settings: Settings, span: Span, now: Callable[[], int]) -> None:
        self._limits, self._now = settings.communities, now
        self._index, self._changed = NameIndex(self._limits.max_nodes), ChangedTies()
        self._nodes = DeclaredNodes(Frame(settings.belief.frames.nodes), AttributeReader(settings))
        self._nodes.widen(len(self._index.names))
        self._edges = DeclaredEdges(self._limits.max_ties, self._changed)
        self._traffic = TrafficSlices(settings, span, self._changed)
        self._erasures = ErasedNames()
        self._evidence_time = NEVER
        self._struck: list[Ints] = []
        self._erased: list[str] = []
        self.due = -NEVER
        """The real time at which the graph may change without any event."""

    @property
    def refused(self) -> int:
        """The nodes of events, the edges and the pairs with traffic left out at a limit."""
        return self._index.refused + self._edges.refused + self._traffic.refused

    @property
    def evicted(self) -> int:
        """The slices of traffic that expired early, for lack of memory."""
        return self._traffic.evicted

    def learn(self, evidence: Nodes | Edges) -> None:
        now = self._now()
        if isinstance(evidence, Nodes):
            if evidence.erased.any():
                self._erase(evidence.take(np.flatnonzero(evidence.erased)))
            slots = self._slots(evidence.node, evidence.time)
            self._nodes.learn(evidence, slots, now)
            if evidence.deleted.any():
                self._struck.append(slots[evidence.deleted])
        else:
            sources = self._slots(evidence.source, evidence.time)
            targets = self._slots(evidence.target, evidence.time)
            self._edges.learn(evidence, sources, targets, self._nodes.deletions)
        self._evidence_time = max(self._evidence_time, min(int(evidence.time.max()), now))
        if self._edges.waiting > _MOST_WAITING:
            self._fold()

    def observe(self, decisions: Decisions) -> None:
        senders = self._slots(decisions.sender, decisions.time)
        self._traffic.observe(decisions, senders, self._slots(decisions.receiver, decisions.time))
        if self._traffic.waiting > _MOST_WAITING:
            self._fold()
            if self._traffic.window.follows_traffic or self._traffic.excess_bytes() > 0:
                self._traffic.move(self._now())

    def freeze(self, until: int | None = None) -> Frozen:
        self._fold()
        now, window = self._now(), self._traffic.window
        self._traffic.move(now, until, len(self._index) >= self._limits.max_nodes)
        # A deletion is remembered for a window, in case an older event is still on its way.
        self._nodes.forget(now - window.length)
        self._edges.forget(now - window.length, window.step)
        self._erasures.forget(now)
        if self._erased:
            self._edges.compact()
            self._traffic.compact()
        if until is None:
            until = max(self._traffic.time(now), self._evidence_time)
        return self._frozen(0 if until == NEVER else until)

    def restore(self, stored: Contents) -> Frozen:
        """Take stored contents into this empty state, and give them as the settings read them."""
        self._index = NameIndex(self._limits.max_nodes, stored.names)
        self._nodes.restore(stored.declarations)
        self._edges.restore(stored.edges)
        self._traffic.restore(stored.traffic, self._now())
        self._erasures.table, self._evidence_time = stored.erasures, stored.evidence_time
        return self._frozen(stored.time)

    def _slots(self, names: Sequence[str], times: Ints) -> Ints:
        slots = self._index.slots(self._erasures.censored(names, times))
        self._nodes.widen(len(self._index.names))
        return slots

    def _erase(self, nodes: Nodes) -> None:
        """Remove all that is held of the nodes, whatever its date."""
        names = self._erasures.add(nodes.node, nodes.time, self._now())
        self._erased += names
        if len(slots := self._index.find(names)):
            self._fold()
            erased = self._marked(slots)
            self._nodes.erase(slots)
            self._edges.erase(erased)
            self._traffic.strike(erased, np.broadcast_to(-NEVER, len(erased)))

    def _fold(self) -> None:
        deletions, now = self._nodes.deletions, self._now()
        self._edges.fold(deletions, now)
        if self._struck:
            struck, self._struck = self._marked(np.concatenate(self._struck)), []
            if struck.any():
                self._edges.strike(struck, deletions)
                self._traffic.strike(struck, deletions.time)
        self._traffic.fold(deletions.time, now)

    def _marked(self, slots: Ints) -> Bools:
        marked = np.zeros(len(self._index.names), np.bool_)
        marked[slots[slots != NOBODY]] = True
        return marked

    def _frozen(self, time: int) -> Frozen:
        """Also frees the slots of the nodes of which nothing is left."""
        slots, nodes, traffic = len(self._index.names), self._nodes, self._traffic
        has_edges, in_edges = self._edges.ends(slots)
        needed = in_edges | nodes.exists | (nodes.deletions.time != NEVER)
        traffic.forget(self._index.keep(needed | traffic.mentioned(slots)))
        held, declarations = traffic.frozen(), nodes.frozen()
        present = has_edges | nodes.exists
        for counts in (held.sent, held.received):
            present |= counts.dense(CONTACTS, slots) > 0
        contents = Contents(
            time,
            self._evidence_time,
            self._index.frozen(),
            declarations.records,
            self._edges.tables,
            held,
            self._erasures.table,
        )
        erased, self._erased, self.due = self._erased, [], traffic.next_due(self._now())
        changes = self._changed.detached(), traffic.counts.take_recounted(slots), erased
        return Frozen(contents, declarations, present, has_edges, *changes)
