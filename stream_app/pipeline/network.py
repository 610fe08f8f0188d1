"""The belief network: what is believed of each sender and link, as of any recent time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Ints, with_room
from engine.belief import Masses
from engine.keys import ABSENT, pair
from stream_app.events.batches import Edges, Nodes
from stream_app.events.columns import Columns
from stream_app.pipeline.clock import NEVER
from stream_app.pipeline.history import History
from stream_app.pipeline.identity import hashes
from stream_app.settings import Settings

# A link is known by the hashes of its two ends. In place of the second, these mark a node's own
# mass and a node's deletion.
_OWN, _DELETION = 1, 2
_SMALL = 4096
_SAMPLE = 256
_GROWTH = 1.5


@dataclass(frozen=True, slots=True)
class Versions(Columns):
    """Masses as they are stored, in the order in which they came."""

    source: Ints
    target: Ints
    time: Ints
    since: Ints
    """From when it holds: its time, or always for a first value that came without one."""
    mass: Masses


class BeliefNetwork:
    """Sender and link masses, with the earlier versions that a message could still ask for."""

    def __init__(self, settings: Settings) -> None:
        self._limit = settings.belief.max_evidence
        self._horizon, self._sweep_at = NEVER, _SMALL
        self.evicted = 0
        """Masses dropped at the limit."""
        self._clear()

    def __len__(self) -> int:
        return self._size - 1

    @property
    def nbytes(self) -> int:
        return self._history.nbytes + sum(a.nbytes for a in (self._rows, *self._masses.arrays))

    def learn(self, events: Nodes | Edges) -> None:
        rows = np.flatnonzero(events.sets_mass | events.deleted)
        if not (changes := len(rows)):
            return
        if isinstance(events, Nodes):
            source, target = hashes(events.node), np.full(len(events), _OWN)
        else:
            source, target = hashes(events.source), hashes(events.target)
        if isinstance(events, Nodes) and events.deleted.any():
            # A deleted node loses its mass, and a second row marks when its links ended.
            rows = np.concatenate([rows, np.flatnonzero(events.deleted)])
        target, deleted, time = target[rows], events.deleted[rows], events.time[rows]
        target[changes:] = _DELETION
        masses = Masses.concatenate([events.mass, Masses.vacuous(1)])
        masses = masses.take(np.where(deleted, len(events), rows))
        if_first = np.where(events.dated[rows] | deleted, time, NEVER)
        self._append(Versions(source[rows], target, time, time, masses), if_first)
        if self._size >= self._sweep_at:
            self._sweep()

    def beliefs(self, senders: Ints, receivers: Ints, times: Ints) -> tuple[Masses, Masses]:
        """The masses of each message's sender and link, from the hashes of its ends."""
        own = self._history.at(pair(senders, _OWN), times)
        links = self._link(senders, receivers, times)
        if len(lacking := np.flatnonzero(links == 0)):
            links[lacking] = self._link(receivers[lacking], senders[lacking], times[lacking])
        return self._masses.take(np.maximum(own, 0)), self._masses.take(links)

    def forget(self, before: int) -> None:
        """No message before this time will ask again. A sample tells when to free the memory."""
        self._horizon = before
        if self._size > _SMALL:
            sample = np.arange(1, self._size, self._size // _SAMPLE)
            if self._are_needed(sample).mean() < 1 / _GROWTH:
                self._sweep()

    def dump(self) -> Iterator[bytes]:
        """The network as it is now, in pieces for ``load``."""
        return self._needed().pack()

    def load(self, piece: bytes) -> None:
        versions = Versions.unpack(piece)
        self._append(versions, versions.since)
        self._sweep_at = max(self._sweep_at, int(self._size * _GROWTH))

    def _link(self, source: Ints, target: Ints, times: Ints) -> Ints:
        """The version of each edge that holds, or 0 where none gives a mass."""
        found = np.maximum(self._history.at(pair(source, target), times), 0)
        return np.where(self._are_void(found) | self._ended(found, times), 0, found)

    def _ended(self, versions: Ints, times: Ints) -> Bools:
        """Whether one end of each link was deleted since that version, and by the given time."""
        ended = np.zeros(len(versions), np.bool_)
        if self._has_deletions:
            source, target, time, _ = self._rows[versions].T
            for end in source, target:
                deletion = self._history.at(pair(end.copy(), _DELETION), times)
                ended |= (deletion != ABSENT) & (self._rows[deletion, 2] >= time)
        return ended

    def _clear(self) -> None:
        # Version 0 stands for no knowledge. The arrays have room beyond the versions in use.
        self._rows, self._masses, self._size = np.zeros((1, 4), np.int64), Masses.vacuous(1), 1
        self._history, self._has_deletions = History(), False

    def _append(self, new: Versions, if_first: Ints) -> None:
        start, end = self._size, self._size + len(new)
        keys = pair(new.source, new.target)
        since = self._history.add(keys, new.since, if_first, np.arange(start, end))
        self._rows = with_room(self._rows, end)
        self._rows[start:end] = np.column_stack([new.source, new.target, new.time, since])
        self._masses = self._masses.written_from(start, new.mass)
        self._has_deletions |= bool(np.any(new.target == _DELETION))
        self._size = end

    def _are_needed(self, versions: Ints) -> Bools:
        """Whether each version holds at the horizon or after it."""
        source, target, _, since = self._rows[versions].T.copy()
        # Each version is asked for at its own start, or at the horizon if that is later.
        asked = np.maximum(since, self._horizon)
        needed: Bools = self._history.at(pair(source, target), asked) == versions
        needed &= (target == _OWN) | (target == _DELETION) | ~self._ended(versions, asked)
        # Nothing is left for an old deletion, or an old clearing, to hide.
        needed &= (since > self._horizon) | ~self._are_void(versions)
        return needed

    def _are_void(self, versions: Ints) -> Bools:
        void: Bools = self._masses.starts[versions] == self._masses.starts[versions + 1]
        return void

    def _needed(self) -> Versions:
        kept = 1 + np.flatnonzero(self._are_needed(np.arange(1, self._size)))
        source, target, time, since = self._rows[kept].T.copy()
        return Versions(source, target, time, since, self._masses.take(kept))

    def _sweep(self) -> None:
        versions = self._needed()
        if (excess := len(versions) - self._limit) > 0:
            versions = versions.take(np.sort(np.argsort(versions.time, kind="stable")[excess:]))
            self.evicted += excess
        self._clear()
        self._append(versions, versions.since)
        self._sweep_at = max(_SMALL, int(self._size * _GROWTH))
