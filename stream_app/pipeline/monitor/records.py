"""The records of the communities and memberships topics.

They are built a column at a time, as structs that the garbage collector does not track.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import repeat
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
import numpy as np

from engine.arrays import Bools, Ints
from engine.communities.cores import side_by_side
from engine.communities.graph import Graph
from engine.communities.tracking import Event
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.bridges import Bridges, bridges
from stream_app.pipeline.monitor.communities import (
    Communities,
    Happening,
    Method,
    TopMembers,
    top_members,
)
from stream_app.pipeline.monitor.counts import MessageCounts
from stream_app.pipeline.monitor.profiles import Summary
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.pipeline.monitor.subjects import CommunitySubjects

Item = TypeVar("Item")

_encode = msgspec.json.Encoder().encode
_NODES_AT_ONCE = 100_000
_RECORDS_AT_ONCE = 500
"""So many stay in the processor's cache."""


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
    betp: object


class _Sender(_Part):
    node: str
    harmful: int


class _Sent(_Part):
    count: int
    harmful: int
    betp: object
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


class Selection(NamedTuple):
    """Some of one method's communities, and that part of their records which reads the graph."""

    rows: Ints
    bridges: Bridges

    @classmethod
    def of(cls, graph: Graph, found: Communities, rows: Ints) -> Self:
        return cls(rows, bridges(graph, found.cover, np.ascontiguousarray(rows, np.int64)))

    @classmethod
    def changed(cls, graph: Graph, found: Communities, stirred: Bools) -> Self:
        """Those with an event, or a member that has moved or is ``stirred``."""
        lineage = found.lineage
        touched = np.isin(lineage.ids, list(lineage.events))
        touched[found.cover.take(np.flatnonzero(stirred | lineage.moved)).communities] = True
        return cls.of(graph, found, np.flatnonzero(touched))


def describe(snapshot: Snapshot, found: Communities, rows: Ints) -> list[dict[str, Any]]:
    """The records of these communities, as plain data."""
    records = _records(snapshot, found, Selection.of(snapshot.graph, found, rows))
    return list(map(msgspec.to_builtins, records))


def community_records(snapshot: Snapshot, sugeno: Selection, stirred: Bools) -> list[Published]:
    """A record for each community that has changed or died, the weightiest first.

    One core writes the Sugeno communities while another reads the graph for the others.
    """

    def published(found: Communities, chosen: Selection) -> list[Published]:
        return [Published(r.community, _encode(r)) for r in _records(snapshot, found, chosen)]

    records, preference = side_by_side(
        partial(published, snapshot.sugeno, sugeno),
        partial(Selection.changed, snapshot.graph, snapshot.preference, stirred),
        snapshot.graph.tie_count,
    )
    records += published(snapshot.preference, preference)
    weights = {}
    for found in snapshot.methods:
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


def _records(snapshot: Snapshot, found: Communities, chosen: Selection) -> Iterator[_Community]:
    if len(chosen.rows):
        describer = _Describer(snapshot, found)
        for first in range(0, len(chosen.rows), _RECORDS_AT_ONCE):
            lot = slice(first, first + _RECORDS_AT_ONCE)
            yield from describer.records(chosen.rows[lot], chosen.bridges.part(lot))


class _Describer:
    """Works out once what takes a pass over all nodes."""

    def __init__(self, snapshot: Snapshot, found: Communities) -> None:
        self._snapshot, self._found, cover = snapshot, found, found.cover
        shares = 2 * found.leaders.scores / np.maximum(found.cohesion.inner, 1e-300)[:, None]
        self._leaders = TopMembers(found.leaders.members, shares.round(6))
        self._harmful = _harmful_senders(snapshot, found)
        advertising = cover.take(np.flatnonzero(snapshot.advertisers)).communities
        self._advertisers = np.bincount(advertising, minlength=len(found))
        subjects, campaigns, lift = found.subjects, found.campaigns, found.subjects.lift.round(6)
        self._subjects = _subjects(_Subject, subjects, subjects.senders, subjects.messages, lift)
        self._campaigns = _subjects(_Campaign, campaigns, campaigns.senders, campaigns.harmful)

    def records(self, rows: Ints, links: Bridges) -> Iterator[_Community]:
        """No field grows with the membership, so every record fits Kafka."""
        snapshot, found = self._snapshot, self._found
        ids = _named(found.ids, rows)
        events = [found.events.get(id, ()) for id in ids]
        leaders, shares, counts = _ranked(snapshot, self._leaders, rows)
        senders, harm, harm_counts = _ranked(snapshot, self._harmful, rows)
        harmful = _split(map(_Sender, senders, map(int, harm)), harm_counts)
        return map(
            _Community,
            ids,
            repeat(found.method),
            *map(repeat, _stamp(snapshot)),
            (own[0].event if own else Event.CONTINUED for own in events),
            (own[0].related if own else () for own in events),
            found.sizes[rows].tolist(),
            _qualities(snapshot, found, rows),
            _split(leaders, counts),
            _split(map(_Leader, leaders, shares), counts),
            _bridges(snapshot, found, links),
            _attributes(snapshot, found, rows),
            self._subjects(rows),
            map(_Received, *_counts(snapshot, found.received, rows)),
            map(_Sent, *_counts(snapshot, found.sent, rows), harmful),
            self._advertisers[rows].tolist(),
            self._campaigns(rows),
            (_events(own) if own else () for own in events),
        )


def _events(happenings: Sequence[Happening]) -> list[_Event]:
    return [_Event(each.event, each.related, each.members) for each in happenings]


def _qualities(snapshot: Snapshot, found: Communities, rows: Ints) -> Iterator[_Quality]:
    scores = found.cohesion
    figures = scores.conductance[rows].round(6), scores.internal_degree[rows].round(6)
    columns = [column.tolist() for column in (*figures, scores.strong[rows], scores.weak[rows])]
    screened = found.method == "preference" and snapshot.preference_screened
    significant = screened or snapshot.fit.better_than_chance
    return map(_Quality, *columns, repeat(significant))


def _ranked(
    snapshot: Snapshot, ranking: TopMembers, rows: Ints
) -> tuple[Sequence[str], list[float], Ints]:
    """The names and the scores in these rows, and how many each row has."""
    members, scores = ranking.members[rows], ranking.scores[rows]
    listed = members >= 0
    return _named(snapshot.nodes, members[listed]), scores[listed].tolist(), listed.sum(axis=1)


def _harmful_senders(snapshot: Snapshot, found: Communities) -> TopMembers:
    harmful = snapshot.sent.harmful if found.sent.harmful.any() else np.empty(0, np.int64)
    senders = np.flatnonzero(harmful)
    cover = found.cover.take(senders)
    top, counts = top_members(cover, len(found), harmful[senders][cover.nodes].astype(np.float64))
    return TopMembers(np.append(senders, -1).astype(np.int32)[top], counts)


def _bridges(snapshot: Snapshot, found: Communities, links: Bridges) -> Iterator[list[_Bridge]]:
    others, weights, members = links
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
    kind: Callable[..., Item], subjects: CommunitySubjects, *columns: Any
) -> Callable[[Ints], Iterator[list[Item]]]:
    items = list(map(kind, subjects.subject, *(column.tolist() for column in columns)))

    def of(rows: Ints) -> Iterator[list[Item]]:
        starts, stops = (subjects.community.searchsorted(at).tolist() for at in (rows, rows + 1))
        return map(items.__getitem__, map(slice, starts, stops))

    return of


def _counts(snapshot: Snapshot, counts: MessageCounts, rows: Ints) -> tuple[Any, Any, Any]:
    """The messages, the harmful ones, and the mean BetP if any had evidence."""
    means = counts.betp(rows).round(6)
    betp = [*map(_by_class(snapshot.classes), *means.T.tolist())]
    for row in np.flatnonzero(~means.any(axis=1)).tolist():
        betp[row] = None
    return counts.messages[rows].tolist(), counts.harmful[rows].tolist(), betp


@cache
def _by_class(classes: tuple[str, ...]) -> Callable[..., object]:
    """Makes an object with a value for each class, much sooner than ``dict`` does."""
    names = {f"f{position}": name for position, name in enumerate(classes)}
    return msgspec.defstruct("ByClass", [*names], rename=names, gc=False)


def _named(names: Sequence[Item], numbers: Any) -> Sequence[Item]:
    """One call for all lets the processor wait for many names at once. Two more make it a tuple."""
    return operator.itemgetter(*numbers.tolist(), 0, 0)(names)[:-2] if len(numbers) else ()


def _split(items: Iterable[Item], counts: Ints) -> Iterator[list[Item]]:
    """The items in lists of these lengths."""
    ends = counts.cumsum().tolist()
    return map(list(items).__getitem__, map(slice, [0, *ends], ends))


def _stamp(snapshot: Snapshot) -> tuple[int, float]:
    return snapshot.number, snapshot.time / SECOND
