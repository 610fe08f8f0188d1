"""What a snapshot takes over from the one before."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.communities.tracking import Lineage
from stream_app.pipeline.monitor.communities import METHODS, Method
from stream_app.pipeline.monitor.counts import CommunityCounts
from stream_app.pipeline.monitor.snapshot import Fit, Snapshot


@dataclass(frozen=True, slots=True, eq=False)
class Basis:
    """It holds no graph, so the earlier one's memory is free while communities are sought."""

    number: int
    fit: Fit
    slots: Ints
    crisp: dict[str, Floats]
    """By slot."""
    lineages: dict[Method, Lineage]
    counts: dict[Method, tuple[CommunityCounts, CommunityCounts]]
    """What the communities received, and what they sent."""

    @classmethod
    def empty(cls, classes: int) -> Self:
        none = CommunityCounts.empty(classes)
        lineages = dict.fromkeys(METHODS, Lineage.empty())
        return cls(0, Fit(), none.keys, {}, lineages, dict.fromkeys(METHODS, (none, none)))

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        lineages = {found.method: found.lineage for found in snapshot.methods}
        counts = {found.method: (found.received, found.sent) for found in snapshot.methods}
        crisp = snapshot.declarations.crisp
        return cls(snapshot.number, snapshot.fit, snapshot.slots, crisp, lineages, counts)

    def altered(self, crisp: dict[str, Floats], former: Ints) -> Bools:
        """The nodes whose attributes, given by node, differ from those that they had."""
        altered = np.zeros(len(former), np.bool_)
        for name, values in crisp.items():
            earlier = self.crisp.get(name)
            was = np.nan if earlier is None else np.append(earlier[self.slots], np.nan)[former]
            altered |= (values != was) & ~(np.isnan(values) & np.isnan(was))
        return altered
