import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.communities.preference import preference

inner = st.floats(0.01, 0.99)


@given(inner, inner, inner, st.floats(0.1, 3))
def test_preference_is_the_papers_equation_9(x, y, nu, alpha):
    expected = 1 / (1 + (1 - nu) / nu * ((1 - y) / y * x / (1 - x)) ** alpha)
    assert preference(x, y, nu, alpha) == approx(expected)


def test_at_the_corners_it_is_boolean_implication():
    assert preference([0, 0, 1, 1], [0, 1, 0, 1], nu=0.6).tolist() == [1, 1, 0, 1]


@pytest.mark.parametrize("arguments", [(3, 8), (0.1, float("nan")), (0.1, 0.2, 1), (0, 1, 0.5, 0)])
def test_values_outside_its_domain_are_refused(arguments):
    with pytest.raises(ValueError, match="must be"):
        preference(*arguments)
