"""The view that drivers write to from any thread, and that the API reads."""

import logging
import secrets
from collections.abc import Iterator
from dataclasses import replace
from threading import Lock
from typing import Any, NamedTuple, get_args

import msgspec
import numpy as np

from stream_app.events.batches import Decisions
from stream_app.pipeline.monitor.communities import Method
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.settings import Settings
from stream_app.web.live.atlas import Atlas
from stream_app.web.live.layout import Places
from stream_app.web.live.mix import Bars, Mix
from stream_app.web.live.recent import BLOCK_ROWS, Recent
from stream_app.web.live.timeline import Milestone, Summary, Timeline

FORMAT_VERSION = 1
STORED_DECISIONS = 2000
_MOST_PENDING_BATCHES = 256
_EVENTS_A_PIECE = 500

log = logging.getLogger(__name__)


class Scene(NamedTuple):
    """What a snapshot changes on the dashboard."""

    atlas: Atlas | None
    timeline: Timeline
    places: dict[Method, Places]


class LiveView:
    """Each part is immutable and replaced whole, so a slow reader never holds up a writer."""

    def __init__(self, settings: Settings) -> None:
        classes = settings.belief.frames.messages
        self.settings = settings
        self.advertising = settings.web.advertising_mask(classes)
        self.run = secrets.token_hex(4)
        """Tells a browser that the service has restarted."""
        self.standby = False
        """Whether another monitor does the work, so that nothing comes in here."""
        self.atlas: Atlas | None = None
        self.timeline = Timeline()
        self._belief = settings.belief.model_dump(mode="json")
        self._places: dict[Method, Places] = {}
        self._recent = Recent(self.advertising)
        self._mix = Mix.empty(len(classes), self.advertising)
        self._pending: list[Decisions] = []
        self._pending_rows = 0
        self._lock = Lock()

    def observe(self, decisions: Decisions) -> None:
        """Take in a batch, which must not change afterwards. Small ones are counted together."""
        if not (rows := len(decisions.time)):
            return
        with self._lock:
            self._pending.append(decisions)
            self._pending_rows += rows
            if self._pending_rows >= BLOCK_ROWS or len(self._pending) >= _MOST_PENDING_BATCHES:
                self._settle()

    def publish(self, snapshot: Snapshot) -> None:
        self.show(self.stage(snapshot))

    def stage(self, snapshot: Snapshot) -> Scene:
        """Lay out the next snapshot's maps, unseen so far. Call it off the event loop."""
        atlas = Atlas.of(snapshot, self._places, self.atlas)
        places = {method: drawn.places for method, drawn in atlas.maps.items()}
        return Scene(atlas, self.timeline.extended(snapshot, self._places), places)

    def show(self, scene: Scene) -> None:
        self.timeline, self._places, self.atlas = scene.timeline, scene.places, scene.atlas

    def traffic(self) -> tuple[Recent, Mix]:
        """The latest decisions and the counts, up to the last batch observed."""
        with self._lock:
            self._settle()
            return self._recent, self._mix

    def dump(
        self, traffic: tuple[Recent, Mix] | None = None, scene: Scene | None = None
    ) -> Iterator[bytes]:
        """What should come back after a restart, in pieces that each fit a Kafka record.

        A driver that will resume from an earlier point passes the ``traffic()`` of that point,
        so that no decision is counted twice, and a ``scene`` that it will show once this is stored.
        """
        for part in self._parts(*(traffic or self.traffic()), scene or self._scene):
            yield msgspec.msgpack.encode((FORMAT_VERSION, self._belief["frames"], *part))

    def load(self, piece: bytes) -> None:
        """Take back one piece of a dump, in their order."""
        version, frames, *rest = msgspec.msgpack.decode(piece)
        # No result depends on this history, so it is not worth refusing to start for.
        if (version, frames) != (FORMAT_VERSION, self._belief["frames"]):
            log.warning("Skipped stored dashboard history of another release or other frames")
            return
        with self._lock:
            self._settle()
            self._restore(rest)

    def become(self, other: "LiveView") -> None:
        """Show what another view holds, and nothing of what this one has seen."""
        recent, mix = other.traffic()
        with self._lock:
            self._recent, self._mix, self._pending, self._pending_rows = recent, mix, [], 0
        self.show(other._scene)
        self.run = other.run

    @property
    def _scene(self) -> Scene:
        return Scene(self.atlas, self.timeline, self._places)

    def _restore(self, part: list[Any]) -> None:
        match part:
            case "counts", totals, levels, latest, summaries:
                self._mix = replace(
                    self._mix,
                    totals=np.array(totals),
                    levels=[
                        Bars.from_lists(starts, counts, len(totals)) for starts, counts in levels
                    ],
                    latest=np.array(latest, np.int64),
                )
                self._recent = Recent(self.advertising)
                self.timeline = Timeline((), msgspec.convert(summaries, list[Summary]))
            case "events", events:
                older = msgspec.convert(events, list[Milestone])
                self.timeline = replace(self.timeline, events=[*self.timeline.events, *older])
            case "places", method, places:
                self._places[method] = places
            # Under another Γ or reliability, an explanation would not lead to the stored decision.
            case "decisions", belief, first, packed if belief == self._belief:
                decisions = Decisions.unpack(packed)
                self._recent = self._recent.extended(first, decisions, self.settings.web.recent)

    def _parts(self, recent: Recent, mix: Mix, scene: Scene) -> Iterator[tuple[Any, ...]]:
        timeline = scene.timeline
        levels = [(level.starts.tolist(), level.counts.tolist()) for level in mix.levels]
        yield "counts", mix.totals.tolist(), levels, mix.latest.tolist(), timeline.summaries
        for start in range(0, len(timeline.events), _EVENTS_A_PIECE):
            yield "events", timeline.events[start : start + _EVENTS_A_PIECE]
        for method in get_args(Method):
            yield "places", method, scene.places.get(method, {})
        if tail := recent.tail(STORED_DECISIONS):
            first = tail.first
            for packed in tail.decisions.pack():
                yield "decisions", self._belief, first, packed
                first += len(Decisions.unpack(packed))

    def _settle(self) -> None:
        if self._pending:
            decisions = Decisions.concatenate(self._pending)
            seen = int(self._mix.totals[-1])
            self._recent = self._recent.extended(seen, decisions, self.settings.web.recent)
            self._mix = self._mix.extended(decisions)
            self._pending, self._pending_rows = [], 0
