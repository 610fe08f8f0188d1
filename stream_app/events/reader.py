"""Reads JSON records as batches of events, and the bad ones as dead letters."""

from typing import TypeVar

import numpy as np
from msgspec import UNSET

from engine.arrays import Bools, Ints
from engine.belief import Frame, Masses
from stream_app.errors import UsageError
from stream_app.events.attributes import AttributeReader
from stream_app.events.batches import AttributeValue, Edges, Evidence, Messages, Nodes
from stream_app.events.evidence import MassReader, TextReader
from stream_app.events.fields import MAX_ID_BYTES, Fields, shown
from stream_app.events.layout import Layout
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.settings import Settings

MAX_ATTRIBUTES = 64
MAX_WEIGHT = 1e15

Batch = TypeVar("Batch", bound=Evidence)


class EventReader:
    """The one reader of events, whether they come from Kafka or from files."""

    def __init__(self, settings: Settings) -> None:
        fields, belief = settings.fields, settings.belief
        text = _text_model(settings)
        self._layouts = {
            Kind.MESSAGES: Layout(fields.messages, unread=() if text else ("text",)),
            Kind.EDGES: Layout(fields.edges),
            Kind.ATTRIBUTES: Layout(fields.attributes),
        }
        self._message_masses = MassReader(Frame(belief.frames.messages), belief, text)
        self._link_masses = MassReader(Frame(belief.frames.links), belief)
        self._node_masses = MassReader(Frame(belief.frames.nodes), belief)
        self._attributes = AttributeReader(settings)
        self.attribute_names: set[str] = set()
        """The attributes that the network has so far. They count towards its limit."""

    def messages(self, records: Records) -> tuple[Messages, list[DeadLetter]]:
        fields = Fields(self._layouts[Kind.MESSAGES], records)
        senders, (receivers, counts) = fields.ids("sender"), fields.receivers()
        messages = Messages(
            time=fields.times()[0],
            id=fields.optional_ids("id"),
            sender=senders,
            receiver=receivers,
            subject=fields.optional_ids("subject"),
            mass=self._message_masses.read(fields),
            late=np.zeros(len(fields), np.bool_),
            copy=np.zeros(len(fields), np.bool_),
        )
        if counts is None and not fields.problems:
            return messages, []
        # One row for each receiver of each usable record.
        origins = np.repeat(np.arange(len(fields)), 1 if counts is None else counts)
        kept = np.flatnonzero(fields.usable()[origins])
        messages = messages.take(origins[kept])
        messages.receiver[:] = [receivers[row] for row in kept.tolist()]
        messages.copy[1:] = np.diff(origins[kept]) == 0
        return messages, fields.dead_letters(Kind.MESSAGES)

    def edges(self, records: Records) -> tuple[Edges, list[DeadLetter]]:
        fields = Fields(self._layouts[Kind.EDGES], records)
        sources, targets = fields.ids("source"), fields.ids("target")
        given = [1 if weight is None else weight for weight in fields.raw("weight")]
        weights = fields.numbers("weight", given, MAX_WEIGHT)
        edges = Edges(*_evidence(fields, self._link_masses), sources, targets, weights)
        return _usable(edges, fields), fields.dead_letters(Kind.EDGES)

    def nodes(self, records: Records) -> tuple[Nodes, list[DeadLetter]]:
        fields = Fields(self._layouts[Kind.ATTRIBUTES], records)
        ids, evidence = fields.ids("node"), _evidence(fields, self._node_masses)
        # Last, so that a record that is bad in another way adds no attribute to the network.
        given: list[object] = [
            {} if value is UNSET or row in fields.problems else value
            for row, value in enumerate(fields.raw("attributes"))
        ]
        attributes = fields.each("attributes", given, self._checked_attributes, None)
        nodes = Nodes(*evidence, ids, attributes)
        return _usable(nodes, fields), fields.dead_letters(Kind.ATTRIBUTES)

    def _checked_attributes(self, given: object) -> dict[str, AttributeValue | None]:
        if not isinstance(given, dict):
            raise ValueError(f"must be an object from names to values, not {shown(given)}")
        checked: dict[str, AttributeValue | None] = {}
        for name, value in given.items():
            if name not in self.attribute_names and not 0 < len(name.encode()) <= MAX_ID_BYTES:
                raise ValueError(f"must have names of 1 to {MAX_ID_BYTES} bytes")
            try:
                checked[name] = None if value is None else self._attributes.check(name, value)
            except ValueError as error:
                raise ValueError(f"has {shown(value)} for {shown(name)}: {error}") from None
        if not self.attribute_names.issuperset(checked):
            names = self.attribute_names.union(n for n, v in checked.items() if v is not None)
            if len(names) > MAX_ATTRIBUTES:
                raise ValueError(f"would take the network past its limit of {MAX_ATTRIBUTES}")
            self.attribute_names |= names
        return {name: value for name, value in checked.items() if name in self.attribute_names}


def _evidence(fields: Fields, reader: MassReader) -> tuple[Ints, Bools, Bools, Bools, Masses]:
    """The columns of ``Evidence``."""
    time, dated = fields.times()
    pairs = zip(fields.raw("mass"), fields.raw("label"), strict=True)
    sets_mass = np.array([mass is not UNSET or label is not UNSET for mass, label in pairs], bool)
    return time, dated, fields.flags("deleted"), sets_mass, reader.read(fields)


def _usable(batch: Batch, fields: Fields) -> Batch:
    return batch.take(np.flatnonzero(fields.usable())) if fields.problems else batch


def _text_model(settings: Settings) -> TextReader | None:
    if settings.text.model is None:
        return None
    from engine.text import TextModel

    try:
        model = TextModel.load(settings.text.model)
    except (OSError, ValueError) as error:
        raise UsageError(f"text.model: {error}") from None
    if tuple(model.classes) != settings.belief.frames.messages:
        raise UsageError(
            f"text.model was trained for the classes {', '.join(model.classes)}, which are not "
            "belief.frames.messages: train it again with these settings"
        )
    return model
