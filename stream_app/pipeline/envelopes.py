"""Messages as numbers, without their content: who wrote to whom, when, and on what."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.arrays import Ints
from engine.keys import pair
from stream_app.events.batches import Messages, Verdicts, addresses
from stream_app.events.columns import Columns
from stream_app.pipeline.identity import NO_ID, hashes, routes


@dataclass(frozen=True, slots=True)
class Envelopes(Columns):
    """Names are ``identity.hashes``, and ``NO_ID`` where absent."""

    time: Ints
    arrived: Ints
    """The timestamp of its record."""
    id: Ints
    sender: Ints
    receiver: Ints
    subject: Ints
    route: Ints
    """Its partition is this modulo their number."""

    @classmethod
    def of(cls, rows: Messages | Verdicts) -> Self:
        keys = addresses(rows.sender, rows.receiver)
        names = map(hashes, (rows.id, rows.sender, rows.receiver, rows.subject))
        return cls(rows.time, rows.arrived, *names, routes(keys))  # type: ignore[call-arg]

    @property
    def identity(self) -> Ints:
        """What a duplicate has in common with its original."""
        return np.where(self.id == NO_ID, NO_ID, pair(pair(self.receiver, self.sender), self.id))

    @property
    def name(self) -> Ints:
        """What tells a message from others. One without an id goes by its time."""
        ends = pair(self.sender, self.receiver)
        return pair(ends, np.where(self.id == NO_ID, self.time, self.id))

    @property
    def matter(self) -> Ints:
        """What messages that are fused have in common. A public post's is its sender's own."""
        owner = np.where(self.receiver == NO_ID, pair(self.sender, 1), self.receiver)
        return pair(owner, self.subject)

    def draws(self, seed: int = 0) -> Ints:
        """A random number for each message, which is the same in every run with that seed."""
        return pair(pair(self.name, seed), 0)
