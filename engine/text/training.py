"""Learns a text model, and finds out on held-out texts how good it is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import vstack
from scipy.special import log_softmax
from sklearn.svm import LinearSVC

from engine.arrays import Bytes, Floats, Ints
from engine.text.familiarity import Coverage, Familiarity
from engine.text.grams import MAX_CHARACTERS, Vocabulary, blocks, hash_grams
from engine.text.model import Scorer, TextModel, label_masses, tf_idf

FOLDS = 5
FEWEST_EXAMPLES = 2
"""Of each label: one to learn from while the other is held out."""


@dataclass(frozen=True, slots=True)
class Training:
    model: TextModel
    truth: Ints
    """Each text's label, as a position in ``model.labels``."""
    held_out: Floats
    """Each text's mass on each label, from a model and a calibration that never saw the text."""


def train(
    texts: Sequence[str],
    labels: Bytes,
    classes: Sequence[str],
    *,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Training:
    """Learn from distinct texts, each labelled with a set of ``classes`` as a bit mask.

    A linear support vector machine scores character n-grams. Cross-validated scores then fit the
    step to probabilities (Platt 1999) and the bar for a familiar text.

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
    scores = np.empty((len(texts), len(sets)))
    coverage = Coverage(np.empty(len(texts), object), np.empty(len(texts)))
    backwards = np.empty(len(texts))
    for fold in np.unique(folds).tolist():
        progress(fold, FOLDS + 1)
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        scorer = _fit_scorer([texts[row] for row in seen], truth[seen], seed)
        held = [texts[row][:MAX_CHARACTERS] for row in unseen]
        scores[unseen], (coverage.script[unseen], coverage.known[unseen]) = scorer.score(held)
        backwards[unseen] = scorer.score([text[::-1] for text in held])[1].known

    def calibrate(rows: Ints) -> tuple[float, Floats, Familiarity]:
        covered = Coverage(coverage.script[rows], coverage.known[rows])
        return *_fit_softmax(scores[rows], truth[rows]), Familiarity.fit(covered, backwards[rows])

    held_out = np.empty_like(scores)
    for fold in np.unique(folds).tolist():
        slope, shift, familiarity = calibrate(np.flatnonzero(folds != fold))
        masses = label_masses(slope * scores + shift, familiarity.trust(coverage))
        held_out[folds == fold] = masses[folds == fold]

    progress(FOLDS, FOLDS + 1)
    slope, shift, familiarity = calibrate(np.arange(len(texts)))
    scorer = _fit_scorer(texts, truth, seed)
    scorer = replace(scorer, weights=slope * scorer.weights, bias=slope * scorer.bias + shift)
    return Training(TextModel(tuple(classes), sets, scorer, familiarity), truth, held_out)


def _deal(truth: Ints, seed: int) -> Ints:
    """Each text's fold. Dealt label by label, so that even a rare one is in every training set."""
    shuffled = np.random.default_rng(seed).permutation(len(truth))
    folds = np.empty(len(truth), np.int64)
    folds[shuffled[np.argsort(truth[shuffled], kind="stable")]] = np.arange(len(truth)) % FOLDS
    return folds


def _fit_scorer(texts: Sequence[str], truth: Ints, seed: int) -> Scorer:
    vocabulary = Vocabulary.from_texts(texts)
    counts = [vocabulary.count(hash_grams(block)) for block in blocks(texts)]
    holders = np.bincount(np.concatenate([part.grams for part in counts]))
    rarity = 1 + np.log((1 + len(texts)) / (1 + holders))
    features = vstack([tf_idf(part, rarity) for part in counts], format="csr")
    machine = LinearSVC(class_weight="balanced", dual=True, tol=1e-2, random_state=seed)
    machine.fit(features, truth)
    weights, bias = machine.coef_.T, machine.intercept_
    if len(bias) == 1:
        weights, bias = np.hstack([-weights, weights]), np.hstack([-bias, bias])
    return Scorer(vocabulary, rarity, np.ascontiguousarray(weights), bias)


def _fit_softmax(scores: Floats, truth: Ints) -> tuple[float, Floats]:
    """The slope and shifts under which softmax(slope · scores + shifts) fits the truth best.

    Platt's softened targets keep a few separable texts from yielding certainty.
    """
    texts, labels = scores.shape
    doubt = 1 / (np.bincount(truth, minlength=labels)[truth] + 2)
    targets = np.repeat(doubt[:, None] / (labels - 1), labels, axis=1)
    targets[np.arange(texts), truth] = 1 - doubt

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logs = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        errors = (np.exp(logs) - targets) / texts
        gradient = np.append((errors * scores).sum(), errors.sum(axis=0))
        return -(targets * logs).sum() / texts, gradient

    bounds = [(0, None)] + [(None, None)] * labels
    best = minimize(loss, np.append(1.0, np.zeros(labels)), jac=True, bounds=bounds).x
    return float(best[0]), best[1:]
