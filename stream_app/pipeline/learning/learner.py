"""One process's copy of all that has been learned."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Bytes, Indices, Ints
from engine.belief import Masses
from engine.learning.histories import ALL_OF_TEN
from engine.learning.layout import (
    FROM_SENDER,
    UNFAMILIAR,
    UNIT,
)
from engine.learning.masses import describe, learned_masses
from engine.learning.model import Limits, OnlineModel
from engine.learning.reasons import explain
from engine.learning.verdicts import VerdictRows
from stream_app.events.batches import REASONS_WIDTH, SECOND, Messages, Verdicts
from stream_app.pipeline.envelopes import Envelopes
from stream_app.pipeline.identity import NO_ID, hashes, message_names
from stream_app.pipeline.learning import storage
from stream_app.pipeline.learning.observations import Observations
from stream_app.settings import Settings

_PIECE = 2048
"""So many messages are weighed at a time, for their signals to stay in the processor's cache."""
_RUNNING = 1000
"""The running log loss is over so many verdicts."""


class Weighed(NamedTuple):
    mass: Masses
    """Conjoined with the three sources, it gives the model's probabilities as BetP."""
    reasons: Indices
    verdicts: Bytes
    """How many each message's sender has had, up to ten."""
    observations: Observations
    """What the other processes must ``observe``."""


class Losses(NamedTuple):
    """The log loss on recent sampled verdicts. It is NaN before the first."""

    risk: float
    score: float
    verdicts: int


class Learner:
    def __init__(self, settings: Settings) -> None:
        learning, policy = settings.learning, settings.policy
        # With no harmful class, any split of the classes will do to learn them all.
        classes, harmful = settings.belief.frames.messages, settings.belief.harmful_mask()
        harmful = harmful if 0 < harmful < (1 << len(classes)) - 1 else 1
        self._meaning = storage.Meaning(classes, harmful, learning.fields)
        self._shape, self._enabled = self._meaning.shape, learning.enabled
        limits = Limits(
            learning.max_histories,
            learning.max_messages,
            learning.max_verdicts,
            round(learning.horizon * SECOND),
            round(learning.memory * SECOND),
            doubtful=(min(policy.review, policy.high_score), policy.block),
        )
        self._model = OnlineModel(self._shape, limits)

    @property
    def has_verdicts(self) -> bool:
        return len(self._model.verdicts) > 0

    @property
    def nbytes(self) -> int:
        return self._model.nbytes

    def learn(self, verdicts: Verdicts) -> None:
        """Take verdicts, in any order. Each counts for the messages that are dated after it."""
        if self._enabled and len(verdicts):
            ids = self._ids(Envelopes.of(verdicts))
            self._model.learn(VerdictRows.of(self._shape, ids, verdicts.label, verdicts.sampled))

    def weigh(
        self, messages: Messages, named: Envelopes, content: Masses, combined: Masses, audit: Bools
    ) -> Weighed:
        """The learned evidence on new messages, whose three sources together are ``combined``."""
        rows, shape = len(messages), self._shape
        reasons, verdicts = np.zeros((rows, REASONS_WIDTH), np.int32), np.zeros(rows, np.uint8)
        if not self._enabled or not rows:
            none = Observations(*shape.blank(0), audit[:0])
            return Weighed(Masses.vacuous(rows), reasons, verdicts, none)

        if (named.id == NO_ID).any():
            named = replace(named, id=hashes(message_names(messages.id, messages.time)))
        seen, chances = describe(shape, self._ids(named, messages.keys), content, combined)
        seen.signals[:, UNFAMILIAR] = np.rint(2 * UNIT * messages.unfamiliar)

        tilts = np.empty((rows, shape.classes), np.float32)
        for first in range(0, rows, _PIECE):
            some = seen.take(piece := slice(first, first + _PIECE))
            keys, counts, (effects, tilts[piece]) = self._model.weigh(some, audit[piece])
            reasons[piece] = explain(some, keys, counts, effects, REASONS_WIDTH)
            verdicts[piece] = counts[:, FROM_SENDER, ALL_OF_TEN]
        mass = learned_masses(shape, chances, seen.odds, tilts)
        return Weighed(mass, reasons, verdicts, Observations(*seen, audit))

    def observe(self, observations: Observations) -> None:
        """Count messages that another process weighed. One that comes again counts once."""
        if self._enabled:
            self._model.observe(observations.sightings(self._shape), observations.audit)

    def erase(self, nodes: list[str]) -> None:
        """Forget all that these nodes sent and received, and every verdict on it."""
        if named := [node for node in nodes if node]:
            self._model.erase(hashes(named))

    def losses(self) -> Losses:
        return Losses(*self._model.losses(_RUNNING))

    def dump(self) -> Iterator[bytes]:
        """The state as of this call, in pieces that each fit a Kafka record."""
        return storage.dump(self._model, self._meaning)

    def load(self, piece: bytes) -> None:
        """Take back the pieces of a dump, in order, into a new learner."""
        storage.load(self._model, self._meaning, piece)

    def _ids(self, of: Envelopes, fields: Ints | None = None) -> Ints:
        fields = np.zeros((len(of), self._shape.fields), np.int64) if fields is None else fields
        return np.column_stack([of.time, of.name, of.sender, of.receiver, of.subject, fields])
