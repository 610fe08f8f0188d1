"""The monitor: keeps the network, and takes snapshots of its communities."""

import logging
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from engine.arrays import Bools, Floats
from engine.communities.cores import side_by_side
from engine.communities.cover import Cover
from engine.communities.tracking import Lineage, track
from stream_app.events.batches import SECOND, Decisions, Edges, Nodes
from stream_app.events.times import real_time
from stream_app.pipeline.monitor.advertisers import Outsiders
from stream_app.pipeline.monitor.basis import Basis
from stream_app.pipeline.monitor.checkpoint.loading import load
from stream_app.pipeline.monitor.checkpoint.pieces import Written
from stream_app.pipeline.monitor.checkpoint.stored import Stored, StoredSnapshot
from stream_app.pipeline.monitor.communities import Communities, Method
from stream_app.pipeline.monitor.counts import HARMED, MessageCounts
from stream_app.pipeline.monitor.dead import advance_dead
from stream_app.pipeline.monitor.detection import Detector
from stream_app.pipeline.monitor.network.graph_state import Frozen, GraphState
from stream_app.pipeline.monitor.network.graph_window import Span
from stream_app.pipeline.monitor.profiles import profile
from stream_app.pipeline.monitor.records import community_records
from stream_app.pipeline.monitor.snapshot import Fit, Snapshot
from stream_app.pipeline.monitor.subjects import SubjectUses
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
        return self._ties.graph.node_count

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
        ties, uses = self._advance(frozen)
        crisp = _crisp(frozen, ties)
        altered = before.altered(crisp, ties.former)
        lineages, fit = self._follow(frozen, uses, crisp, altered)
        recounted = frozen.recounted[ties.slots]
        snapshot = self._snapshot(before.number + 1, frozen, uses, lineages, fit, recounted)

        stirred = ties.active | recounted | altered
        if fit.better_than_chance != before.fit.better_than_chance or written is None:
            stirred[:] = True
        moved = np.flatnonzero(snapshot.moved | (ties.former < 0))
        communities = community_records(snapshot, stirred)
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
        ties, uses = self._advance(frozen)
        lineages = stored.lineage("sugeno", ties.slots), stored.lineage("preference", ties.slots)
        everyone = np.ones(len(ties.slots), np.bool_)
        snapshot = self._snapshot(summary.number, frozen, uses, lineages, summary.fit, everyone)
        rebuilt = (
            stored.carried_over or stored.contents.traffic.step != frozen.contents.traffic.step
        )
        self.latest, self._basis, self._dead = snapshot, Basis.of(snapshot), stored.dead
        self._written = None if rebuilt else Written.of(stored.checkpoint())
        self._is_start = summary.method_settings in (self._method_settings, None)
        self._changed = rebuilt or not self._is_start

    def _advance(self, frozen: Frozen) -> tuple[Ties, SubjectUses]:
        self._ties = self._ties.advanced(frozen, self._settings.communities.advertiser_reach)
        return self._ties, SubjectUses.of(frozen.contents.traffic, self._ties.numbers)

    def _follow(
        self, frozen: Frozen, uses: SubjectUses, crisp: dict[str, Floats], altered: Bools
    ) -> tuple[tuple[Lineage, Lineage], Fit]:
        ties, before, start = self._ties, self._basis, self._basis if self._is_start else None
        candidates = (ties.advertisers & ~frozen.has_edges)[ties.slots]
        harmed = frozen.contents.traffic.sent.column(ties.slots[candidates], HARMED)
        outsiders = Outsiders(ties.graph, candidates, harmed, uses)

        def tracked(method: Method, cover: Cover) -> Lineage:
            return track(outsiders.set_apart(cover), before.lineages[method], ties.former)

        def sugeno() -> tuple[Lineage, Fit]:
            cover, fit = self._detector.sugeno(ties, crisp, altered, start)
            return tracked("sugeno", cover), fit

        def preference() -> Lineage:
            return tracked("preference", self._detector.preference(ties, start))

        if start or ties.graph.tie_count < _TIES_FOR_TURNS:
            both = side_by_side(sugeno, preference, ties.graph.tie_count)
        else:
            both = sugeno(), preference()
        (partition, fit), overlapping = both
        return (partition, overlapping), fit

    def _snapshot(
        self,
        number: int,
        frozen: Frozen,
        uses: SubjectUses,
        lineages: tuple[Lineage, Lineage],
        fit: Fit,
        recounted: Bools,
    ) -> Snapshot:
        settings, known, traffic = self._settings, frozen.declarations, frozen.contents.traffic
        ties, campaigns = self._ties, uses.campaigns(settings.communities)
        received, sent = (MessageCounts(t, ties.slots) for t in (traffic.received, traffic.sent))

        def communities(method: Method, lineage: Lineage) -> Communities:
            was_received, was_sent = self._basis.counts[method]
            return Communities(
                method,
                lineage,
                ties.graph,
                was_received.advanced(received, lineage, ties.former, recounted),
                was_sent.advanced(sent, lineage, ties.former, recounted),
                uses.distinctive(lineage.cover),
                uses.taking_part(lineage.cover, campaigns),
            )

        sugeno, preference = side_by_side(
            partial(communities, "sugeno", lineages[0]),
            partial(communities, "preference", lineages[1]),
            ties.graph.tie_count,
        )
        categories = {name for name, own in settings.attributes.items() if own.category}
        profiles = {
            found.method: {
                n: profile(n, n in categories, found.cover, ties.slots, known) for n in known.crisp
            }
            for found in (sugeno, preference)
        }
        return Snapshot(
            number=number,
            time=frozen.contents.time,
            classes=settings.belief.frames.messages,
            nodes=ties.nodes,
            slots=ties.slots,
            graph=ties.graph,
            sugeno=sugeno,
            preference=preference,
            preference_screened=settings.communities.preference.method == "assign",
            fit=fit,
            received=received,
            sent=sent,
            advertisers=ties.advertisers[ties.slots],
            campaigns=[uses.campaign(c, ties.nodes, sugeno.cover, sugeno.ids) for c in campaigns],
            fused=traffic.fused,
            declarations=known,
            profiles=profiles,
            shaping=self._detector.shaping(ties.graph, _crisp(frozen, ties), sugeno.cover.labels),
        )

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


def _crisp(frozen: Frozen, ties: Ties) -> dict[str, Floats]:
    return {name: values[ties.slots] for name, values in frozen.declarations.crisp.items()}
