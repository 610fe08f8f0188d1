"""Picks the histories that did most to move a message's risk."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from engine.arrays import Indices, Ints
from engine.compiled import kernel, step
from engine.learning.histories import ALL_OF_TEN, HARMFUL_OF_TEN, OF_STRANGERS
from engine.learning.layout import (
    BLOCK,
    COUNT,
    FINAL,
    FROM_SENDER,
    KNOWN,
    MEAN_SCORE,
    RATE,
    RECENT,
    SOURCES,
    SURGE,
    UNFAMILIAR,
    Sightings,
    Singles,
)

_WORTH_SAYING = 0.2
"""In log odds."""
_FIRST = 100
"""Added to the weight of a reason that people should read before the others."""


class Ground(IntEnum):
    VERDICTS = 1
    SCORES = 2
    NEW = 3
    HABITS = 4
    UNFAMILIAR_TEXT = 5
    SUDDEN_CHANGE = 6
    STRANGERS = 7


class Reason(NamedTuple):
    """It is stored as one number, with four bits for each field, so none may change its meaning."""

    ground: int
    history: int
    raises: int
    """1 if it raises the risk, and 0 if it lowers it."""
    harmful: int
    """How many of the history's last verdicts named harm."""
    verdicts: int

    @classmethod
    def decoded(cls, code: int) -> "Reason":
        return cls(*(code >> shift & 15 for shift in range(0, 20, 4)))


def explain(seen: Sightings, keys: Ints, counts: Singles, effects: Singles, most: int) -> Indices:
    """Each message's reasons, the weightiest first, and 0 for none."""
    reasons = np.zeros((len(counts), most), np.int32)
    _explain(seen, keys, counts, effects, np.empty(most, np.float32), reasons)
    return reasons


@step
def _offer(weights: Singles, reasons: Indices, weight: float, code: int) -> None:
    at = len(weights) - 1
    if weight > weights[at]:
        while at and weight > weights[at - 1]:
            weights[at], reasons[at], at = weights[at - 1], reasons[at - 1], at - 1
        weights[at], reasons[at] = weight, code


@kernel
def _explain(
    seen: Sightings,
    keys: Ints,
    counts: Singles,
    effects: Singles,
    weights: Singles,
    out: Indices,
) -> None:
    for row in range(len(out)):
        odds, signals, effect, reasons = seen.odds[row], seen.signals[row], effects[row], out[row]
        if odds[FINAL] == odds[SOURCES]:
            continue

        raises = odds[FINAL] > odds[SOURCES]
        sign, way = 1 if raises else -1, raises << 8
        for at in range(len(weights)):
            weights[at] = _WORTH_SAYING
        if raises and signals[SURGE] > 2:
            _offer(weights, reasons, 2 * _FIRST, way | Ground.SUDDEN_CHANGE.value)
        if raises and signals[UNFAMILIAR]:
            _offer(weights, reasons, effect[UNFAMILIAR], way | Ground.UNFAMILIAR_TEXT.value)
        for history in range(counts.shape[1]):
            block, code = BLOCK * (1 + history), way | history << 4
            harmful, verdicts = (
                counts[row, history, HARMFUL_OF_TEN],
                counts[row, history, ALL_OF_TEN],
            )
            weight = sign * (effect[block + RATE] + effect[block + RECENT])
            if weight > 0 and (harmful > 0 if raises else 2 * harmful < verdicts):
                ground = Ground.STRANGERS if counts[row, history, OF_STRANGERS] else Ground.VERDICTS
                said = int(harmful) << 12 | int(verdicts) << 16 | code | ground.value
                _offer(
                    weights,
                    reasons,
                    weight + _FIRST * (weight > _WORTH_SAYING or history == FROM_SENDER),
                    said,
                )
            if sign * signals[block + MEAN_SCORE] > 0:
                _offer(
                    weights, reasons, sign * effect[block + MEAN_SCORE], code | Ground.SCORES.value
                )
            weight = 0.0
            for signal in range(COUNT, BLOCK):
                weight += sign * effect[block + signal]
            if signals[block + KNOWN]:
                _offer(weights, reasons, weight, code | Ground.HABITS.value)
            elif keys[row, history]:
                _offer(weights, reasons, weight, code | Ground.NEW.value)
