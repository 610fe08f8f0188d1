"""The columns in which the parts of the model pass messages to each other.

Kernels compile these numbers in, so a change here needs numba's cache cleared.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Ints
from engine.keys import pair

Singles = NDArray[np.float32]
Signals = NDArray[np.int8]

TIME, NAME, SENDER, RECEIVER, SUBJECT = range(5)
"""Columns of ``ids``: microseconds, and then hashes, 0 for none. Further fields follow."""

SOURCES, CONTENT, CAUTIOUS, BOLD, FINAL = range(5)
"""Columns of ``odds``: the log odds of harm by the three sources together, by the content alone,
by each of the two filters, and in the end."""

REVERSE, TO_SENDER, FROM_RECEIVER, FROM_SENDER, TO_RECEIVER, PAIR, ON_SUBJECT = range(7)
"""A message's histories, which those of further fields follow. It reads all of them, and adds to
its own, which start at ``FROM_SENDER``."""

BLOCK = 8
"""Signals come in blocks: one of the message itself, and then one for each history. After those,
the three sources and each own history give one signal a class."""
CONSTANT, PRIOR, CERTAINTY, SCORE, CONTEXT, UNFAMILIAR, UNSCORED, SURGE = range(BLOCK)
RATE, RECENT, MEAN_SCORE, COUNT, KNOWN, GAP, PACE, REPLIES = range(BLOCK)

UNIT = 16
"""Signals are held in sixteenths."""
HIGH = float(np.log(4))
"""The log odds from which a message's content is alarming: a risk of 0.8."""
NEVER = int(np.iinfo(np.int64).max)


class Sightings(NamedTuple):
    """Messages as the model saw them when it weighed them."""

    ids: Ints
    odds: Singles
    signals: Signals

    def take(self, rows: Ints | slice) -> "Sightings":
        return Sightings(self.ids[rows], self.odds[rows], self.signals[rows])


class Shape(NamedTuple):
    """What the columns depend on. Sets of classes are bit masks."""

    classes: int
    harmful: int
    fields: int

    @property
    def whole(self) -> int:
        return (1 << self.classes) - 1

    @property
    def histories(self) -> int:
        return ON_SUBJECT + 1 + self.fields

    @property
    def width(self) -> int:
        """The number of signals that bear on harm."""
        return BLOCK * (1 + self.histories)

    def blank(self, rows: int) -> Sightings:
        return self.unweighed(np.zeros((rows, SUBJECT + 1 + self.fields), np.int64))

    def unweighed(self, ids: Ints) -> Sightings:
        width = self.width + self.classes * (1 + self.histories - FROM_SENDER)
        odds = np.zeros((len(ids), FINAL + 1), np.float32)
        return Sightings(ids, odds, np.zeros((len(ids), width), np.int8))

    def without_fields(self, signals: Signals, old: "Shape") -> Signals:
        """Signals that were made for other further fields, with those of the fields left blank."""
        common, fitted = self._replace(fields=0), self.blank(len(signals)).signals
        of_classes = common.blank(0).signals.shape[1] - common.width
        fitted[:, : common.width] = signals[:, : common.width]
        fitted[:, self.width :][:, :of_classes] = signals[:, old.width :][:, :of_classes]
        return fitted


def stranger_keys(ids: Ints, signals: Signals) -> Ints:
    """For a sender's first message to a receiver, the key of all such messages to it, or else 0."""
    receiver = ids[:, RECEIVER]
    first = (signals[:, BLOCK * (1 + PAIR) + KNOWN] == 0) & (receiver != 0)
    return np.where(first, pair(receiver, 1), 0)


def history_keys(ids: Ints) -> Ints:
    """The key of each history of each message, or 0 where it has none."""
    sender, receiver = ids[:, SENDER], ids[:, RECEIVER]
    keys = np.empty((len(ids), ON_SUBJECT + ids.shape[1] - SUBJECT), np.int64)
    keys[:, FROM_SENDER], keys[:, FROM_RECEIVER] = sender, receiver
    keys[:, TO_SENDER], keys[:, TO_RECEIVER] = -sender, -receiver
    keys[:, PAIR] = pair(sender, receiver) * (receiver != 0)
    keys[:, REVERSE] = pair(receiver, sender) * (receiver != 0)
    # An odd factor for each field keeps equal values of different fields apart.
    keys[:, ON_SUBJECT:] = ids[:, SUBJECT:] * (2 * np.arange(ids.shape[1] - SUBJECT) + 3)
    return keys
