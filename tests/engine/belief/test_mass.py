import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.belief import LINKS, MESSAGES, NODES, Frame, Mass
from tests.support.belief import by_mask, frames, masses, oracle_betp, oracle_conjoin, twin

pairs = frames().flatmap(lambda frame: st.tuples(masses(frame), masses(frame)))


@given(pairs)
def test_both_rules_of_combination_agree_with_pyds(pair):
    a, b = pair
    assert (a & b).focal == approx(by_mask(oracle_conjoin(twin(a), twin(b))))
    assert a.dempster(b).focal == approx(by_mask(twin(a) & twin(b)))


@given(pairs, st.integers(1, 255))
def test_belief_plausibility_commonality_and_betp_agree_with_pyds(pair, bits):
    mass = pair[0] & pair[1]
    mask = bits & mass.frame.whole or 1
    name, members, oracle = mass.frame.name(mask), set(mass.frame.members(mask)), twin(mass)
    assert mass.bel(name) == approx(oracle.bel(members))
    assert mass.pl(name) == approx(oracle.pl(members))
    assert mass.commonality(name) == approx(oracle.q(members))
    assert list(mass.betp().values()) == approx(oracle_betp(oracle, mass.frame))


def test_extended_sender_and_link_combine_as_in_equation_19_of_the_paper():
    product = NODES * LINKS
    sender, link = Mass(NODES, {"Person": 0.75}), Mass(LINKS, {"Friendly": 0.75})
    network = sender.extend(product) & link.extend(product)
    assert network["(Person, Friendly)"] == 0.5625
    assert network["(Person, Friendly)|(Person, Family)|(Person, Professional)"] == 0.1875
    assert network["*"] == 0.0625
    assert network.marginalise(NODES) == sender
    assert network.marginalise(LINKS) == link


def test_coarsening_sends_a_set_to_every_group_that_it_meets():
    coarse, parts = Frame(["spam", "ham"]), {"spam": "PC|IC", "ham": "PNC|INC"}
    mass = Mass(MESSAGES, {"PC": 0.25, "IC": 0.25, "PC|PNC": 0.25, "INC": 0.125})
    assert mass.coarsen(coarse, parts).to_dict() == {"spam": 0.5, "ham": 0.125, "*": 0.375}
    with pytest.raises(ValueError, match="each class once"):
        mass.coarsen(coarse, {"spam": "PC|IC", "ham": "PC|PNC|INC"})


def test_discounting_moves_the_unbelieved_share_to_the_whole_frame():
    assert Mass(MESSAGES, {"PC": 0.5}).discount(0.5).to_dict() == {"PC": 0.25, "*": 0.75}


def test_a_sum_just_above_one_is_rescaled():
    assert Mass(MESSAGES, {"pc": 0.51, " I C ": 0.51}).to_dict() == {"PC": 0.5, "IC": 0.5}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"PC": -0.1}, "from 0 to 1"),
        ({"PC": float("nan")}, "from 0 to 1"),
        ({"PC": 1, "IC": 0.5}, "sum to 1.5"),
        ({"spam": 0.5}, "'spam' is not one of PC, PNC, IC, INC"),
    ],
)
def test_a_bad_mass_is_refused_with_its_cause(given, cause):
    with pytest.raises(ValueError, match=cause):
        Mass(MESSAGES, given)


@pytest.mark.parametrize("classes", [[], ["a", "A "], ["a|b"], ["*"], [" "]])
def test_a_frame_whose_sets_could_not_be_spelled_is_refused(classes):
    with pytest.raises(ValueError):
        Frame(classes)
