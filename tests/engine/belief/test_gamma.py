from functools import reduce
from itertools import product
from operator import or_

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.belief import LINKS, MESSAGES, NODES, Gamma, Judge, Mass
from tests.support.belief import frames, masses

PERSON, FRIENDLY = Mass(NODES, {"Person": 0.75}), Mass(LINKS, {"Friendly": 0.75})


@pytest.mark.parametrize("mapping", ["narrow", "paper"])
def test_the_worked_figures_of_the_paper(mapping):
    network = Gamma(mapping=mapping)(PERSON, FRIENDLY)
    first, second = (Mass(MESSAGES, {name: 0.6}) & network for name in ("PNC", "PC"))
    assert first.to_dict() == approx({"PNC": 0.825, "*": 0.175})
    assert second.to_dict() == approx({"∅": 0.3375, "PC": 0.2625, "PNC": 0.225, "*": 0.175})
    fused = {"∅": 0.5541, "PNC": 0.3694, "PC": 0.0459, "*": 0.0306}
    assert (first & second).to_dict() == approx(fused, abs=5e-5)
    assert (first & second).betp()["PNC"] == approx(0.8455, abs=5e-5)


def test_the_textbook_image_turns_the_second_case_of_the_paper_around():
    network = Gamma(mapping="image")(PERSON, FRIENDLY)
    assert (Mass(MESSAGES, {"PNC": 0.6}) & network).betp()["PNC"] == approx(0.875)
    assert Judge(MESSAGES).decide(Mass(MESSAGES, {"PC": 0.6}) & network) == "PNC"


def test_the_mapping_of_the_paper_ignores_a_company_on_an_unknown_link():
    assert Gamma(mapping="paper")(Mass(NODES, {"Company": 0.9}), Mass(LINKS)) == Mass(MESSAGES)


@given(st.data(), st.sampled_from(["narrow", "paper", "image"]))
def test_the_table_of_rectangles_equals_the_way_through_the_product_frame(data, mapping):
    nodes, links, messages = (data.draw(frames(letter=letter)) for letter in "nlm")
    pairs = list(product(nodes.classes, links.classes))
    cells = data.draw(st.lists(st.integers(1, messages.whole), min_size=64, max_size=64))
    table = {link: {} for link in links.classes}
    for (node, link), cell in zip(pairs, cells, strict=False):
        table[link][node] = messages.name(cell)
    sender, link, both = data.draw(masses(nodes)), data.draw(masses(links)), nodes * links

    def image(mask):
        union = reduce(or_, (cells[pair] for pair in both.members(mask)))
        narrow = mapping == "narrow" and 2 * union.bit_count() <= len(messages)
        kept = mask.bit_count() == 1 or narrow or mapping == "image"
        return union if kept and mask != both.whole else messages.whole

    expected = (sender.extend(both) & link.extend(both)).map(messages, image)
    gamma = Gamma(table, mapping, nodes=nodes, links=links, messages=messages)
    assert gamma(sender, link).focal == approx(expected.focal)
