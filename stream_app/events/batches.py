"""The batches that pass between the stages. Times are microseconds since the Unix epoch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from engine.arrays import Bools, Bytes, Floats, Indices, Ints
from engine.belief.decision import MILLION as MILLION
from engine.belief.masses import Masses
from stream_app.events.columns import Columns
from stream_app.events.forms import MOST_SENTENCES, Form, Json
from stream_app.events.strings import Spans, Strings, Texts

SECOND = 1_000_000
PUBLIC = ""
"""The receiver of a public post."""
NO_RISK = -1
"""The risk of a message without any evidence."""
REASONS_WIDTH = MOST_SENTENCES - 1
"""The most learned reasons that a decision gives. One more sentence may open them."""

_OF_A_MESSAGE: Mapping[str, type[Spans[Any]]] = {
    **dict.fromkeys(("id", "sender", "receiver", "subject"), Texts),
    "copied": Strings,
}

AttributeValue = str | float | list[float]
"""A linguistic term or a category, a number, or a trapezoid."""


class Action(IntEnum):
    ALLOW = 0
    REVIEW = 1
    BLOCK = 2


@dataclass(frozen=True, slots=True)
class Messages(Columns):
    """Messages that were read, one row for each receiver."""

    VERSION: ClassVar[int] = 2
    SPANS: ClassVar = _OF_A_MESSAGE

    time: Ints
    arrived: Ints
    """The timestamp of its record."""
    id: Sequence[str | None]
    sender: Sequence[str]
    receiver: Sequence[str]
    subject: Sequence[str | None]
    mass: Masses
    scored: Bools
    """Whether it has a score or a text."""
    unfamiliar: Floats
    """From 0 to 1, how much of its text the model has never seen the like of."""
    keys: Ints
    """The hashes of its ``learning.fields``, one column each, or 0 where it lacks one."""
    copied: Sequence[bytes | None]
    """The JSON object of its ``fields.copied``, or nothing."""
    copy: Bools
    """Whether the row before is the same message, to another receiver."""

    @classmethod
    def of(cls, time: Ints, sender: Sequence[str], receiver: Sequence[str], **others: Any) -> Self:
        """Messages that have nothing but the given columns."""
        rows, no = len(time), np.zeros(len(time), np.bool_)
        blank: dict[str, Any] = {
            "arrived": time,
            "id": [None] * rows,
            "subject": [None] * rows,
            "mass": Masses.vacuous(rows),
            "scored": no,
            "unfamiliar": np.zeros(rows),
            "keys": np.zeros((rows, 0), np.int64),
            "copied": [b""] * rows,
            "copy": no.copy(),
        }
        return cls(time=time, sender=sender, receiver=receiver, **(blank | others))

    @classmethod
    def upgrade(cls, version: int, columns: dict[str, Any]) -> dict[str, Any]:
        del columns["late"]
        return cls.of(**columns).by_name()

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        # A message may have been forwarded before ``learning.fields`` changed.
        width = parts[-1].keys.shape[1]
        return super(Messages, cls).concatenate([part.with_keys(width) for part in parts])

    def with_keys(self, width: int) -> Self:
        """With no keys at all, unless it has this many a message."""
        if self.keys.shape[1] == width:
            return self
        return replace(self, keys=np.zeros((len(self), width), np.int64))

    @property
    def address(self) -> Sequence[str]:
        """What gives each its partition: the receiver, or the sender of a public post."""
        return addresses(self.sender, self.receiver)


@dataclass(frozen=True, slots=True)
class Verdicts(Columns):
    """What messages really were, one row for each receiver. ``time`` is when it was said."""

    time: Ints
    arrived: Ints
    id: Sequence[str]
    """The message's. One without an id goes by ``pipeline.identity.message_names``."""
    sender: Sequence[str]
    receiver: Sequence[str]
    subject: Sequence[str | None]
    label: Bytes
    """A set of classes. The whole frame says nothing, and so withdraws an earlier verdict."""
    sampled: Bools
    """Whether the message was picked without regard to what it turned out to be."""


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
    VERSION: ClassVar[int] = 2

    node: list[str]
    attributes: list[dict[str, AttributeValue | None] | None]
    """The attributes that change, where ``None`` clears one. ``None`` for a row clears them all."""
    erased: Bools
    """Whether every trace of the node must go. Such a node is also deleted."""

    @classmethod
    def upgrade(cls, version: int, columns: dict[str, Any]) -> dict[str, Any]:
        return columns | {"erased": np.zeros(len(columns["time"]), np.bool_)}


@dataclass(frozen=True, slots=True)
class Edges(Evidence):
    source: list[str]
    target: list[str]
    weight: Floats
    """NaN where the event leaves the weight as it was. Clearing it gives the default, 1."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Decisions(Columns):
    """Decided messages. A field that is marked ``Json`` is written to users, in this order.

    A decision is a bit mask of the classes that tie for best, or 0 for none. BetP has one column
    a class. BetP, conflict and risk are in millionths.
    """

    VERSION: ClassVar[int] = 2
    SPANS: ClassVar = _OF_A_MESSAGE

    id: Annotated[Sequence[str | None], Json("id", Form.TEXT)]
    time: Annotated[Ints, Json("time", Form.MILLIONTHS)]
    sender: Annotated[Sequence[str], Json("sender", Form.TEXT)]
    receiver: Annotated[Sequence[str], Json("receiver", Form.RECEIVER)]
    subject: Annotated[Sequence[str | None], Json("subject", Form.TEXT)]
    content: Annotated[Bytes, Json("content", Form.CLASSES)]
    decision: Annotated[Bytes, Json("decision", Form.CLASSES)]
    betp: Annotated[Indices, Json("betp", Form.BY_CLASS)]
    conflict: Annotated[Indices, Json("conflict", Form.MILLIONTHS)]
    risk: Annotated[Indices, Json("risk", Form.SHARE)]
    score_risk: Annotated[Indices, Json("content_risk", Form.SHARE)]
    """The risk by the message's own evidence alone: its score, text, label or mass."""
    action: Annotated[Bytes, Json("action", Form.NAME, [each.name.lower() for each in Action])]
    fused_decision: Annotated[Bytes, Json("fused.decision", Form.CLASSES)]
    fused_betp: Annotated[Indices, Json("fused.betp", Form.BY_CLASS)]
    fused_conflict: Annotated[Indices, Json("fused.conflict", Form.MILLIONTHS)]
    fused_messages: Annotated[Indices, Json("fused.messages", Form.INTEGER)]
    version: Annotated[Ints, Json("version", Form.HEX)]
    """Of the rules that decided it. It is 0 for a decision from before rules had versions."""
    copied: Annotated[Sequence[bytes | None], Json("fields", Form.OBJECT)]
    late: Annotated[Bools, Json("late", Form.MARK)]
    scored: Bools
    audit: Bools
    """Whether it was picked for review at random."""
    priority: Indices
    """How much a verdict on it would help, in millionths."""
    reasons: Indices
    """The histories that counted most, as ``pipeline.learning`` wrote them."""
    sender_mass: Masses
    link_mass: Masses
    content_mass: Masses
    learned_mass: Masses

    @classmethod
    def upgrade(cls, version: int, columns: dict[str, Any]) -> dict[str, Any]:
        rows = len(columns["time"])
        return columns | {
            "risk": np.full(rows, NO_RISK, np.int32),
            "score_risk": np.full(rows, NO_RISK, np.int32),
            "action": np.full(rows, Action.ALLOW, np.uint8),
            "version": np.zeros(rows, np.int64),
            "copied": [b""] * rows,
            "scored": np.zeros(rows, np.bool_),
            "audit": np.zeros(rows, np.bool_),
            "priority": np.zeros(rows, np.int32),
            "reasons": np.zeros((rows, REASONS_WIDTH), np.int32),
            "learned_mass": Masses.vacuous(rows),
        }

    @property
    def address(self) -> Sequence[str]:
        """The key of each one's record: the receiver, or the sender of a public post."""
        return addresses(self.sender, self.receiver)

    @property
    def for_review(self) -> Bools:
        """Where the service asks for a verdict."""
        asked: Bools = (self.action == Action.REVIEW) | self.audit
        return asked

    @property
    def overruled(self) -> Bools:
        """Where the network turned the decision away from all that the content pointed to."""
        both = (self.content != 0) & (self.decision != 0)
        turned: Bools = both & (self.content & self.decision == 0)
        return turned


def addresses(senders: Sequence[str], receivers: Sequence[str]) -> Sequence[str]:
    if not len(public := (receivers := Texts.of(receivers)).missing):
        return receivers
    rows = np.arange(len(receivers))
    rows[public] += len(receivers)
    return Texts.concatenate([receivers, senders]).take(rows)
