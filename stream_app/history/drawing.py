"""A community's best-connected members and their strongest ties, few enough to draw."""

from collections.abc import Collection
from typing import Any

import numpy as np

from engine.arrays import Ints
from engine.pairs import joined
from stream_app.history.ranking import first_of_each
from stream_app.pipeline.monitor import Communities, Snapshot

MEMBERS = 40
_TIES_EACH = 4


def drawings(
    snapshot: Snapshot, found: Communities, rows: Ints, hidden: Collection[str] = ()
) -> dict[int, dict[str, Any]]:
    """By row, the ``nodes`` of each of these communities, each with its ``ties``."""
    if not len(rows):
        return {}
    cover, inner = found.cover, found.cohesion.member_inner
    entries = np.flatnonzero(np.isin(cover.communities, rows))
    entries = entries[first_of_each(cover.communities[entries], inner[entries], MEMBERS)]
    nodes = cover.offsets.searchsorted(entries, "right") - 1
    own = cover.communities[entries].astype(np.int64)

    source, target, weights = snapshot.held.ties_of(nodes)
    inside = np.flatnonzero(np.isin(joined(own[source], target), joined(own, nodes)))
    strongest = inside[first_of_each(source[inside], weights[inside], _TIES_EACH)]

    members: list[dict[str, Any]] = [
        {"node": snapshot.nodes[node], "weight": weight, "harmful": harmful, "ties": []}
        for node, weight, harmful in zip(
            nodes.tolist(),
            inner[entries].round(3).tolist(),
            snapshot.sent.harmful[nodes].tolist(),
            strict=True,
        )
    ]
    for member, other in zip(source[strongest].tolist(), target[strongest].tolist(), strict=True):
        if snapshot.nodes[other] not in hidden:
            members[member]["ties"].append(snapshot.nodes[other])
    drawn: dict[int, dict[str, Any]] = {
        row: {"snapshot": snapshot.number, "nodes": []} for row in rows.tolist()
    }
    for row, one in zip(own.tolist(), members, strict=True):
        if one["node"] not in hidden:
            drawn[row]["nodes"].append(one)
    return drawn
