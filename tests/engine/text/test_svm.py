import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from engine.text.svm import fit_plane
from tests.support.texts import literal_grams, phrases


@pytest.mark.parametrize("cost", [0.1, 1, 10])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_the_scores_are_those_of_scikit_learns_machine(cost, noise):
    texts = phrases("spam", 100) + phrases("ham", 400)
    features = TfidfVectorizer(analyzer=literal_grams).fit_transform(texts)
    positive = (np.arange(500) < 100) ^ (np.random.default_rng(0).random(500) < noise)
    weights = np.where(positive, 2.5, 0.6)
    peer = LinearSVC(C=cost, tol=1e-8, max_iter=100_000).fit(features, positive, weights)
    plane = fit_plane(features, positive, cost * weights, seed=0)
    scores = features @ plane[:-1] + plane[-1]
    assert scores == pytest.approx(peer.decision_function(features), abs=0.02)
