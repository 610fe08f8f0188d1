"""The monitor as a Faust app: an agent for the classifiers' traffic and a timer for snapshots.

One instance works, and any other waits for the group to choose it.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from stream_app.broker.monitor.snapshots import Snapshots
from stream_app.broker.plumbing.cluster import Cluster, Place, connect, places
from stream_app.broker.plumbing.topics import Role, Topics
from stream_app.broker.plumbing.wire import Fetched
from stream_app.broker.worker.journal import LostError
from stream_app.broker.worker.tasks import first_of
from stream_app.broker.worker.transactions import Journal, claim, persist
from stream_app.broker.worker.transport import BatchApp
from stream_app.metrics import MonitorMetrics
from stream_app.settings import Settings
from stream_app.web.live import LiveView

log = logging.getLogger(__name__)

Round = tuple[Snapshots, dict[Place, Fetched]]
"""What one fetch brought, and whom it was fetched for."""

_LONG_POLL_SECONDS = 0.5
_GATHER_SECONDS = 0.2


class MonitorApp:
    def __init__(self, settings: Settings, topics: Topics, upkeep: Cluster, feed: Cluster) -> None:
        self._settings, self._topics, self._upkeep, self._feed = settings, topics, upkeep, feed
        self.metrics, self.view = MonitorMetrics(), LiveView(settings)
        [self._place, *_] = places(topics, Role.MONITOR_CHECKPOINTS)
        self._term: asyncio.Task[None] | None = None
        self._snapshots: Snapshots | None = None
        """There while this is the monitor that works, from when it has recovered."""
        self._due = asyncio.Event()
        self._missed: dict[Place, int] = {}

        group = f"{settings.topics.prefix}.monitor"
        self._app = BatchApp(settings, group, self._place.topic, self._assign)
        self._traffic_agent = self._app.batch_agent(Role.TRAFFIC, self._observe)
        self._app.timer(settings.communities.interval)(self._ask_for_snapshot)

    @property
    def live(self) -> bool:
        return self._app.live

    @property
    def waiting(self) -> bool:
        """Whether the group has chosen another monitor."""
        return self._app.settled.is_set() and self._term is None

    @property
    def ready(self) -> bool:
        """Working, recovered and caught up. One that waits has nothing to show."""
        return bool(self._snapshots and self._snapshots.caught_up and self._feed.in_touch)

    async def run(self, stop: asyncio.Event) -> None:
        await self._app.serve(self._upkeep, stop, asyncio.Event.wait)

    def _assign(self, numbers: set[int]) -> None:
        chosen = self._place.partition in numbers
        if chosen and not self._term:
            work = persist("the monitor", self._work, self._app.confirm_assignment)
            self._term = self._app.spawn(work)
        elif self._term and not chosen:
            self._term.cancel()
            self._term = None
        self.metrics.active(chosen)
        self.view.standby = not chosen
        log.info("this monitor works" if chosen else "another monitor works, and this one waits")

    async def _work(self) -> None:
        started = time.monotonic()
        async with claim(self._settings.broker, self._place) as writer:
            snapshots = Snapshots(self._settings, self._topics, self.view, self.metrics)
            await snapshots.recover(self._upkeep, self._missed)
            self._missed = {}
            self.metrics.recovered(time.monotonic() - started)
            self._snapshots = snapshots
            try:
                await first_of(self._fetch(snapshots), self._publish_when_due(snapshots, writer))
            finally:
                if self._snapshots is snapshots:
                    self._snapshots = None

    async def _fetch(self, snapshots: Snapshots) -> None:
        positions = dict(snapshots.positions)
        while True:
            if found := await self._feed.fetch(positions, _LONG_POLL_SECONDS):
                self._missed = {at: fetched.start for at, fetched in found.items() if fetched.gap}
                if self._missed:
                    raise LostError("its traffic was trimmed, as a successor would do")
                positions |= {place: fetched.end for place, fetched in found.items()}
                await self._traffic_agent((snapshots, found))
            self.metrics.lag({Role.TRAFFIC: (behind := self._feed.behind(positions))})
            if not behind:
                await asyncio.sleep(_GATHER_SECONDS)

    async def _observe(self, batch: Round) -> None:
        snapshots, found = batch
        if snapshots is self._snapshots:
            snapshots.take(found)

    async def _ask_for_snapshot(self) -> None:
        self._due.set()

    async def _publish_when_due(self, snapshots: Snapshots, writer: Journal) -> None:
        # Not in the timer itself: a failed commit must end the term, and not the app.
        while not snapshots.caught_up:
            await asyncio.sleep(_GATHER_SECONDS)
        while True:
            self._due.clear()
            await snapshots.publish(writer, self._upkeep)
            await self._due.wait()


@asynccontextmanager
async def monitor_app(settings: Settings, topics: Topics) -> AsyncIterator[MonitorApp]:
    async with connect(settings.broker) as upkeep, connect(settings.broker) as feed:
        yield MonitorApp(settings, topics, upkeep, feed)
