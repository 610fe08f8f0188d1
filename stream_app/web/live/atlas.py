"""A snapshot made ready for reading: whatever is too slow to work out for each request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import orjson

from engine.arrays import Floats, Ints
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.communities import Communities, Method
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.web.live.directory import Directory
from stream_app.web.live.layout import Places, arrange
from stream_app.web.live.ranking import largest

MAPPED = 10_000
"""The most communities that a map shows: the largest."""
RANKED = 1000
"""The length of a ranking by advertising."""
_LINKS_EACH = 3
_SAMPLED_TIES = 200_000


@dataclass(frozen=True, slots=True)
class Map:
    """One method's communities, laid out."""

    places: Places
    encoded: bytes
    """The answer of ``/api/map``."""

    @classmethod
    def drawn(cls, snapshot: Snapshot, found: Communities, before: Places) -> Self:
        rows = largest(found.sizes, MAPPED)
        ids = [found.ids[row] for row in rows.tolist()]
        pairs, strengths = _links(found, rows)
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
            "messages": found.mail.messages[rows],
            "advertising": found.mail.advertising[rows],
            "betp": found.mail.betp(rows).round(3),
            "links": pairs,
            "strengths": strengths.round(3),
        }
        places = dict(zip(ids, zip(*circles.T.tolist(), strict=True), strict=True))
        return cls(places, orjson.dumps(columns, option=orjson.OPT_SERIALIZE_NUMPY))


@dataclass(frozen=True, slots=True)
class Atlas:
    snapshot: Snapshot
    summary: Mapping[str, object]
    maps: Mapping[Method, Map]
    directory: Directory
    flooded: Ints
    """The nodes that received the most advertising, the most first."""

    @classmethod
    def of(
        cls, snapshot: Snapshot, places: Mapping[Method, Places], previous: "Atlas | None"
    ) -> Self:
        maps = {
            found.method: Map.drawn(snapshot, found, places.get(found.method, {}))
            for found in snapshot.methods
        }
        same_nodes = previous is not None and previous.directory.names is snapshot.nodes
        directory = previous.directory if previous and same_nodes else Directory(snapshot.nodes)
        advertising = snapshot.mail.advertising
        flooded = largest(advertising, RANKED)
        return cls(snapshot, _summary(snapshot), maps, directory, flooded[advertising[flooded] > 0])

    def communities(self, method: Method) -> Communities:
        return self.snapshot.sugeno if method == "sugeno" else self.snapshot.preference


def _summary(snapshot: Snapshot) -> dict[str, object]:
    methods = {
        found.method: {"communities": len(found), "modularity": round(found.modularity, 6)}
        for found in snapshot.methods
    }
    return {
        "number": snapshot.number,
        "time": snapshot.time / SECOND,
        "nodes": len(snapshot.nodes),
        "ties": snapshot.graph.tie_count,
        "sugeno": methods["sugeno"] | snapshot.fit._asdict(),
        "preference": methods["preference"],
    }


def _links(found: Communities, rows: Ints) -> tuple[Ints, Floats]:
    """Each mapped community's strongest partners, from an even sample of the ties.

    Returns pairs of positions in ``rows``, and each pair's share of the first one's ties.
    """
    graph, count = found.graph, max(len(rows), 1)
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
    order = np.lexsort((-share, source))
    strongest = order[np.arange(len(order)) - source.searchsorted(source) < _LINKS_EACH]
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
