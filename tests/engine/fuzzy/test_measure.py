import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.fuzzy.measure import SugenoMeasure
from tests.support.sugeno import enumerated_shapley

values = st.lists(st.floats(0.5, 100), min_size=3, max_size=7)


def test_the_papers_cycle_at_one_half():
    measure = SugenoMeasure([65 / 7, 65 / 7, 15, 65 / 7, 78, 635 / 7, 78, 635 / 7], p=0.5)
    assert measure.lambda_ == approx(3.504447, abs=1e-6)
    assert measure.shapley()[[0, 5]] == approx([0.028686, 0.230489], abs=1e-6)


@given(values, st.floats(0.01, 0.99) | st.just(1))
def test_shapley_values_are_those_of_enumerating_all_coalitions(values, p):
    assert SugenoMeasure(values, p).shapley() == approx(enumerated_shapley(values, p), rel=1e-9)


@given(values, st.floats(1e-6, 1))
def test_the_lambda_rule_holds_and_everyone_measures_one(values, p):
    measure = SugenoMeasure(values, p)
    first, rest = measure([0]), measure(range(1, len(values)))
    assert first == approx(p * values[0] / sum(values))
    assert first + rest + measure.lambda_ * first * rest == approx(1)


def test_many_equal_nodes_approach_the_limit_of_lambda():
    # 1 + λ = exp(pλ) in the limit, which λ = 3 solves for p = ln(4)/3.
    measure = SugenoMeasure(np.ones(100_000), p=np.log(4) / 3)
    assert measure.lambda_ == approx(3, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "p"),
    [([1, 2], 0), ([1, 2], 1.1), ([-1, 2], 1), ([0, 0], 1), ([0, 1], 0.5), ([np.nan, 1], 1)],
)
def test_what_has_no_measure_is_refused(values, p):
    with pytest.raises(ValueError, match="0"):
        SugenoMeasure(values, p)
