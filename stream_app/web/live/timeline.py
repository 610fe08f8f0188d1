"""The latest births, splits, merges and deaths of communities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import msgspec

from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.communities import Method
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.web.live.layout import Places

Turn = Literal["born", "split", "merged", "died"]
KEPT_EVENTS = 5000
KEPT_SUMMARIES = 1000
EVENTS_A_SNAPSHOT = 500
"""For each method: the largest communities', so that one upheaval doesn't erase all history."""


class Milestone(msgspec.Struct, frozen=True, gc=False):
    snapshot: int
    time: float
    community: str
    method: Method
    event: Turn
    related: tuple[str, ...]
    size: int
    """For a community that died, its last."""


class Summary(msgspec.Struct, frozen=True):
    """How many of each event one method had in one snapshot, listed or not."""

    snapshot: int
    time: float
    method: Method
    events: dict[str, int]


@dataclass(frozen=True, slots=True)
class Timeline:
    """Newest first."""

    events: Sequence[Milestone] = ()
    summaries: Sequence[Summary] = ()

    def extended(self, snapshot: Snapshot, places: Mapping[Method, Places]) -> "Timeline":
        """With a snapshot's events. The last map's ``places`` tell how large the dead were."""
        turns: dict[str, Turn] = {turn: turn for turn in get_args(Turn)}
        when = snapshot.number, snapshot.time / SECOND
        events, summaries = [], []
        for found in snapshot.methods:
            before = places.get(found.method, {})
            own = [
                Milestone(*when, id, method, turns[event], related, size or _size(before, id))
                for id, method, event, related, size in found.happenings.values()
                if event in turns
            ]
            if own:
                counts = Counter[str](one.event for one in own)
                summaries.append(Summary(*when, found.method, dict(counts)))
                events += sorted(own, key=lambda one: -one.size)[:EVENTS_A_SNAPSHOT]
        return Timeline(
            [*events, *self.events][:KEPT_EVENTS], [*summaries, *self.summaries][:KEPT_SUMMARIES]
        )


def _size(places: Places, community: str) -> int:
    return round(places[community][2] ** 2) if community in places else 0
