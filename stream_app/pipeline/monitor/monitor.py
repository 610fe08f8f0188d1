"""The monitor: keeps the network, and takes snapshots of its communities."""

import logging
from collections.abc import Callable, Iterable

import numpy as np

from engine.arrays import Bools
from engine.communities.cores import side_by_side
from stream_app.events.batches import SECOND, Decisions, Edges, Nodes
from stream_app.events.times import real_time
from stream_app.pipeline.monitor.basis import Basis
from stream_app.pipeline.monitor.checkpoint.loading import load
from stream_app.pipeline.monitor.checkpoint.pieces import Written
from stream_app.pipeline.monitor.checkpoint.stored import Stored, StoredSnapshot
from stream_app.pipeline.monitor.communities import METHODS, Communities
from stream_app.pipeline.monitor.dead import advance_dead
from stream_app.pipeline.monitor.detection import Detector
from stream_app.pipeline.monitor.moment import Moment
from stream_app.pipeline.monitor.network.graph_state import Frozen, GraphState
from stream_app.pipeline.monitor.network.graph_window import Span
from stream_app.pipeline.monitor.records import Selection, community_records
from stream_app.pipeline.monitor.snapshot import Fit, Snapshot
from stream_app.pipeline.monitor.table import SparseTable
from stream_app.pipeline.monitor.ties import Ties
from stream_app.pipeline.monitor.update import Update
from stream_app.settings import Settings

log = logging.getLogger(__name__)

_LIVE = Span()
# A fresh search takes nearly as much memory as the graph, so on a huge one the methods take turns.
_TIES_FOR_TURNS = 30_000_000


class Monitor:
    """One thread feeds it and calls ``freeze``. Another may meanwhile ``compute`` a snapshot."""

    def __init__(
        self, settings: Settings, span: Span = _LIVE, now: Callable[[], int] = real_time
    ) -> None:
        self._settings, self._now = settings, now
        self._state = GraphState(settings, span, now)
        self._detector = Detector(settings)
        self._method_settings = f"{self._detector.settings} {settings.communities.advertiser_reach}"
        self._changed, self._losses = False, (0, 0)
        self._ties, self._basis = Ties.empty(), Basis.empty(len(settings.belief.frames.messages))
        self._is_start = False
        """Whether the next communities can be sought from those of the basis."""
        self._dead = SparseTable(1)
        self._written: Written | None = Written(set(), {})
        """``None`` if what is stored, and published, is of another format or other classes."""
        self.latest: Snapshot | None = None
        """``None`` before the first, and while the next is computed."""

    @property
    def changed(self) -> bool:
        """Whether anything has come in since the last ``freeze``, or come due."""
        return self._changed or self._now() >= self._state.due

    @property
    def nodes(self) -> int:
        return len(self._ties.nodes)

    @property
    def ties(self) -> int:
        return self._ties.graph.tie_count

    @property
    def refused(self) -> int:
        """How often a node, an edge or a pair with traffic was left out at a limit."""
        return self._state.refused

    def learn(self, evidence: Nodes | Edges) -> None:
        if len(evidence):
            self._state.learn(evidence)
            self._changed = True

    def observe(self, decisions: Decisions) -> None:
        if len(decisions):
            self._state.observe(decisions)
            self._changed = True

    def snapshot(self, until: int | None = None) -> Update:
        return self.compute(self.freeze(until))

    def freeze(self, until: int | None = None) -> Frozen:
        """Fix the network as it is. Each frozen network must be computed, in order.

        ``until`` is the end of the period, in microseconds; by default, that of the traffic.
        """
        self._changed = False
        frozen = self._state.freeze(until)
        self._report_losses()
        return frozen

    def compute(self, frozen: Frozen) -> Update:
        """Find the communities, follow them from the last snapshot, and write what changed."""
        self.latest, before, written = None, self._basis, self._written
        moment = self._advance(frozen)
        ties, (sugeno, preference, fit, changed) = moment.ties, self._follow(moment)
        snapshot = self._snapshot(before.number + 1, moment, sugeno, preference, fit)

        moved = np.flatnonzero(snapshot.moved | (ties.former < 0))
        communities = community_records(snapshot, changed, self._stirred(moment, fit))
        kept = round(self._settings.communities.keep_dead * SECOND)
        self._dead, long_dead = advance_dead(self._dead, snapshot, self._now(), kept)

        frames = self._settings.belief.frames
        next_ids = {found.method: found.lineage.next_id for found in snapshot.methods}
        summary = StoredSnapshot(
            snapshot.number, frames.nodes, frames.messages, self._method_settings, fit, next_ids
        )
        checkpoint = Stored(summary, frozen.contents, self._dead, {}).checkpoint()
        self.latest, self._basis = snapshot, Basis.of(snapshot)
        self._written, self._is_start = Written.of(checkpoint), True
        changes = long_dead, frozen.erased, moved, ties.left
        return Update(snapshot, communities, *changes, checkpoint, written)

    def load(self, checkpoints: Iterable[bytes]) -> None:
        """Go on from the pieces of a run of checkpoints. The monitor must be new."""
        if not (stored := load(checkpoints, self._settings, self._now())):
            return
        summary, frozen = stored.summary, self._state.restore(stored.contents)
        moment = self._advance(frozen)
        sugeno, preference = (
            moment.communities(method, stored.lineage(method, moment.ties.slots))
            for method in METHODS
        )
        snapshot = self._snapshot(summary.number, moment, sugeno, preference, summary.fit)
        rebuilt = (
            stored.carried_over or stored.contents.traffic.step != frozen.contents.traffic.step
        )
        self.latest, self._basis, self._dead = snapshot, Basis.of(snapshot), stored.dead
        self._written = None if rebuilt else Written.of(stored.checkpoint())
        self._is_start = summary.method_settings in (self._method_settings, None)
        self._changed = rebuilt or not self._is_start

    def _advance(self, frozen: Frozen) -> Moment:
        self._ties = self._ties.advanced(frozen, self._settings.communities.advertiser_reach)
        return Moment(self._settings, frozen, self._ties, self._basis)

    def _follow(self, moment: Moment) -> tuple[Communities, Communities, Fit, Selection]:
        """Each method goes from its search to its figures in a thread of its own."""
        ties, start = moment.ties, self._basis if self._is_start else None

        def sugeno() -> tuple[Communities, Fit, Selection]:
            cover, fit = self._detector.sugeno(ties, moment.crisp, moment.altered, start)
            found = moment.tracked("sugeno", cover)
            return found, fit, Selection.changed(ties.graph, found, self._stirred(moment, fit))

        def preference() -> Communities:
            return moment.tracked("preference", self._detector.preference(ties, start))

        if start or ties.graph.tie_count < _TIES_FOR_TURNS:
            both = side_by_side(sugeno, preference, ties.graph.tie_count)
        else:
            both = sugeno(), preference()
        (partition, fit, changed), overlapping = both
        return partition, overlapping, fit, changed

    def _stirred(self, moment: Moment, fit: Fit) -> Bools:
        """The nodes whose communities are due a record, even with the same members."""
        turned = fit.better_than_chance != self._basis.fit.better_than_chance
        all_due = turned or self._written is None
        return moment.ties.active | moment.recounted | moment.altered | all_due

    def _snapshot(
        self, number: int, moment: Moment, sugeno: Communities, preference: Communities, fit: Fit
    ) -> Snapshot:
        shaping = self._detector.shaping(moment.ties.graph, moment.crisp, sugeno.cover.labels)
        return moment.snapshot(number, sugeno, preference, fit, shaping)

    def _report_losses(self) -> None:
        (refused, evicted), self._losses = self._losses, (self.refused, self._state.evicted)
        if self.refused > refused:
            log.warning(
                "the graph is full, and %d nodes or ties were left out: "
                "raise communities.max_nodes or communities.max_ties",
                self.refused - refused,
            )
        if self._state.evicted > evicted:
            log.warning("the oldest traffic expired early: raise communities.max_traffic_mb")
