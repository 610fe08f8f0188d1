"""What one process tells the others about the messages that it decided."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from engine.arrays import Bools, Ints
from engine.learning.layout import SUBJECT, UNSCORED, Shape, Sightings, Signals, Singles
from stream_app.events.columns import Columns


@dataclass(frozen=True, slots=True)
class Observations(Columns):
    """Messages with the signals that they were decided by, so that all learn from the same."""

    VERSION: ClassVar[int] = 2

    ids: Ints
    odds: Singles
    signals: Signals
    audit: Bools

    @classmethod
    def upgrade(cls, version: int, columns: dict[str, Any]) -> dict[str, Any]:
        ids, traits = np.column_stack([columns["time"], columns["hashes"]]), columns["traits"]
        shape = Shape(traits.shape[1] - UNSCORED - 1, 0, ids.shape[1] - SUBJECT - 1)
        odds, signals = columns["odds"].take([0, 1, 0, 0, 0], axis=1), shape.blank(len(ids)).signals
        signals[:, np.r_[: UNSCORED + 1, shape.width : shape.width + shape.classes]] = traits
        return {"ids": ids, "odds": odds, "signals": signals, "audit": columns["audit"]}

    def sightings(self, shape: Shape) -> Sightings:
        """If they were made for another number of further fields, without those."""
        if (fields := self.ids.shape[1] - SUBJECT - 1) == shape.fields:
            return Sightings(self.ids, self.odds, self.signals)
        ids = np.pad(self.ids[:, : SUBJECT + 1], ((0, 0), (0, shape.fields)))
        signals = shape.without_fields(self.signals, shape._replace(fields=fields))
        return Sightings(ids, self.odds, signals)
