"""The records of the internal topics.

A record is the byte 2, a header and a piece. The header names what the piece holds, and the classes
that its masses refer to. Each kind of piece has a version of its own, inside it. The first release
wrote the byte 1, a byte for what the piece holds, and the piece.
"""

import struct
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from functools import lru_cache
from typing import NamedTuple

import msgspec

from stream_app.events.columns import FormatError
from stream_app.settings import Settings
from stream_app.state.log import Fetched, TopicPartition

_FORMAT = 2
_PREFIX = struct.Struct(">BI")
"""The format, and the header's length."""


class Holds(StrEnum):
    """What a piece holds. The first release numbered the first eleven, in this order."""

    PROGRESS = auto()
    """The last record of each transaction in a journal."""
    HELD = auto()
    MESSAGES = auto()
    DECISIONS = auto()
    NODES = auto()
    EDGES = auto()
    RESET = auto()
    NETWORK = auto()
    GRAPH = auto()
    VIEW = auto()
    FRAMES = auto()
    VERDICTS = auto()
    OBSERVATIONS = auto()
    LEARNER = auto()
    FRONTIER = auto()
    ERASED = auto()
    STOPPED = auto()
    HANDED_OVER = auto()
    NOTHING = auto()
    ERASING = auto()


class Classes(NamedTuple):
    """The names of the classes in ``belief.frames``."""

    messages: tuple[str, ...]
    nodes: tuple[str, ...]
    links: tuple[str, ...]

    @classmethod
    def of(cls, settings: Settings) -> "Classes":
        frames = settings.belief.frames
        return cls(frames.messages, frames.nodes, frames.links)

    @classmethod
    def released(cls, settings: dict[str, list[str]]) -> "Classes":
        """From the settings that the first release stored."""
        return cls(*(tuple(settings[f"belief.frames.{frame}"]) for frame in cls._fields))


class Entry(NamedTuple):
    offset: int
    holds: Holds
    classes: Classes | None
    """``None`` in a record of the first release, which stored them elsewhere."""
    piece: bytes


def as_records(holds: Holds, classes: Classes, pieces: Iterable[bytes]) -> list[bytes]:
    header = msgspec.msgpack.encode((holds, classes))
    header = _PREFIX.pack(_FORMAT, len(header)) + header
    return [header + piece for piece in pieces]


def entries_in(fetched: Fetched, source: TopicPartition) -> Iterator[Entry]:
    for offset, record in zip(fetched.offsets.tolist(), fetched.values, strict=True):
        try:
            yield _entry(offset, record or b"")
        except (struct.error, msgspec.DecodeError, IndexError):
            raise FormatError(
                f"{source.topic} holds a record that this release cannot read (partition "
                f"{source.partition}, offset {offset}): run the release that wrote it"
            ) from None


def _entry(offset: int, record: bytes) -> Entry:
    if record[0] == 1:
        return Entry(offset, list(Holds)[record[1]], None, record[2:])
    format_, length = _PREFIX.unpack_from(record)
    if format_ != _FORMAT:
        raise msgspec.DecodeError
    end = _PREFIX.size + length
    return Entry(offset, *_header(record[_PREFIX.size : end]), record[end:])


@lru_cache(64)
def _header(packed: bytes) -> tuple[Holds, Classes]:
    return msgspec.msgpack.decode(packed, type=tuple[Holds, Classes])
