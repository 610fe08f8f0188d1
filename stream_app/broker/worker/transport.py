"""Faust with batches for events. All that reaches into Faust's internals is here.

Faust keeps what it is good at: agents, timers, group membership and sticky assignment. Its
consumer only holds the assignment. Records are fetched as whole batches and put on the agents'
channels, and offsets live in the journals, so Faust's tables, acks and producer are not started.
"""

import asyncio
import math
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import aiokafka
import faust
from aiokafka import errors
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from stream_app.broker.plumbing.cluster import METADATA_AGE_MS, REQUEST_TIMEOUT_MS, Cluster, Place
from stream_app.broker.plumbing.connection import client_options
from stream_app.broker.plumbing.retries import passing
from stream_app.broker.worker.tasks import first_of
from stream_app.settings import Settings

Item = TypeVar("Item")
Result = TypeVar("Result")

_HEARTBEATS_PER_SESSION = 10
_POLL_SECONDS = 0.5
_STALLED_SECONDS = 60
_LEAVE_SECONDS = 3


class _Membership(driver.AIOKafkaConsumerThread):
    """Sends heartbeats from a thread, so that a long batch does not cost the partitions."""

    app: "BatchApp"
    mundane_level = "debug"

    def _create_consumer(self, loop: asyncio.AbstractEventLoop) -> aiokafka.AIOKafkaConsumer:
        session = round(self.app.session_timeout * 1000)
        return aiokafka.AIOKafkaConsumer(
            **client_options(self.app.broker_settings),
            group_id=self.app.conf.id,
            partition_assignment_strategy=[self.app.assignor],
            enable_auto_commit=False,
            session_timeout_ms=session,
            heartbeat_interval_ms=session // _HEARTBEATS_PER_SESSION,
            request_timeout_ms=session + REQUEST_TIMEOUT_MS,
            metadata_max_age_ms=METADATA_AGE_MS,
        )

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        # Work goes on through a rebalance. A new owner's claim is what ends it safely.
        self.parent_loop.call_soon_threadsafe(self.app.settled.clear)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        client = self._ensure_consumer()
        client.pause(*client.assignment())
        self.parent_loop.call_soon_threadsafe(self.app.assign, {tp.partition for tp in assigned})

    async def call(self, request: Callable[[Any], Coroutine[Any, Any, Result]]) -> Result:
        """Use the group's client, on its own thread."""
        running = request(self._ensure_consumer())
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(running, self.thread_loop)
        )


class _Consumer(driver.Consumer):
    mundane_level = "debug"

    def _new_consumer_thread(self) -> _Membership:
        return _Membership(self, loop=self.loop, beacon=self.beacon)

    async def verify_all_partitions_active(self) -> None:
        """Faust would report that this consumer fetches nothing."""


class _Transport(driver.Transport):
    Consumer = _Consumer


class _Boot(BootStrategy):
    def server(self) -> Iterable[Any]:
        return [self.app.consumer, self.app.agents]


class BatchApp(faust.App):
    """A member of a group that shares out one topic's partitions.

    Any error ends it. Faust would restart a failed agent past the batch that it failed on.
    """

    BootStrategy = _Boot
    mundane_level = "debug"

    def __init__(
        self, settings: Settings, group: str, topic: str, on_assign: Callable[[set[int]], None]
    ) -> None:
        super().__init__(group, broker="kafka://", web_enabled=False, table_standby_replicas=0)
        self.broker_settings = settings.broker
        self.session_timeout = settings.service.session_timeout
        self.settled = asyncio.Event()
        """Set while no rebalance is under way."""
        self._topic, self._on_assign = topic, on_assign
        self._work: set[asyncio.Task[Any]] = set()
        self._failure: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._pulse = math.inf

    @property
    def live(self) -> bool:
        return not self._failure.done() and time.monotonic() - self._pulse < _STALLED_SECONDS

    def batch_agent(
        self, name: str, handle: Callable[[Item], Awaitable[None]]
    ) -> Callable[[Item], Awaitable[None]]:
        """Add an agent. Returns the call that hands it a batch, and that waits while it is busy."""

        async def consume(batches: AsyncIterable[Item]) -> None:
            async for batch in batches:
                try:
                    await handle(batch)
                except Exception as error:
                    self._fail(error)
                    return

        channel = self.channel(maxsize=1)
        self.agent(channel, name=name)(consume)
        return channel.put  # type: ignore[return-value]

    def spawn(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """Run a task that may be cancelled, and whose failure ends the app."""

        def finished(task: asyncio.Task[Result]) -> None:
            self._work.discard(task)
            if not task.cancelled():
                if error := task.exception():
                    self._fail(error)
            elif not task.cancelling():  # Else the rest would wait for it, in silence.
                self._fail(RuntimeError(f"{work!r} awaited something cancelled"))

        task = asyncio.create_task(work)
        task.add_done_callback(finished)
        self._work.add(task)
        return task

    async def serve(
        self,
        cluster: Cluster,
        stop: asyncio.Event,
        work: Callable[[asyncio.Event], Coroutine[Any, Any, object]],
    ) -> None:
        """Be in the group until the work has heeded ``stop`` or anything fails, then leave it."""
        # A new cluster needs a moment for its first group, which aiokafka would log as an error.
        await first_of(cluster.committed(self.conf.id, []), stop.wait())
        if stop.is_set():
            return
        try:
            await self.start()
            self.flow_control.resume()
            await self.consumer.subscribe([self._topic])
            self.spawn(self._poll())
            self.spawn(self._beat())
            ending: list[asyncio.Future[Any]] = [self._failure, self.spawn(work(stop))]
            await asyncio.wait(ending, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in self._work:
                task.cancel()
            await asyncio.gather(*self._work, return_exceptions=True)
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stop(), _LEAVE_SECONDS)
        if self._failure.done():
            self._failure.result()

    def assign(self, partitions: set[int]) -> None:
        if not (self.should_stop or self._failure.done()):
            self.settled.set()
            try:
                self._on_assign(partitions)
            except Exception as error:
                self._fail(error)

    async def confirm_assignment(self) -> None:
        """Wait long enough to hear from the group, if it has given our partitions to another."""
        await asyncio.sleep(2 * self.session_timeout / _HEARTBEATS_PER_SESSION)
        await self.settled.wait()

    async def commit_offsets(self, offsets: Mapping[Place, tuple[int, str]]) -> None:
        """Commit offsets, each with a note, unless the group is changing or cannot be reached."""
        noted = {aiokafka.TopicPartition(*place): offset for place, offset in offsets.items()}
        if noted and self.settled.is_set():
            try:
                async with asyncio.timeout(_LEAVE_SECONDS):
                    await self._membership.call(lambda client: client.commit(noted))
            except errors.KafkaError as error:
                passing(error)
            except TimeoutError:
                pass

    async def crash(self, reason: BaseException) -> None:
        self._fail(reason)

    def _fail(self, error: BaseException) -> None:
        # At once, so that nothing more is committed from state that may be half changed.
        for task in self._work:
            task.cancel()
        if not self._failure.done():
            self._failure.set_exception(error)

    async def _poll(self) -> None:
        # It returns no records. It raises the group's fatal errors, which Faust never asks for,
        # and it shows the group that this loop still turns.
        while True:
            with suppress(errors.UnknownError):  # A broker's own failure. The client tries again.
                await self._membership.call(lambda client: client.getmany())
            await asyncio.sleep(_POLL_SECONDS)

    async def _beat(self) -> None:
        while True:
            self._pulse = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)

    @property
    def _membership(self) -> _Membership:
        thread: _Membership = self.consumer._thread  # type: ignore[attr-defined]
        return thread

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Nothing is kept on disk, which may be read-only."""

    async def on_stop(self) -> None:
        """There is no producer to flush and no stream to wait for."""
