"""State kept in one partition of an internal topic: its format, and how it is read back."""

from collections.abc import AsyncIterator, Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple, TypeVar

import msgspec

from stream_app.broker.plumbing.cluster import Bound, Cluster, Place
from stream_app.errors import ServiceError
from stream_app.events.columns import FormatError
from stream_app.settings import Settings

FORMAT_VERSION = 1

Stored = TypeVar("Stored")


class Tag(IntEnum):
    """What a record of an internal topic holds. Its second byte, after the format's version."""

    PROGRESS = 0
    """The last record of each transaction: how far the input had been read."""
    HELD = 1
    MESSAGES = 2
    DECISIONS = 3
    NODES = 4
    EDGES = 5
    RESET = 6
    """What follows replaces all that went before."""
    NETWORK = 7
    GRAPH = 8
    VIEW = 9
    FRAMES = 10


class Entry(NamedTuple):
    offset: int
    tag: Tag
    piece: bytes


class LostError(Exception):
    """What is in memory may no longer match the journal, and must be read from it again."""


async def entries(cluster: Cluster, place: Place, start: int, end: int) -> AsyncIterator[Entry]:
    async for fetched in cluster.read(place, start, end):
        if fetched.gap:
            raise LostError("another worker trimmed it while it was read")
        for offset, value in zip(fetched.offsets.tolist(), fetched.values, strict=True):
            if offset < end:
                yield Entry(offset, *untagged(value, place))


async def read(cluster: Cluster, place: Place, until: Bound = Bound.END) -> list[Entry]:
    """A whole journal. Its writer reads to the end, and others to what is stable."""
    start, end, stable = [
        (await cluster.offsets([place], bound))[place]
        for bound in (Bound.START, until, Bound.STABLE)
    ]
    if stable < end:
        # Reading would wait for minutes, until Kafka gives up on it. A new claim aborts it now.
        raise LostError("another worker has claimed it since, and has a transaction open")
    found = [entry async for entry in entries(cluster, place, start, end)]
    if start and not found and until is Bound.STABLE:
        # A commit returns before readers can see it, and the trim behind it follows at once.
        raise LostError("it was trimmed up to a commit that cannot be read yet")
    return found


def last_progress(journal: list[Entry], kind: type[Stored]) -> Stored | None:
    return msgspec.msgpack.decode(journal[-1].piece, type=kind) if journal else None


def since_reset(journal: list[Entry]) -> list[Entry]:
    resets = [row for row, entry in enumerate(journal) if entry.tag == Tag.RESET]
    return journal[max(resets, default=0) :]


def tagged(tag: Tag, pieces: Iterable[bytes]) -> list[bytes]:
    return [bytes((FORMAT_VERSION, tag)) + piece for piece in pieces]


def untagged(record: bytes | None, place: Place) -> tuple[Tag, bytes]:
    if not record or record[0] != FORMAT_VERSION:
        raise FormatError(
            f"{place.topic} holds a record that is not of format {FORMAT_VERSION}: run the "
            "release that wrote it, or start afresh under another topics.prefix"
        )
    return Tag(record[1]), record[2:]


def refuse_loss(
    positions: Mapping[Place, int], starts: Mapping[Place, int], ends: Mapping[Place, int]
) -> None:
    """Stop if an internal topic no longer has the offsets at which a journal says to go on.

    Ask for the starts before reading the journal, and for the ends after. A successor trims only
    behind its commits, so then its work cannot pass for a loss.
    """
    for place, offset in positions.items():
        if not starts[place] <= offset <= ends[place]:
            raise ServiceError(
                f"records of {place.topic} were deleted before they were used (partition "
                f"{place.partition}, offset {offset}): start afresh under another topics.prefix"
            )


def frames(settings: Settings) -> dict[str, object]:
    """The settings that give a stored mass its meaning."""
    return {f"belief.frames.{name}": classes for name, classes in settings.belief.frames}


def refuse_changes(
    stored: Mapping[str, object],
    present: Mapping[str, object],
    place: Place,
    otherwise: str = "start afresh under another topics.prefix, naming the same input topics",
) -> None:
    """Stop before state is read under settings other than those it was written with."""
    for name, value in present.items():
        was, now = (msgspec.json.encode(each).decode() for each in (stored.get(name), value))
        if was != now:
            raise ServiceError(
                f"{name} is {now}, but the state in {place.topic} was built with {was}. "
                f"Set it back, or {otherwise}"
            )
