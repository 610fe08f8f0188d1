"""From masses to decisions."""

from typing import Literal, NamedTuple

import numpy as np

from engine.arrays import Bools, Bytes, Floats, Indices
from engine.belief.frame import Frame
from engine.belief.mass import NEGLIGIBLE, Mass
from engine.belief.masses import Masses, Sparse
from engine.compiled import kernel, step

Rule = Literal["betp", "bel", "pl"]

MILLION = 1_000_000
"""Figures keep six decimals, and are held as whole millionths."""
_HALF = 0.5001
"""Rounds an exact half upwards, whichever side of it floating-point error has left it."""


class Judgments(NamedTuple):
    """What a judge makes of a column of masses."""

    decision: Bytes
    """The classes that tie for best, as a bit mask. 0 is no decision."""
    betp: Indices
    """Millionths, one column a class."""
    conflict: Indices
    """Millionths."""
    risk: Indices
    """The BetP of the harmful classes, in millionths."""


class Judge:
    """Decides for the class with the greatest BetP, belief or plausibility.

    Classes that tie at six decimals are all named. There is no decision when every class ties,
    or when the best leads the next by less than ``margin``.

    Args:
        frame: The classes.
        rule: What is compared: ``"betp"``, ``"bel"`` or ``"pl"``.
        margin: The least lead over the next class.
        harmful: The classes whose BetP is the risk, as a bit mask.

    >>> frame = Frame(["PC", "PNC", "IC", "INC"])
    >>> Judge(frame).decide(Mass(frame, {"PC|IC": 0.9}))
    'PC|IC'
    >>> Judge(frame, margin=0.2).decide(Mass(frame, {"PC": 0.4, "IC": 0.3})) is None
    True
    """

    def __init__(
        self, frame: Frame, rule: Rule = "betp", margin: float = 0, harmful: int = 0
    ) -> None:
        self.frame, self._harmful = frame, harmful
        self._margin = round(margin * MILLION)
        holds = np.arange(frame.whole + 1)[:, None] >> np.arange(len(frame)) & 1
        sizes = np.maximum(holds.sum(axis=1, keepdims=True), 1)
        # The share of a focal set's mass that counts for each class.
        shares = {"betp": holds / sizes, "bel": holds * (sizes == 1), "pl": holds}
        self._pignistic = shares["betp"]
        self._criterion = None if rule == "betp" else shares[rule].astype(np.float64)

    def __call__(self, masses: Masses, two_sided: Bools | None = None) -> Judgments:
        """Judge a column of masses.

        Args:
            masses: One mass function a row.
            two_sided: The rows that are first judged harmful or not, by whether the BetP of
                the harmful classes is above ½. Their decision is the best class on that side.
        """
        sided = np.zeros(len(masses), np.bool_) if two_sided is None else two_sided
        if len(sided) != len(masses):
            raise ValueError(f"two_sided has {len(sided)} rows for {len(masses)} masses")
        rows, classes = len(masses), len(self.frame)
        out = Judgments(
            decision=np.empty(rows, np.uint8),
            betp=np.empty((rows, classes), np.int32),
            conflict=np.empty(rows, np.int32),
            risk=np.empty(rows, np.int32),
        )
        scores = _score(masses, self._pignistic, self._harmful, out.betp, out.conflict, out.risk)
        if self._criterion is not None:
            scores = _score(masses, self._criterion, 0, *(np.empty_like(each) for each in out[1:]))
        _choose(scores, out.risk, sided, self._harmful, self._margin, out.decision)
        return out

    def decide(self, mass: Mass) -> str | None:
        """The decision on one mass function, by name.

        Args:
            mass: A mass function on the judge's frame.
        """
        decision = int(self(Masses.of([mass])).decision[0])
        return self.frame.name(decision) if decision else None


def millionths(figures: Floats) -> Indices:
    return (figures * MILLION + _HALF).astype(np.int32)


def _score(
    masses: Masses, shares: Floats, harmful: int, scores: Indices, *more: Indices
) -> Indices:
    _add_shares(masses.arrays, shares, harmful, (0,) * shares.shape[1], scores, *more)
    return scores


@kernel
def _add_shares(
    masses: Sparse,
    shares: Floats,
    harmful: int,
    classes: tuple[int, ...],
    scores: Indices,
    conflicts: Indices,
    risks: Indices,
) -> None:
    """The length of ``classes`` is known to the compiler, which unrolls the loops over them."""
    (starts, sets, values), whole, sums = masses, len(shares) - 1, np.empty(len(classes))
    for row in range(len(scores)):
        agreed = conflict = 0.0
        for x in range(len(classes)):
            sums[x] = 0.0
        for k in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            conflict += values[k] * (sets[k] == 0)
            agreed += values[k] * (sets[k] != 0)
            for x in range(len(classes)):
                sums[x] += values[k] * shares[sets[k], x]
        rest = 1 - agreed - conflict
        # Complete conflict favours no class, like complete ignorance.
        rest = 1.0 if agreed == 0 else rest if rest > NEGLIGIBLE else 0.0
        for x in range(len(classes)):
            sums[x] += rest * shares[whole, x]
        scale, risk = MILLION / (agreed + rest), 0.0
        for x in range(len(classes)):
            scores[row, x] = int(sums[x] * scale + _HALF)
            risk += sums[x] if harmful >> x & 1 else 0.0
        risks[row] = int(risk * scale + _HALF)
        conflicts[row] = int(conflict * MILLION + _HALF)


@step
def _leaders(scores: Indices, row: int, among: int) -> tuple[int, int]:
    """The classes that tie for best among some, and their lead over the next."""
    best, second, leaders = -1, -1, 0
    for x in range(scores.shape[1]):
        score = scores[row, x] if among >> x & 1 else -2
        leaders = 1 << x if score > best else leaders | 1 << x if score == best else leaders
        best, second = max(best, score), max(second, min(best, score))
    return leaders, best - second


@kernel
def _choose(
    scores: Indices, risks: Indices, two_sided: Bools, harmful: int, margin: int, decisions: Bytes
) -> None:
    whole = (1 << scores.shape[1]) - 1
    for row in range(len(decisions)):
        leaders, lead = _leaders(scores, row, whole)
        decided = leaders != whole and lead >= margin
        side = harmful if 2 * risks[row] > MILLION else whole & ~harmful
        if two_sided[row] and 2 * risks[row] != MILLION and leaders & ~side:
            leaders, _ = _leaders(scores, row, side)
        decisions[row] = leaders if decided else 0
