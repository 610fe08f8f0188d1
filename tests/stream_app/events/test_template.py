import json
from decimal import Decimal

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_app.events.strings import Texts
from stream_app.events.template import Slot, Template, Words

numbers = st.integers(-(2**62), 2**62)

HOLDERS = st.sampled_from([list, lambda texts: Texts.concatenate([texts])])


@given(st.lists(st.tuples(st.none() | st.text(), numbers, numbers)), HOLDERS)
def test_any_text_and_number_reads_back_as_it_was(rows, held):
    template = Template([b"[", Slot.TEXT, b",", Slot.INTEGER, b",", Slot.MILLIONTHS, b"]"])
    words = Words()
    texts, *figures = ([row[k] for row in rows] for k in range(3))
    lines = template.fill(words, [words.texts(held(texts)), *map(np.array, figures)])
    read = [json.loads(line, parse_float=Decimal) for line in lines]
    assert [(text, whole, share * 10**6) for text, whole, share in read] == rows
