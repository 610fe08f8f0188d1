"""The latest births, splits, merges and deaths of communities."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import msgspec

from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor.communities import Method
from stream_app.pipeline.monitor.snapshot import Happening, Snapshot
from stream_app.web.live.layout import Place

Turn = Literal["born", "split", "merged", "died"]
KEPT_EVENTS = 5000
KEPT_TALLIES = 1000
EVENTS_A_SNAPSHOT = 500
"""For each method: the largest communities', so that one upheaval doesn't erase all history."""


class Milestone(msgspec.Struct, frozen=True):
    snapshot: int
    time: float
    community: str
    method: Method
    event: Turn
    related: list[str]
    size: int
    """For a community that died, its last."""


class Tally(msgspec.Struct, frozen=True):
    """How many of each event one method had in one snapshot, listed or not."""

    snapshot: int
    time: float
    method: Method
    events: dict[str, int]


@dataclass(frozen=True, slots=True)
class Timeline:
    """Newest first."""

    events: Sequence[Milestone] = ()
    tallies: Sequence[Tally] = ()

    def extended(
        self,
        snapshot: Snapshot,
        news: Sequence[Happening],
        places: Mapping[Method, Mapping[str, Place]],
    ) -> "Timeline":
        """With a snapshot's events. The last map's ``places`` tell how large the dead were."""
        turns: dict[str, Turn] = {turn: turn for turn in get_args(Turn)}
        when = snapshot.number, snapshot.time / SECOND
        events, tallies = [], []
        for method in get_args(Method):
            before = places.get(method, {})
            own = [
                Milestone(*when, name, method, turns[event], related, size or _size(before, name))
                for name, of, event, related, size in news
                if of == method and event in turns
            ]
            if own:
                tallies.append(Tally(*when, method, dict(Counter(one.event for one in own))))
                events += sorted(own, key=lambda one: -one.size)[:EVENTS_A_SNAPSHOT]
        return Timeline(
            [*events, *self.events][:KEPT_EVENTS], [*tallies, *self.tallies][:KEPT_TALLIES]
        )


def _size(places: Mapping[str, Place], community: str) -> int:
    return round(places[community][2] ** 2) if community in places else 0
