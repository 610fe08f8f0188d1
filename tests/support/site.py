"""Workers in this process, on either log. In memory, waiting takes no time.

The workers run only while a test calls one of the site's methods.
"""

import asyncio
import gc
import gzip
import selectors
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import msgspec
import orjson
import pytest

from benchmarks.harness.progress import is_settled
from benchmarks.harness.workers import settings_of
from stream_app.broker.classifier.worker import ClassifierWorker
from stream_app.broker.kafka.log import open_log
from stream_app.broker.monitor.worker import MonitorWorker
from stream_app.broker.topics import Role, ensure_topics, partitions_for
from stream_app.events.batches import SECOND
from stream_app.state import feed
from stream_app.state.entries import Classes, Holds, as_records
from stream_app.state.local_group import LocalGroups
from stream_app.state.log import Bound, TopicPartition
from stream_app.state.memory import MemoryLog

RELEASED = Path(__file__).parents[1] / "released" / "topics.msgpack.gz"
WORKERS = {"classifier": ClassifierWorker, "monitor": MonitorWorker}

on_both_logs = pytest.mark.parametrize("site", ["memory", "kafka"], indirect=True)


class SkippingLoop(asyncio.SelectorEventLoop):
    """Its clock jumps to the next timer, and work that would go to a thread is done in place."""

    def __init__(self):
        loop, self._time = self, 0.0

        class Selector(selectors.SelectSelector):
            def select(self, timeout=None):
                assert timeout is not None, "every task waits for another"
                loop._time += timeout
                return []

        super().__init__(Selector())

    def time(self):
        return self._time

    def run_in_executor(self, executor, work, *arguments):
        future = self.create_future()
        self.call_soon(lambda: future.cancelled() or _resolve(future, work, arguments))
        return future


def _resolve(future, work, arguments):
    try:
        future.set_result(work(*arguments))
    except Exception as error:
        future.set_exception(error)


class Running:
    """A worker, as its operator sees it."""

    def __init__(self, site, kind, settings, topics):
        def join(*names):
            self.member = site.groups.join(*names)
            return self.member

        self.site, self.stopping, self.member = site, asyncio.Event(), None
        self.worker = kind(settings, topics, site.log, join, site.now)
        self.task = asyncio.create_task(self.worker.run(self.stopping))

    def wait_ready(self):
        self.site.until(lambda: self.member and self.member.settled and self.worker.ready)
        return self

    def metric(self, name, **labels):
        found = self.worker.metrics.registry.get_sample_value(f"beliefstream_{name}", labels)
        return found or 0

    def stop(self):
        self.stopping.set()
        self.site.running.remove(self)
        self.site.run(self.task)

    def kill(self):
        self.task.cancel()
        self.site.running.remove(self)
        with suppress(asyncio.CancelledError):
            self.site.run(self.task)

    def drop(self):
        """The group gives its partitions to others, and it works on without knowing."""
        self.site.groups.members.remove(self.member)

    def rejoin(self):
        self.site.groups.members.append(self.member)


class Site:
    def __init__(self, given, on_kafka):
        self.given, self.on_kafka = {"communities.interval": 1, **given}, on_kafka
        self.config, self._loaded = None, (None, None)
        self.loop = asyncio.new_event_loop() if on_kafka else SkippingLoop()
        self.run = self.loop.run_until_complete
        self.running, self._resources, self._made = [], AsyncExitStack(), set()
        self._epoch = time.time() - self.loop.time()
        opening = open_log(self.settings.broker) if on_kafka else None
        self.log = (
            self.run(self._resources.enter_async_context(opening))
            if on_kafka
            else MemoryLog(self.now)
        )
        self.groups = LocalGroups(self.log)

    @property
    def settings(self):
        if self._loaded[0] != self.given:
            self._loaded = dict(self.given), settings_of(self.given)
        return self._loaded[1]

    def now(self):
        return round((self._epoch + self.loop.time()) * SECOND)

    def close(self):
        for running in list(self.running):
            running.kill()
        self.run(self._resources.aclose())
        self.loop.close()

    def topics(self):
        """Makes those that are missing."""
        settings = self.settings
        names = {role: settings.topics.name(role) for role in Role}
        if self.on_kafka and not self._made.issuperset(names.values()):
            ensure_topics(settings)
        for role, name in names.items():
            if not self.on_kafka and name not in self._made:
                self.log.create(name, partitions_for(role, settings.topics.partitions))
        self._made.update(names.values())
        return dict(zip(names, self.run(self.log.describe(list(names.values()))), strict=True))

    def topic(self, role):
        return self.topics()[Role(role)]

    def start(self, role="classifier"):
        async def start(*arguments):
            return Running(self, WORKERS[role], *arguments)

        self.running.append(self.run(start(settings_of(self.given, self.config), self.topics())))
        return self.running[-1]

    def wait(self, seconds):
        """Let the workers work. The error of one that fails is raised here."""
        self.run(asyncio.sleep(seconds))
        for failed in [each for each in self.running if each.task.done()]:
            self.running.remove(failed)
            failed.task.result()

    def until(self, found):
        deadline = self.loop.time() + (240 if self.on_kafka else 60)
        while not (result := found()):
            assert self.loop.time() < deadline, "it did not come about"
            self.wait(0.05)
        return result

    def skip(self, hours, pause=6):
        """Real time jumps ahead, and the workers have a moment for their chores."""
        self._epoch += hours * 3600
        self.wait(pause)

    def send(self, role, events, partition=0, keys=None):
        """Events are dicts, bytes or None."""
        values = [orjson.dumps(each) if isinstance(each, dict) else each for each in events]
        to = TopicPartition(self.topic(role).name, partition)
        if self.on_kafka:
            self.run(self._commit(to, [(values, keys)]))
        else:
            keys = [key and key.encode() for key in keys or [None] * len(values)]
            self.log.append(to, zip(keys, values, strict=True))

    def grow(self, role, partitions):
        self.run(self.log.grow(self.topic(role).name, partitions))

    def offsets(self, role, bound=Bound.END):
        return self.run(self.log.offsets(self.topic(role), bound))

    def expire(self, *roles):
        """What retention would do to everything in these topics."""
        for role in roles:
            self.run(self.log.trim(self.offsets(role)))

    def records(self, role, column="values"):
        """The values or keys that are committed to a topic by now, by partition."""

        async def values(at, start, end):
            batches = feed.read(self.log, at, start, end)
            return [value async for fetched in batches for value in getattr(fetched, column)]

        starts, ends = self.offsets(role, Bound.START), self.offsets(role, Bound.STABLE)
        return [self.run(values(at, starts[at], ends[at])) for at in sorted(starts)]

    def read(self, role):
        return [value and orjson.loads(value) for part in self.records(role) for value in part]

    def settle(self):
        """The decisions since the last call, once all that was sent is done."""
        settings, topics = self.settings, self.topics()
        self.until(lambda: self.run(is_settled(settings, topics, self.log)))
        self.until(lambda: self.offsets("decisions") == self.offsets("decisions", Bound.STABLE))
        decisions = self.read("decisions")
        self.expire("decisions")
        return decisions

    def restore_release(self):
        """Fill the topics as the first release left them, with each record at its offset."""
        self.given |= {"topics.partitions": 2, "topics.prefix": "released"}
        stored = msgspec.msgpack.decode(gzip.decompress(RELEASED.read_bytes()))
        [filler] = as_records(Holds.NOTHING, Classes.of(self.settings), [b""])
        for role, topic in stored.items():
            if not self.on_kafka:
                self.log.create(self.topic(role).name, len(topic["partitions"]), topic["id"])
            for at, part in zip(self.topic(role), topic["partitions"], strict=True):
                self.run(self._commit(at, _transactions(filler, **part)))
                self.run(self.log.trim({at: part["start"]}))

    async def _commit(self, to, transactions):
        async with self.log.claim(to._replace(topic=f"{to.topic}.test")) as writer:
            for values, keys in transactions:
                writer.send(to, values, keys)
                await writer.commit()


def _transactions(filler, start, end, records):
    """Each run of offsets is one. Its marker takes the next offset, and fillers any others."""
    found = {offset: (value, key and key.decode()) for offset, key, value in records}
    run = []
    for offset in range(end):
        if offset in found or (offset + 1 not in found and offset + 1 != end):
            run.append(found.get(offset, (filler, None)))
        else:
            yield tuple(map(list, zip(*run, strict=True)))
            run = []


@pytest.fixture
def site(request):
    """In memory, unless the test is marked ``on_both_logs``."""
    on_kafka = getattr(request, "param", "memory") == "kafka"
    made = Site(request.getfixturevalue("connected") if on_kafka else {}, on_kafka)
    yield made
    made.close()
    gc.collect()  # Workers are cycles of references, and hold large tables.
