"""The records of the communities and memberships topics.

They are built a column at a time, as structs that the garbage collector does not track.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, repeat
from typing import Any, TypeVar

import msgspec
import numpy as np

from engine.arrays import Bools, Ints
from engine.communities.cores import side_by_side
from engine.communities.tracking import Event
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.bridges import bridges
from stream_app.pipeline.monitor.communities import Communities, Happening, Method, TopMembers
from stream_app.pipeline.monitor.counts import MessageCounts
from stream_app.pipeline.monitor.profiles import Summary
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.pipeline.monitor.subjects import CommunitySubjects

Item = TypeVar("Item")

_encode = msgspec.json.Encoder().encode
_NODES_AT_ONCE = 100_000


class Published(msgspec.Struct, frozen=True, gc=False):
    key: str
    value: bytes
    """One JSON object."""
    gone: bool = False
    """Whether the node has left, so that its key is due a tombstone."""


class _Part(msgspec.Struct, gc=False):
    pass


class _Event(_Part):
    event: Event
    related: Sequence[str]
    members: int


class _Quality(_Part):
    conductance: float
    internal_degree: float
    strong: bool
    weak: bool
    better_than_chance: bool


class _Leader(_Part):
    node: str
    share: float


class _Bridge(_Part):
    community: str
    weight: float
    node: str


class _Subject(_Part):
    subject: str
    senders: int
    messages: int
    lift: float


class _Campaign(_Part):
    subject: str
    accounts: int
    harmful: int


class _Received(_Part):
    count: int
    advertising: int
    betp: dict[str, float] | None


class _Sender(_Part):
    node: str
    harmful: int


class _Sent(_Part):
    count: int
    harmful: int
    betp: dict[str, float] | None
    top: Sequence[_Sender]


class _Head(_Part):
    community: str
    method: Method
    snapshot: int
    time: float
    event: Event
    related: Sequence[str]
    size: int


class _Ended(_Head):
    events: Sequence[_Event]


class _Community(_Head):
    quality: _Quality
    top_members: Sequence[str]
    leaders: Sequence[_Leader]
    bridges: Sequence[_Bridge]
    attributes: dict[str, Summary]
    subjects: Sequence[_Subject]
    messages: _Received
    sent: _Sent
    advertisers: int
    campaigns: Sequence[_Campaign]
    events: Sequence[_Event]


class _Degree(_Part):
    community: str
    degree: float


class _Node(_Part):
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


def community_records(snapshot: Snapshot, stirred: Bools) -> list[Published]:
    """A record for each community with an event or a ``stirred`` member, the weightiest first."""

    def living(found: Communities) -> list[Published]:
        cover, lineage = found.cover, found.lineage
        touched = np.isin(lineage.ids, list(lineage.events))
        touched[cover.communities[(stirred | lineage.moved)[cover.nodes]]] = True
        described = _communities(snapshot, found, np.flatnonzero(touched))
        return [Published(record.community, _encode(record)) for record in described]

    records, weights = [], {}
    both = side_by_side(*(partial(living, found) for found in snapshot.methods))
    for found, own in zip(snapshot.methods, both, strict=True):
        records += own
        for id, (main, *others) in found.events.items():
            weights[id] = -main.members
            if main.event is Event.DIED:
                head = id, found.method, *_stamp(snapshot), main.event, main.related, main.size
                records.append(Published(id, _encode(_Ended(*head, _events([main, *others])))))
    return sorted(records, key=lambda record: weights.get(record.key, 0))


def membership_records(snapshot: Snapshot, nodes: Ints, left: list[str]) -> Iterator[Published]:
    """A last record for each node that has left, and a record for each of these nodes."""
    number, time = _stamp(snapshot)
    for name in left:
        yield Published(name, _encode(_Leaver(name, number, time)), gone=True)
    partition, labels = [*snapshot.sugeno.ids, None], snapshot.sugeno.cover.labels
    for first in range(0, len(nodes), _NODES_AT_ONCE):
        some = nodes[first : first + _NODES_AT_ONCE]
        cover = snapshot.preference.cover.take(some)
        ids = _named(snapshot.preference.ids, cover.communities)
        degrees = _split(map(_Degree, ids, cover.degrees.round(6).tolist()), cover.held)
        names, own = _named(snapshot.nodes, some), _named(partition, labels[some])
        for member in map(_Member, names, repeat(number), repeat(time), own, degrees):
            yield Published(member.node, _encode(member))


def _communities(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[_Community]:
    """No field grows with the membership, so every record fits Kafka."""
    if not len(rows):
        return iter(())
    ids = _named(found.ids, rows)
    events = [found.events.get(id, ()) for id in ids]
    shares = 2 * found.leaders.scores / np.maximum(found.cohesion.inner, 1e-300)[:, None]
    leaders = list(
        _members(_Leader, snapshot, TopMembers(found.top_members, shares.round(6)), rows)
    )
    subjects, campaigns, cover = found.subjects, found.campaigns, found.cover
    advertisers = np.bincount(
        cover.communities[snapshot.advertisers[cover.nodes]], None, len(found)
    )
    lift = subjects.lift.round(6)
    return map(
        _Community,
        ids,
        repeat(found.method),
        *map(repeat, _stamp(snapshot)),
        (own[0].event if own else Event.CONTINUED for own in events),
        (own[0].related if own else () for own in events),
        found.sizes[rows].tolist(),
        _qualities(snapshot, found, rows),
        ([leader.node for leader in own] for own in leaders),
        leaders,
        _bridges(snapshot, found, rows),
        _attributes(snapshot, found, rows),
        _subjects(_Subject, subjects, rows, subjects.senders, subjects.messages, lift),
        map(_Received, *_counts(snapshot, found.received, rows)),
        map(_Sent, *_counts(snapshot, found.sent, rows), _harmful_senders(snapshot, found, rows)),
        advertisers[rows].tolist(),
        _subjects(_Campaign, campaigns, rows, campaigns.senders, campaigns.harmful),
        map(_events, events),
    )


def _events(happenings: Sequence[Happening]) -> list[_Event]:
    return [_Event(each.event, each.related, each.members) for each in happenings]


def _qualities(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[_Quality]:
    scores = found.cohesion
    figures = scores.conductance.round(6), scores.internal_degree.round(6)
    columns = [column[rows].tolist() for column in (*figures, scores.strong, scores.weak)]
    screened = found.method == "preference" and snapshot.preference_screened
    significant = screened or snapshot.fit.better_than_chance
    return map(_Quality, *columns, repeat(significant))


def _members(
    kind: Callable[..., Item], snapshot: Snapshot, ranking: TopMembers, rows: Ints
) -> Iterator[list[Item]]:
    members, scores = ranking.members[rows], ranking.scores[rows]
    listed = members >= 0
    items = map(kind, _named(snapshot.nodes, members[listed]), scores[listed].tolist())
    return _split(items, listed.sum(axis=1))


def _harmful_senders(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[list[_Sender]]:
    if not found.sent.harmful[rows].any():
        return repeat([])
    top = found.ranked(snapshot.sent.harmful[found.cover.nodes].astype(np.float64), above=0)
    return _members(lambda node, harmful: _Sender(node, int(harmful)), snapshot, top, rows)


def _bridges(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[list[_Bridge]]:
    others, weights, members = bridges(snapshot.graph, found.cover, rows)
    listed = others >= 0
    ids, names = _named(found.ids, others[listed]), _named(snapshot.nodes, members[listed])
    return _split(map(_Bridge, ids, weights[listed].round(6).tolist(), names), listed.sum(axis=1))


def _attributes(snapshot: Snapshot, found: Communities, rows: Ints) -> list[dict[str, Summary]]:
    attributes: list[dict[str, Summary]] = [{} for _ in range(len(rows))]
    for name, profile in snapshot.profiles[found.method].items():
        shaped = snapshot.shaping.get(name) if found.method == "sugeno" else None
        shares = [0.0] * len(rows) if shaped is None else shaped[rows].round(6).tolist()
        for own, summary, share in zip(attributes, profile.summaries(rows), shares, strict=True):
            if summary["members"]:
                own[name] = summary | {"shaped": share}
    return attributes


def _subjects(
    kind: Callable[..., Item], subjects: CommunitySubjects, rows: Ints, *columns: Any
) -> Iterator[list[Item]]:
    items = list(map(kind, subjects.subject, *(column.tolist() for column in columns)))
    starts, stops = (subjects.community.searchsorted(each).tolist() for each in (rows, rows + 1))
    return map(items.__getitem__, map(slice, starts, stops))


def _counts(snapshot: Snapshot, counts: MessageCounts, rows: Ints) -> tuple[Any, Any, Any]:
    """The messages, the harmful ones, and the mean BetP if any had evidence."""
    means = zip(*counts.betp(rows).round(6).T.tolist(), strict=True)
    betp = (dict(zip(snapshot.classes, mean, strict=True)) if any(mean) else None for mean in means)
    return counts.messages[rows].tolist(), counts.harmful[rows].tolist(), betp


def _named(names: Sequence[Item], numbers: Any) -> list[Item]:
    return list(map(names.__getitem__, numbers.tolist()))


def _split(items: Iterator[Item], counts: Ints) -> Iterator[list[Item]]:
    """The items in lists of these lengths."""
    listed = list(items)
    return (listed[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()]))


def _stamp(snapshot: Snapshot) -> tuple[int, float]:
    return snapshot.number, snapshot.time / SECOND
