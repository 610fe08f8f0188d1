from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from stream_app.pipeline.monitor.tally import Tally

entries = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(0, 2)), max_size=12)


def tally(rows):
    table = np.array(rows, np.int64).reshape(-1, 3)
    return Tally.empty(2) + Tally.summed(table[:, 0].copy(), table[:, 1:].copy())


def listed(tally):
    assert (np.diff(tally.keys) > 0).all()
    return dict(zip(tally.keys.tolist(), map(tuple, tally.values.tolist()), strict=True))


@given(entries, entries)
def test_sums_agree_with_counters_and_can_be_undone(first, second):
    left, right = Counter(), Counter()
    for key, a, b in first + second:
        left[key] += a
        right[key] += b
    total = tally(first) + tally(second)
    assert listed(total) == {key: (left[key], right[key]) for key in left + right}
    assert listed(total - tally(second)) == listed(tally(first))


@given(entries, entries)
def test_the_changes_are_the_rows_that_differ_and_they_lead_to_the_later_tally(first, second):
    earlier, later = tally(first), tally(second)
    changes = later.changes_since(earlier)
    differing = {key for key, _ in listed(earlier).items() ^ listed(later).items()}
    assert listed(changes).keys() == differing
    assert listed(earlier.updated(changes)) == listed(later)


@given(st.sets(st.integers(0, 99)), st.lists(st.integers(-1, 100)), st.booleans())
def test_keys_are_looked_up_in_any_order_and_an_unlisted_one_has_zeros(held, wanted, rising):
    wanted = sorted(wanted) if rising else wanted
    found = tally([(key, key, 1) for key in held]).rows(np.array(wanted, np.int64))
    assert found.tolist() == [[key, 1] if key in held else [0, 0] for key in wanted]


def test_at_its_limit_a_tally_admits_only_the_keys_that_it_has():
    held, offered = tally([(1, 1, 1), (5, 1, 1)]), tally([(0, 2, 2), (3, 2, 2), (5, 2, 2)])
    assert held.admitted(offered, 3).keys.tolist() == [0, 5]
    assert held.admitted(offered, 1).keys.tolist() == [5]
