"""Endpoints about nodes."""

from itertools import islice

import numpy as np
from pydantic import Field

from stream_app.events.batches import MILLION, SECOND
from stream_app.history.index import Flag, is_named
from stream_app.history.ranking import largest
from stream_app.history.rows import id_of
from stream_app.pipeline.identity import hashes
from stream_app.pipeline.monitor import MessageCounts, Snapshot
from stream_app.web.api.decisions import listed
from stream_app.web.api.query import AsOf, Id, Json, Limited, NotFoundError
from stream_app.web.api.reading import Moment, Reading

_NO_SUCH_NODE = "no node has this id"
_SUBJECTS, _SEARCHED_FOR_SUBJECTS = 10, 1000
_CLOSEST = 10
_STAYS = 200
_UNKNOWN: Json = {"type": None, "received": None, "sent": None, "fused": None}
_UNKNOWN |= {"attributes": {}, "ties": 0, "closest": []}
_COUNTED = {"advertising": Flag.ADVERTISING, "suspect": Flag.SUSPECT}


class NodeQuery(AsOf):
    id: Id


class SearchQuery(Limited):
    q: Id = ""
    """A part of the id, in any case."""
    offset: int = Field(0, ge=0, le=10_000)
    """The `next` of the page before."""


def nodes(reading: Reading, query: SearchQuery) -> Json:
    """The ids in the latest snapshot that contain a text. Counting them all would take too long."""
    end = query.offset + query.limit
    matches = reading.present.search(query.q) if reading.present else iter(())
    names = list(islice(matches, query.offset, end + 1))
    return {"next": end if len(names) > query.limit else None, "items": names[: query.limit]}


def node(reading: Reading, query: NodeQuery) -> Json:
    """A node: its communities then and over time, and what it has sent and received.

    Its type, attributes, ties and counts within the window are known for the latest snapshot only.
    """
    if query.id in reading.storage.erasing:
        raise NotFoundError(_NO_SUCH_NODE)
    ends = is_named("sender", query.id), is_named("receiver", query.id)
    until = reading.until(query.snapshot)
    moment = reading.moment(query.snapshot) if reading.present else None
    number = reading.present.index(query.id) if reading.present else None
    (sent, received), subjects = _messages(reading, *ends, until)
    changes = reading.select(
        """SELECT m.snapshot, time, community, degree, change FROM memberships AS m
        JOIN snapshots USING (snapshot) WHERE node = ? AND m.snapshot <= ? ORDER BY m.number""",
        int(hashes([query.id])[0]),
        reading.latest,
    )
    is_known = number is not None or changes or sent["messages"] or received["messages"]
    later = f"FROM decisions WHERE NOT ({until}) AND ({' OR '.join(ends)}) LIMIT 1"
    if not is_known and not reading.select(later):
        raise NotFoundError(_NO_SUCH_NODE)
    held = _held(changes, moment)
    answer: Json = {
        "node": query.id,
        "sugeno": next((id_of(code) for code in held if code % 2 == 0), None),
        "preference": [
            {"community": id_of(code), "degree": round(degree, 6)}
            for code, degree in held.items()
            if code % 2
        ],
        "stays": _stays(changes),
        "decisions": {"sent": sent, "received": received},
        "subjects": listed(reading, subjects),
        **_UNKNOWN,
    }
    if moment and moment.present and number is not None:
        answer |= _at_present(reading, moment.present.snapshot, number, moment.present.erased)
    return answer


def _messages(
    reading: Reading, sent: str, received: str, until: str
) -> tuple[list[Json], list[int]]:
    """Counts of what it sent and received, and the last decision on each recent subject."""
    counts = []
    for end in (sent, received):
        theirs = f"decisions WHERE {until} AND {end}"
        kinds = reading.select(f"SELECT flags, count(*) FROM {theirs} GROUP BY 1")
        marked = {name: sum(n for flags, n in kinds if flags & f) for name, f in _COUNTED.items()}
        counts.append({"messages": sum(n for _, n in kinds)} | marked)
    limit = min(counts[1]["messages"], _SEARCHED_FOR_SUBJECTS)
    latest = f"SELECT number, subject FROM {theirs} ORDER BY number DESC LIMIT {limit}"
    subjects = f"SELECT max(number) FROM ({latest}) GROUP BY subject ORDER BY 1 DESC"
    return counts, reading.column(f"{subjects} LIMIT {_SUBJECTS}")


def _held(
    changes: list[tuple[int, int, int, float, int]], moment: Moment | None
) -> dict[int, float]:
    """Its degree in each of its communities at that moment, the strongest first."""
    earlier = [row for row in changes if moment and row[0] <= moment.number]
    # A snapshot that stores one of a node's memberships stores them all, in that order.
    last = (row for row in earlier if row[0] == earlier[-1][0])
    return {community: degree for _, _, community, degree, change in last if change >= 0}


def _stays(changes: list[tuple[int, int, int, float, int]]) -> list[Json]:
    stays: list[Json] = []
    lasting: dict[int, Json] = {}
    for snapshot, time, community, _, change in changes:
        when = {"snapshot": snapshot, "time": time / SECOND}
        if change >= 0 and community not in lasting:
            stays.append({"community": id_of(community), "joined": when, "left": None})
            lasting[community] = stays[-1]
        elif change < 0 and community in lasting:
            lasting.pop(community)["left"] = when
    return stays[-_STAYS:]


def _at_present(reading: Reading, snapshot: Snapshot, node: int, erased: set[str]) -> Json:
    frame, (_, others, weights) = reading.frame, snapshot.held.ties_of(np.array([node]))
    fused = None
    if (last := snapshot.fused_of(node)) is not None:
        fused = {
            "decision": frame.name(int(last.decision)) if last.decision else None,
            "betp": dict(
                zip(frame.classes, (np.asarray(last.betp) / MILLION).tolist(), strict=True)
            ),
            "conflict": int(last.conflict) / MILLION,
            "messages": int(last.messages),
            "time": int(last.time) / SECOND,
        }
    closest = ((snapshot.nodes[others[tie]], weights[tie]) for tie in largest(weights, _CLOSEST))
    return {
        "type": snapshot.type_of(node),
        "attributes": snapshot.attributes_of(node),
        "ties": len(others),
        "closest": [
            {"node": name, "weight": round(float(weight), 6)}
            for name, weight in closest
            if name not in erased
        ],
        "received": _in_window(snapshot, snapshot.received, node),
        "sent": _in_window(snapshot, snapshot.sent, node),
        "fused": fused,
    }


def _in_window(snapshot: Snapshot, counts: MessageCounts, node: int) -> Json:
    return {
        "messages": int(counts.messages[node]),
        "advertising": int(counts.harmful[node]),
        "betp": dict(zip(snapshot.classes, counts.betp(node).round(6).tolist(), strict=True)),
    }
