"""Copies of a learner, its limits, and erasure."""

import msgspec
import numpy as np
import pytest

from stream_app.events.columns import MAX_PACKED_BYTES, FormatError
from stream_app.pipeline.identity import hashes
from stream_app.pipeline.learning import Observations
from tests.support.events import records
from tests.support.moderation import (
    END,
    HAM,
    MESSAGES,
    SOME,
    SPAM,
    VERDICTS,
    Moderated,
    letters,
    loss,
    trained,
    usual,
    verdict,
)

SMALL = {"max_histories": 1000, "max_messages": 1000, "max_verdicts": 1000}


def reloaded(moderated, **settings):
    other = Moderated(**settings)
    for piece in moderated.learner.dump():
        assert len(piece) < MAX_PACKED_BYTES
        other.learner.load(piece)
    return other


def test_a_dump_goes_on_as_the_original_would():
    due = [each for each in SOME if each["time"] < MESSAGES[2000]["time"]]
    first = Moderated(due + SOME[-200:])
    first.decide(MESSAGES[:2000])
    second = reloaded(first).judge(SOME)
    assert np.array_equal(second.risks(MESSAGES[2000:]), usual()[1][2000:])


def test_observations_make_a_copy_and_count_once():
    first, second = Moderated(SOME).pipeline, Moderated(SOME)
    messages, _ = first.reader.messages(records(*MESSAGES[:2000]))
    for piece in 2 * [*first.classifier.classify(messages).observations.pack()]:
        second.learner.observe(Observations.unpack(piece))
    assert np.array_equal(second.risks(MESSAGES[2000:]), usual()[1][2000:])


def test_with_a_further_field_the_weights_carry_over():
    first = Moderated(SOME)
    first.decide(MESSAGES[:2000])
    second = reloaded(first, learning={"fields": ["device"]})
    assert second.risks(MESSAGES[2000:]) == pytest.approx(usual()[1][2000:], abs=1e-4)


def test_with_other_classes_verdicts_carry_over_by_name():
    sent = letters(3)
    first = Moderated([verdict(each, "PC") for each in sent])
    belief = {"frames": {"messages": ["PNC", "INC", "IC", "PC", "Other"]}, "gamma": {}}
    second = reloaded(first, belief=belief).judge(VERDICTS)
    second.decide(MESSAGES)
    said = second.reasons(letters(1, END + 999, score=0.02)[0])
    assert "3 of this sender's last 3 verdicts were spam" in said


def test_a_dump_of_a_later_release_is_refused():
    _, *rest = msgspec.msgpack.decode(next(Moderated().learner.dump()))
    with pytest.raises(FormatError, match="learned state has format 2"):
        Moderated().learner.load(msgspec.msgpack.encode([2, *rest]))


def test_an_erased_node_is_as_one_that_was_never_seen():
    def after(sender):
        moderated = trained()
        sent = letters(5, sender=sender) + letters(5, END + 500, sender="bo", receiver=sender)
        pending = [verdict(each, SPAM) for each in letters(2, END + 9999, sender=sender)]
        moderated.judge([verdict(each, SPAM) for each in sent] + pending).decide(sent)
        moderated.learner.erase([sender])
        return moderated

    erased, probes = (
        after("ann"),
        letters(3, END + 20_000) + letters(1, END + 30_000, sender="bo", receiver="ann"),
    )
    stored = b"".join(erased.learner.dump())
    assert hashes(["bo"]).tobytes() in stored
    assert hashes(["ann"]).tobytes()[:4] not in stored
    assert np.array_equal(erased.risks(probes), after("cy").risks(probes))


def test_at_its_limits_it_goes_on_learning_in_the_same_memory():
    moderated = Moderated(learning=SMALL)
    assert loss(moderated.live(MESSAGES, VERDICTS, 200)) < loss(usual()[0]) / 2
    assert sum(map(len, moderated.learner.dump())) < 1000 * (32 + 170 + 200)


def test_messages_that_were_sent_to_review_wait_longest_for_their_verdicts():
    moderated = Moderated(learning=SMALL, policy={"audit": 0})
    sent = letters(10, 0, score=0.7) + letters(5, 1000, score=0.1)
    moderated.decide(sent + letters(2000, 2000))
    moderated.judge([verdict(each, HAM) for each in sent]).decide(letters(1))
    assert moderated.learner.losses().verdicts == 10


def test_observations_of_the_first_format_count_with_their_own_signals():
    hashed, traits = np.arange(1, 9).reshape(2, 4), np.arange(22, dtype=np.int8).reshape(2, 11)
    odds, audit = np.array([[1, 2], [3, 4]], np.float32), np.zeros(2, np.bool_)
    old = {"time": np.array([5, 6]), "hashes": hashed, "odds": odds, "traits": traits}
    new = Observations(**Observations.upgrade(1, old | {"audit": audit}))
    assert (new.ids[1].tolist(), new.odds[1].tolist()) == ([6, 5, 6, 7, 8], [3, 4, 3, 3, 3])
    assert new.signals[1, [0, 6, 7, 64, 67, 68]].tolist() == [11, 17, 0, 18, 21, 0]
