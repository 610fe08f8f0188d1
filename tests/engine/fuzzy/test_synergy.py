import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import rankdata

from engine.fuzzy.attribute import Attribute
from engine.fuzzy.measure import SugenoMeasure
from engine.fuzzy.synergy import Synergy
from tests.support.sugeno import PHI, dense_synergy


def matrix(attribute, *args, **options):
    n = len(attribute.values)
    first, second = np.indices((n, n), np.int32).reshape(2, -1)
    synergies = Synergy(attribute, *args, **options).between(first, second).reshape(n, n)
    np.fill_diagonal(synergies, 0)
    return synergies


@given(
    st.lists(st.integers(1, 9), min_size=3, max_size=6),
    st.sampled_from([0.05, 0.5, 0.9, 1]),
    st.sampled_from(list(PHI)),
)
def test_synergy_is_equation_4_by_enumeration(values, p, phi):
    expected = dense_synergy(np.array(values), p, phi)
    assert matrix(Attribute("a", values, p=p), phi) == approx(expected, abs=1e-10)


@pytest.mark.parametrize("tail", [np.log, np.square])
def test_interpolation_between_many_values_is_close_to_exact(tail):
    values = tail(1 + np.random.default_rng(0).pareto(2, 250))
    expected = dense_synergy(values, 0.3, shapley=lambda v, p: SugenoMeasure(v, p).shapley())
    assert matrix(Attribute("a", values, p=0.3)) == approx(expected, rel=0.005)


def test_mirroring_averages_with_the_reversed_scale():
    values = np.array([1.0, 2, 2, 7, 9])
    expected = (dense_synergy(values) + dense_synergy(10 - values)) / 2
    assert matrix(Attribute("a", values), mirror=True) == approx(expected)


def test_ranks_replace_the_values():
    values = np.array([0.0, 5, 5, 1e9, 3])
    expected = dense_synergy(rankdata(values) - 0.5)
    assert matrix(Attribute("a", values), ranks=True) == approx(expected)


@pytest.mark.parametrize("p", [0.5, 1])
def test_a_node_without_a_value_has_no_synergy_and_changes_none(p):
    found = matrix(Attribute.fuzzy("a", [None, 1, 2, 4, None], p=p))
    assert np.isnan(found[0, 1:]).all()
    assert found[1:4, 1:4] == approx(dense_synergy(np.array([1, 2, 4]), p))


def test_categories_are_alike_only_when_equal():
    found = matrix(Attribute.categorical("a", ["x", "y", "z", "x", None]))
    assert found[0, 1:] == approx([0.5, 0.5, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize("p", [1e-9, 0.5, 1 - 1e-12, 1])
@pytest.mark.parametrize(
    "values", [[0, 0, 0], [0, 0, 5], [0, 2, 5], [1e308, 1e308, 1], [1, 1e-20, 0], [1e300, 1e-300]]
)
def test_extreme_values_give_finite_synergies(values, p):
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        found = matrix(Attribute("a", values, p=p), "max", mirror=True)
    assert ((found >= 0) & (found <= 1 + 1e-9)).all()


@pytest.mark.parametrize("fault", [{"values": [-1]}, {"p": 0}, {"weight": -1}])
def test_a_faulty_attribute_is_refused_by_name(fault):
    with pytest.raises(ValueError, match="attribute 'age'"):
        Attribute("age", **{"values": [1]} | fault)


@pytest.mark.parametrize("second", [[2], [-1], [0, 1]])
def test_pairs_must_be_of_nodes(second):
    with pytest.raises(ValueError, match="node numbers"):
        Synergy(Attribute("a", [1, 2])).between([0], second)
