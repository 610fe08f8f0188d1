"""Reads JSON records as batches of events, and the bad ones as dead letters."""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from msgspec import UNSET

from engine.arrays import Bools, Ints
from engine.belief import Frame, Masses
from engine.belief.frame import WHOLE
from stream_app.events import extras
from stream_app.events.attributes import AttributeReader
from stream_app.events.batches import AttributeValue, Edges, Evidence, Messages, Nodes, Verdicts
from stream_app.events.evidence import MassReader
from stream_app.events.fields import MAX_ID_BYTES, Fields, shown
from stream_app.events.keys import KEY_FIELDS
from stream_app.events.layout import Layout
from stream_app.events.records import DeadLetter, Kind, Records
from stream_app.events.strings import Texts
from stream_app.events.text import text_model
from stream_app.settings import Settings

MAX_ATTRIBUTES = 64
MAX_WEIGHT = 1e15

Batch = TypeVar("Batch", bound=Evidence)
Addressed = TypeVar("Addressed", Messages, Verdicts)


class EventReader:
    """The one reader of events, whether they come from Kafka or from files."""

    def __init__(self, settings: Settings) -> None:
        fields, belief = settings.fields, settings.belief
        text = text_model(settings)
        paths = fields.message_paths(settings.extra_paths).items()
        self._layouts = {kind: Layout(getattr(fields, kind)) for kind in KEY_FIELDS}
        self._layouts[Kind.MESSAGES] = Layout(paths, unread=() if text else ("text",))
        self._settings = settings
        self._message_masses = MassReader(Frame(belief.frames.messages), belief, text)
        self._link_masses = MassReader(Frame(belief.frames.links), belief)
        self._node_masses = MassReader(Frame(belief.frames.nodes), belief)
        self._attributes = AttributeReader(settings)
        self.attribute_names: set[str] = set()
        """The attributes that the network has so far. They count towards its limit."""

    def messages(self, records: Records) -> tuple[Messages, list[DeadLetter]]:
        messages, _, fields = self.traced_messages(records)
        return messages, fields.dead_letters(Kind.MESSAGES)

    def traced_messages(self, records: Records) -> tuple[Messages, Ints, Fields]:
        """The messages, the row of the records that each came from, and those records' fields."""
        fields = Fields(self._layouts[Kind.MESSAGES], records)
        for path, wanted in self._settings.fields.where.items():
            fields.skip_unless(f"+{path}", wanted)
        for name, pattern in self._settings.fields.patterns.items():
            fields.extract(name, pattern)
        messages = Messages(
            sender=fields.ids("sender"),
            receiver=(receivers := fields.receivers(self._settings.fields.public_posts))[0],
            time=fields.times()[0],
            arrived=fields.timestamps,
            id=fields.optional_ids("id"),
            subject=fields.optional_ids("subject"),
            **self._message_masses.content(fields)._asdict(),
            keys=extras.keys(fields, self._settings.learning.fields),
            copied=extras.copied(fields, self._settings.fields.copied),
            copy=np.zeros(len(fields), np.bool_),
        )
        messages, origins = _by_receiver(messages, receivers[1], fields)
        messages.copy[1:] = np.diff(origins) == 0
        return messages, origins, fields

    def verdicts(self, records: Records) -> tuple[Verdicts, list[DeadLetter]]:
        fields = self._keyed(Kind.VERDICTS, records, {"label": WHOLE})
        verdicts = Verdicts(
            id=fields.ids("verdict_on"),
            sender=fields.ids("sender"),
            receiver=(receivers := fields.receivers(self._settings.fields.public_posts))[0],
            time=fields.times()[0],
            arrived=fields.timestamps,
            subject=fields.optional_ids("subject"),
            label=self._message_masses.labels(fields),
            sampled=fields.flags("sampled"),
        )
        for row in np.flatnonzero(verdicts.label == 0).tolist():
            fields.refuse(row, "label", "is missing")
        return _by_receiver(verdicts, receivers[1], fields)[0], fields.dead_letters(Kind.VERDICTS)

    def edges(self, records: Records) -> tuple[Edges, list[DeadLetter]]:
        fields = self._keyed(Kind.EDGES, records, {"deleted": True})
        sources, targets = [*fields.ids("source")], [*fields.ids("target")]
        weights = fields.numbers("weight", MAX_WEIGHT)
        weights[np.isnan(weights) & fields.values("weight").given] = 1
        edges = Edges(*_evidence(fields, self._link_masses), sources, targets, weights)
        return _usable(edges, fields), fields.dead_letters(Kind.EDGES)

    def nodes(self, records: Records) -> tuple[Nodes, list[DeadLetter]]:
        fields = self._keyed(Kind.ATTRIBUTES, records, {"deleted": True})
        ids, evidence = [*fields.ids("node")], _evidence(fields, self._node_masses)
        erased = fields.flags("erase")
        # Last, so that a record that is bad in another way adds no attribute to the network.
        given: list[object] = [
            {} if value is UNSET or row in fields.problems else value
            for row, value in enumerate(fields.raw("attributes"))
        ]
        attributes = fields.each("attributes", given, self._checked_attributes, None)
        nodes = Nodes(*evidence, ids, attributes, erased)
        nodes.deleted[erased] = True
        return _usable(nodes, fields), fields.dead_letters(Kind.ATTRIBUTES)

    def _keyed(self, kind: Kind, records: Records, tombstone: dict[str, object]) -> Fields:
        fields = Fields(self._layouts[kind], records)
        fields.read_tombstones(KEY_FIELDS[kind], tombstone)
        return fields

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
    sets_mass = fields.values("mass").given | fields.values("label").given
    return time, dated, fields.flags("deleted"), sets_mass, reader.read(fields)


def _by_receiver(batch: Addressed, counts: Ints | None, fields: Fields) -> tuple[Addressed, Ints]:
    """One row for each receiver of each usable record, and the record that each came from.

    The batch has a row for each record, except that its ``receiver`` lists them all.
    """
    origins = np.arange(len(fields)) if counts is None else np.arange(len(fields)).repeat(counts)
    if counts is None and not fields.problems:
        return batch, origins
    kept = np.flatnonzero(fields.usable()[origins])
    receivers = Texts.of(batch.receiver).take(kept)
    return replace(batch.take(origins[kept]), receiver=receivers), origins[kept]


def _usable(batch: Batch, fields: Fields) -> Batch:
    return batch.take(np.flatnonzero(fields.usable())) if fields.problems else batch
