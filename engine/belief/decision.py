"""From masses to decisions."""

from typing import Literal, NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Indices
from engine.belief.frame import Frame
from engine.belief.mass import NEGLIGIBLE, Mass
from engine.belief.masses import Masses, Sparse
from engine.compiled import kernel

Rule = Literal["betp", "bel", "pl"]

MILLION = 1_000_000
"""Figures keep six decimals, and are held as whole millionths."""
_HALF = 0.5001
"""Rounds an exact half upwards, whichever side of it floating-point error has left it."""


class Verdicts(NamedTuple):
    decision: Bytes
    """The classes that tie for best, as a bit mask. 0 is no decision."""
    betp: Indices
    """Millionths, one column a class."""
    conflict: Indices
    """Millionths."""


class Judge:
    """Decides for the class with the greatest BetP, belief or plausibility.

    Classes that tie at six decimals are all named. There is no decision when every class ties,
    or when the best leads the next by less than ``margin``.

    >>> frame = Frame(["PC", "PNC", "IC", "INC"])
    >>> Judge(frame).decide(Mass(frame, {"PC|IC": 0.9}))
    'PC|IC'
    >>> Judge(frame, margin=0.2).decide(Mass(frame, {"PC": 0.4, "IC": 0.3})) is None
    True
    """

    def __init__(self, frame: Frame, rule: Rule = "betp", margin: float = 0) -> None:
        self.frame = frame
        self._margin = round(margin * MILLION)
        holds = np.arange(frame.whole + 1)[:, None] >> np.arange(len(frame)) & 1
        sizes = np.maximum(holds.sum(axis=1, keepdims=True), 1)
        # The share of a focal set's mass that counts for each class.
        shares = {"betp": holds / sizes, "bel": holds * (sizes == 1), "pl": holds}
        self._pignistic = shares["betp"]
        self._criterion = None if rule == "betp" else shares[rule].astype(np.float64)

    def __call__(self, masses: Masses) -> Verdicts:
        verdicts = self._score(masses, self._pignistic)
        if self._criterion is None:
            return verdicts
        return verdicts._replace(decision=self._score(masses, self._criterion).decision)

    def decide(self, mass: Mass) -> str | None:
        """The decision on one mass function, by name."""
        decision = int(self(Masses.of([mass])).decision[0])
        return self.frame.name(decision) if decision else None

    def _score(self, masses: Masses, shares: Floats) -> Verdicts:
        rows, classes = len(masses), len(self.frame)
        out = Verdicts(
            np.empty(rows, np.uint8), np.empty((rows, classes), np.int32), np.empty(rows, np.int32)
        )
        _score(masses.arrays, shares, self._margin, np.empty(classes), *out)
        return out


def millionths(figures: Floats) -> Indices:
    return (figures * MILLION + _HALF).astype(np.int32)


@kernel
def _score(
    masses: Sparse,
    shares: Floats,
    margin: int,
    sums: Floats,
    decisions: Bytes,
    scores: Indices,
    conflicts: Indices,
) -> None:
    starts, sets, values = masses
    whole = len(shares) - 1
    for row in range(len(decisions)):
        agreed = conflict = 0.0
        for k in range(starts[row], starts[row + 1]):
            conflict += values[k] if sets[k] == 0 else 0.0
            agreed += values[k] if sets[k] != 0 else 0.0
        rest = 1 - agreed - conflict
        # Complete conflict favours no class, like complete ignorance.
        rest = 1.0 if agreed == 0 else rest if rest > NEGLIGIBLE else 0.0
        for x in range(len(sums)):
            sums[x] = rest * shares[whole, x]
        for k in range(starts[row], starts[row + 1]):
            for x in range(len(sums)):
                sums[x] += values[k] * shares[sets[k], x]
        scale = MILLION / (agreed + rest)
        best, second, leaders = -1, -1, 0
        for x in range(len(sums)):
            score = scores[row, x] = int(sums[x] * scale + _HALF)
            leaders = 1 << x if score > best else leaders | 1 << x if score == best else leaders
            best, second = max(best, score), max(second, min(best, score))
        decisions[row] = 0 if leaders == whole or best - second < margin else leaders
        conflicts[row] = int(conflict * MILLION + _HALF)
