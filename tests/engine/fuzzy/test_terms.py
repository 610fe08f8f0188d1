import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.fuzzy.terms import TERMS, Trapezoid, defuzzify, term

METHODS = ["centroid", "bisector", "mom", "som", "lom"]


def test_the_five_terms_have_their_hand_computed_centroids():
    assert [defuzzify(shape) for shape in TERMS.values()] == approx([65 / 7, 15, 50, 78, 635 / 7])


@given(st.lists(st.integers(-20, 20), min_size=4, max_size=4).filter(lambda c: len(set(c)) > 1))
def test_defuzzifiers_agree_with_sampling_the_membership(corners):
    shape = Trapezoid(*sorted(corners))
    x = np.linspace(-20, 20, 4001).round(2)
    height = np.array([shape.membership(point) for point in x])
    top = x[height == 1]
    half = x[np.cumsum(height).searchsorted(height.sum() / 2)]
    expected = [x @ height / height.sum(), half, top.mean(), top[0], top[-1]]
    assert [defuzzify(shape, method) for method in METHODS] == approx(expected, abs=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_a_point_is_itself_and_a_vast_set_stays_finite(method):
    assert defuzzify(Trapezoid(3, 3, 3, 3), method) == 3
    assert defuzzify(Trapezoid(0, 8e307, 8e307, 1.6e308), method) == approx(8e307)


@pytest.mark.parametrize("name", ["VL", "vl", "Very Low", "very_low", " VERY-LOW "])
def test_a_term_may_be_spelled_out(name):
    assert term(name) == Trapezoid(0, 0, 10, 25)


@pytest.mark.parametrize("corners", [(0, 2, 1, 3), (0, 1, 2, np.inf), (np.nan, 1, 2, 3)])
def test_corners_must_be_finite_and_in_order(corners):
    with pytest.raises(ValueError, match="a ≤ b ≤ c ≤ d"):
        Trapezoid(*corners)


def test_unknown_names_are_refused_with_the_choices():
    with pytest.raises(ValueError, match="VL, L, M, H and VH"):
        term("huge")
    with pytest.raises(ValueError, match="centroid, bisector"):
        defuzzify(term("L"), "median")
