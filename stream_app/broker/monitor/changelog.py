"""Keeps the dashboard's history in a compacted topic, so that a lost disk costs only time."""

from collections.abc import Callable, Mapping
from contextlib import aclosing
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec

from stream_app.broker.live_topics import LiveTopics
from stream_app.broker.topics import Role
from stream_app.events.batches import SECOND
from stream_app.history import History
from stream_app.pipeline.monitor import Snapshot, Update
from stream_app.state import feed
from stream_app.state.journal import Journal
from stream_app.state.log import Bound, TopicPartition
from stream_app.state.tasks import Lane

_TOMBSTONE_LIFE = 12 * 3600 * SECOND
"""Kafka keeps tombstones for a day. A local copy that is older might miss some."""


_PIECES_AT_ONCE = 32
_BOUNDS = Bound.START, Bound.STABLE


class _Position(NamedTuple):
    """How much of the topic the local copy holds, and when that was all of it."""

    topic_id: str
    offset: int
    time: int


class Changelog:
    def __init__(
        self, history: History, journal: Journal, topics: LiveTopics, now: Callable[[], int]
    ) -> None:
        self._history, self._journal, self._now = history, journal, now
        self._at, self._topic_id = topics.partition(Role.HISTORY, 0), topics[Role.HISTORY].id
        self._offset = self._gathered = 0

    async def recover(
        self, latest: Snapshot | None, released_view: list[bytes], lane: Lane
    ) -> None:
        history, log = self._history, self._journal.log
        start, end = [(await log.offsets([self._at], at))[self._at] for at in _BOUNDS]
        stored = await lane.run(history.rewind)
        known = msgspec.msgpack.decode(stored, type=_Position) if stored else None
        if known and self._is_usable(known) and start <= known.offset <= end:
            start = known.offset
        else:
            await lane.run(history.clear)
        async with aclosing(feed.read(log, self._at, start, end)) as batches:
            async for fetched in batches:
                keys = [(key or b"").decode() for key in fetched.keys]
                await lane.run(
                    partial(history.restore, list(zip(keys, fetched.values, strict=True)))
                )
        self._offset = end
        self.committed({})
        await lane.run(partial(history.resume, latest, released_view))

    def gather(self, update: Update) -> None:
        """Add a snapshot, and all that changed up to it, to the next commit. It blocks."""
        self._history.publish(update)
        self._gathered, changes = 0, self._history.changes()
        while lot := dict(islice(changes, _PIECES_AT_ONCE)):
            self._journal.send_now(self._at, list(lot.values()), list(lot))
            self._gathered += len(lot)

    def committed(self, firsts: Mapping[TopicPartition, int]) -> None:
        if self._at in firsts:
            self._offset = firsts[self._at] + self._gathered
        position = _Position(self._topic_id, self._offset, self._now())
        self._history.committed(msgspec.msgpack.encode(position))

    def _is_usable(self, known: _Position) -> bool:
        return known.topic_id == self._topic_id and self._now() - known.time < _TOMBSTONE_LIFE
