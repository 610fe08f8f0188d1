import pytest

from stream_app.events.attributes import AttributeReader
from stream_app.settings import SettingsError, load_settings

DECLARED = (
    "attributes.mood.range=[-50, 150]",
    "attributes.size.terms={small = [0, 0, 2, 2], Large = [4, 6, 6, 8]}",
    "attributes.city.category=true",
)


def reader(*more):
    return AttributeReader(load_settings(None, [*DECLARED, *more], {}))


@pytest.mark.parametrize(
    ("name", "value", "crisp"),
    [
        ("sport", "H", 78),
        ("sport", "very low", 65 / 7),
        ("sport", 31, 31),
        ("sport", "31.5", 31.5),
        ("sport", [1, 2, 4, 5], 3),
        ("mood", -20, -20),
        ("mood", "Medium", 50),
        ("mood", "High", 106),
        ("size", "LARGE", 6),
    ],
)
def test_a_value_stands_for_a_number_in_the_attributes_own_units(name, value, crisp):
    attributes = reader()
    assert attributes.crisp(name, attributes.check(name, value)) == pytest.approx(crisp)


def test_the_defuzzifier_is_a_setting():
    assert reader("communities.sugeno.defuzzifier=som").crisp("sport", "High") == 70


def test_a_category_is_the_same_as_a_number_and_as_text():
    attributes = reader()
    assert {attributes.check("city", value) for value in (7, 7.0, "7", " 7 ")} == {"7"}
    assert attributes.crisp("city", "7") == reader().crisp("city", "7")
    assert attributes.crisp("city", "7") != attributes.crisp("city", "007")


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("sport", -1, r"attributes\.sport\.terms, \.range"),
        ("sport", "football", r"a term \(VL, L, M, H, VH\)"),
        pytest.param("sport", "High".ljust(513), "a term", id="padded"),
        ("sport", "nan", "a number"),
        ("sport", 10**400, "a number"),
        ("sport", True, "a number"),
        ("sport", [1, 2, 3], "trapezoid"),
        ("sport", [1, 2, "3", 4], "trapezoid"),
        ("sport", [4, 3, 2, 1], "a ≤ b ≤ c ≤ d"),
        ("mood", 151, "from -50 to 150"),
        ("size", "High", r"\(small, Large\)"),
        ("city", ["Oslo"], "a category is"),
        ("city", "é" * 257, "512 bytes"),
    ],
)
def test_a_bad_value_is_told_what_is_allowed(name, value, reason):
    with pytest.raises(ValueError, match=reason):
        reader().check(name, value)


@pytest.mark.parametrize(
    ("setting", "reason"),
    [
        ("attributes.x.range=[1, 1]", "range must be"),
        ("attributes.x.range=[-1e300, 1e300]", "attributes.x.range"),
        ("attributes.x.terms={cold = [-9, -5, 0, 1]}", "unless a range is set"),
        ("attributes.city.range=[0, 1]", "a category has neither"),
        ("attributes.x.p=0", "attributes.x.p"),
    ],
)
def test_a_bad_declaration_stops_the_start(setting, reason):
    with pytest.raises(SettingsError, match=reason):
        reader(setting)
