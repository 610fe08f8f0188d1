"""Endpoints about communities."""

from typing import Literal

import msgspec
import numpy as np

from engine.arrays import Ints
from stream_app.pipeline.monitor.communities import Communities, Method
from stream_app.pipeline.monitor.profiles import Spread
from stream_app.pipeline.monitor.records import describe
from stream_app.web.api.query import Json, NotFoundError, Paged, Query
from stream_app.web.live import LiveView
from stream_app.web.live.atlas import Atlas
from stream_app.web.live.ranking import largest
from stream_app.web.live.timeline import Turn

_OVERLAPS = 8


class MapQuery(Query):
    method: Method = "sugeno"


class CommunitiesQuery(Paged):
    method: Method = "sugeno"
    sort: Literal["size", "advertising"] = "size"


class CommunityQuery(Query):
    id: str


class MembersQuery(Paged):
    community: str


class TimelineQuery(Paged):
    method: Method | None = None
    event: Turn | None = None
    community: str | None = None
    snapshot: int | None = None


def community_map(view: LiveView, query: MapQuery) -> bytes:
    return _atlas(view).maps[query.method].encoded


def communities(view: LiveView, query: CommunitiesQuery) -> Json:
    if not (atlas := view.atlas):
        return query.page([], 0)
    found = atlas.communities(query.method)
    measure = found.sizes if query.sort == "size" else found.mail.advertising
    rows = largest(measure, query.end)[query.window]
    return query.page(describe(atlas.snapshot, found, rows), len(found))


def community(view: LiveView, query: CommunityQuery) -> Json:
    atlas = _atlas(view)
    found, row = _locate(atlas, query.id)
    members = _nodes(found, np.flatnonzero(found.cover.communities == row))
    overlaps = {
        other.method: _overlaps(members, other, row if other is found else None)
        for other in atlas.snapshot.methods
    }
    network = {
        name: _pooled(profile)
        for name, profile in atlas.snapshot.profiles["sugeno"].items()
        if isinstance(profile, Spread)
    }
    record = describe(atlas.snapshot, found, np.array([row]))[0]
    return record | {"overlaps": overlaps, "network": network}


def members(view: LiveView, query: MembersQuery) -> Json:
    atlas = _atlas(view)
    found, row = _locate(atlas, query.community)
    snapshot, inner = atlas.snapshot, found.cohesion.member_inner
    entries = np.flatnonzero(found.cover.communities == row)
    shown = entries[largest(inner[entries], query.end)[query.window]]
    items = [
        {
            "node": snapshot.nodes[node],
            "degree": round(float(found.cover.degrees[entry]), 6),
            "weight": round(float(inner[entry]), 6),
            "messages": int(snapshot.mail.messages[node]),
            "advertising": int(snapshot.mail.advertising[node]),
        }
        for entry, node in zip(shown.tolist(), _nodes(found, shown).tolist(), strict=True)
    ]
    return query.page(items, len(entries))


def timeline(view: LiveView, query: TimelineQuery) -> Json:
    history = view.timeline
    events = [
        one
        for one in history.events
        if query.method in (None, one.method)
        and query.event in (None, one.event)
        and query.snapshot in (None, one.snapshot)
        and query.community in (None, one.community)
    ]
    summaries = [one for one in history.summaries if query.method in (None, one.method)]
    page = query.page(msgspec.to_builtins(events[query.window]), len(events))
    return page | {"snapshots": msgspec.to_builtins(summaries)}


def _atlas(view: LiveView) -> Atlas:
    if not (atlas := view.atlas):
        raise NotFoundError("there is no snapshot of the communities yet")
    return atlas


def _locate(atlas: Atlas, community: str) -> tuple[Communities, int]:
    for found in atlas.snapshot.methods:
        if community in found.rows:
            return found, found.rows[community]
    raise NotFoundError("no living community has this id")


def _pooled(spread: Spread) -> Json:
    """An attribute over all communities of a partition, to compare one of them with."""
    shares = spread.members / max(spread.members.sum(), 1)
    mean = float(shares @ spread.mean)
    variance = float(shares @ (spread.deviation**2 + (spread.mean - mean) ** 2))
    return {"mean": round(mean, 6), "deviation": round(variance**0.5, 6)}


def _nodes(found: Communities, entries: Ints) -> Ints:
    return found.cover.offsets.searchsorted(entries, "right") - 1


def _overlaps(members: Ints, other: Communities, own_row: int | None) -> list[Json]:
    """The communities of one method that share the most of these members."""
    shared = np.bincount(other.cover.take(members).communities, minlength=len(other))
    if own_row is not None:
        shared[own_row] = 0
    return [
        {"community": other.ids[row], "shared": int(shared[row]), "size": int(other.sizes[row])}
        for row in largest(shared, _OVERLAPS).tolist()
        if shared[row]
    ]
