"""The classifier as a Faust app: agents for messages, edges and attributes, and their upkeep."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from stream_app.broker.classifier.context import Context
from stream_app.broker.classifier.evidence import Evidence
from stream_app.broker.classifier.partition import Partition
from stream_app.broker.classifier.warmup import warm_up
from stream_app.broker.classifier.watermark import Watermark
from stream_app.broker.plumbing.cluster import Bound, Cluster, Place, connect, places
from stream_app.broker.plumbing.topics import INPUTS, Role, Topics
from stream_app.broker.plumbing.wire import Fetched
from stream_app.broker.worker.tasks import aside, first_of
from stream_app.broker.worker.transactions import claim, persist
from stream_app.broker.worker.transport import BatchApp
from stream_app.errors import ServiceError
from stream_app.events.batches import SECOND
from stream_app.events.reader import EventReader
from stream_app.events.records import BATCH_ROWS, Kind
from stream_app.events.writer import DecisionWriter
from stream_app.metrics import ClassifierMetrics
from stream_app.settings import Settings

log = logging.getLogger(__name__)

Round = list[tuple[Partition, Place, Fetched]]
"""What one fetch brought."""

_LONG_POLL_SECONDS = 0.25
_SHORT_POLL_SECONDS = 0.01
_SECONDS_PER_TRANSACTION = 0.005
"""With many partitions, rounds are spaced so that transactions take a small part of a core."""
_UPKEEP_SECONDS = 1
_TRIM_SECONDS = 5
_FLUSH_SECONDS = 5
_SHORT_RECORD_BYTES = 400
_SLICE_COMMAS = 30_000


class ClassifierApp:
    def __init__(self, context: Context, feed: Cluster, evidence: Evidence) -> None:
        self._context, self._feed, self._evidence = context, feed, evidence
        self.metrics = context.metrics
        self._inputs = places(context.topics, Role.MESSAGES)
        self._watermark = Watermark(context.settings.service.idle_after)
        self._owners: dict[int, asyncio.Task[None]] = {}
        self._partitions: dict[int, Partition] = {}
        """Those of our partitions that have been recovered."""
        self._follower: asyncio.Task[None] | None = None

        app = self._app = BatchApp(
            context.settings, context.group, self._inputs[0].topic, self._assign
        )
        self._messages_agent = app.batch_agent(Kind.MESSAGES, self._decide)
        self._evidence_agents = {
            kind: app.batch_agent(kind, evidence.learn) for kind in (Kind.EDGES, Kind.ATTRIBUTES)
        }
        app.timer(_UPKEEP_SECONDS)(self._advance)
        app.timer(_UPKEEP_SECONDS)(self._measure)
        app.timer(_UPKEEP_SECONDS)(self._check_inputs)
        app.timer(_TRIM_SECONDS)(self._trim)

    @property
    def live(self) -> bool:
        return self._app.live

    @property
    def ready(self) -> bool:
        """Recovered, caught up on evidence, and able to commit."""
        return (
            self._partitions.keys() == self._owners.keys()
            and self._evidence.caught_up
            and self._context.cluster.in_touch
            and not any(each.journal.stuck for each in self._partitions.values())
        )

    @property
    def _flushed(self) -> bool:
        return self._evidence.flushed and all(each.flushed for each in self._partitions.values())

    async def run(self, stop: asyncio.Event) -> None:
        await first_of(aside(partial(warm_up, self._context.settings)), stop.wait())
        gc.freeze()  # numba leaves many objects that would be searched again and again.
        await self._app.serve(self._context.cluster, stop, self._work)

    async def _work(self, stop: asyncio.Event) -> None:
        await first_of(self._fetch(), stop.wait())
        # Nothing is lost without this. It spares the next owner the work, and lag tools the lag.
        with suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_SECONDS):
                while not self._flushed:
                    await asyncio.sleep(_SHORT_POLL_SECONDS)
                await self._commit_offsets()
                await self._trim()

    def _assign(self, numbers: set[int]) -> None:
        if max(numbers, default=0) >= len(self._inputs):
            raise self._repartitioned(Role.MESSAGES)
        keeper = 0 in numbers
        if self._follower is None or keeper != (0 in self._owners):
            if self._follower:
                self._follower.cancel()
            following = partial(self._evidence.follow, self._evidence_agents, keeper)
            self._follower = self._app.spawn(self._persist("the evidence", following))
        for number in self._owners.keys() - numbers:
            self._partitions.pop(number, None)
            self._owners.pop(number).cancel()
        for number in numbers - self._owners.keys():
            owning = self._persist(f"partition {number}", partial(self._own, number))
            self._owners[number] = self._app.spawn(owning)
        log.info("the group gave this classifier %s", sorted(numbers) or "no partition")

    async def _persist(self, what: str, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        await persist(what, work, self._app.confirm_assignment)

    async def _own(self, number: int) -> None:
        context, started = self._context, time.monotonic()
        # 1. The claim fences the last owner and aborts what it left open.
        place = context.place(Role.JOURNAL, number)
        async with claim(context.settings.broker, place) as writer:
            # 2. Only then is the journal final. It gives the window and the offsets that match it.
            await self._evidence.loaded.wait()
            partition = Partition(context, number, writer, self._evidence.network)
            await partition.recover()
            self.metrics.recovered(time.monotonic() - started)
            log.info("partition %d holds %d messages", number, len(partition.classifier))
            # 3. From here on it is fetched for.
            self._partitions[number] = partition
            try:
                await first_of(partition.commit_continually(), self._clean(partition))
            finally:
                if self._partitions.get(number) is partition:
                    del self._partitions[number]

    async def _fetch(self) -> None:
        interval = self._context.settings.service.commit_interval
        while True:
            open_to = [each for each in self._partitions.values() if each.journal.has_room]
            owners = {place: each for each in open_to for place in each.positions}
            positions = {place: each.positions[place] for place, each in owners.items()}
            complete = len(open_to) == len(self._owners) > 0
            wait = _LONG_POLL_SECONDS if complete or not self._owners else _SHORT_POLL_SECONDS
            found = await self._feed.fetch(positions, wait)
            started = time.monotonic()
            if any(found[at].from_the_start for at in found if at == owners[at].input):
                await self._context.refuse_remade(Role.MESSAGES)
            for place, fetched in found.items():
                owners[place].positions[place] = positions[place] = fetched.end
            if found:
                await self._messages_agent([(owners[at], at, found[at]) for at in found])
            if found and not self._feed.behind(positions):
                pause = max(interval, _SECONDS_PER_TRANSACTION * len({at[1] for at in found}))
                await asyncio.sleep(started + pause - time.monotonic())

    async def _decide(self, batches: Round) -> None:
        await self._evidence.catch_up()
        for partition, place, fetched in batches:
            for number, part in enumerate(
                _slices(fetched) if place == partition.input else [fetched]
            ):
                while number and self._owns(partition) and not partition.journal.has_room:
                    await asyncio.sleep(_SHORT_POLL_SECONDS)
                    await self._evidence.catch_up()  # It may have been loaded again meanwhile.
                if self._owns(partition):
                    partition.take(place, part, self._evidence.network)

    def _owns(self, partition: Partition) -> bool:
        return self._partitions.get(partition.input.partition) is partition

    async def _advance(self) -> None:
        """Tell the group our clocks, and expire what all of its clocks have passed."""
        context, cluster = self._context, self._context.cluster
        await self._commit_offsets()
        # In this order: whatever was forwarded before these clocks lies before these ends.
        committed = await cluster.committed(context.group, self._inputs)
        ends = await cluster.offsets(self._inputs, Bound.STABLE)
        partitions = list(self._partitions.values())
        forwards = await cluster.offsets([each.forwards for each in partitions], Bound.END)
        marks = self._watermark.update(committed, ends, time.monotonic())
        for partition in partitions:
            partition.release(marks.watermark, forwards[partition.forwards])
        if marks.released is not None and self._evidence.loaded.is_set():
            lateness = round(context.settings.fusion.lateness * SECOND)
            self._evidence.network.forget(marks.released - lateness)

    async def _check_inputs(self) -> None:
        """Stop once an input topic is no longer the one that this process started with."""
        for role in INPUTS:
            await self._context.refuse_remade(role)
            topic = self._context.topics[role]
            if self._context.cluster.partitions(topic.name) > topic.partitions:
                raise self._repartitioned(role)

    async def _commit_offsets(self) -> None:
        await self._app.commit_offsets({p.input: p.offset for p in self._partitions.values()})

    async def _clean(self, partition: Partition) -> None:
        while True:
            await asyncio.sleep(_TRIM_SECONDS)
            await partition.clean()

    async def _trim(self) -> None:
        spent = {at: end for each in self._partitions.values() for at, end in each.spent.items()}
        await self._context.cluster.trim(spent)

    async def _measure(self) -> None:
        partitions = self._partitions.values()
        classifiers = [partition.classifier for partition in partitions]
        messages = {each.input: each.committed.messages for each in partitions}
        forwards = {each.forwards: each.committed.forwards for each in partitions}
        behind = self._feed.behind
        lag = {Role.MESSAGES.value: behind(messages), Role.FORWARDS.value: behind(forwards)}
        self.metrics.lag(lag | self._evidence.lag)
        self.metrics.state(
            partitions=len(partitions),
            messages=sum(map(len, classifiers)),
            window_bytes=sum(classifier.nbytes for classifier in classifiers),
            network_bytes=self._evidence.network.nbytes,
        )

    def _repartitioned(self, role: Role) -> ServiceError:
        name = self._context.topics[role].name
        if role is not Role.MESSAGES:
            return ServiceError(f"{name} has gained partitions: start again to read them")
        return ServiceError(
            f"{name} has gained partitions, and state is kept by partition: start "
            "afresh under a new topics.prefix, with topics.messages naming the same topic"
        )


def _slices(fetched: Fetched) -> Iterator[Fetched]:
    """Parts with a bounded number of records, and of decisions if records list many receivers."""
    values = fetched.values
    cuts = list(range(BATCH_ROWS, len(values), BATCH_ROWS))
    if max(map(len, filter(None, values)), default=0) > _SHORT_RECORD_BYTES:
        commas = np.cumsum([(value or b"").count(b",") for value in values])
        cuts = sorted({*cuts, *(np.flatnonzero(np.diff(commas // _SLICE_COMMAS)) + 1).tolist()})
    ends = [*fetched.offsets[cuts].tolist(), fetched.end]
    for (first, last), end in zip(pairwise([0, *cuts, len(values)]), ends, strict=True):
        rows = slice(first, last)
        yield replace(
            fetched,
            end=end,
            values=fetched.values[rows],
            offsets=fetched.offsets[rows],
            timestamps=fetched.timestamps[rows],
        )


@asynccontextmanager
async def classifier_app(settings: Settings, topics: Topics) -> AsyncIterator[ClassifierApp]:
    async with AsyncExitStack() as stack:
        upkeep, messages, evidence, barrier = [
            await stack.enter_async_context(connect(settings.broker)) for _ in range(4)
        ]
        tools = EventReader(settings), DecisionWriter(settings), ClassifierMetrics(settings)
        context = Context(settings, topics, upkeep, *tools)
        yield ClassifierApp(context, messages, Evidence(context, evidence, barrier))
