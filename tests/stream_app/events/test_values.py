"""The kernels that convert columns, against the same done value by value."""

import json
import math
import unicodedata

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import UNSET

from stream_app.events.layout import MAX_DEPTH, Layout

EDGES = [
    sign * (1 << bits) + by
    for bits in (5, 7, 8, 15, 16, 31, 32, 63, 64)
    for sign in (1, -1)
    for by in (0, -1)
]
NUMBERS = st.sampled_from(EDGES) | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
TEXTS = st.text() | st.text("a é\u0301\u00a0", max_size=4) | st.sampled_from(["x" * 40, "y" * 300])
JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=4,
)
COLUMNS = st.lists(st.just(UNSET) | JSON | st.dictionaries(TEXTS, NUMBERS, max_size=3), max_size=6)


def decoded(column):
    """Between two other fields, one of whose names begins like its own."""
    records = [
        {"v": n} | ({} if it is UNSET else {"va": it}) | {"w": [{}]} for n, it in enumerate(column)
    ]
    layout = Layout((name, name) for name in ("v", "va", "w"))
    columns, problems = layout.decode([json.dumps(record).encode() for record in records])
    assert not problems
    assert columns["v"].items == list(range(len(column)))
    assert columns["w"].items == [[{}]] * len(column)
    return columns["va"]


def is_number(value):
    return type(value) in (int, float)


@given(COLUMNS)
@example([*EDGES, 10**400, list(range(70_000)), dict.fromkeys("abcdefghijklmnopq"), "z" * 70_000])
@example([UNSET, "a"] * 100)
def test_values_come_back_as_they_were_written(column):
    assert repr(decoded(column).items) == repr(column)


@given(COLUMNS)
@example(EDGES)
def test_a_number_is_exact_and_all_else_is_absent_or_odd(column):
    numbers, odd = decoded(column).numbers()
    for row, value in enumerate(column):
        if row not in odd:
            assert is_number(value) or value in (None, UNSET)
            np.testing.assert_equal(numbers[row], float(value) if is_number(value) else math.nan)
        else:
            assert not is_number(value) or abs(value) >= 2**63


@given(COLUMNS)
@example(["ann", "Zoë", "", "x" * 64, "x" * 65, " bo", *EDGES])
def test_an_id_that_is_not_odd_is_short_and_tidy(column):
    ids, odd = decoded(column).ids(longest=64)
    for row, value in enumerate(column):
        if row in odd or value in (None, UNSET, ""):
            assert ids[row] is None
            assert not (
                type(value) is str and value.isascii() and value.isalnum() and len(value) <= 64
            )
        elif type(value) is int:
            assert ids[row] == str(value)
        else:
            assert ids[row] == value == unicodedata.normalize("NFC", value.strip())
            assert len(value.encode()) <= 64


@given(COLUMNS)
def test_entries_are_those_of_small_objects_of_numbers(column):
    (starts, names, numbers), odd = decoded(column).entries(most=2)
    for row, value in enumerate(column):
        own = slice(starts[row], starts[row + 1])
        found = dict(zip(names[own], numbers[own], strict=True))
        if row in odd or value in (None, UNSET):
            assert not found
        else:
            assert len(value) <= 2
            assert all(map(is_number, value.values()))
            assert found == {name: float(number) for name, number in value.items()}


def test_a_path_leads_through_nulls_and_lists():
    tops = [{"b": {"c": 1}}, None, {"b": None}, {}, [{"b": {"c": 2}}, {}, {"b": [{"c": 3}]}]]
    records = [json.dumps({"a": top}).encode() for top in tops]
    layout, expected = Layout([("c", "a.b.c")]), [1, None, None, UNSET, [2, None, 3]]
    assert layout.decode(records).columns["c"].items == expected
    assert layout.decode(records[:4]).columns["c"].items == expected[:4]


def test_a_bad_record_among_many_is_the_only_one_refused():
    records = [b'{"a": %d}' % n for n in range(300)]
    records[130], records[131] = b'{"a": [{}', b"{}]}"
    columns, problems = Layout([("a", "a")]).decode(records)
    assert sorted(problems) == [130, 131]
    assert columns["a"].items == [UNSET if n in problems else n for n in range(300)]


@pytest.mark.parametrize("core", [b"1", b"9" * 30])
def test_a_record_of_any_depth_is_read_or_refused(core):
    depths = range(MAX_DEPTH - 2, 1100)
    records = [b'{"a": %s}' % (b"[" * depth + core + b"]" * depth) for depth in depths]
    columns, problems = Layout([("a", "a")]).decode(records)
    assert sorted(problems) == list(range(2, len(records)))
    assert set(problems.values()) == {"the record is nested too deeply: the limit is 200 levels"}
    assert columns["a"].items[1] == json.loads(records[1])["a"]
