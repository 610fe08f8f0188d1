import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from engine.text import corpus
from engine.text.corpus import Corpus
from engine.text.grams import hash_grams
from tests.support.texts import literal_grams


def test_a_fold_that_is_left_out_leaves_no_trace_in_the_features():
    texts = ["free prize now", "held out prize", "a prize for now and now", "you are free"]
    found = Corpus(texts, np.array([2, 1, 0, 2])).features(without=1)
    peer = TfidfVectorizer(analyzer=literal_grams, sublinear_tf=True)
    theirs = peer.fit_transform([texts[row] for row in (2, 0, 3)])
    assert found.rows.tolist() == [2, 0, 3]
    assert sorted(found.rarity) == pytest.approx(sorted(peer.idf_))
    similarities = (found.matrix @ found.matrix.T).toarray()
    assert similarities == pytest.approx((theirs @ theirs.T).toarray(), abs=1e-5)


def test_a_full_vocabulary_keeps_the_grams_that_most_of_its_own_texts_hold(monkeypatch):
    monkeypatch.setattr(corpus, "MAX_VOCABULARY", len(set(literal_grams("abc"))))
    texts = ["abc", "abc", "xyz", "xyz", "xyz"]
    vocabulary = Corpus(texts, np.array([0, 0, 0, 1, 1])).features(without=1).vocabulary
    assert vocabulary.count(hash_grams(["abc", "xyz"])).known[:, 2].tolist() == [1, 0]


@pytest.mark.parametrize("limit", [5, 20, 40])
def test_a_full_vocabulary_keeps_no_gram_that_scoring_cannot_reach(monkeypatch, limit):
    monkeypatch.setattr(corpus, "MAX_VOCABULARY", limit)
    texts = ["free prize now", "a prize for now", "you are free"]
    vocabulary = Corpus(texts, np.arange(3)).features().vocabulary
    assert len(set(vocabulary.count(hash_grams(texts)).grams)) == len(vocabulary) <= limit
