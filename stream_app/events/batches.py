"""The batches that pass between the stages. Times are microseconds since the Unix epoch."""

from dataclasses import dataclass

from engine.arrays import Bools, Bytes, Floats, Indices, Ints
from engine.belief.decision import MILLION as MILLION
from engine.belief.masses import Masses
from stream_app.events.columns import Columns

SECOND = 1_000_000

AttributeValue = str | float | list[float]
"""A linguistic term or a category, a number, or a trapezoid."""


@dataclass(frozen=True, slots=True)
class Messages(Columns):
    """Messages that were read, one row for each receiver."""

    time: Ints
    id: list[str | None]
    sender: list[str]
    receiver: list[str]
    subject: list[str | None]
    mass: Masses
    late: Bools
    copy: Bools
    """Whether the row before is the same message, to another receiver."""


@dataclass(frozen=True, slots=True)
class Evidence(Columns):
    """What node and edge events have in common."""

    time: Ints
    dated: Bools
    """Whether the event gave its own time."""
    deleted: Bools
    sets_mass: Bools
    """Whether the event carried a mass. With a vacuous one, it clears the last."""
    mass: Masses


@dataclass(frozen=True, slots=True)
class Nodes(Evidence):
    node: list[str]
    attributes: list[dict[str, AttributeValue | None] | None]
    """The attributes that change, where ``None`` clears one. ``None`` for a row clears them all."""


@dataclass(frozen=True, slots=True)
class Edges(Evidence):
    source: list[str]
    target: list[str]
    weight: Floats
    """NaN where the event leaves the weight as it was. Clearing it gives the default, 1."""


@dataclass(frozen=True, slots=True)
class Decisions(Columns):
    """Decided messages, with the three masses that each was decided from.

    A decision is a bit mask of the classes that tie for best, or 0 for none. BetP has one column
    a class. BetP and conflict are in millionths.
    """

    time: Ints
    id: list[str | None]
    sender: list[str]
    receiver: list[str]
    subject: list[str | None]
    late: Bools
    content: Bytes
    decision: Bytes
    betp: Indices
    conflict: Indices
    fused_decision: Bytes
    fused_betp: Indices
    fused_conflict: Indices
    fused_messages: Indices
    sender_mass: Masses
    link_mass: Masses
    content_mass: Masses

    @property
    def overruled(self) -> Bools:
        """Where sender and link turned the decision away from all that the content pointed to."""
        both = (self.content != 0) & (self.decision != 0)
        turned: Bools = both & (self.content & self.decision == 0)
        return turned
