"""The metrics of a pipeline that is served from one process."""

from collections import Counter
from typing import TYPE_CHECKING

from stream_app.events.batches import Edges
from stream_app.events.records import Kind
from stream_app.metrics import ClassifierMetrics, Decided, MonitorMetrics
from stream_app.pipeline.monitor import Update
from stream_app.settings import Settings

if TYPE_CHECKING:
    from stream_app.replay.pipeline import Fed


class Meters:
    def __init__(self, settings: Settings) -> None:
        self._classifier, self._monitor = ClassifierMetrics(settings), MonitorMetrics()
        self._monitor.active(True)

    def count(self, fed: "Fed") -> None:
        for batch in fed.evidence:
            kind = Kind.EDGES if isinstance(batch, Edges) else Kind.ATTRIBUTES
            self._classifier.count(kind, "applied", len(batch))
        self._classifier.count(Kind.VERDICTS, "applied", sum(map(len, fed.verdicts)))
        for dead_kind, count in Counter(letter.kind for letter in fed.dead).items():
            self._classifier.count(dead_kind or Kind.MESSAGES, "dead_letter", count)
        self._classifier.count(Kind.MESSAGES, "duplicate", fed.duplicates)
        if fed.decisions is not None:
            self._classifier.decided(Decided.of(fed.decisions))

    def publish(self, update: Update, seconds: float) -> None:
        snapshot = update.snapshot
        self._monitor.published(seconds)
        self._monitor.graph(snapshot.graph.node_count, snapshot.graph.tie_count)
        self._monitor.found(snapshot)

    def exposition(self) -> bytes:
        return self._classifier.exposition() + self._monitor.exposition()
