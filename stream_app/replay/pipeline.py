"""Drives both stages in one process, with no broker between them."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stream_app.events.batches import SECOND, Decisions, Edges, Nodes
from stream_app.events.reader import EventReader
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.pipeline.classifier import Classifier
from stream_app.pipeline.monitor import Frozen, Monitor, Span, Update
from stream_app.pipeline.network import BeliefNetwork
from stream_app.settings import Settings

if TYPE_CHECKING:
    from stream_app.web.live import LiveView


@dataclass(slots=True)
class Fed:
    """What the classifier made of some records."""

    evidence: list[Nodes | Edges] = field(default_factory=list)
    decisions: Decisions | None = None
    duplicates: int = 0
    dead: list[DeadLetter] = field(default_factory=list)


@dataclass(slots=True)
class Tally:
    nodes: int = 0
    edges: int = 0
    decisions: int = 0
    late: int = 0
    duplicates: int = 0
    dead: int = 0
    evicted: int = 0
    """Messages that left the fusion window early, at its limit."""

    @property
    def usable(self) -> int:
        return self.nodes + self.edges + self.decisions

    def add(self, fed: Fed) -> None:
        self.nodes += sum(len(batch) for batch in fed.evidence if isinstance(batch, Nodes))
        self.edges += sum(len(batch) for batch in fed.evidence if isinstance(batch, Edges))
        self.duplicates += fed.duplicates
        self.dead += len(fed.dead)
        if fed.decisions is not None:
            self.decisions += len(fed.decisions)
            self.late += int(fed.decisions.late.sum())


class Pipeline:
    """With a ``view``, it feeds the dashboard too, and keeps the metrics that go with it."""

    def __init__(
        self, settings: Settings, span: Span | None = None, view: "LiveView | None" = None
    ) -> None:
        self.network = BeliefNetwork(settings)
        self._classifier = Classifier(settings, self.network)
        self.monitor = Monitor(settings, span or Span())
        self.tally = Tally()
        self._reader = EventReader(settings)
        self._lateness = round(settings.fusion.lateness * SECOND)
        self._display = None if view is None else _Display(settings, view)

    def feed(self, records: Mapping[Kind, Records]) -> Fed:
        """Take records through both stages."""
        fed = self.classify(records)
        for evidence in fed.evidence:
            self.monitor.learn(evidence)
        if fed.decisions is not None:
            self.observe(fed.decisions)
        return fed

    def classify(self, records: Mapping[Kind, Records]) -> Fed:
        """The first stage alone: apply the evidence, and then decide the messages."""
        fed = Fed()
        for kind, read in ((Kind.ATTRIBUTES, self._reader.nodes), (Kind.EDGES, self._reader.edges)):
            if records.get(kind):
                evidence, dead = read(records[kind])
                self.network.learn(evidence)
                fed.evidence.append(evidence)
                fed.dead += dead
        if records.get(Kind.MESSAGES):
            messages, dead = self._reader.messages(records[Kind.MESSAGES])
            outcome = self._classifier.classify(messages)
            fed.decisions, fed.duplicates = outcome.decisions, outcome.duplicates
            fed.dead += dead
            self.tally.evicted = self._classifier.evicted
            if (clock := self._classifier.clock) is not None:
                self._classifier.release(clock)
                self.network.forget(clock - self._lateness)
        self.tally.add(fed)
        if self._display:
            self._display.count(fed)
        return fed

    def end_messages(self) -> None:
        """No more will come. Frees the fusion window, which may be as large as the graph."""
        del self._classifier

    def observe(self, decisions: Decisions) -> None:
        self.monitor.observe(decisions)
        if self._display:
            self._display.view.observe(decisions)

    def snapshot(self, until: int | None = None) -> Update:
        return self.compute(self.monitor.freeze(until))

    def compute(self, frozen: Frozen) -> Update:
        """The slow half of a snapshot, which may run on another thread."""
        started = time.perf_counter()
        update = self.monitor.compute(frozen)
        if self._display:
            self._display.publish(update, time.perf_counter() - started)
        return update

    def metrics(self) -> bytes:
        """The body of ``/metrics``."""
        return self._display.exposition() if self._display else b""


class _Display:
    """The dashboard's view and the metrics, which only a served pipeline pays for."""

    def __init__(self, settings: Settings, view: "LiveView") -> None:
        from stream_app.metrics import ClassifierMetrics, MonitorMetrics

        self.view = view
        self._classifier, self._monitor = ClassifierMetrics(settings), MonitorMetrics()
        self._monitor.active(True)

    def count(self, fed: Fed) -> None:
        for batch in fed.evidence:
            kind = Kind.EDGES if isinstance(batch, Edges) else Kind.ATTRIBUTES
            self._classifier.count(kind, "applied", len(batch))
        for dead_kind, count in Counter(letter.kind for letter in fed.dead).items():
            self._classifier.count(dead_kind or Kind.MESSAGES, "dead_letter", count)
        self._classifier.count(Kind.MESSAGES, "duplicate", fed.duplicates)
        if fed.decisions is not None:
            self._classifier.decided(fed.decisions)

    def publish(self, update: Update, seconds: float) -> None:
        snapshot = update.snapshot
        self.view.publish(snapshot)
        self._monitor.published(seconds)
        self._monitor.graph(snapshot.graph.node_count, snapshot.graph.tie_count)
        happenings = snapshot.happenings
        for found in snapshot.methods:
            events = [each.event for each in happenings if each.method == found.method]
            self._monitor.communities(found.method, len(found), found.modularity, events)

    def exposition(self) -> bytes:
        return self._classifier.exposition() + self._monitor.exposition()
