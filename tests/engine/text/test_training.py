from random import Random

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from engine.text.quality import quality
from engine.text.training import train
from tests.support.texts import phrases, trained


def best_sets(model, texts):
    masses = model.masses(texts)
    spans = zip(masses.starts, masses.starts[1:], strict=False)
    return {int(masses.sets[a + masses.values[a:b].argmax()]) if b > a else None for a, b in spans}


@pytest.mark.parametrize(
    "masks",
    [
        {"spam": 1, "ham": 2, "work": 12},
        {"спам": 5, "письмо": 10},
        {"广告": 5, "家常": 10},
        {"spam": 5, "ham": 10, "广告": 5, "家常": 10},
    ],
)
def test_new_texts_get_their_label_in_any_script_and_at_any_length(masks):
    model = trained(masks).model
    for kind, mask in masks.items():
        assert best_sets(model, phrases(kind, 20, 1) + phrases(kind, 2, 1, words=2000)) == {mask}


def test_a_few_latin_texts_do_not_make_a_chinese_model_trust_latin():
    texts = phrases("广告", 100) + phrases("家常", 100) + phrases("spam", 5)
    model = train(texts, np.repeat(np.uint8([1, 2, 1]), [100, 100, 5]), "ab").model
    assert best_sets(model, phrases("ham", 10)) == {None}


def test_texts_labelled_with_the_whole_frame_teach_ignorance():
    masses = trained({"spam": 5, "ham": 10, "work": 15}).model.masses(phrases("work", 1, 1))
    assert masses.sets.tolist() == [5, 10]
    assert masses.values.sum() < 0.1


def test_labels_that_are_wrong_one_time_in_five_give_masses_near_four_fifths():
    random = Random(0)
    labels = [1 + (kind ^ (random.random() < 0.2)) for kind in (0, 1) for _ in range(500)]
    model = train(phrases("spam", 500) + phrases("ham", 500), np.uint8(labels), "ab").model
    assert model.masses(phrases("spam", 200, 1)).values[::2].mean() == pytest.approx(0.8, abs=0.05)


def test_held_out_figures_show_that_random_labels_cannot_be_learned():
    labels = np.random.default_rng(0).integers(1, 3, 400).astype(np.uint8)
    training = train(phrases("spam", 400), labels, "ab")
    assert (training.held_out.argmax(axis=1) == training.truth).mean() < 0.6
    assert np.quantile(training.held_out.max(axis=1), 0.9) < 0.62


def test_two_texts_of_each_label_are_enough_and_one_is_not():
    assert trained({"spam": 1, "ham": 2}, count=2).held_out.shape == (4, 2)
    with pytest.raises(ValueError, match="2 texts of each"):
        trained({"spam": 1, "ham": 2}, count=1)


def test_training_twice_gives_the_same_model(spam_model):
    again = trained({"spam": 5, "ham": 10}).model
    assert np.array_equal(again.scorer.weights, spam_model.scorer.weights)


def test_precision_and_recall_match_scikit_learn():
    random = np.random.default_rng(0)
    masses, truth = random.dirichlet(np.ones(3), 300), random.integers(3, size=300)
    masses[:20] = 0
    guesses = np.where(masses.any(axis=1), masses.argmax(axis=1), -1)
    expected = precision_recall_fscore_support(truth, guesses, labels=[0, 1, 2])[:3]
    found = quality(masses, truth)
    assert np.array([found.precision, found.recall, found.f1]) == pytest.approx(np.array(expected))
