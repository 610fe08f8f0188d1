"""Where each field of an event is found: a dotted path, or "" for a field that is not read."""

from itertools import permutations
from typing import Self

from pydantic import Field, model_validator

from stream_app.settings.section import Section


class EventFields(Section):
    time: str = "time"
    """When it happened."""
    mass: str = "mass"
    """A mass function."""
    label: str = "label"
    """One set of classes."""
    confidence: str = "confidence"
    """The mass of the label."""

    @model_validator(mode="after")
    def _paths_can_all_be_followed(self) -> Self:
        for (name, path), (other, longer) in permutations(self, 2):
            if path and "" in path.split("."):
                raise ValueError(f"{name} = {path!r} is not a dotted path such as author.id")
            if path and longer.startswith(f"{path}."):
                raise ValueError(
                    f"{other} = {longer!r} lies inside {name} = {path!r}: "
                    f'give {name} another path, or "" if your records do not have it'
                )
        return self


class MessageFields(EventFields):
    sender: str = Field("sender", min_length=1)
    """Who sent it."""
    receiver: str = Field("receiver", min_length=1)
    """Who got it: one id or a list. The path may pass through a list of objects."""
    id: str = "id"
    """Tells a repeated delivery from a new message."""
    subject: str = "subject"
    """The matter on which messages are fused."""
    score: str = "score"
    """An upstream classifier's probability."""
    text: str = "text"
    """The text, read only when `text.model` is set."""


class EdgeFields(EventFields):
    source: str = Field("source", min_length=1)
    """One end."""
    target: str = Field("target", min_length=1)
    """The other end."""
    weight: str = "weight"
    """The edge's weight in the graph."""
    deleted: str = "deleted"
    """True removes the edge."""


class NodeFields(EventFields):
    node: str = Field("node", min_length=1)
    """The node's id."""
    attributes: str = "attributes"
    """An object of attributes."""
    deleted: str = "deleted"
    """True removes the node and its edges."""


class FieldSettings(Section):
    messages: MessageFields = MessageFields()
    edges: EdgeFields = EdgeFields()
    attributes: NodeFields = NodeFields()
