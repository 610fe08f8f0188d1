import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from engine.belief import MESSAGES, Frame, Judge, Mass, Masses, Window, discount
from tests.support.belief import frames, masses, oracle_betp, oracle_conjoin, twin


def repeated(given, rows):
    return discount(MESSAGES, Masses.of([Mass(MESSAGES, m) for m in given])).take(np.array(rows))


def one_receiver(column):
    rows = len(column)
    fused = Window(MESSAGES, rows).fuse(np.zeros(rows, int), np.arange(rows), column)
    return fused.mass.row(MESSAGES, rows - 1)


@given(st.data())
def test_each_fusion_equals_that_of_pyds_over_the_same_messages(data):
    frame = data.draw(frames())
    message = st.tuples(st.integers(0, 1), st.integers(-4, 8), masses(frame, 9), masses(frame, 9))
    messages = data.draw(st.lists(message, min_size=1, max_size=9))
    keys, times, contents, contexts = zip(*messages, strict=True)
    sources = Masses.of(contents), Masses.of(contexts)
    fused = Window(frame, span=5).fuse(np.array(keys), np.array(times), *sources)
    for row, (key, time, *_) in enumerate(messages):
        within = [m[2:] for m in messages[: row + 1] if m[0] == key and time - 5 < m[1] <= time]
        oracle = oracle_conjoin(*(twin(mass) for both in within for mass in both))
        assert fused.messages[row] == len(within)
        assert fused.conflict[row] == approx(oracle[()], abs=1e-9)
        betp = list(fused.mass.row(frame, row).betp().values())
        assert betp == approx(oracle_betp(oracle, frame), abs=1e-9)


@pytest.mark.parametrize("spread", [1, 3, 500, 10**15])
@pytest.mark.parametrize("order", ["rising", "falling", "shuffled"])
def test_a_busy_key_fuses_the_right_messages_whatever_their_order_and_batches(spread, order):
    random, rows, span = np.random.default_rng(spread), 3000, max(1, spread // 3)
    times = random.integers(-spread, spread, rows)
    times = {"rising": np.sort(times), "falling": -np.sort(times), "shuffled": times}[order]
    keys, kinds = random.integers(2, size=rows), random.integers(2, size=rows)
    column = repeated([{"PC": 0.001}, {"IC": 0.002}], kinds)
    window = Window(MESSAGES, span)
    for batch in np.array_split(np.arange(rows), 7):
        fused = window.fuse(keys[batch], times[batch], column.take(batch))
        for position, row in list(enumerate(batch))[::5]:
            age = times[row] - times[: row + 1]
            within = (keys[: row + 1] == keys[row]) & (age >= 0) & (age < span)
            pcs, ics = np.bincount(kinds[: row + 1][within], minlength=2)
            assert fused.messages[position] == pcs + ics
            assert fused.conflict[position] == approx((1 - 0.999**pcs) * (1 - 0.998**ics), abs=1e-9)


def test_betp_is_still_right_after_100_000_conflicting_messages():
    # Both sides leave a doubt of 0.16 a round, so only the last message tells them apart:
    # PC : PNC = 1 / 0.4 : 1.
    rounds = [0, 0, 1] * 33_334
    mass = one_receiver(repeated([{"PC": 0.6}, {"PNC": 0.84}], [*rounds, 0]))
    assert mass.betp() == approx({"PC": 5 / 7, "PNC": 2 / 7, "IC": 0, "INC": 0}, abs=1e-7)


def test_a_million_certain_messages_do_not_overflow():
    mass = one_receiver(repeated([{"PC": 1}, {"PNC": 1}, {"PNC": 0.5}], [0, 1] * 500_000 + [2]))
    assert mass.betp() == approx({"PC": 1 / 3, "PNC": 2 / 3, "IC": 0, "INC": 0}, abs=1e-7)


@pytest.mark.parametrize(
    ("reports", "decision"),
    [
        ([{"PNC": 1}, {"PNC": 1}, {"PC": 1}], "PNC"),
        ([{"PNC": 1}, {"PC": 1}], "PC|PNC"),
        ([{"PC": 0.6}, {"PC": 0.6}, {"PNC": 0.84}], "PC|PNC"),
        ([{}, {}], None),
    ],
)
def test_certainty_is_no_veto_and_even_evidence_ties(reports, decision):
    assert Judge(MESSAGES).decide(one_receiver(repeated(reports, range(len(reports))))) == decision


def test_thousands_of_patterns_of_focal_sets_in_one_batch_each_keep_their_own_mass():
    frame, random, rows = Frame([*"abcdefgh"]), np.random.default_rng(0), 3000
    counts = random.integers(10, size=rows)
    sets = np.concatenate([1 + random.choice(254, count, replace=False) for count in counts])
    column = Masses.from_counts(counts, sets.astype(np.uint8), random.random(len(sets)) / 10)
    fused = Window(frame, span=1).fuse(np.arange(rows), np.zeros(rows, int), column)
    assert Judge(frame)(fused.mass).betp == approx(Judge(frame)(column).betp, abs=1)
