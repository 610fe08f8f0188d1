import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.belief import MESSAGES, Judge, Mass, Masses, conjoin, discount
from tests.support.belief import frames, masses, oracle_betp, oracle_conjoin, twin


@given(frames().flatmap(lambda f: st.lists(st.tuples(masses(f), masses(f)), min_size=1)))
def test_columns_combine_and_score_as_pyds_does_row_by_row(pairs):
    frame = pairs[0][0].frame
    verdicts = Judge(frame)(conjoin(frame, *map(Masses.of, zip(*pairs, strict=True))))
    for (a, b), betp, conflict in zip(pairs, verdicts.betp, verdicts.conflict, strict=True):
        oracle = oracle_conjoin(twin(a), twin(b))
        assert betp / 1e6 == approx(oracle_betp(oracle, frame), abs=5.01e-7)
        assert conflict / 1e6 == approx(oracle[()], abs=5.01e-7)


@pytest.mark.parametrize(("rule", "decision"), [("betp", "PNC"), ("bel", "PC"), ("pl", "IC")])
def test_each_rule_has_its_own_winner(rule, decision):
    # bel: PC .26, PNC .24. pl: IC .5, PNC .44. BetP: PNC .34, PC .26, IC .25.
    mass = Mass(MESSAGES, {"PC": 0.26, "PNC": 0.24, "PNC|IC": 0.2, "IC|INC": 0.3})
    assert Judge(MESSAGES, rule).decide(mass) == decision


@pytest.mark.parametrize(
    ("given", "margin", "decision"),
    [
        ({}, 0, None),
        ({"∅": 1}, 0, None),
        ({"PC": 0.3, "IC": 0.3000001}, 0, "PC|IC"),
        ({"PC": 0.3, "IC": 0.300002}, 0, "IC"),
        ({"PC": 0.5, "IC": 0.3}, 0.2, "PC"),
        ({"PC": 0.5, "IC": 0.3}, 0.21, None),
    ],
)
def test_ties_are_named_and_a_small_lead_is_no_decision(given, margin, decision):
    assert Judge(MESSAGES, margin=margin).decide(Mass(MESSAGES, given)) == decision


def test_only_a_mass_with_too_little_doubt_is_touched():
    given = [Mass(MESSAGES, {"PC": 0.999}), Mass(MESSAGES, {"PC": 0.5, "IC": 0.5})]
    doubtful = discount(MESSAGES, Masses.of(given))
    assert doubtful.row(MESSAGES, 0) == given[0]
    assert doubtful.row(MESSAGES, 1).to_dict() == {"PC": 0.4999995, "IC": 0.4999995, "*": 1e-6}
