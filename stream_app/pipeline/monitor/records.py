"""The records of the communities and memberships topics.

They are built a column at a time, as structs that the garbage collector does not track.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat
from typing import Any

import msgspec
import numpy as np

from engine.arrays import Bools, Ints
from engine.communities.tracking import Event
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.communities import Communities, Method
from stream_app.pipeline.monitor.profiles import Summary
from stream_app.pipeline.monitor.snapshot import Snapshot

_encode = msgspec.json.Encoder().encode
_CONTINUED = Event.CONTINUED


class Published(msgspec.Struct, frozen=True, gc=False):
    key: str
    value: bytes
    """One JSON object."""
    gone: bool = False
    """Whether the node has left, so that its key is due a tombstone."""


class _Quality(msgspec.Struct, gc=False):
    conductance: float
    internal_degree: float
    strong: bool
    weak: bool
    better_than_chance: bool


class _Messages(msgspec.Struct, gc=False):
    count: int
    advertising: int
    betp: dict[str, float] | None


class _Event(msgspec.Struct, gc=False):
    community: str
    method: Method
    snapshot: int
    time: float
    event: Event
    related: Sequence[str]
    size: int


class _Community(_Event):
    quality: _Quality
    top_members: Sequence[str]
    attributes: dict[str, Summary]
    messages: _Messages


class _Degree(msgspec.Struct, gc=False):
    community: str
    degree: float


class _Node(msgspec.Struct, gc=False):
    node: str
    snapshot: int
    time: float


class _Member(_Node):
    sugeno: str | None
    preference: list[_Degree]


class _Leaver(_Node):
    deleted: bool = True


def describe(snapshot: Snapshot, found: Communities, rows: Ints) -> list[dict[str, Any]]:
    """The records of these communities, as plain data."""
    return [msgspec.to_builtins(record) for record in _communities(snapshot, found, rows)]


def community_records(snapshot: Snapshot, stirred: Bools) -> Iterator[Published]:
    """A record for each community that had an event, or that has a ``stirred`` member."""
    for found in snapshot.methods:
        cover, lineage = found.cover, found.lineage
        touched = np.isin(lineage.ids, list(lineage.changes))
        touched[cover.communities[(stirred | lineage.moved)[cover.nodes]]] = True
        for record in _communities(snapshot, found, np.flatnonzero(touched)):
            yield Published(record.community, _encode(record))
        for id, method, event, related, size in found.happenings.values():
            if event is Event.DIED:
                last = _Event(id, method, *_stamp(snapshot), event, related, size)
                yield Published(id, _encode(last))


def membership_records(snapshot: Snapshot, nodes: Ints, left: list[str]) -> Iterator[Published]:
    """A record for each of these nodes, and a last one for each that has left."""
    (number, time), cover = _stamp(snapshot), snapshot.preference.cover.take(nodes)
    ids = map(snapshot.preference.ids.__getitem__, cover.communities.tolist())
    degrees = list(map(_Degree, ids, cover.degrees.round(6).tolist()))
    partition, labels = [*snapshot.sugeno.ids, None], snapshot.sugeno.cover.labels[nodes].tolist()
    bounds = pairwise(cover.offsets.tolist())
    for node, label, (start, end) in zip(nodes.tolist(), labels, bounds, strict=True):
        member = _Member(snapshot.nodes[node], number, time, partition[label], degrees[start:end])
        yield Published(member.node, _encode(member))
    for name in left:
        yield Published(name, _encode(_Leaver(name, number, time)), gone=True)


def _communities(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[_Community]:
    """No field grows with the membership, so every record fits Kafka."""
    ids = [found.ids[row] for row in rows.tolist()]
    changes = list(map(found.happenings.get, ids))
    return map(
        _Community,
        ids,
        repeat(found.method),
        *map(repeat, _stamp(snapshot)),
        [change.event if change else _CONTINUED for change in changes],
        [change.related if change else () for change in changes],
        found.sizes[rows].tolist(),
        _qualities(snapshot, found, rows),
        _top_members(snapshot, found, rows),
        _attributes(snapshot, found, rows),
        _messages(snapshot, found, rows),
    )


def _top_members(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[list[str]]:
    top = found.top_members[rows]
    names = list(map(snapshot.nodes.__getitem__, top[top >= 0].tolist()))
    ends = np.count_nonzero(top >= 0, axis=1).cumsum().tolist()
    return (names[start:end] for start, end in pairwise([0, *ends]))


def _qualities(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[_Quality]:
    scores = found.cohesion
    figures = scores.conductance.round(6), scores.internal_degree.round(6)
    columns = [column[rows].tolist() for column in (*figures, scores.strong, scores.weak)]
    screened = found.method == "preference" and snapshot.preference_screened
    significant = screened or snapshot.fit.better_than_chance
    return map(_Quality, *columns, repeat(significant))


def _attributes(snapshot: Snapshot, found: Communities, rows: Ints) -> list[dict[str, Summary]]:
    attributes: list[dict[str, Summary]] = [{} for _ in range(len(rows))]
    for name, profile in snapshot.profiles[found.method].items():
        for own, summary in zip(attributes, profile.summaries(rows), strict=True):
            if summary["members"]:
                own[name] = summary
    return attributes


def _messages(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[_Messages]:
    counts, means = found.mail.messages[rows].tolist(), found.mail.betp(rows).round(6)
    betp = (
        dict(zip(snapshot.classes, mean, strict=True)) if count else None
        for count, mean in zip(counts, zip(*means.T.tolist(), strict=True), strict=True)
    )
    return map(_Messages, counts, found.mail.advertising[rows].tolist(), betp)


def _stamp(snapshot: Snapshot) -> tuple[int, float]:
    return snapshot.number, snapshot.time / SECOND
