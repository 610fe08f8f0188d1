"""What verdicts teach."""

from random import Random

import numpy as np
import pytest

from benchmarks.learning import ours, streams
from stream_app.events.batches import MILLION
from stream_app.pipeline.learning import reasons_in_words
from tests.support.events import records
from tests.support.moderation import (
    END,
    HAM,
    MESSAGES,
    SOME,
    SPAM,
    STREAM,
    VERDICTS,
    YEAR,
    Moderated,
    letters,
    loss,
    trained,
    usual,
    verdict,
)


def by_chance(count, make):
    """Messages among strangers, each with the fields and the label that ``make`` draws."""
    random, messages, labels = Random(0), [], []
    for n in range(count):
        fields, label = make(random)
        messages.append(
            {"id": f"m{n}", "time": 60 * n, "sender": f"s{n}", "receiver": f"r{n}"} | fields
        )
        labels.append(label)
    return messages, [*map(verdict, messages, labels)], np.array(labels)


def test_until_the_first_verdict_no_decision_changes():
    off = Moderated(VERDICTS, learning={"enabled": False}).decide(MESSAGES)
    on = Moderated([verdict(MESSAGES[-1], SPAM)]).decide(MESSAGES)
    assert np.array_equal(on.betp, off.betp)
    assert np.array_equal(on.priority, off.priority)
    assert not on.reasons.any()
    assert not len(on.learned_mass.sets)


def test_verdicts_on_a_third_of_the_messages_more_than_halve_the_loss():
    alone, learned = usual()
    assert loss(learned) < loss(alone) / 2


def test_the_running_loss_is_that_of_the_last_thousand_verdicts():
    moderated = Moderated(VERDICTS)
    assert moderated.learner.losses().verdicts == 0
    decisions = moderated.decide(MESSAGES + letters(1))
    last = np.stack([decisions.risk, decisions.score_risk])[:, -1001:-1] / MILLION
    expected = -np.log(np.where(STREAM.harmful[-1000:], last, 1 - last)).mean(axis=1)
    assert moderated.learner.losses() == pytest.approx((*expected, 1000), rel=0.01)


@pytest.mark.parametrize("more", [{}, {"sampled": False}, {"verdict_on": "unknown"}])
def test_a_senders_verdicts_count_and_are_put_in_words(more):
    moderated, sent = trained(), letters(12, score=0.5)
    moderated.decide(sent)
    given = [verdict(each, HAM if n in (0, 5) else SPAM) for n, each in enumerate(sent)]
    ids = [{"verdict_on": each["verdict_on"] + more.get("verdict_on", "")} for each in given]
    moderated.judge([each | more | id_ for each, id_ in zip(given, ids, strict=True)])
    [hers], [his] = letters(1, END + 999, score=0.5), letters(1, END + 999, sender="bo", score=0.5)
    decisions = moderated.decide([hers, his])
    assert decisions.risk[0] > decisions.risk[1]
    said = reasons_in_words(moderated.settings, decisions.reasons).lists()
    assert "9 of this sender's last 10 verdicts were spam" in said[0]


@pytest.mark.parametrize("verdicts_first", [False, True])
def test_a_stranger_is_judged_by_the_receivers_other_strangers(verdicts_first):
    def make(random):
        """Half of the mail is from friends. All strangers to odd receivers send spam."""
        receiver, stranger = random.randrange(10), random.random() < 0.5
        sender = f"s{random.random()}" if stranger else f"friend of {receiver}"
        fields = {"sender": sender, "receiver": f"r{receiver}", "score": 0.3}
        return fields, SPAM if stranger and receiver % 2 else HAM

    messages, verdicts, labels = by_chance(400, make)
    moderated = Moderated(verdicts if verdicts_first else [])
    risks = moderated.live(messages, [] if verdicts_first else verdicts, batch=20)
    assert loss(risks, labels == SPAM) < 0.05
    said = moderated.reasons(letters(1, receiver="r1", score=0.3)[0])
    assert (
        "10 of the last 10 verdicts on messages from strangers to this receiver were spam" in said
    )


def test_a_verdict_past_the_horizon_teaches_no_weight():
    late = Moderated(SOME, learning={"horizon": STREAM.delay - 1})
    assert np.array_equal(late.risks(MESSAGES), usual()[0])


def test_old_verdicts_count_for_less():
    def risk(after):
        moderated = trained().judge([verdict(each, SPAM) for each in letters(3)])
        return moderated.risks(letters(1, END + after, score=0.5))[0]

    assert risk(3600) > risk(YEAR) > risk(20 * YEAR)


def test_a_further_field_gets_a_history():
    def make(random):
        device = random.randrange(20)
        return {"device": {"id": device}, "score": 0.3}, SPAM if device < 5 else HAM

    messages, verdicts, labels = by_chance(600, make)
    named = Moderated(verdicts, learning={"fields": ["device.id"]})
    assert loss(named.risks(messages), labels == SPAM) < 0.05
    assert loss(Moderated(verdicts).risks(messages), labels == SPAM) > 0.5
    said = named.reasons(letters(1, device={"id": 0}, score=0.3)[0])
    assert "10 of the last 10 verdicts on messages with this device.id were spam" in said


@pytest.mark.parametrize("classes", ["AB", "ABC", "ABCDEFGH"])
@pytest.mark.parametrize("harmful", [{}, {"harmful": "B"}])
def test_the_users_own_classes_are_learned_without_any_score(classes, harmful):
    def make(random):
        sender = random.randrange(16)
        return {"sender": f"s{sender}"}, classes[sender % len(classes)]

    messages, verdicts, labels = by_chance(500, make)
    belief = {"frames": {"messages": list(classes)}, "gamma": {}} | harmful
    decided = Moderated(verdicts, belief=belief).decide(messages).decision
    assert decided[-100:].tolist() == [1 << classes.index(label) for label in labels[-100:]]


def test_verdicts_that_each_name_a_set_together_single_out_a_class():
    messages, verdicts, _ = by_chance(300, lambda r: ({"sender": "s"}, r.choice([SPAM, "PC|PNC"])))
    assert Moderated(verdicts).decide(messages).decision[-1] == 1


def test_public_posts_without_ids_are_learned_from():
    posts = [{"sender": f"s{n % 8}", "time": n} for n in range(1, 300)]
    named = [post | {"id": f"@{post['time']}000000"} for post in posts]
    verdicts = [verdict(post, SPAM if post["sender"] == "s0" else HAM) for post in named]
    risks = Moderated(verdicts, fields={"public_posts": True}).risks(posts)
    assert (risks[-50:] > 0.5).tolist() == [post["sender"] == "s0" for post in posts[-50:]]


def test_unfamiliar_text_is_a_signal():
    messages, verdicts, labels = by_chance(400, lambda r: ({"score": 0.3}, r.choice([SPAM, HAM])))
    moderated = Moderated(verdicts)
    read, _ = moderated.pipeline.reader.messages(records(*messages))
    read.unfamiliar[:] = np.where(labels == SPAM, 0.8, 0.1)
    decisions = moderated.pipeline.classifier.classify(read).decisions
    assert loss(decisions.risk / MILLION, labels == SPAM) < 0.3


def test_a_doubtful_message_is_reviewed_before_a_clear_one():
    scored = [letters(1, END + n, score=score)[0] for n, score in enumerate([0.5, 0.8, 0.99])]
    first, second, third = Moderated().decide(scored).priority
    assert first > second > third


def test_on_real_mail_a_tenth_of_the_verdicts_leave_a_tenth_of_the_scores_loss(data):
    stream = streams.public("trec07")
    risks = ours.risks([*ours.batches(stream, stream.picked(0.1, 0))])
    assert (
        loss(risks, stream.harmful) < loss(stream.score.clip(1e-4, 1 - 1e-4), stream.harmful) / 10
    )
