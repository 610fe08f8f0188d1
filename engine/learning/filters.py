"""Logistic models of the signals, each updated by an extended Kalman filter.

Two of them tell harm from no harm. One is cautious, and the other learns and drifts quickly. They
are mixed with the three sources alone, by how well each of the three has lately foretold the
verdicts. A third tells the classes on one side apart.

All that a prediction needs is in one row of numbers, a *belief*: the weights of the three filters,
the usual signals, and then the figures that are named below.

These steps are compiled into the kernel of ``trail``, whose cache misses a change made only here.
"""

import numpy as np

from engine.compiled import step
from engine.learning.layout import (
    BLOCK,
    BOLD,
    CAUTIOUS,
    CONTENT,
    FINAL,
    FROM_SENDER,
    HIGH,
    KNOWN,
    MEAN_SCORE,
    RATE,
    REPLIES,
    REVERSE,
    SOURCES,
    SURGE,
    UNIT,
    UNSCORED,
    Shape,
    Signals,
    Singles,
)

_CAUTIOUS, _BOLD, _CLASSES, _USUAL = range(4)
LEARNED, HARM_RATE, _SEEN, _CAUTIOUS_SHARE, _BOLD_SHARE, _TELLS_CLASSES = range(-6, 0)
_LOSSES = -9
"""Of the three sources and of the two filters, by what they said when each message came."""
_COVERED = -14
"""How many verdicts each ``_band`` has had."""
_BAD, _GOOD, _RATE_LOSS, _SOURCES_LOSS, _FILTER_LOSS = range(-19, -14)
"""Over a longer time, to tell whether the verdicts are noise."""
_FIGURES = 19

_MEMORY, _LONG_MEMORY = 0.998, 0.9998
_LIKELY = float(np.log(9))
_SUREST = 11.5
_ALARM = 7
"""The surge of four alarming messages in a row."""


def priors(shape: Shape) -> tuple[Singles, Singles, Singles]:
    """The belief before any verdict, and each weight's variance and its drift for each verdict."""
    belief = np.zeros(4 * shape.width + _FIGURES, np.float32)
    weights = belief[: 3 * shape.width].reshape(3, shape.width)
    variances = np.zeros((3, shape.width), np.float32)
    of_message, of_history = [1, 0.05, 0.1, 0.2, 0.3, 0.3, 1, 0.1], np.full(BLOCK, 0.1)
    of_history[[RATE, MEAN_SCORE, REPLIES]] = 0.15, 0.15, 0.2
    variances[_CAUTIOUS] = np.r_[of_message, np.tile(of_history / 2, shape.histories)]
    variances[_BOLD] = np.r_[of_message, np.tile(of_history * 3, shape.histories)]
    # At first they expect a history's past to go on, and less harm where people answer each other.
    weights[:_CLASSES, BLOCK + RATE :: BLOCK] = [[0.1], [0.3]]
    weights[_BOLD, BLOCK + MEAN_SCORE :: BLOCK] = 0.2
    weights[:_CLASSES, BLOCK + REPLIES :: BLOCK] = -0.1
    weights[:_CLASSES, BLOCK * (1 + REVERSE) + KNOWN] = -0.5

    own = shape.histories - FROM_SENDER
    variances[_CLASSES, : shape.classes + 1 + own] = [1] * shape.classes + [0.1] + [0.25] * own
    drifts = variances * np.array([[1e-5], [1e-4], [1e-4]], np.float32)
    drifts[[_CAUTIOUS, _BOLD], 0] = 1e-4, 1e-3
    belief[HARM_RATE] = 0.5
    return belief, variances, drifts


@step
def _chance(odds: float) -> float:
    return float(1 / (1 + np.exp(-odds)))


@step
def _loss(odds: float, harm: bool) -> float:
    return float(np.log(1 + np.exp(-odds if harm else odds)))


@step
def _update(
    belief: Singles,
    which: int,
    spread: Singles,
    x: Singles,
    u: Singles,
    odds: float,
    happened: bool,
) -> None:
    """One filter's step on an event to which it gave these log odds. ``u`` is room to work in.

    The odds are first moderated by their own variance (MacKay 1992).
    """
    width, variance = len(x), np.float32(0)
    for j in range(width):
        u[j] = 0
    for i in range(0, width, 4):
        a, b, c, d, rows = x[i], x[i + 1], x[i + 2], x[i + 3], spread[which, i : i + 4]
        for j in range(width if a or b or c or d else 0):
            u[j] += (a * rows[0, j] + b * rows[1, j]) + (c * rows[2, j] + d * rows[3, j])
    for i in range(width):
        variance += u[i] * x[i]
    doubt = max(float(variance), 0.0)
    moderation = 1 / np.sqrt(1 + np.pi * doubt / 8)
    p = _chance(odds * moderation)
    slope = p * (1 - p) * moderation
    gain = np.float32((happened - p) / (1 + slope * doubt))
    root = np.float32(np.sqrt(slope / (1 + slope * doubt)))
    weights = belief[which * width :]
    for i in range(width):
        weights[i] += gain * u[i]
        u[i] *= root
    for i in range(width):
        factor, row = u[i], spread[which, i]
        for j in range(width if factor else 0):
            row[j] -= factor * u[j]


@step
def _both_odds(belief: Singles, x: Singles) -> tuple[float, float]:
    """What the cautious and the bold filter add to the log odds of the three sources."""
    cautious = bold = np.float32(0)
    bold_weights = belief[len(x) :]
    for i in range(len(x)):
        cautious, bold = cautious + belief[i] * x[i], bold + bold_weights[i] * x[i]
    return float(cautious), float(bold)


@step
def _band(sources: float, signals: Signals) -> int:
    if signals[UNSCORED] and sources == 0:
        return 4
    return 0 if sources < -_LIKELY else 1 if sources < 0 else 2 if sources < _LIKELY else 3


@step
def _scale(signals: Signals, x: Singles) -> None:
    for i in range(len(x)):
        x[i] = signals[i] * np.float32(1 / UNIT)


@step
def _learn_harm(
    belief: Singles, spread: Singles, odds: Singles, signals: Signals, harm: bool, work: Singles
) -> None:
    """Learn from one verdict that a message was harmful, or was not."""
    x, u, sources = work[0], work[1], odds[SOURCES]
    _scale(signals, x)
    cautious, bold = _both_odds(belief, x)
    _update(belief, _CAUTIOUS, spread, x, u, sources + cautious, harm)
    _update(belief, _BOLD, spread, x, u, sources + bold, harm)

    for figure in range(_BAD, _LOSSES):
        belief[figure] *= _LONG_MEMORY if figure < _COVERED else _MEMORY
    rate, sources_loss = belief[HARM_RATE], _loss(sources, harm)
    belief[_BAD if harm else _GOOD] += 1
    belief[_RATE_LOSS] -= np.log(rate if harm else 1 - rate)
    belief[_SOURCES_LOSS] += sources_loss
    belief[_FILTER_LOSS] += _loss(sources + cautious, harm)
    band = _band(sources, signals)
    belief[_COVERED + band] += 1
    belief[_COVERED + 1] += band == 0
    belief[_COVERED + 2] += band < 2

    belief[LEARNED], belief[_SEEN] = 1, min(belief[_SEEN] + 1, 1000)
    belief[HARM_RATE] = min(max(rate + (harm - rate) / (belief[_SEEN] + 2), 0.001), 0.999)
    usual, share = belief[_USUAL * len(x) :], np.float32(1 / belief[_SEEN])
    for i in range(len(x)):
        usual[i] += share * (x[i] - usual[i])

    plain = belief[_LOSSES] = _MEMORY * belief[_LOSSES] + sources_loss
    first = belief[_LOSSES + 1] = _MEMORY * belief[_LOSSES + 1] + _loss(odds[CAUTIOUS], harm)
    second = belief[_LOSSES + 2] = _MEMORY * belief[_LOSSES + 2] + _loss(odds[BOLD], harm)
    least = min(plain, first, second)
    a, b, c = np.exp((least - plain) / 3), np.exp((least - first) / 3), np.exp((least - second) / 3)
    belief[_CAUTIOUS_SHARE], belief[_BOLD_SHARE] = b / (a + b + c), c / (a + b + c)


@step
def _is_noise(belief: Singles) -> bool:
    """The verdicts are mixed and contradict the sources, and nothing foretells them."""
    by_rate = belief[_RATE_LOSS]
    mixed = min(belief[_BAD], belief[_GOOD]) >= 8
    return bool(
        mixed and belief[_SOURCES_LOSS] > by_rate + 3 and belief[_FILTER_LOSS] > 0.95 * by_rate
    )


@step
def predict_harm(
    belief: Singles, odds: Singles, signals: Signals, effects: Singles, work: Singles
) -> None:
    """Fill in a message's odds, and how far each signal moves them from a usual message's."""
    x, sources = work[0], odds[SOURCES]
    odds[CAUTIOUS] = odds[BOLD] = odds[FINAL] = sources
    if not belief[LEARNED]:
        return
    _scale(signals, x)
    cautious, bold = _both_odds(belief, x)
    odds[CAUTIOUS], odds[BOLD] = sources + cautious, sources + bold
    band = _band(sources, signals)
    if band != 4 and _is_noise(belief):
        return
    # Verdicts on flagged messages alone say nothing about the others.
    trust = min(belief[_COVERED + band] / 3, 1)
    a, b = np.float32(trust * belief[_CAUTIOUS_SHARE]), np.float32(trust * belief[_BOLD_SHARE])
    if trust > 0:
        odds[FINAL] = min(max(sources + a * cautious + b * bold, -_SUREST), _SUREST)
    if signals[SURGE] >= _ALARM and odds[CONTENT] >= HIGH:
        odds[FINAL] = max(odds[FINAL], sources, _LIKELY + 0.1)
    bold_weights, usual = belief[len(x) :], belief[_USUAL * len(x) :]
    for i in range(len(x)):
        effects[i] = (a * belief[i] + b * bold_weights[i]) * (x[i] - usual[i])


@step
def predict_classes(belief: Singles, signals: Signals, width: int, tilts: Singles) -> None:
    """What each class adds to the logarithm of its chance by the three sources."""
    classes, weights = len(tilts), belief[_CLASSES * width :]
    for one in range(classes):
        tilts[one] = weights[one]
    if belief[_TELLS_CLASSES]:
        for source in range((len(signals) - width) // classes):
            for one in range(classes):
                signal = signals[width + source * classes + one] / UNIT
                tilts[one] += weights[classes + source] * signal


@step
def _learn_classes(
    belief: Singles,
    spread: Singles,
    signals: Signals,
    classes: int,
    sets: tuple[int, int],
    work: Singles,
) -> None:
    """Learn that a message was of the named classes, and not of their rivals on the same side.

    This is a conditional logit. Its gradient is the difference of the two sets' mean signals.
    """
    x, u, width = work[0], work[1], work.shape[1]
    named, rivals = sets
    chances, for_named, for_rivals = work[2, :classes], 0.0, 0.0
    predict_classes(belief, signals, width, chances)
    for one in range(classes):
        chances[one] = np.exp(min(max(chances[one] + signals[width + one] / UNIT, -30), 30))
        for_named += chances[one] * (named >> one & 1)
        for_rivals += chances[one] * (rivals >> one & 1)
    for i in range(width):
        x[i] = 0
    for one in range(classes):
        x[one] = chances[one] * ((named >> one & 1) / for_named - (rivals >> one & 1) / for_rivals)
        for source in range((len(signals) - width) // classes):
            x[classes + source] += x[one] * signals[width + source * classes + one] / UNIT
    _update(belief, _CLASSES, spread, x, u, np.log(for_named / for_rivals), True)
    belief[_TELLS_CLASSES] = 1


@step
def learn(
    belief: Singles,
    spread: Singles,
    prior: tuple[Singles, Singles, Singles],
    shape: Shape,
    verdict: tuple[Singles, Signals, int],
    work: Singles,
) -> None:
    """Learn from one verdict: its message's odds and signals, and its label."""
    (_, variances, drifts), (odds, signals, label) = prior, verdict
    for which in range(len(spread)):
        for i in range(spread.shape[1]):
            if spread[which, i, i] < variances[which, i]:
                spread[which, i, i] += drifts[which, i]
    harmless = (1 << shape.classes) - 1 - shape.harmful
    if not label & harmless or not label & shape.harmful:
        _learn_harm(belief, spread, odds, signals, not label & harmless, work)
    for side in (shape.harmful, harmless):
        named = label & side
        if 0 < named < side:
            _learn_classes(belief, spread, signals, shape.classes, (named, side - named), work)
