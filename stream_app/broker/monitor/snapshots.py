"""The monitor's graph in step with Kafka.

One transaction publishes a snapshot together with what is needed to resume from it, and the
traffic is trimmed behind that. So a community's id is stored by the time anyone can see it.
"""

import logging
import time
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import numpy as np

from stream_app.broker.plumbing.cluster import Bound, Cluster, Place, places
from stream_app.broker.plumbing.topics import Role, Topics
from stream_app.broker.plumbing.wire import Fetched, encode
from stream_app.broker.worker import journal
from stream_app.broker.worker.journal import Entry, Tag
from stream_app.broker.worker.tasks import aside
from stream_app.broker.worker.transactions import Journal
from stream_app.events.batches import Decisions, Edges, Nodes
from stream_app.metrics import MonitorMetrics
from stream_app.pipeline.identity import partitions_of
from stream_app.pipeline.monitor import Monitor, Update
from stream_app.settings import Settings
from stream_app.web.live.view import LiveView, Scene

log = logging.getLogger(__name__)

_TOLERATED_BYTES = 8 << 20
_MOST_DELTAS = 500
_NICENESS = 10


class Progress(msgspec.Struct):
    frames: dict[str, object]
    positions: list[tuple[Place, int]]


class Snapshots:
    positions: dict[Place, int]
    """How far the graph has taken in the traffic."""

    def __init__(
        self, settings: Settings, topics: Topics, view: LiveView, metrics: MonitorMetrics
    ) -> None:
        self._topics, self._view, self._metrics = topics, view, metrics
        self._frames = journal.frames(settings)
        [self._place, *_] = places(topics, Role.MONITOR_CHECKPOINTS)
        self._monitor = Monitor(settings)
        self._whole_bytes = 0
        """The size of the last checkpoint of the whole graph."""
        self._delta_bytes: list[int] = []
        self._refused = 0

    @property
    def caught_up(self) -> bool:
        """Whether the graph holds all the traffic that there was at recovery."""
        return all(self.positions[place] >= end for place, end in self._ends.items())

    async def recover(self, cluster: Cluster, missed: Mapping[Place, int]) -> None:
        """``missed`` is where an earlier term found a gap, which a checkpoint must explain."""
        traffic = places(self._topics, Role.TRAFFIC)
        starts = await cluster.offsets(traffic, Bound.START)
        entries = journal.since_reset(await journal.read(cluster, self._place))
        self.positions = {**starts, **missed}
        self._ends = await cluster.offsets(traffic, Bound.STABLE)
        if progress := journal.last_progress(entries, Progress):
            journal.refuse_changes(progress.frames, self._frames, self._place)
            self.positions |= {at: offset for at, offset in progress.positions if at in traffic}
        journal.refuse_loss(self.positions, starts, await cluster.offsets(traffic, Bound.END))
        # Apart from the view on show: that may have counted what will now be read again.
        restored = LiveView(self._view.settings)
        if progress:
            await aside(lambda: self._load(entries, restored))
        self._view.become(restored)

    def take(self, found: Mapping[Place, Fetched]) -> None:
        decided = []
        for place, fetched in found.items():
            for tag, piece in (journal.untagged(value, place) for value in fetched.values):
                if tag == Tag.DECISIONS:
                    decided.append(Decisions.unpack(piece))
                elif tag == Tag.FRAMES:
                    journal.refuse_changes(msgspec.msgpack.decode(piece), self._frames, place)
                else:
                    self._monitor.learn((Nodes if tag == Tag.NODES else Edges).unpack(piece))
            self.positions[place] = fetched.end
        if decided:
            self._monitor.observe(decisions := Decisions.concatenate(decided))
            self._view.observe(decisions)

    async def publish(self, writer: Journal, cluster: Cluster) -> None:
        """Take a snapshot if anything has changed. Traffic is taken in meanwhile."""
        if not self._monitor.changed:
            self._metrics.current()
            return
        started = time.monotonic()
        # These three belong to one moment, and are stored together.
        frozen, shown, positions = (
            self._monitor.freeze(),
            self._view.traffic(),
            dict(self.positions),
        )
        outgrown = sum(self._delta_bytes) > self._whole_bytes + _TOLERATED_BYTES
        whole = outgrown or len(self._delta_bytes) >= _MOST_DELTAS

        def compute() -> tuple[Update, Scene]:
            update = self._monitor.compute(frozen)
            scene = self._view.stage(update.snapshot)
            self._send_records(update, writer)
            self._checkpoint(update, self._view.dump(shown, scene), writer, whole)
            return update, scene

        update, scene = await aside(compute, _NICENESS)
        first = await writer.commit(Progress(self._frames, list(positions.items())))
        self._view.show(scene)
        self._measure(update, time.monotonic() - started)
        await cluster.trim(positions | ({self._place: first} if whole else {}))

    def _load(self, entries: list[Entry], restored: LiveView) -> None:
        self._monitor.load([entry.piece for entry in entries if entry.tag == Tag.GRAPH])
        sizes, view, size = [], [], 0
        for row, entry in enumerate(entries):
            size += len(entry.piece)
            if entry.tag == Tag.VIEW:
                view.append(entry.piece)
            elif entry.tag == Tag.PROGRESS and row < len(entries) - 1:
                sizes.append(size)
                view, size = [], 0
        self._whole_bytes, *self._delta_bytes = *sizes, size
        for piece in view:
            restored.load(piece)
        if snapshot := self._monitor.latest:
            restored.publish(snapshot)
            for found in snapshot.methods:
                self._metrics.communities(found.method, len(found), found.modularity)
        self._metrics.graph(self._monitor.nodes, self._monitor.ties)
        self._refused = self._monitor.refused

    def _send_records(self, update: Update, writer: Journal) -> None:
        keys = [record.key for record in update.communities]
        self._send(writer, Role.COMMUNITIES, keys, [record.value for record in update.communities])
        self._send(writer, Role.COMMUNITIES, update.long_dead, [None] * len(update.long_dead))
        keys = [record.key for record in update.memberships]
        values = [None if record.gone else record.value for record in update.memberships]
        self._send(writer, Role.MEMBERSHIPS, keys, values)

    def _checkpoint(
        self, update: Update, view: Iterable[bytes], writer: Journal, whole: bool
    ) -> None:
        if whole:
            writer.append(Tag.RESET, [b""])
        size = writer.append(Tag.GRAPH, update.checkpoint(full=whole))
        size += writer.append(Tag.VIEW, view)
        if whole:
            self._whole_bytes, self._delta_bytes = size, []
        else:
            self._delta_bytes.append(size)

    def _send(
        self, writer: Journal, role: Role, keys: Sequence[str], values: Sequence[bytes | None]
    ) -> None:
        homes = partitions_of(keys, self._topics[role].partitions)
        for place in places(self._topics, role):
            rows = np.flatnonzero(homes == place.partition).tolist()
            writer.send(place, encode([values[row] for row in rows], [keys[row] for row in rows]))

    def _measure(self, update: Update, seconds: float) -> None:
        snapshot, monitor = update.snapshot, self._monitor
        happenings = snapshot.happenings
        for found in snapshot.methods:
            events = [each.event for each in happenings if each.method == found.method]
            self._metrics.communities(found.method, len(found), found.modularity, events)
        self._metrics.graph(monitor.nodes, monitor.ties, monitor.refused - self._refused)
        self._metrics.published(seconds)
        self._refused = monitor.refused
        log.debug("snapshot %d took %.2f s", snapshot.number, seconds)
