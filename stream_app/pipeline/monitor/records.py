"""The records of the communities and memberships topics."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import orjson

from engine.arrays import Bools, Ints
from engine.communities.tracking import Event
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.communities import Communities
from stream_app.pipeline.monitor.snapshot import Snapshot, happenings

Record = dict[str, Any]


class Published(NamedTuple):
    key: str
    value: bytes
    """One JSON object."""
    gone: bool = False
    """Whether this is the key's last record: a community died, or a node left."""


def describe(snapshot: Snapshot, found: Communities, rows: Ints) -> list[Record]:
    """The records of these communities. Their size does not grow with the membership."""
    stamp, names, scores, mail = _stamp(snapshot), snapshot.nodes, found.cohesion, found.mail
    events = {event.community: event for event in happenings(found)}
    method, ids = found.method, [found.id(number) for number in found.lineage.ids[rows].tolist()]
    records: list[Record] = [
        {"community": id, "method": method, **stamp, "event": Event.CONTINUED, "related": []}
        for id in ids
    ]
    for record, size in zip(records, found.sizes[rows].tolist(), strict=True):
        if event := events.get(record["community"]):
            record["event"], record["related"] = event.event, event.related
        record["size"] = size

    # Preference communities that are no better than chance are never formed.
    significant = snapshot.fit.better_than_chance or method == "preference"
    figures = scores.conductance.round(6), scores.internal_degree.round(6)
    quality = (column[rows].tolist() for column in (*figures, scores.strong, scores.weak))
    for record, conductance, degree, strong, weak in zip(records, *quality, strict=True):
        record["quality"] = {
            "conductance": conductance,
            "internal_degree": degree,
            "strong": strong,
            "weak": weak,
            "better_than_chance": significant,
        }

    for record, top in zip(records, found.top_members[rows].tolist(), strict=True):
        record["top_members"] = [names[node] for node in top if node >= 0]
        record["attributes"] = {}
    for name, profile in snapshot.profiles[method].items():
        for record, summary in zip(records, profile.summaries(rows), strict=True):
            if summary["members"]:
                record["attributes"][name] = summary

    received = mail.messages[rows], mail.advertising[rows], mail.betp(rows).round(6)
    for record, count, ads, betp in zip(records, *(x.tolist() for x in received), strict=True):
        mean = dict(zip(snapshot.classes, betp, strict=True)) if count else None
        record["messages"] = {"count": count, "advertising": ads, "betp": mean}
    return records


def community_records(snapshot: Snapshot, stirred: Bools) -> Iterator[Published]:
    """A record for each community that had an event, or that has a ``stirred`` member."""
    for found in snapshot.methods:
        cover, lineage = found.cover, found.lineage
        touched = np.isin(lineage.ids, list(lineage.changes))
        touched[cover.communities[(stirred | lineage.moved)[cover.nodes]]] = True
        for record in describe(snapshot, found, np.flatnonzero(touched)):
            yield Published(record["community"], orjson.dumps(record))
        for id, method, event, related, size in happenings(found):
            if event is Event.DIED:
                record = {"community": id, "method": method, **_stamp(snapshot)}
                record |= {"event": event, "related": related, "size": size}
                yield Published(id, orjson.dumps(record), gone=True)


def membership_records(snapshot: Snapshot, nodes: Ints, left: list[str]) -> Iterator[Published]:
    """A record for each of these nodes, and a last one for each that has left."""
    stamp, sugeno, preference = _stamp(snapshot), snapshot.sugeno, snapshot.preference
    partition = [*sugeno.ids, None]
    cover, ids = preference.cover.take(nodes), preference.ids
    memberships = [
        {"community": ids[row], "degree": degree}
        for row, degree in zip(
            cover.communities.tolist(), cover.degrees.round(6).tolist(), strict=True
        )
    ]
    labels, bounds = sugeno.cover.labels[nodes].tolist(), pairwise(cover.offsets.tolist())
    for node, label, (start, end) in zip(nodes.tolist(), labels, bounds, strict=True):
        name, own = snapshot.nodes[node], memberships[start:end]
        record = {"node": name, **stamp, "sugeno": partition[label], "preference": own}
        yield Published(name, orjson.dumps(record))
    for name in left:
        yield Published(name, orjson.dumps({"node": name, **stamp, "deleted": True}), gone=True)


def _stamp(snapshot: Snapshot) -> Record:
    return {"snapshot": snapshot.number, "time": snapshot.time / SECOND}
