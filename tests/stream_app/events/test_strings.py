import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.events.strings import Strings, Texts

long = st.sampled_from([31, 32, 255, 256, 65_535, 65_536]).map(lambda size: "x" * size)


@given(st.lists(st.none() | st.text() | st.binary() | long | long.map(str.encode), max_size=20))
def test_strings_come_back_as_their_bytes(values):
    expected = [each.encode() if isinstance(each, str) else each for each in values]
    strings = Strings.of(values)
    assert list(strings) == [strings[row] for row in range(len(values))] == expected
    assert strings[1:].lines().tobytes() == b"".join((x or b"") + b"\n" for x in expected[1:])


@pytest.mark.parametrize("other", [5, 500, -1, 0.5, True, ["a"], {}])
def test_anything_else_is_refused_before_a_kernel_reads_past_the_buffer(other):
    with pytest.raises(TypeError):
        Strings.of([other, "a"])


@given(st.lists(st.lists(st.none() | st.text() | st.just("x" * 300), max_size=4), min_size=1))
def test_joined_texts_are_those_of_their_parts_and_hold_nothing_else(parts):
    joined = Texts.concatenate([Texts.of(["left out", *part])[1:] for part in parts])
    assert joined == [text for part in parts for text in part]
    assert len(joined.data) == joined.nbytes
