"""Plays the moderators in a replay, from a column that holds each message's true label."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec import UNSET

from engine.arrays import Bytes, Ints
from engine.belief import Frame
from stream_app.errors import UsageError
from stream_app.events.batches import MILLION, Messages, Verdicts
from stream_app.events.fields import Fields
from stream_app.events.records import Records
from stream_app.files.labels import Labels
from stream_app.pipeline.envelopes import Envelopes
from stream_app.pipeline.identity import message_names
from stream_app.settings import Settings


@dataclass(frozen=True, slots=True)
class Moderation:
    column: str
    share: float = 1
    """Of all messages, how many get a verdict."""
    delay: int = 0
    """Microseconds from a message to its verdict."""
    seed: int = 0
    meanings: Mapping[str, str] = field(default_factory=dict)
    """The classes that each of the column's own words stands for."""


class Moderators:
    def __init__(self, moderation: Moderation, settings: Settings) -> None:
        if moderation.column in settings.learning.fields:
            raise UsageError(f"--moderate {moderation.column}: learning.fields must not name it")
        self.settings = settings.with_truth(moderation.column)
        """With these, the column is read, and is used for nothing else."""
        self.labelled = 0
        """How many messages had a label."""
        self._moderation = moderation
        self._labels = Labels(Frame(settings.belief.frames.messages), moderation.meanings)

    def verdicts(
        self, messages: Messages, origins: Ints, fields: Fields, records: Records
    ) -> Verdicts:
        """Sampled verdicts on a random share of the messages, as the reader traced them."""
        share, delay, seed = self._moderation.share, self._moderation.delay, self._moderation.seed
        masks = self._masks(fields, records)[origins]
        self.labelled += int(np.count_nonzero(masks))
        chance = Envelopes.of(messages).draws(seed + 1) % MILLION
        rows = np.flatnonzero((masks != 0) & (chance < share * MILLION))
        judged = messages.take(rows)
        return Verdicts(
            time=judged.time + delay,
            arrived=judged.arrived + delay,
            id=message_names(judged.id, judged.time),
            sender=judged.sender,
            receiver=judged.receiver,
            subject=judged.subject,
            label=masks[rows],
            sampled=np.ones(len(rows), np.bool_),
        )

    def _masks(self, fields: Fields, records: Records) -> Bytes:
        """The set of classes that each record's label names, or 0."""
        column = [
            "" if label is UNSET or label is None else str(label).strip()
            for label in fields.raw(f"+{self._moderation.column}")
        ]
        masks = {"": 0}
        for label in dict.fromkeys(filter(None, column)):
            origin = records.origin(column.index(label))
            masks[label] = self._labels.mask(label, Path(str(origin["file"])), int(origin["line"]))
        return np.fromiter(map(masks.__getitem__, column), np.uint8, len(column))
