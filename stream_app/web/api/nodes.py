"""Endpoints about nodes."""

from itertools import islice
from typing import Literal

from pydantic import Field

from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.web.api.decisions import listed, message_frame, verdict
from stream_app.web.api.query import Json, Limited, NotFoundError, Paged, Query
from stream_app.web.live import LiveView
from stream_app.web.live.atlas import RANKED
from stream_app.web.live.ranking import largest
from stream_app.web.live.recent import End, Flag, Selection

_SUBJECTS = 10
_CLOSEST = 10
_RECENT_SCOPES: dict[str, tuple[End, Flag]] = {
    "recent": ("receiver", "advertising"),
    "senders": ("sender", "advertising"),
    "suspects": ("sender", "suspect"),
}


class NodeQuery(Query):
    id: str


class SearchQuery(Limited):
    q: str = ""
    offset: int = Field(0, ge=0, le=10_000)


class FloodedQuery(Paged):
    scope: Literal["window", "recent", "senders", "suspects"] = "window"


def nodes(view: LiveView, query: SearchQuery) -> Json:
    """There is no total: counting every match of one letter would take too long."""
    end, names = query.offset + query.limit, []
    if atlas := view.atlas:
        matches = islice(atlas.directory.search(query.q), query.offset, end + 1)
        names = [atlas.snapshot.nodes[node] for node in matches]
    return {"next": end if len(names) > query.limit else None, "items": names[: query.limit]}


def node(view: LiveView, query: NodeQuery) -> Json:
    recent, atlas = view.traffic()[0], view.atlas
    number = atlas.snapshot.index(query.id) if atlas else None
    if number is None and not recent.select(Selection(node=query.id), None, 0)[0]:
        raise NotFoundError("no node has this id")
    answer: Json = {
        "node": query.id,
        "type": None,
        "attributes": {},
        "sugeno": None,
        "preference": [],
        "ties": 0,
        "closest": [],
        "received": None,
        "fused": None,
        "subjects": listed(view, recent.fused(query.id, _SUBJECTS)),
    }
    if atlas and number is not None:
        answer |= _in_snapshot(view, atlas.snapshot, number)
    return answer


def flooded(view: LiveView, query: FloodedQuery) -> Json:
    if query.scope != "window":
        return _flooded_lately(view, query, *_RECENT_SCOPES[query.scope])
    if not (atlas := view.atlas):
        return query.page([], 0)
    snapshot = atlas.snapshot
    items = [
        {
            "node": snapshot.nodes[node],
            "advertising": int(snapshot.mail.advertising[node]),
            "messages": int(snapshot.mail.messages[node]),
            "sugeno": next(iter(snapshot.sugeno.of(node)), None),
        }
        for node in atlas.flooded[query.window].tolist()
    ]
    return query.page(items, len(atlas.flooded))


def _flooded_lately(view: LiveView, query: Paged, end: End, flag: Flag) -> Json:
    recent = view.traffic()[0]
    places, messages, advertising = recent.tally(end, flag)
    ranked = largest(advertising, RANKED)
    ranked = ranked[advertising[ranked] > 0]
    items = [
        {
            "node": recent.name(end, int(places[row])),
            "advertising": int(advertising[row]),
            "messages": int(messages[row]),
        }
        for row in ranked[query.window].tolist()
    ]
    return query.page(items, len(ranked))


def _in_snapshot(view: LiveView, snapshot: Snapshot, node: int) -> Json:
    graph, mail = snapshot.graph, snapshot.mail
    ties = slice(graph.indptr[node], graph.indptr[node + 1])
    others, weights = graph.indices[ties], graph.weights[ties]
    fused = None
    if (last := snapshot.fused_of(node)) is not None:
        fused = verdict(message_frame(view), last.decision, last.betp, last.conflict)
        fused |= {"messages": int(last.messages), "time": int(last.time) / SECOND}
    return {
        "type": snapshot.type_of(node),
        "attributes": snapshot.attributes_of(node),
        "sugeno": next(iter(snapshot.sugeno.of(node)), None),
        "preference": [
            {"community": community, "degree": round(degree, 6)}
            for community, degree in snapshot.preference.of(node).items()
        ],
        "ties": len(others),
        "closest": [
            {"node": snapshot.nodes[others[tie]], "weight": round(float(weights[tie]), 6)}
            for tie in largest(weights, _CLOSEST)
        ],
        "received": {
            "messages": int(mail.messages[node]),
            "advertising": int(mail.advertising[node]),
            "betp": dict(zip(snapshot.classes, mail.betp(node).round(6).tolist(), strict=True)),
        },
        "fused": fused,
    }
