from random import Random

import numpy as np
import pytest

from stream_app.events.batches import Decisions
from stream_app.history.packed import cut, joined
from tests.support.dashboard import letter


@pytest.mark.parametrize("rows", [9, 400])
@pytest.mark.parametrize("names", [set(), {"n1"}, {"n0", "n4", "nobody"}])
def test_cutting_and_joining_give_the_bytes_of_packing_only_those_rows(serve, names, rows):
    random, people = Random(0), [f"n{number}" for number in range(8)] + ["é" * 200]
    site = serve()
    site.feed({"node": "n1", "label": "Person"}, {"node": "n2", "label": "Person"})
    pairs = [random.sample(people, 2) for _ in range(rows)]
    decisions = site.feed(*(letter(*pair, random.choice(["PC", "IC"])) for pair in pairs))
    others = np.array([names.isdisjoint(pair) for pair in pairs])
    [packed], [expected] = decisions.pack(), decisions.take(np.flatnonzero(others)).pack()
    rest, left = cut(packed, others)
    assert (joined([rest]), left) == (joined([expected]), others.sum())
    [both] = joined([rest, packed])
    assert [both] == joined(
        [*Decisions.concatenate([Decisions.unpack(expected), decisions]).pack()]
    )
