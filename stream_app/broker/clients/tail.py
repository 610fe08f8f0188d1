"""Follows the committed records of a topic. It joins no group and leaves no trace in Kafka."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, Iterator
from itertools import chain

import orjson

from stream_app.broker.clients.blocking import complete
from stream_app.broker.plumbing.cluster import Bound, Place, connect
from stream_app.broker.plumbing.connection import administration, plain_errors
from stream_app.broker.plumbing.topics import Role, count_partitions, suggestion
from stream_app.broker.plumbing.wire import Fetched
from stream_app.errors import ServiceError
from stream_app.settings import Settings

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_KEY_FIELDS = {Role.MEMBERSHIPS: "node", Role.COMMUNITIES: "community"}


def role_of(settings: Settings, topic: str) -> Role | None:
    """The role of a topic that is given by its name, or by that role."""
    return ({str(r): r for r in Role} | {settings.topics.name(r): r for r in Role}).get(topic)


def follow(
    settings: Settings, topic: str, *, new: bool = False, to_end: bool = False
) -> Iterator[list[bytes]]:
    """Batches of a topic's values, with an empty one several times a second while it is idle.

    ``new`` skips what the topic holds, and ``to_end`` stops after it. A tombstone comes as an
    object with its key and ``"deleted": true``, as in a replay's files.
    """
    role = role_of(settings, topic)
    name = settings.topics.name(role) if role else topic
    partitions = _wait_for(settings, name, patient=role is not None)
    places = [Place(name, partition) for partition in range(partitions)]
    fetches = _fetches(settings, places, new, to_end)
    key_field = _KEY_FIELDS.get(role, "key") if role else "key"
    broker = settings.broker
    with plain_errors(broker), asyncio.Runner() as loop:

        async def advance() -> list[Fetched] | None:
            try:
                async with asyncio.timeout(broker.timeout + _POLL_SECONDS):
                    return await anext(fetches, None)
            except TimeoutError:
                raise ServiceError(f"Kafka at {broker.address} has stopped answering") from None

        while (fetched := complete(loop, advance())) is not None:
            yield list(chain.from_iterable(_values(part, key_field) for part in fetched))


def _wait_for(settings: Settings, name: str, *, patient: bool) -> int:
    """The topic's partition count. A service that is just starting may yet make its topics."""
    deadline = time.monotonic() + settings.broker.timeout * patient
    with administration(settings.broker) as admin:
        while name not in (counts := count_partitions(admin, [name])):
            if time.monotonic() >= deadline:
                hint = (
                    "; beliefstream run makes it" if patient else suggestion(admin, name, [*Role])
                )
                raise ServiceError(f"Kafka at {settings.broker.address} has no topic {name}{hint}")
            time.sleep(_POLL_SECONDS)
    return counts[name]


async def _fetches(
    settings: Settings, places: list[Place], new: bool, to_end: bool
) -> AsyncGenerator[list[Fetched], None]:
    async with connect(settings.broker) as cluster:
        ends = await cluster.offsets(places, Bound.STABLE)
        positions = dict(ends) if new else await cluster.offsets(places, Bound.START)
        while asked := {p: at for p, at in positions.items() if not to_end or at < ends[p]}:
            began, fetched = time.monotonic(), dict[Place, Fetched]()
            while not fetched and cluster.answered < began:
                fetched = await cluster.fetch(asked, _POLL_SECONDS)
            for place, part in fetched.items():
                positions[place] = part.end
                if part.gap:
                    log.warning("Kafka deleted offsets %d to %d unread", part.start, part.end - 1)
            yield list(fetched.values())


def _values(fetched: Fetched, key_field: str) -> list[bytes]:
    tombstones = (
        orjson.dumps({key_field: key.decode(errors="replace"), "deleted": True})
        for key in fetched.tombstones
    )
    return [next(tombstones) if value is None else value for value in fetched.values]
