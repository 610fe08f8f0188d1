from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from engine.text.grams import MAX_CHARACTERS, Vocabulary, blocks, hash_grams
from engine.text.model import tf_idf
from tests.support.texts import literal_grams

words = st.lists(st.text("abcя名😀", min_size=1, max_size=6), min_size=1, max_size=5).map(" ".join)


@given(st.lists(words, min_size=1, max_size=5), words)
def test_counts_and_known_shares_are_those_of_the_literal_substrings(seen, text):
    known = {gram for other in seen for gram in literal_grams(other)}
    vocabulary = Vocabulary.from_texts(seen)
    found = vocabulary.count(hash_grams([text]))
    assert len(vocabulary) == len(known)
    expected = Counter(gram for gram in literal_grams(text) if gram in known)
    assert sorted(found.counts) == sorted(expected.values())
    triples = [gram in known for gram in literal_grams(text) if len(gram) == 3]
    assert found.known[0, 2] == pytest.approx(np.mean(triples))


def test_similarities_match_those_of_scikit_learns_tf_idf():
    texts = ["free prize now", "a prize for now and now", "see you", "you are free"]
    counts = Vocabulary.from_texts(texts).count(hash_grams(texts))
    ours = tf_idf(counts, 1 + np.log(5 / (1 + np.bincount(counts.grams))))
    theirs = TfidfVectorizer(analyzer=literal_grams, sublinear_tf=True).fit_transform(texts)
    assert (ours @ ours.T).toarray() == pytest.approx((theirs @ theirs.T).toarray())


@pytest.mark.parametrize(
    "disguise", ["FREE 7", "ｆｒｅｅ ７", "fr\u200bee 1", " free\t\n٣ ", "𝐟𝐫𝐞𝐞 0"]
)
def test_case_width_digits_and_invisible_characters_disguise_nothing(disguise):
    assert np.array_equal(hash_grams([disguise]).keys, hash_grams(["free 0"]).keys)


def test_a_phones_curly_punctuation_reads_as_typed():
    assert np.array_equal(hash_grams(["“it’s” – ok"]).keys, hash_grams(['"it\'s" - ok']).keys)


def test_only_the_start_of_a_long_text_is_read():
    assert len(hash_grams(["ﷺ" * 1_000_000]).keys) <= MAX_CHARACTERS + 2


def test_blocks_hold_every_text_once_and_in_order():
    texts = [str(number) * 1000 for number in range(200)]
    cut = list(blocks(texts))
    assert len(cut) > 1
    assert [text for block in cut for text in block] == texts
