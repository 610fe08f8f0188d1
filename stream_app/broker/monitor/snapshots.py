"""The monitor's graph in step with the log.

One transaction publishes a snapshot together with what is needed to resume from it, and the
traffic is trimmed behind that. So a community's id is stored by the time anyone can see it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, Self

import msgspec

from stream_app.broker.live_topics import LiveTopics
from stream_app.broker.monitor.changelog import Changelog
from stream_app.broker.topics import Role
from stream_app.events.batches import Decisions, Verdicts
from stream_app.history import History
from stream_app.metrics import MonitorMetrics
from stream_app.pipeline.monitor import Monitor, Update
from stream_app.settings import Settings
from stream_app.state import feed
from stream_app.state.classes import EVENTS, Events, unpack
from stream_app.state.entries import Classes, Entry, Holds, entries_in
from stream_app.state.journal import Change, Journal, refuse_loss
from stream_app.state.log import Bound, TopicPartition
from stream_app.state.progress import Progress
from stream_app.state.tasks import Lane

logger = logging.getLogger(__name__)

_NICENESS = 10
_RECORDS_AT_ONCE = 50_000


class GraphProgress(Progress):
    @classmethod
    def upgrade(cls, version: int, stored: dict[str, Any]) -> Self:
        return cls(
            offsets={TopicPartition(*at): offset for at, offset in stored["positions"]},
            released_classes=Classes.released(stored["frames"]),
        )


class Checkpoints:
    """The pieces in the monitor's journal. It loads them all at once."""

    def __init__(self) -> None:
        self.progress = GraphProgress()
        self.graph: list[bytes] = []
        self.released_view: list[bytes] = []
        """What the dashboard showed, if the first release wrote the last checkpoint."""
        self._view: list[bytes] = []

    def resume(self, progress: GraphProgress) -> None:
        self.progress = progress

    def apply(self, entry: Entry) -> None:
        if entry.holds == Holds.GRAPH:
            self.graph.append(entry.piece)
        elif entry.holds == Holds.VIEW:
            self._view.append(entry.piece)
        elif entry.holds == Holds.PROGRESS:
            self.released_view, self._view = self._view, []


class Snapshots:
    def __init__(
        self,
        settings: Settings,
        topics: LiveTopics,
        journal: Journal,
        history: History,
        lane: Lane,
        metrics: MonitorMetrics,
        now: Callable[[], int],
    ) -> None:
        self._topics, self._journal, self._history = topics, journal, history
        self._metrics, self._now, self._classes = metrics, now, Classes.of(settings)
        self._lane = lane
        self._monitor = Monitor(settings, now=now)
        self._changelog = Changelog(history, journal, topics, now)
        self._progress = GraphProgress()
        self._ends: feed.Positions = {}
        self._committed: feed.Positions = {}
        self._has_verdicts = False
        self._refused = 0

    @property
    def positions(self) -> dict[TopicPartition, int]:
        """How far the graph has taken in the traffic."""
        return {at: self._progress.offsets.get(at, 0) for at in self._topics[Role.TRAFFIC]}

    @property
    def caught_up(self) -> bool:
        """Whether the graph holds all the traffic that there was at recovery."""
        return all(self._progress.offsets[at] >= end for at, end in self._ends.items())

    async def recover(self, missed: feed.Positions) -> None:
        """``missed`` is where an earlier term found a gap, which a checkpoint must explain."""
        log, traffic = self._journal.log, self._topics[Role.TRAFFIC]
        starts = await log.offsets(traffic, Bound.START)
        await self._journal.recover(stored := Checkpoints())
        self._ends, self._progress = await log.offsets(traffic, Bound.STABLE), stored.progress
        self._progress.offsets = starts | dict(missed) | self._progress.offsets
        refuse_loss(self.positions, starts, await log.offsets(traffic, Bound.END))
        self._committed = self.positions
        await self._lane.run(lambda: self._monitor.load(stored.graph))
        await self._changelog.recover(self._monitor.latest, stored.released_view, self._lane)
        for found in self._monitor.latest.methods if self._monitor.latest else ():
            self._metrics.communities(found.method, len(found), found.modularity)
        self._metrics.graph(self._monitor.nodes, self._monitor.ties)
        self._refused = self._monitor.refused

    def take(self, found: feed.Round) -> None:
        decided: list[Decisions] = []
        progress = self._progress
        for at, fetched in sorted(found.items()):  # Evidence is on the first partition.
            for entry in entries_in(fetched, at):
                stored = entry, progress.released_classes, self._classes
                if entry.holds == Holds.DECISIONS:
                    decided.append(unpack(Decisions, *stored))
                elif entry.holds == Holds.FRAMES:
                    progress.released_classes = Classes.released(
                        msgspec.msgpack.decode(entry.piece)
                    )
                elif entry.holds != Holds.NOTHING:
                    self._observe(decided)
                    self._learn(unpack(EVENTS[entry.holds], *stored))
            progress.offsets[at] = fetched.end
        self._observe(decided)

    async def publish(self) -> None:
        """Take a snapshot if anything has changed. Traffic is taken in meanwhile."""
        journal, positions = self._journal, self.positions
        # It must stay as it is now, while more traffic is taken in.
        progress = msgspec.structs.replace(self._progress, offsets=positions)
        erasing = progress.owes_erasure(self._now())
        if self._monitor.changed or self._has_verdicts or erasing:
            await self._snapshot(progress, whole=erasing or journal.outgrown(progress.dumped))
        elif positions != self._committed:
            await journal.commit(progress)
        self._progress = msgspec.structs.replace(
            progress,
            offsets=self._progress.offsets,
            released_classes=self._progress.released_classes,
        )
        self._committed = positions
        self._metrics.current()
        await journal.log.trim(positions | journal.spent)

    def _observe(self, decided: list[Decisions]) -> None:
        if decided:
            self._monitor.observe(decisions := Decisions.concatenate(decided))
            self._history.observe(decisions)
            decided.clear()

    def _learn(self, events: Events) -> None:
        if isinstance(events, Verdicts):
            self._history.judge(events)
            self._has_verdicts = True
        else:
            self._monitor.learn(events)
            self._history.learn(events)

    async def _snapshot(self, progress: GraphProgress, whole: bool) -> None:
        journal, clock = self._journal, asyncio.get_running_loop().time
        started, frozen, self._has_verdicts = clock(), self._monitor.freeze(), False
        self._history.mark()

        def compute() -> Update:
            update = self._monitor.compute(frozen)
            self._send_records(update)
            self._changelog.gather(update)
            if not (whole or update.needs_full):
                journal.append(Holds.GRAPH, update.checkpoint(full=False))
            return update

        update = await self._lane.run(compute, _NICENESS)
        if update.erased:
            progress.erased_at = self._now()
        if whole or update.needs_full:
            progress.rewritten_at = self._now()
            firsts = await journal.commit(progress, _whole(update))
        else:
            firsts = await journal.commit(progress)
        self._changelog.committed(firsts)
        self._measure(update, clock() - started)

    def _send_records(self, update: Update) -> None:
        keys = [record.key for record in update.communities]
        self._send(Role.COMMUNITIES, keys, [record.value for record in update.communities])
        self._send(Role.COMMUNITIES, update.long_dead, [None] * len(update.long_dead))
        memberships = update.each_membership()
        while lot := list(islice(memberships, _RECORDS_AT_ONCE)):
            values = [None if record.gone else record.value for record in lot]
            self._send(Role.MEMBERSHIPS, [record.key for record in lot], values)

    def _send(self, role: Role, keys: Sequence[str], values: Sequence[bytes | None]) -> None:
        for to, rows in self._topics.by_key(role, keys):
            listed = rows.tolist()
            self._journal.send_now(
                to, [values[row] for row in listed], [keys[row] for row in listed]
            )

    def _measure(self, update: Update, seconds: float) -> None:
        snapshot, monitor = update.snapshot, self._monitor
        self._metrics.found(snapshot)
        self._metrics.graph(monitor.nodes, monitor.ties, monitor.refused - self._refused)
        self._metrics.published(seconds)
        self._refused = monitor.refused
        logger.debug("snapshot %d took %.2f s", snapshot.number, seconds)


def _whole(update: Update) -> Iterator[Change]:
    yield Holds.GRAPH, update.checkpoint(full=True)
