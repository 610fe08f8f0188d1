"""Adds to a graph's communities the figures and the traffic that make a snapshot of them."""

from functools import cached_property

from engine.arrays import Floats
from engine.communities.cover import Cover
from engine.communities.quality import cohesion
from engine.communities.tracking import Lineage, track
from stream_app.pipeline.monitor.advertisers import Outsiders
from stream_app.pipeline.monitor.basis import Basis
from stream_app.pipeline.monitor.communities import Communities, Method, top_members
from stream_app.pipeline.monitor.counts import HARMED, MessageCounts
from stream_app.pipeline.monitor.network.graph_state import Frozen
from stream_app.pipeline.monitor.profiles import profile
from stream_app.pipeline.monitor.snapshot import Fit, Snapshot
from stream_app.pipeline.monitor.subjects import SubjectUses
from stream_app.pipeline.monitor.ties import Ties
from stream_app.settings import Settings


class Moment:
    """The network at one moment, by node. Both methods' threads read it."""

    def __init__(self, settings: Settings, frozen: Frozen, ties: Ties, before: Basis) -> None:
        self._settings, self._before, traffic = settings, before, frozen.contents.traffic
        self.frozen, self.ties = frozen, ties
        self.uses = SubjectUses.of(traffic, ties.numbers)
        self.crisp = {
            name: by_slot[ties.slots] for name, by_slot in frozen.declarations.crisp.items()
        }
        self.altered = before.altered(self.crisp, ties.former)
        """The nodes whose attributes have changed."""
        self.recounted = ties.nodes_in(frozen.recounted)
        self._campaigns = self.uses.campaigns(settings.communities)
        self._received = MessageCounts(traffic.received, ties.slots)
        self._sent = MessageCounts(traffic.sent, ties.slots)

    @cached_property
    def _outsiders(self) -> Outsiders:
        ties, frozen = self.ties, self.frozen
        candidates = ties.nodes_in(ties.advertisers & ~frozen.has_edges)
        harmed = frozen.contents.traffic.sent.column(ties.slots[candidates], HARMED)
        return Outsiders(ties.graph, candidates, harmed, self.uses)

    def tracked(self, method: Method, found: Cover) -> Communities:
        """The communities that a method has found, with the ids of those that they continue."""
        cover, before = self._outsiders.set_apart(found), self._before.lineages[method]
        return self.communities(method, track(cover, before, self.ties.former))

    def communities(self, method: Method, lineage: Lineage) -> Communities:
        ties, cover, (received, sent) = self.ties, lineage.cover, self._before.counts[method]
        scores = cohesion(ties.graph, cover, self._before.known_inner(method, lineage, ties))
        return Communities(
            method=method,
            lineage=lineage,
            cohesion=scores,
            leaders=top_members(cover, cover.count, scores.member_inner),
            received=received.advanced(self._received, lineage, ties.former, self.recounted),
            sent=sent.advanced(self._sent, lineage, ties.former, self.recounted),
            subjects=self.uses.distinctive(cover),
            campaigns=self.uses.taking_part(cover, self._campaigns),
        )

    def snapshot(
        self,
        number: int,
        sugeno: Communities,
        preference: Communities,
        fit: Fit,
        shaping: dict[str, Floats],
    ) -> Snapshot:
        settings, ties, known = self._settings, self.ties, self.frozen.declarations
        categories = {name for name, own in settings.attributes.items() if own.category}
        profiles = {
            found.method: {
                n: profile(n, n in categories, found.cover, ties.slots, known) for n in known.crisp
            }
            for found in (sugeno, preference)
        }
        return Snapshot(
            number=number,
            time=self.frozen.contents.time,
            classes=settings.belief.frames.messages,
            nodes=ties.nodes,
            slots=ties.slots,
            held=ties.held,
            sugeno=sugeno,
            preference=preference,
            preference_screened=settings.communities.preference.method == "assign",
            fit=fit,
            received=self._received,
            sent=self._sent,
            advertisers=ties.nodes_in(ties.advertisers),
            campaigns=[
                self.uses.campaign(subject, ties.nodes, sugeno.cover, sugeno.ids)
                for subject in self._campaigns
            ],
            fused=self.frozen.contents.traffic.fused,
            declarations=known,
            profiles=profiles,
            shaping=shaping,
        )
