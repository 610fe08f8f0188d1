"""What the window keeps in the journal: its messages, and notes of erased nodes."""

from dataclasses import dataclass
from typing import Any, ClassVar
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Indices, Ints
from engine.belief import Masses
from stream_app.events.columns import Columns
from stream_app.pipeline.identity import NO_ID

EVERYWHERE = -1
"""The route of a version 1 row, which does not say whose it is."""
NO_FRAME, UNNAMED_FRAME = 0, 1
"""The frame of a row that is only an id, and of a version 1 row, which does not name its own."""


@dataclass(frozen=True, slots=True)
class Held(Columns):
    """Messages as the journal has them: all that is needed to build the window again."""

    VERSION: ClassVar[int] = 2

    time: Ints
    serial: Ints
    """How many messages its partition had taken before it."""
    matter: Ints
    identity: Ints
    sender: Ints
    receiver: Ints
    route: Indices
    frame: NDArray[np.uint32]
    """The ``fingerprint`` of the classes that its masses are on."""
    content: Masses
    context: Masses

    @classmethod
    def upgrade(cls, version: int, columns: dict[str, Any]) -> dict[str, Any]:
        late = columns.pop("late")
        return columns | {
            "serial": np.zeros(len(late), np.int64),
            "sender": np.full(len(late), NO_ID),
            "receiver": np.full(len(late), NO_ID),
            "route": np.full(len(late), EVERYWHERE, np.int32),
            "frame": np.where(late, NO_FRAME, UNNAMED_FRAME).astype(np.uint32),
        }

    def homes(self, partitions: int) -> Ints:
        """Each row's partition, or ``EVERYWHERE``."""
        return np.where(self.route == EVERYWHERE, EVERYWHERE, self.route % np.int64(partitions))


@dataclass(frozen=True, slots=True)
class Erasures(Columns):
    """Notes of erased nodes. The journal keeps them beside the messages that they strike."""

    node: Ints
    serial: Ints
    """The node's messages before this one are erased, those that it sent and that it got."""
    time: Ints
    """When the window heard of it."""

    def since(self, time: int) -> "Erasures":
        return self.take(np.flatnonzero(self.time >= time))


def fingerprint(classes: tuple[str, ...]) -> int:
    return crc32("|".join(classes).encode()) | 2
