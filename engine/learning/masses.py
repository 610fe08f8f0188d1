"""Between belief functions and the model's log odds."""

from functools import cache

import numpy as np

from engine.arrays import Floats, Ints
from engine.belief.mass import NEGLIGIBLE
from engine.belief.masses import Masses, Sparse
from engine.compiled import kernel, step
from engine.learning.layout import (
    CERTAINTY,
    CONSTANT,
    CONTEXT,
    FINAL,
    PRIOR,
    SCORE,
    SOURCES,
    UNIT,
    UNSCORED,
    Shape,
    Sightings,
    Signals,
    Singles,
)

_LEAST = 1e-6
_LEAST_SCORE = 1e-3
_BETP, _PLAUSIBILITY = range(2)


def describe(
    shape: Shape, ids: Ints, content: Masses, combined: Masses
) -> tuple[Sightings, Floats]:
    """What messages say of themselves, and their classes' BetP and plausibility.

    It fills in their first two odds, the first block of signals up to ``UNSCORED``, and the
    logarithm of each class's BetP.
    """
    seen, chances = shape.unweighed(ids), np.zeros((len(content), 2, shape.classes))
    sources = content.arrays, combined.arrays
    _describe(*sources, *_shares(shape), shape.harmful, shape.width, *seen[1:], chances)
    return seen, chances


@cache
def _shares(shape: Shape) -> tuple[Floats, Floats]:
    """The share of each set's mass that BetP gives to each class, and to harm."""
    holds = np.arange(shape.whole + 1)[:, None] >> np.arange(shape.classes) & 1
    shares = holds / np.maximum(holds.sum(axis=1, keepdims=True), 1)
    return shares, shares @ holds[shape.harmful]


def learned_masses(shape: Shape, chances: Floats, odds: Singles, tilts: Singles) -> Masses:
    """The masses that turn the three sources' BetP into the model's probabilities.

    Each is Bayesian, with m(x) proportional to p(x) / Pl(x), so that Dempster's rule gives exactly
    p. It is vacuous where the model has nothing to add.
    """
    out = Masses.blank(len(odds), tilts.size)
    _learned(chances, odds, tilts, shape.harmful, np.empty(shape.classes), out.arrays)
    return out.trimmed()


@step
def _odds(harm: float, whole: float, least: float) -> float:
    p = min(max(harm / whole, least), 1 - least)
    return float(np.log(np.float32(p / (1 - p))))


@step
def _signal(value: float) -> int:
    return int(np.rint(min(max(UNIT * value, -127), 127)))


@kernel
def _describe(
    content: Sparse,
    combined: Sparse,
    shares: Floats,
    harm: Floats,
    harmful: int,
    width: int,
    odds: Singles,
    signals: Signals,
    chances: Floats,
) -> None:
    whole, classes = len(shares) - 1, shares.shape[1]
    for row in range(len(odds)):
        starts, sets, values = content
        risk, sided, against = harm[whole], 0.0, 0.0
        for k in range(starts[row], starts[row + 1]):
            risk += values[k] * (harm[sets[k]] - harm[whole])
            sided += values[k] * (sets[k] & harmful == sets[k] or sets[k] & harmful == 0)
            against += values[k] * (sets[k] & harmful == sets[k])
        alone = _odds(risk, 1.0, _LEAST)

        starts, sets, values = combined
        rest, agreed, risk = 1.0, 0.0, 0.0
        for k in range(starts[row], starts[row + 1] + 1):
            focal, value = (sets[k], values[k]) if k < starts[row + 1] else (whole, rest)
            rest -= value
            if focal and (k < starts[row + 1] or value > NEGLIGIBLE or agreed == 0):
                value = max(value, 1e-300)
                agreed, risk = agreed + value, risk + value * harm[focal]
                for one in range(classes):
                    chances[row, _BETP, one] += value * shares[focal, one]
                    chances[row, _PLAUSIBILITY, one] += value * (focal >> one & 1)
        odds[row, 0], odds[row, 1] = _odds(risk, agreed, _LEAST), alone

        # BetP keeps a score's doubt, and so hardly tells 0.99 from 0.999.
        signals[row, SCORE] = _signal(_odds(against, sided, _LEAST_SCORE) - alone) if sided else 0
        signals[row, CONSTANT], signals[row, UNSCORED] = UNIT, UNIT * (sided == 0)
        signals[row, PRIOR], signals[row, CONTEXT] = (
            _signal(odds[row, 0]),
            _signal(odds[row, 0] - alone),
        )
        signals[row, CERTAINTY] = _signal(abs(alone) - 2) if sided else 0
        for one in range(classes):
            share = max(chances[row, _BETP, one] / agreed, _LEAST)
            signals[row, width + one] = _signal(np.log(np.float32(share)))


@kernel
def _learned(
    chances: Floats, odds: Singles, tilts: Singles, harmful: int, p: Floats, out: Sparse
) -> None:
    starts, sets, values = out
    end = 0
    for row in range(len(odds)):
        moved, bad, good = odds[row, FINAL] != odds[row, SOURCES], 1e-300, 1e-300
        for one in range(len(p)):
            p[one] = chances[row, _BETP, one]
            tilt = tilts[row, one]
            if tilt:
                p[one], moved = p[one] * np.exp(min(max(tilt, -30), 30)), True
            bad, good = (bad + p[one], good) if harmful >> one & 1 else (bad, good + p[one])
        risk, total = 1 / (1 + np.exp(-np.float64(odds[row, FINAL]))), 0.0
        for one in range(len(p) if moved else 0):
            if p[one] > 0:
                side = risk / bad if harmful >> one & 1 else (1 - risk) / good
                sets[end], values[end] = 1 << one, side * p[one] / chances[row, _PLAUSIBILITY, one]
                total, end = total + values[end], end + 1
        for k in range(starts[row], end):
            values[k] /= total
        starts[row + 1] = end
