"""The map of one method's communities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from engine.arrays import Floats, Ints
from engine.communities.graph import Graph
from stream_app.history.layout import Places, arrange
from stream_app.history.ranking import first_of_each, largest
from stream_app.pipeline.monitor import Communities, Snapshot

MAPPED = 10_000
"""The most communities that a map shows: the largest."""
_LINKS_EACH = 3
_SAMPLED_TIES = 200_000


def draw_map(snapshot: Snapshot, found: Communities, before: Places) -> tuple[bytes, Places]:
    """The answer of ``/api/map``, and where the next map should leave each community."""
    rows = largest(found.sizes, MAPPED)
    ids = [found.ids[row] for row in rows.tolist()]
    pairs, strengths = _links(snapshot.graph, found, rows)
    circles = arrange(ids, found.sizes[rows], before, _neighbours(found, ids, pairs, before))
    x, y = np.ascontiguousarray(circles[:, :2].T).round(2)
    columns = {
        "snapshot": snapshot.number,
        "method": found.method,
        "total": len(found),
        "community": ids,
        "x": x,
        "y": y,
        "size": found.sizes[rows],
        "messages": found.received.messages[rows],
        "advertising": found.received.harmful[rows],
        "betp": found.received.betp(rows).round(3),
        "sent": found.sent.messages[rows],
        "sent_harmful": found.sent.harmful[rows],
        "links": pairs,
        "strengths": strengths.round(3),
    }
    places = dict(zip(ids, zip(*circles.T.tolist(), strict=True), strict=True))
    return orjson.dumps(columns, option=orjson.OPT_SERIALIZE_NUMPY), places


def places_of(drawn: dict[str, Any]) -> Places:
    """Where a stored map has its communities."""
    circles = zip(drawn["x"], drawn["y"], np.sqrt(drawn["size"]).tolist(), strict=True)
    return dict(zip(drawn["community"], circles, strict=True))


def _links(graph: Graph, found: Communities, rows: Ints) -> tuple[Ints, Floats]:
    """Each mapped community's strongest partners, from an even sample of the ties.

    Returns pairs of positions in ``rows``, and each pair's share of the first one's ties.
    """
    count = max(len(rows), 1)
    position = np.full(len(found) + 1, -1)  # The last is for the label -1, no community.
    position[rows] = np.arange(len(rows))
    of_node = position[found.cover.labels]
    stride = len(graph.indices) // _SAMPLED_TIES + 1
    source = np.repeat(of_node, np.diff((graph.indptr + stride - 1) // stride))
    target, weight = of_node[graph.indices[::stride]], graph.weights[::stride]
    volume = np.bincount(source + 1, weight, count + 1)[1:]
    across = (source != target) & (source >= 0) & (target >= 0)
    pairs, pair = np.unique(source[across] * count + target[across], return_inverse=True)
    source, target = np.divmod(pairs, count)
    share = np.bincount(pair, weight[across]) / volume[source]
    strongest = first_of_each(source, share, _LINKS_EACH)
    return np.column_stack([source[strongest], target[strongest]]), share[strongest]


def _neighbours(
    found: Communities, ids: Sequence[str], pairs: Ints, before: Places
) -> dict[int, list[int]]:
    """Beside whom each newcomer belongs: those it split from, then those it is tied to."""
    position = {id: place for place, id in enumerate(ids)}
    near: dict[int, list[int]] = {}
    for place, id in enumerate(ids):
        if id not in before:
            kin = found.happenings[id].related if id in found.happenings else ()
            near[place] = [position[other] for other in kin if other in position]
    for source, target in pairs[np.isin(pairs[:, 0], list(near))].tolist():
        near[source].append(target)
    return near
