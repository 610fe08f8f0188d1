"""How far the whole stream has come in event time, as all classifiers agree on it.

A receiver's messages may arrive on any partition, so no window may be emptied by its own
partition's clock alone. Each owner notes its partition's clock on the group's offset, and every
classifier reads all the notes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from stream_app.broker.plumbing.cluster import Place
from stream_app.pipeline import clock


class Note(msgspec.Struct, frozen=True):
    """What an owner says of its partition. Times are microseconds."""

    clock: int | None = None
    released: int | None = None
    """The watermark that the partition's window has been emptied to."""
    version: int = 1

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def decode(cls, text: str) -> "Note":
        try:
            note = msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError:
            return cls()  # An operator has set the offset.
        return note if note.version == cls().version else cls()


class Marks(NamedTuple):
    watermark: int | None
    """No partition will still deliver anything older than this, less the allowed lateness."""
    released: int | None
    """Every partition has also worked off its forwards from before this watermark."""


class Watermark:
    """Follows the slowest clock among the partitions that have a backlog or were active lately."""

    def __init__(self, idle_after: float) -> None:
        self._idle_after = idle_after
        self._moved: dict[Place, tuple[int, float]] = {}
        self._slowest: int | None = None

    def update(
        self, committed: Mapping[Place, tuple[int, str]], ends: Mapping[Place, int], now: float
    ) -> Marks:
        notes, active = [], []
        for place, end in ends.items():
            offset, text = committed.get(place, (-1, ""))
            notes.append(note := Note.decode(text))
            if offset < end or self._moved.get(place, (None,))[0] != offset:
                self._moved[place] = offset, now
            if now - self._moved[place][1] < self._idle_after:
                active.append(note.clock)
        known: list[int | None] = [note.clock for note in notes if note.clock is not None]
        # Two looks must agree: when a backfill begins, one partition gets its messages first.
        before, self._slowest = self._slowest, _earliest(active or known)
        if self._slowest is not None:
            # A run of wrong dates on one partition must not empty every window.
            everywhere = _earliest([note.clock for note in notes]) or 0
            self._slowest = min(self._slowest, max(clock.now(), everywhere))
        released = _earliest([note.released for note in notes])
        return Marks(_earliest([before, self._slowest]), released)


def _earliest(times: list[int | None]) -> int | None:
    """The earliest time, if all are known."""
    known = [time for time in times if time is not None]
    return min(known) if known and len(known) == len(times) else None
