"""The belief network: what is believed of each sender and link, as of any time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Bools, Ints, with_room
from engine.belief import Frame, Masses, carry_over
from engine.keys import ABSENT, KeyTable, pair
from stream_app.events.batches import Edges, Nodes
from stream_app.events.columns import Columns
from stream_app.events.times import real_time
from stream_app.pipeline.history import FOREVER, NEVER, History
from stream_app.pipeline.identity import NO_ID, hashes
from stream_app.settings import Settings
from stream_app.settings.belief import FrameSettings

# A link is known by the hashes of its two ends. In place of the second, these mark a node's own
# mass and a node's deletion.
_OWN, _DELETION = 1, 2
_TIME = 2
"""Its column among source, target, time and since."""
_HEADROOM = 1.25
"""The network is cut back to its limit each time it has outgrown it by this factor."""


@dataclass(frozen=True, slots=True)
class Versions(Columns):
    """Masses as they are stored, in the order in which they came."""

    source: Ints
    target: Ints
    time: Ints
    since: Ints
    """From when it holds: its time, or always for a first value that came without one."""
    mass: Masses


class Deletions:
    """When nodes were deleted. It only grows, so a reader can tell what is new."""

    def __init__(self) -> None:
        self._history, self._nodes, self._size = History(), np.empty(0, np.int64), 0

    def __len__(self) -> int:
        return self._size

    @property
    def nodes(self) -> Ints:
        """In the order in which their deletions came."""
        return self._nodes[: self._size]

    def add(self, nodes: Ints, times: Ints) -> None:
        self._history.add(nodes, times, times, times)
        self._nodes = with_room(self._nodes, self._size + len(nodes))
        self._nodes[self._size : self._size + len(nodes)] = nodes
        self._size += len(nodes)

    def first_from(self, nodes: Ints, times: Ints) -> Ints:
        """When each node was next deleted, at its time or after. ``FOREVER`` if it never was."""
        return self._history.first_from(nodes, times)


class BeliefNetwork:
    """Sender and link masses with their earlier versions, which stay until room is short."""

    def __init__(self, settings: Settings, now: Callable[[], int] = real_time) -> None:
        self._limit, self._frames = settings.belief.max_evidence, settings.belief.frames
        self._now = now
        self.symmetric = settings.belief.symmetric_mask()
        """The link classes that also hold in reverse."""
        self.evicted = 0
        """Masses dropped at the limit."""
        self._erasures = Deletions()
        self._clear()

    def __len__(self) -> int:
        return self._size - 1

    @property
    def nbytes(self) -> int:
        return self._history.nbytes + sum(a.nbytes for a in (self._rows, *self._masses.arrays))

    def learn(self, events: Nodes | Edges) -> None:
        rows = np.flatnonzero(events.sets_mass | events.deleted)
        if not len(rows):
            return
        if isinstance(events, Nodes):
            source, target = hashes(events.node), np.full(len(events), _OWN)
            if events.erased.any():
                rows = rows[rows > self._erase(source, events)[rows]]
        else:
            source, target = hashes(events.source), hashes(events.target)
            for end in (source, target) if len(self._erasures) else ():
                rows = rows[self._erasures.first_from(end[rows], events.time[rows] + 1) == FOREVER]
        changes = len(rows)
        if isinstance(events, Nodes):
            # A deleted node loses its mass, and a second row marks when its links ended.
            rows = np.concatenate([rows, rows[events.deleted[rows]]])
        target, deleted, times = target[rows], events.deleted[rows], events.time[rows]
        target[changes:] = _DELETION
        masses = Masses.concatenate([events.mass, Masses.vacuous(1)])
        masses = masses.take(np.where(deleted, len(events), rows))
        versions = Versions(source[rows], target, times, times, masses)
        self._append(versions, np.where(events.dated[rows] | deleted, times, NEVER))
        if len(self) > _HEADROOM * self._limit:
            self._cut_back()

    def refuse_edges(self, nodes: Ints, times: Ints) -> None:
        """Edges come on a topic of their own, so those from before an erasure may come after it."""
        self._erasures.add(nodes, np.minimum(times, self._now()))

    def beliefs(self, senders: Ints, receivers: Ints, times: Ints) -> tuple[Masses, Masses]:
        """The masses of each message's sender and link, from the hashes of its ends."""
        own = self._history.at(pair(senders, _OWN), times)
        links = self._link(senders, receivers, times)
        reverse = links == 0
        if self.symmetric and len(rows := np.flatnonzero(reverse)):
            links[rows] = self._link(receivers[rows], senders[rows], times[rows])
        link = self._masses.take(links)
        if 0 < self.symmetric < (1 << len(self._frames.links)) - 1:
            # What a reverse edge says of other classes goes to ignorance.
            kept = np.repeat(~reverse, link.counts) | (link.sets | self.symmetric == self.symmetric)
            link = Masses(
                np.append(0, kept.cumsum())[link.starts], link.sets[kept], link.values[kept]
            )
        return self._masses.take(np.maximum(own, 0)), link

    def dump(self) -> Iterator[bytes]:
        """The network as it is now, in pieces for ``load``."""
        return self._versions(self._in_use()).pack()

    def load(self, piece: bytes, frames: FrameSettings | None = None) -> None:
        """``frames`` are the classes that the piece was dumped under, if not today's."""
        versions = self._on_own_frames(Versions.unpack(piece), frames)
        self._append(versions, versions.since)

    def _link(self, source: Ints, target: Ints, times: Ints) -> Ints:
        """The version of each edge that holds, or 0 where none gives a mass."""
        found = np.maximum(self._history.at(pair(source, target), times), 0)
        void = self._masses.starts[found] == self._masses.starts[found + 1]
        for end in (source, target) if len(self.deletions) else ():
            void |= self.deletions.first_from(end, self._rows[found, _TIME]) <= times
        return np.where(void, 0, found)

    def _clear(self) -> None:
        # Version 0 stands for no knowledge. The arrays have room beyond the versions in use.
        self._rows, self._masses, self._size = np.zeros((1, 4), np.int64), Masses.vacuous(1), 1
        self._history, self.deletions = History(), Deletions()

    def _append(self, new: Versions, if_first: Ints) -> None:
        start, end = self._size, self._size + len(new)
        keys = pair(new.source, new.target)
        since = self._history.add(keys, new.since, if_first, np.arange(start, end))
        self._rows = with_room(self._rows, end)
        self._rows[start:end] = np.column_stack([new.source, new.target, new.time, since])
        self._masses = self._masses.written_from(start, new.mass)
        if (deleted := new.target == _DELETION).any():
            self.deletions.add(new.source[deleted], new.time[deleted])
        self._size = end

    def _erase(self, nodes: Ints, events: Nodes) -> Ints:
        """Remove the erased nodes' versions. Gives the row of each event's last erasure, or -1."""
        last, erased = KeyTable(), np.flatnonzero(events.erased)
        slots = last.place(nodes[erased])
        np.maximum.at(last.values, slots, erased)
        source, target = self._rows[: self._size, :_TIME].T.copy()
        gone = np.flatnonzero((last.find(source) != ABSENT) | (last.find(target) != ABSENT))
        self._history.remove(pair(source[gone], target[gone]))
        self._rows[gone] = NO_ID
        # Never stored. It keeps a backlog of the node's messages apart from a successor's.
        self.deletions.add(nodes[erased], events.time[erased])
        self.refuse_edges(nodes[erased], events.time[erased])
        return last.find(nodes)

    def _on_own_frames(self, versions: Versions, frames: FrameSettings | None) -> Versions:
        if frames is None or frames == self._frames:
            return versions
        kinds = np.flatnonzero(versions.target == _OWN), np.flatnonzero(versions.target != _OWN)
        moves = (frames.nodes, self._frames.nodes), (frames.links, self._frames.links)
        moved = [
            carry_over(versions.mass.take(rows), Frame(old), Frame(new))
            for rows, (old, new) in zip(kinds, moves, strict=True)
        ]
        return replace(versions, mass=Masses.concatenate(moved).take(np.argsort(np.append(*kinds))))

    def _holding(self, versions: Ints, earliest: int) -> Bools:
        """Whether each version holds at some time from the earliest on."""
        source, target, _, since = self._rows[versions].T.copy()
        return np.asarray(
            self._history.at(pair(source, target), np.maximum(since, earliest)) == versions
        )

    def _in_use(self) -> Ints:
        versions = np.arange(1, self._size)
        return versions[self._holding(versions, NEVER)]

    def _versions(self, versions: Ints) -> Versions:
        source, target, times, since = self._rows[versions].T.copy()
        return Versions(source, target, times, since, self._masses.take(versions))

    def _cut_back(self) -> None:
        """Drop versions that are past, then those dated ahead, then the rest: each as they came."""
        versions, now = self._in_use(), self._now()
        if (excess := len(versions) - self._limit) > 0:
            source, target, times, since = self._rows[versions].T.copy()
            ends = np.minimum(*(self.deletions.first_from(end, times) for end in (source, target)))
            is_link = (target != _OWN) & (target != _DELETION)
            current = self._holding(versions, now) & ~(is_link & (ends <= now))
            worth = np.where(current, np.where(since > now, 1, 2), 0)
            versions = np.sort(versions[np.argsort(worth, kind="stable")[excess:]])
            self.evicted += excess
        kept = self._versions(versions)
        self._clear()
        self._append(kept, kept.since)
