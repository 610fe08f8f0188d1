"""The records of the communities and memberships topics.

They are built a column at a time, as structs that the garbage collector does not track.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, TypeVar

import msgspec
import numpy as np

from engine.arrays import Bools, Ints
from engine.communities.cores import on_all_cores, side_by_side
from engine.communities.tracking import Event
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.bridges import BridgeFinder, Bridges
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
# Records are written in lots, so that one core can read the graph while another holds the GIL.
# A lot is measured in members, and writing a record takes as long as reading this many.
_LOT, _MEMBERS_A_RECORD = 400_000, 100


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
    records = _Describer(snapshot, found).records(rows) if len(rows) else ()
    return list(map(msgspec.to_builtins, records))


def community_records(snapshot: Snapshot, stirred: Bools) -> list[Published]:
    """A record for each community with an event or a ``stirred`` member, the weightiest first."""
    sugeno, preference = (partial(_lots, snapshot, found, stirred) for found in snapshot.methods)
    first, second = side_by_side(sugeno, preference, snapshot.graph.tie_count)
    records = [*chain.from_iterable(on_all_cores(operator.call, first + second))]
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


def _lots(
    snapshot: Snapshot, found: Communities, stirred: Bools
) -> list[Callable[[], list[Published]]]:
    """Jobs that together write the records of one method's living communities."""
    lineage = found.lineage
    touched = np.isin(lineage.ids, list(lineage.events))
    touched[found.cover.take(np.flatnonzero(stirred | lineage.moved)).communities] = True
    if not len(rows := np.flatnonzero(touched)):
        return []
    lot = np.cumsum(found.sizes[rows] + _MEMBERS_A_RECORD) // _LOT
    published = _Describer(snapshot, found).published
    return [partial(published, some) for some in np.split(rows, np.flatnonzero(np.diff(lot)) + 1)]


class _Describer:
    """Works out once what takes a pass over all nodes. Any thread may then ask for records."""

    def __init__(self, snapshot: Snapshot, found: Communities) -> None:
        self._snapshot, self._found, cover = snapshot, found, found.cover
        self._bridges = BridgeFinder(snapshot.graph, cover)
        shares = 2 * found.leaders.scores / np.maximum(found.cohesion.inner, 1e-300)[:, None]
        self._leaders = TopMembers(found.leaders.members, shares.round(6))
        self._harmful = _harmful_senders(snapshot, found)
        advertising = cover.take(np.flatnonzero(snapshot.advertisers)).communities
        self._advertisers = np.bincount(advertising, minlength=len(found))
        subjects, campaigns, lift = found.subjects, found.campaigns, found.subjects.lift.round(6)
        self._subjects = _subjects(_Subject, subjects, subjects.senders, subjects.messages, lift)
        self._campaigns = _subjects(_Campaign, campaigns, campaigns.senders, campaigns.harmful)

    def published(self, rows: Ints) -> list[Published]:
        return [Published(record.community, _encode(record)) for record in self.records(rows)]

    def records(self, rows: Ints) -> Iterator[_Community]:
        """No field grows with the membership, so every record fits Kafka."""
        snapshot, found = self._snapshot, self._found
        bridges = _bridges(snapshot, found, self._bridges.of(rows))
        ids = _named(found.ids, rows)
        events = [found.events.get(id, ()) for id in ids]
        leaders = list(_members(_Leader, snapshot, self._leaders, rows))
        harmful = _members(_sender, snapshot, self._harmful, rows)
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
            bridges,
            _attributes(snapshot, found, rows),
            self._subjects(rows),
            map(_Received, *_counts(snapshot, found.received, rows)),
            map(_Sent, *_counts(snapshot, found.sent, rows), harmful),
            self._advertisers[rows].tolist(),
            self._campaigns(rows),
            map(_events, events),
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


def _members(
    kind: Callable[..., Item], snapshot: Snapshot, ranking: TopMembers, rows: Ints
) -> Iterator[list[Item]]:
    members, scores = ranking.members[rows], ranking.scores[rows]
    listed = members >= 0
    items = map(kind, _named(snapshot.nodes, members[listed]), scores[listed].tolist())
    return _split(items, listed.sum(axis=1))


def _harmful_senders(snapshot: Snapshot, found: Communities) -> TopMembers:
    harmful = snapshot.sent.harmful if found.sent.harmful.any() else np.empty(0, np.int64)
    senders = np.flatnonzero(harmful)
    cover = found.cover.take(senders)
    top, counts = top_members(cover, len(found), harmful[senders][cover.nodes].astype(np.float64))
    return TopMembers(np.append(senders, -1).astype(np.int32)[top], counts)


def _sender(node: str, harmful: float) -> _Sender:
    return _Sender(node, int(harmful))


def _bridges(snapshot: Snapshot, found: Communities, bridges: Bridges) -> Iterator[list[_Bridge]]:
    others, weights, members = bridges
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
    means = zip(*counts.betp(rows).round(6).T.tolist(), strict=True)
    betp = (dict(zip(snapshot.classes, mean, strict=True)) if any(mean) else None for mean in means)
    return counts.messages[rows].tolist(), counts.harmful[rows].tolist(), betp


def _named(names: Sequence[Item], numbers: Any) -> Sequence[Item]:
    """One call for all lets the processor wait for many names at once. Two more make it a tuple."""
    return operator.itemgetter(*numbers.tolist(), 0, 0)(names)[:-2] if len(numbers) else ()


def _split(items: Iterator[Item], counts: Ints) -> Iterator[list[Item]]:
    """The items in lists of these lengths."""
    ends = counts.cumsum().tolist()
    return map(list(items).__getitem__, map(slice, [0, *ends], ends))


def _stamp(snapshot: Snapshot) -> tuple[int, float]:
    return snapshot.number, snapshot.time / SECOND
