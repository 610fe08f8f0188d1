"""Communities whose ``died`` record is still on the compacted topic.

Ids are never reused, so without tombstones the topic would grow for ever. A tombstone lets Kafka
drop the record, and so it waits until a consumer that was away has had time to read that. The
wait is in real time, since a backlog hurries event time on.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.communities.tracking import Event
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.pipeline.monitor.tally import Tally

# After a long downtime all are due together, and one transaction should not have to hold them.
_MOST_AT_ONCE = 100_000


@dataclass(frozen=True, slots=True)
class Dead:
    since: Tally
    """The real time of each death, by twice the id's number plus its method's place."""

    @classmethod
    def none(cls) -> Self:
        return cls(Tally.empty(1))

    def advanced(self, snapshot: Snapshot, now: int, kept: int) -> tuple[Self, list[str]]:
        """With the snapshot's deaths, and without those due a tombstone, which it names."""
        due = self.since.keys[self.since.values[:, 0] <= now - kept][:_MOST_AT_ONCE]
        died = [
            2 * number + place
            for place, found in enumerate(snapshot.methods)
            for number, change in found.lineage.changes.items()
            if change.event is Event.DIED
        ]
        since = self.since.updated(Tally(due, np.zeros((len(due), 1), np.int64)))
        since += Tally.summed(np.array(died, np.int64), np.full((len(died), 1), now))
        return type(self)(since), [snapshot.methods[key % 2].id(key // 2) for key in due.tolist()]
