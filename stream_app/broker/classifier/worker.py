"""The classifier as a member of its group: agents for messages and evidence, and their upkeep."""

import asyncio
import gc
import heapq
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

from stream_app.broker.classifier import handover, slices
from stream_app.broker.classifier.context import Context
from stream_app.broker.classifier.evidence import EVIDENCE, EvidenceFollower
from stream_app.broker.classifier.pacing import Pacing
from stream_app.broker.classifier.partition import Partition
from stream_app.broker.classifier.slices import Slice
from stream_app.broker.classifier.warmup import warm_up
from stream_app.broker.topics import Role, Topics
from stream_app.events.times import real_time
from stream_app.settings import Settings
from stream_app.state import feed
from stream_app.state.group import Group, Join
from stream_app.state.journal import claim, persist
from stream_app.state.log import Fetched, Log, Reader, TopicPartition
from stream_app.state.tasks import aside, first_of

logger = logging.getLogger(__name__)

_SECONDS_PER_TRANSACTION = 0.005
"""With many partitions, rounds are spaced so that transactions take a small part of a core."""
_UPKEEP_SECONDS = 1
_TRIM_SECONDS = 5
_FLUSH_SECONDS = 5
_WATCHED = Role.MESSAGES, *EVIDENCE, Role.JOURNAL, Role.DECISIONS, Role.REVIEWS
_freeze_once = cache(gc.freeze)
"""numba leaves many objects that would be searched again and again. What is frozen never goes."""


class ClassifierWorker:
    _group: Group
    _reader: Reader

    def __init__(
        self,
        settings: Settings,
        topics: Topics,
        log: Log,
        join: Join,
        now: Callable[[], int] = real_time,
    ) -> None:
        context = self._context = Context(settings, topics, log, now)
        self.metrics, self.rules = context.metrics, context.live
        self.hurry = asyncio.Event()
        """Set it when a caller waits for a message that was just written."""
        self._join, self._clock = join, asyncio.get_running_loop().time
        self._pacing = Pacing(settings.service.idle_after)
        self._evidence = EvidenceFollower(context, self._pacing)
        self._follower: asyncio.Task[None] | None = None
        self._owners: dict[int, asyncio.Task[None]] = {}
        self._partitions: dict[int, Partition] = {}
        """Those of our partitions that are at work."""

    @property
    def live(self) -> bool:
        return self._follower is None or self._group.live

    @property
    def ready(self) -> bool:
        """Recovered, caught up on evidence, and able to commit."""
        return (
            self._partitions.keys() == self._owners.keys()
            and self._evidence.caught_up
            and self._context.log.in_touch
            and not any(each.journal.stuck for each in self._partitions.values())
        )

    @property
    def _flushed(self) -> bool:
        return self._evidence.flushed and all(each.flushed for each in self._partitions.values())

    async def run(self, stop: asyncio.Event) -> None:
        await first_of(self._prepare(), stop.wait())
        if not stop.is_set():
            self._join_group()
            async with self._context.log.reader() as self._reader:
                await self._group.serve(self._assign, partial(self._work, stop))

    async def _prepare(self) -> None:
        context = self._context
        await aside(partial(warm_up, context.settings))
        _freeze_once()
        await context.topics.include_all_journals()
        await context.topics.make_room()
        # A new cluster needs a moment for its first group, which aiokafka would log as an error.
        await context.log.committed(context.group, [])

    def _join_group(self) -> None:
        topics = self._context.topics
        group = self._group = self._join(self._context.group, topics[topics.shared_out].name)
        self._messages_agent = group.batch_agent("messages", self._decide)
        self._evidence_agent = group.batch_agent("evidence", self._evidence.take)
        for work in (self._commit_offsets, self._follow_topics, self._follow_rules, self._measure):
            group.every(_UPKEEP_SECONDS, work)
        group.every(_TRIM_SECONDS, self._trim)

    async def _work(self, stop: asyncio.Event) -> None:
        def settled() -> bool:
            return self._partitions.keys() == self._owners.keys() and self._group.settled

        rounds = self._positions, self._messages_agent, self._pause, settled, self.hurry
        await first_of(feed.follow(self._reader, *rounds), stop.wait())
        # Nothing is lost without this. It spares the next owner the work, and lag tools the lag.
        with suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_SECONDS):
                while not self._flushed:
                    await asyncio.sleep(feed.SHORT_POLL_SECONDS)
                await self._commit_offsets()
                await self._trim()

    def _assign(self, numbers: set[int]) -> None:
        group, journals = self._group, 0 in numbers
        if self._follower is None or journals != (0 in self._owners):
            if self._follower:
                self._follower.cancel()
            work = partial(self._evidence.follow, self._evidence_agent, journals)
            self._follower = group.spawn(persist("the evidence", work, group.confirm_assignment))
        for number in self._owners.keys() - numbers:
            self._partitions.pop(number, None)
            self._owners.pop(number).cancel()
        for number in numbers - self._owners.keys():
            what, work = f"partition {number}", partial(self._own, number)
            self._owners[number] = group.spawn(persist(what, work, group.confirm_assignment))
        logger.info("the group gave this classifier %s", sorted(numbers) or "no partition")

    async def _own(self, number: int) -> None:
        context = self._context
        while number >= context.topics.shares:
            await context.topics.refresh(Role.MESSAGES, Role.JOURNAL)
            await context.topics.make_room()
        at = context.topics.partition(Role.JOURNAL, number)
        async with claim(context.log, at, context.classes) as journal:
            while True:
                started = self._clock()
                await handover.obtain_share(context, journal)
                await self._evidence.loaded.wait()
                with Partition(context, journal, self._evidence) as partition:
                    await partition.recover()
                    self.metrics.recovered(self._clock() - started)
                    await self._run(partition)
                    await handover.hand_over(context, journal, partition.share)

    async def _run(self, partition: Partition) -> None:
        held = len(partition.share.classifier.window)
        logger.info("partition %d holds %d messages", partition.number, held)
        self._partitions[partition.number] = partition
        self._pacing.expect(partition.share.progress.partitions, self._clock())
        try:
            await partition.work()
        finally:
            if self._partitions.get(partition.number) is partition:
                del self._partitions[partition.number]

    def _positions(self) -> dict[TopicPartition, int]:
        return {at: to for each in self._partitions.values() for at, to in each.positions.items()}

    def _pause(self, found: feed.Round) -> float:
        interval = self._context.settings.service.commit_interval
        return max(interval, _SECONDS_PER_TRANSACTION * len({at.partition for at in found}))

    async def _decide(self, found: feed.Round) -> None:
        """Decide slice after slice: forwards first, and then whichever input is furthest back."""
        topics, ends = self._context.topics, await self._evidence_ends()
        if self._pacing.outruns_the_clock:
            await self._evidence.hear_out(self._owners)

        def turn(
            at: TopicPartition, fetched: Fetched
        ) -> tuple[bool, float, TopicPartition, Fetched]:
            is_input = at.topic == topics[Role.MESSAGES].name
            return is_input, self._pacing.time(at.partition), at, fetched

        turns = sorted(map(turn, found, found.values()))
        while turns:
            chosen: list[Slice] = []
            while turns and slices.have_room(chosen):
                *_, at, fetched = heapq.heappop(turns)
                chosen += await self._next_slice(at, fetched, ends)
            for each in await self._take(chosen, ends):
                if each.rest.start < each.rest.end:
                    heapq.heappush(turns, turn(each.partition.input, each.rest))

    async def _evidence_ends(self) -> dict[TopicPartition, int]:
        """Asked after a fetch, they cover all that was acknowledged before it."""
        topics = self._context.topics
        known, asking = topics.partitions(*EVIDENCE), asyncio.create_task(self._evidence.ends())
        try:
            await topics.refresh(Role.MESSAGES, *EVIDENCE)
            unchanged = known == topics.partitions(*EVIDENCE)
            return await (asking if unchanged else self._evidence.ends())
        finally:
            asking.cancel()

    def _wants(self, partition: Partition, at: TopicPartition, fetched: Fetched) -> bool:
        return partition is self._partitions.get(at.partition) and partition.wants(at, fetched)

    async def _next_slice(
        self, at: TopicPartition, fetched: Fetched, ends: dict[TopicPartition, int]
    ) -> list[Slice]:
        """The slice that may be decided now, if there is one. Forwards are taken at once."""
        if not (partition := self._partitions.get(at.partition)):
            return []
        await self._evidence.reach(ends)
        if not self._wants(partition, at, fetched):
            return []
        if at == partition.forwards:
            partition.take_forwards(fetched)
            return []
        rows = slices.MOST_ROWS
        if self._evidence.state.learner.has_verdicts:
            rows = self._pacing.allowance(at.partition, self._waiting(at, fetched), self._clock())
        if not rows:
            return []
        part = slices.cut(fetched, rows)
        records = await self._context.records(at, part)
        return [Slice(partition, part, records, fetched.since(part.end))]

    async def _take(self, chosen: list[Slice], ends: dict[TopicPartition, int]) -> list[Slice]:
        """Decide those of the slices that are still wanted, and return them."""
        if chosen:
            await self._evidence.reach(ends)
        chosen = [s for s in chosen if self._wants(s.partition, s.partition.input, s.fetched)]
        dates = slices.take(self._context, chosen)
        if self._evidence.state.learner.has_verdicts:
            for (partition, *_, rest), times in zip(chosen, dates, strict=True):
                if len(times):
                    pace = times, self._waiting(partition.input, rest), self._clock()
                    partition.publish(self._pacing.advance(partition.number, *pace))
            if any(len(self._owners) < s.partition.share.progress.partitions for s in chosen):
                await asyncio.sleep(0)  # So that observations come and go between the slices.
        return chosen

    def _waiting(self, at: TopicPartition, fetched: Fetched) -> int:
        return len(fetched.values) + self._reader.behind({at: fetched.end})

    async def _follow_topics(self) -> None:
        topics = self._context.topics
        await topics.refresh(*_WATCHED)
        await topics.make_room()
        for partition in list(self._partitions.values()):
            await partition.stop_if_outgrown()

    async def _follow_rules(self) -> None:
        if change := await aside(self.rules.look):
            self.rules.take(change)
        self.metrics.rules(refused=self.rules.refusal is not None)

    async def _commit_offsets(self) -> None:
        reading = [each for each in self._partitions.values() if each.has_input]
        await self._group.commit_offsets(
            {each.input: each.committed[each.input] for each in reading}
        )

    async def _trim(self) -> None:
        spent: dict[TopicPartition, int] = {}
        for each in self._partitions.values():
            spent |= each.journal.spent | {each.forwards: each.committed[each.forwards]}
        await self._context.log.trim(spent)

    async def _measure(self) -> None:
        partitions, shared = self._partitions.values(), self._evidence.state
        inputs = {each.input: each.committed[each.input] for each in partitions if each.has_input}
        forwards = {each.forwards: each.committed[each.forwards] for each in partitions}
        lag = {Role.MESSAGES.value: inputs, Role.FORWARDS.value: forwards}
        self.metrics.lag({role: self._reader.behind(at) for role, at in lag.items()})
        self.metrics.lag(self._evidence.lag)
        windows = [each.share.classifier.window for each in partitions]
        sizes = {
            "window": sum(window.nbytes for window in windows),
            "network": shared.network.nbytes,
            "learner": shared.learner.nbytes,
        }
        on_disk = sum(window.disk_bytes for window in windows)
        self.metrics.state(len(partitions), sum(map(len, windows)), sizes, on_disk)
        self.metrics.losses(*shared.learner.losses())
