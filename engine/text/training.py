"""Learns a text model, and finds out on held-out texts how good it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.svm import LinearSVC

from engine.arrays import Bools, Bytes, Floats, Ints
from engine.text.corpus import Corpus, Features
from engine.text.familiarity import Coverage, Familiarity
from engine.text.grams import LONGEST_GRAM, MAX_CHARACTERS
from engine.text.model import Scorer, TextModel, label_masses

FOLDS = 5
COSTS = (0.1, 1.0)
"""What a misplaced text may cost the machine. Noisy labels call for the lower."""
FEWEST_EXAMPLES = 2
"""Of each label: one to learn from while the other is held out."""


@dataclass(frozen=True, slots=True)
class Training:
    model: TextModel
    truth: Ints
    """Each text's label, as a position in ``model.labels``."""
    held_out: Floats
    """Each text's mass on each label, from a model and a calibration that never saw the text."""


class _Calibration(NamedTuple):
    cost: int
    """A position in ``COSTS``."""
    slope: float
    shift: Floats
    familiarity: Familiarity


class _Unseen(NamedTuple):
    """Every text as a scorer finds it that was trained without it."""

    scores: list[Floats]
    """For each of ``COSTS``."""
    coverage: Coverage
    backwards: Floats

    def masses(self, calibration: _Calibration) -> Floats:
        cost, slope, shift, familiarity = calibration
        return label_masses(slope * self.scores[cost] + shift, familiarity.trust(self.coverage))


def train(
    texts: Sequence[str],
    labels: Bytes,
    classes: Sequence[str],
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Training:
    """Learn from distinct texts, each labelled with a set of ``classes`` as a bit mask.

    A linear support vector machine scores character n-grams. Cross-validation chooses its cost, and
    fits the step to probabilities (Platt 1999) and the bar for a familiar text.

    >>> spam = [f"win {prize} now" for prize in ("cash", "a car", "gold", "a trip", "big")]
    >>> ham = [f"see you at {place}" for place in ("home", "work", "six", "lunch", "school")]
    >>> model = train(spam + ham, np.repeat(np.uint8([1, 2]), 5), ["spam", "ham"]).model
    >>> masses = model.masses(["win a trip now", "до скорого"])
    >>> masses.counts.tolist(), int(masses.sets[masses.values.argmax()])
    ([2, 0], 1)
    """
    sets, truth, examples = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sets) < 2 or examples.min() < FEWEST_EXAMPLES:
        raise ValueError(f"training needs two labels or more, with {FEWEST_EXAMPLES} texts of each")
    folds = _deal(truth, seed)
    corpus = Corpus(texts, folds)

    def scorer_without(fold: int) -> Scorer:
        progress(fold, FOLDS + 1)
        return _fit_scorer(corpus.features(without=fold), truth, COSTS, seed)

    unseen = _cross_validate(texts, len(sets), folds, scorer_without)
    held_out = np.empty((len(texts), len(sets)))
    for fold in np.unique(folds):
        masses = unseen.masses(_calibrate(unseen, truth, folds != fold))
        held_out[folds == fold] = masses[folds == fold]

    progress(FOLDS, FOLDS + 1)
    cost, slope, shift, familiarity = _calibrate(unseen, truth, np.ones(len(texts), np.bool_))
    scorer = _fit_scorer(corpus.features(), truth, [COSTS[cost]], seed)
    scorer = replace(scorer, weights=slope * scorer.weights, bias=slope * scorer.bias + shift)
    return Training(TextModel(tuple(classes), sets, scorer, familiarity), truth, held_out)


def _cross_validate(
    texts: Sequence[str], labels: int, folds: Ints, scorer_without: Callable[[int], Scorer]
) -> _Unseen:
    scores = np.empty((len(texts), len(COSTS) * labels))
    scripts = np.empty(len(texts), object)
    known, backwards = np.empty((2, len(texts), LONGEST_GRAM))
    for fold in np.unique(folds).tolist():
        scorer, rows = scorer_without(fold), np.flatnonzero(folds == fold)
        held = [texts[row][:MAX_CHARACTERS] for row in rows.tolist()]
        scores[rows], (scripts[rows], known[rows]) = scorer.score(held)
        backwards[rows] = scorer.score([text[::-1] for text in held])[1].known
    return _Unseen(np.hsplit(scores, len(COSTS)), Coverage(scripts, known), backwards)


def _calibrate(unseen: _Unseen, truth: Ints, rows: Bools) -> _Calibration:
    fits = [_fit_softmax(scores[rows], truth[rows]) for scores in unseen.scores]
    cost = int(np.argmin([loss for loss, _, _ in fits]))
    coverage = Coverage(unseen.coverage.script[rows], unseen.coverage.known[rows])
    return _Calibration(cost, *fits[cost][1:], Familiarity.fit(coverage, unseen.backwards[rows]))


def _deal(truth: Ints, seed: int) -> Ints:
    """Each text's fold. Dealt label by label, so that even a rare one is in every training set."""
    shuffled = np.random.default_rng(seed).permutation(len(truth))
    folds = np.empty(len(truth), np.int64)
    folds[shuffled[np.argsort(truth[shuffled], kind="stable")]] = np.arange(len(truth)) % FOLDS
    return folds


def _fit_scorer(features: Features, truth: Ints, costs: Sequence[float], seed: int) -> Scorer:
    """One machine for each cost, their scores side by side."""
    planes = []
    for cost in costs:
        machine = LinearSVC(C=cost, class_weight="balanced", dual=True, tol=1e-2, random_state=seed)
        machine.fit(features.matrix, truth[features.rows])
        plane = np.vstack([machine.coef_.T[features.kept], machine.intercept_])
        planes += [-plane, plane] if plane.shape[1] == 1 else [plane]
    weights = np.ascontiguousarray(np.hstack(planes))
    return Scorer(features.vocabulary, features.rarity, weights[:-1], weights[-1])


def _fit_softmax(scores: Floats, truth: Ints) -> tuple[float, float, Floats]:
    """The least cross-entropy of softmax(slope · scores + shifts), with its slope and shifts.

    Platt's softened targets keep a few separable texts from yielding certainty.
    """
    texts, labels = scores.shape
    scores = np.asfortranarray(scores)  # Sums over a few labels are far quicker by column.
    doubt = 1 / (np.bincount(truth, minlength=labels)[truth] + 2)
    targets = np.tile(doubt / (labels - 1), (labels, 1)).T
    targets[np.arange(texts), truth] = 1 - doubt

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        errors = (np.exp(logs) - targets) / texts
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        return -(targets * logs).sum() / texts, gradient

    bounds = [(0, None)] + [(None, None)] * labels
    best = minimize(loss, np.append(1.0, np.zeros(labels)), jac=True, bounds=bounds)
    return float(best.fun), float(best.x[0]), best.x[1:]
