"""How well a text model's masses match known labels."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Bools, Floats, Ints

CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True)
class Quality:
    precision: Floats
    """For each label, as are recall and F1."""
    recall: Floats
    f1: Floats
    calibration_error: float
    undecided: float
    """The share of texts with no mass on any label. They count against recall."""


def quality(masses: Floats, truth: Ints) -> Quality:
    """Judge each text by its label of greatest mass, with ignorance spread evenly over labels.

    >>> found = quality(np.array([[0.9, 0.1], [0.8, 0.2], [0.0, 0.0]]), np.array([0, 1, 1]))
    >>> found.precision.tolist(), found.recall.tolist(), round(found.undecided, 2)
    ([0.5, 0.0], [1.0, 0.0], 0.33)
    """
    labels = masses.shape[1]
    best, decided = masses.argmax(axis=1), masses.any(axis=1)
    right = np.bincount(truth[decided & (best == truth)], minlength=labels)
    claimed = np.bincount(best[decided], minlength=labels)
    actual = np.bincount(truth, minlength=labels)
    confidence = masses.max(axis=1) + (1 - masses.sum(axis=1)) / labels
    return Quality(
        precision=right / np.maximum(claimed, 1),
        recall=right / np.maximum(actual, 1),
        f1=2 * right / np.maximum(claimed + actual, 1),
        calibration_error=calibration_error(confidence[decided], (best == truth)[decided]),
        undecided=float(1 - decided.mean()),
    )


def calibration_error(probability: Floats, happened: Bools) -> float:
    """Σ |Σ happened − Σ probability| / n over ten equal bins of the probability.

    This is the expected calibration error (Naeini, Cooper and Hauskrecht, AAAI 2015).

    >>> round(calibration_error(np.full(4, 0.95), np.array([True, True, True, False])), 6)
    0.2
    """
    bins = np.minimum((probability * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, happened - probability)).sum() / max(len(bins), 1))
