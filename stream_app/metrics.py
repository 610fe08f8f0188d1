"""Every Prometheus metric, and the two objects through which the service records them.

Classifier and monitor share no name, so one page can hold both. No label holds a node or community.
"""

import collections
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from engine.arrays import Bools, Bytes, Indices
from engine.communities.tracking import Event
from stream_app.events.batches import MILLION, Action, Decisions
from stream_app.events.columns import Columns
from stream_app.events.records import Kind
from stream_app.settings import Settings

if TYPE_CHECKING:
    from stream_app.pipeline.monitor import Snapshot

PREFIX = "beliefstream_"
METHODS = ("sugeno", "preference")

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)
_TENTHS = tuple(tenth / 10 for tenth in range(11))


@dataclass(frozen=True, slots=True)
class Metric:
    name: str
    type: Literal["counter", "gauge", "histogram"]
    help: str
    labels: tuple[str, ...] = ()
    buckets: tuple[float, ...] = _SECONDS


# fmt: off
CLASSIFIER = (
    Metric("events_total", "counter",
           "Events: decided, duplicate, forwarded, skipped, applied or dead_letter.",
           ("kind", "outcome")),
    Metric("decisions_total", "counter", "Decisions. A tie names all its classes.", ("class",)),
    Metric("actions_total", "counter", "Decisions to allow, review or block.", ("action",)),
    Metric("overruled_decisions_total", "counter", "Decisions against the message's own content."),
    Metric("log_loss", "gauge",
           "Log loss of the risk, and of the score alone, on recent sampled verdicts.", ("of",)),
    Metric("log_loss_verdicts", "gauge", "Verdicts behind the log loss."),
    Metric("rules_refused", "gauge", "1 while a change of rules is refused."),
    Metric("late_messages_total", "counter", "Messages fused without part of their window."),
    Metric("evicted_messages_total", "counter", "Messages dropped at fusion.max_messages."),
    Metric("evicted_masses_total", "counter", "Masses dropped at belief.max_evidence."),
    Metric("skipped_records_total", "counter", "Input offsets that expired unread."),
    Metric("lost_records_total", "counter", "Input offsets that Kafka lost after they were read."),
    Metric("decision_conflict_ratio", "histogram",
           "Conflict between content, sender and link.", buckets=_TENTHS),
    Metric("decision_latency_seconds", "histogram",
           "From a record's timestamp to its committed decision."),
    Metric("transaction_duration_seconds", "histogram", "Time to commit."),
    Metric("classifier_lag_records", "gauge", "Records waiting.", ("topic",)),
    Metric("classifier_partitions", "gauge", "Partitions at work."),
    Metric("classifier_recovery_seconds", "gauge", "Duration of the last recovery."),
    Metric("window_messages", "gauge", "Messages held for fusion."),
    Metric("window_disk_bytes", "gauge", "The window's local disk."),
    Metric("state_bytes", "gauge", "Memory of the window, network and learner.", ("part",)),
)
MONITOR = (
    Metric("monitor_active", "gauge", "1 if it works, 0 if it waits."),
    Metric("monitor_lag_records", "gauge", "Records waiting.", ("topic",)),
    Metric("monitor_recovery_seconds", "gauge", "Duration of the last recovery."),
    Metric("snapshot_duration_seconds", "histogram", "Time to compute and publish."),
    Metric("snapshot_last_success_timestamp_seconds", "gauge",
           "When the communities were last up to date."),
    Metric("graph_nodes", "gauge", "Nodes."),
    Metric("graph_ties", "gauge", "Ties."),
    Metric("graph_refused_total", "counter", "Nodes and ties left out at a limit."),
    Metric("communities", "gauge", "Living communities.", ("method",)),
    Metric("community_modularity", "gauge", "Modularity of the last snapshot.", ("method",)),
    Metric("community_events_total", "counter",
           "Births, splits and other events.", ("method", "event")),
)
# fmt: on


@dataclass(frozen=True, slots=True)
class Decided(Columns):
    """The little that metrics need of decisions, to be kept until those are committed."""

    decision: Bytes
    action: Bytes
    conflict: Indices
    overruled: Bools
    late: Bools

    @classmethod
    def of(cls, found: Decisions) -> Self:
        return cls(found.decision, found.action, found.conflict, found.overruled, found.late)


class BatchHistogram(Collector):
    """A histogram that takes a whole array at once. The library's takes a microsecond a value."""

    def __init__(self, metric: Metric) -> None:
        self._metric = metric
        self._bounds = np.array([*metric.buckets, np.inf])
        # One tuple, so that a scrape on another thread sees counts and a sum that belong together.
        self._state = np.zeros(len(self._bounds), np.int64), 0.0

    def observe(self, values: ArrayLike) -> None:
        observed = np.atleast_1d(values)
        counts, total = self._state
        added = np.sort(observed).searchsorted(self._bounds, "right")
        self._state = counts + added, total + float(observed.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._state
        buckets = list(zip(map(floatToGoString, self._bounds), counts.tolist(), strict=True))
        yield HistogramMetricFamily(PREFIX + self._metric.name, self._metric.help, buckets, total)


class _Instruments:
    """The metrics of one role, in a registry of their own, with those of its process."""

    def __init__(self, role: str, metrics: Iterable[Metric]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(namespace=PREFIX + role, registry=self.registry)
        self._role = role
        self._counters: dict[str, Counter] = {}
        self._gauges: dict[str, Gauge] = {}
        self._histograms: dict[str, BatchHistogram] = {}
        for metric in metrics:
            definition = PREFIX + metric.name, metric.help, metric.labels
            if metric.type == "counter":
                self._counters[metric.name] = Counter(*definition, registry=self.registry)
            elif metric.type == "gauge":
                self._gauges[metric.name] = Gauge(*definition, registry=self.registry)
            else:
                self._histograms[metric.name] = BatchHistogram(metric)
                self.registry.register(self._histograms[metric.name])

    def exposition(self) -> bytes:
        """The text for ``/metrics``."""
        return generate_latest(self.registry)

    def lag(self, records: Mapping[str, int]) -> None:
        """How many records wait, by the topic's role, summed over this process's partitions."""
        for topic, waiting in records.items():
            self._gauges[f"{self._role}_lag_records"].labels(topic).set(max(0, waiting))

    def recovered(self, seconds: float) -> None:
        self._gauges[f"{self._role}_recovery_seconds"].set(seconds)


class ClassifierMetrics(_Instruments):
    """Record events once they are committed, so that the counts match the topics."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("classifier", CLASSIFIER)
        self._classes = settings.belief.frames.messages
        # A series that starts at 0 shows its first event in rate().
        for outcome in ("decided", "duplicate", "forwarded", "skipped", "dead_letter"):
            self.count(Kind.MESSAGES, outcome, 0)
        for kind in (Kind.EDGES, Kind.ATTRIBUTES, Kind.VERDICTS):
            self.count(kind, "applied", 0)
            self.count(kind, "dead_letter", 0)
        for name in (*self._classes, "none"):
            self._counters["decisions_total"].labels(name)
        self._actions = [self._counters["actions_total"].labels(a.name.lower()) for a in Action]

    def count(self, kind: Kind, outcome: str, events: int) -> None:
        """Count events that ended otherwise than in a decision."""
        self._counters["events_total"].labels(kind, outcome).inc(events)

    def decided(self, decisions: Decided) -> None:
        self.count(Kind.MESSAGES, "decided", len(decisions))
        counts = np.bincount(decisions.decision)
        for mask in np.flatnonzero(counts):
            classes = [name for bit, name in enumerate(self._classes) if mask >> bit & 1]
            self._counters["decisions_total"].labels("|".join(classes) or "none").inc(counts[mask])
        for counter, count in zip(self._actions, np.bincount(decisions.action), strict=False):
            counter.inc(count)
        self._counters["overruled_decisions_total"].inc(int(decisions.overruled.sum()))
        self._counters["late_messages_total"].inc(int(decisions.late.sum()))
        self._histograms["decision_conflict_ratio"].observe(decisions.conflict / MILLION)

    def committed(self, seconds: float, latencies: ArrayLike) -> None:
        """One transaction: how long it took, and the seconds since each record's timestamp."""
        self._histograms["transaction_duration_seconds"].observe(seconds)
        self._histograms["decision_latency_seconds"].observe(np.maximum(latencies, 0))

    def gap(self, offsets: int) -> None:
        """Reading went on so many offsets further ahead, or further back."""
        self._counters["skipped_records_total" if offsets > 0 else "lost_records_total"].inc(
            abs(offsets)
        )

    def rules(self, refused: bool) -> None:
        self._gauges["rules_refused"].set(refused)

    def losses(self, risk: float, score: float, verdicts: int) -> None:
        self._gauges["log_loss"].labels("risk").set(risk)
        self._gauges["log_loss"].labels("score").set(score)
        self._gauges["log_loss_verdicts"].set(verdicts)

    def evicted(self, messages: int = 0, masses: int = 0) -> None:
        self._counters["evicted_messages_total"].inc(messages)
        self._counters["evicted_masses_total"].inc(masses)

    def state(self, partitions: int, messages: int, memory: Mapping[str, int], disk: int) -> None:
        self._gauges["classifier_partitions"].set(partitions)
        self._gauges["window_messages"].set(messages)
        self._gauges["window_disk_bytes"].set(disk)
        for part, size in memory.items():
            self._gauges["state_bytes"].labels(part).set(size)


class MonitorMetrics(_Instruments):
    def __init__(self) -> None:
        super().__init__("monitor", MONITOR)
        self.current()
        for method in METHODS:
            self.communities(method, 0, 0)
            for event in Event:
                self._counters["community_events_total"].labels(method, event)

    def active(self, working: bool) -> None:
        self._gauges["monitor_active"].set(working)

    def current(self) -> None:
        """The published communities are up to date, since nothing changed."""
        self._gauges["snapshot_last_success_timestamp_seconds"].set_to_current_time()

    def published(self, seconds: float) -> None:
        self._histograms["snapshot_duration_seconds"].observe(seconds)
        self.current()

    def communities(
        self, method: str, count: int, modularity: float, events: Iterable[str] = ()
    ) -> None:
        self._gauges["communities"].labels(method).set(count)
        self._gauges["community_modularity"].labels(method).set(modularity)
        for event, times in collections.Counter(events).items():
            self._counters["community_events_total"].labels(method, event).inc(times)

    def found(self, snapshot: "Snapshot") -> None:
        """Each method's communities in a new snapshot, and what happened to them."""
        happenings = snapshot.happenings
        for found in snapshot.methods:
            events = [each.event for each in happenings if each.method == found.method]
            self.communities(found.method, len(found), found.modularity, events)

    def graph(self, nodes: int, ties: int, newly_refused: int = 0) -> None:
        self._gauges["graph_nodes"].set(nodes)
        self._gauges["graph_ties"].set(ties)
        self._counters["graph_refused_total"].inc(newly_refused)
