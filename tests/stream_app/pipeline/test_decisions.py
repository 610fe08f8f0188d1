"""Risk, action, reviews and explanations."""

import json
from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_app.pipeline.explanation import explain
from stream_app.pipeline.reviews import ReviewWriter
from stream_app.settings import Settings
from tests.support.events import Stage, message, records

FORUM = {
    "frames": {
        "nodes": ["Member", "Bot"],
        "links": ["Follows", "Blocked"],
        "messages": ["Genuine", "Spam", "Abuse"],
    },
    "gamma": {"Follows": {"Member": "Genuine"}, "Blocked": {"Member": "Abuse"}},
    "score": {"positive": "Spam"},
}


def trusting(confidence, **settings):
    stage = Stage(**settings)
    stage.learn({"node": "ann", "mass": {"Person": confidence}})
    stage.learn({"source": "ann", "target": "bo", "mass": {"Friendly": confidence}})
    return stage


def test_a_low_score_is_not_spam_though_spam_is_the_likeliest_single_class():
    (decided,) = Stage(belief=FORUM).decide(message(score=0.35))
    assert max(decided["betp"], key=decided["betp"].get) == "Spam"
    assert decided["risk"] == round(0.9 * 0.35 + 0.1 / 3, 6)
    verdicts = decided["content"], decided["decision"], decided["fused"]["decision"]
    assert verdicts == ("Genuine|Abuse",) * 3


def test_a_message_that_is_more_likely_commercial_than_not_is_called_so():
    (decided,) = trusting(0.9).decide(message(score=0.99))
    assert (decided["decision"], round(decided["risk"], 2)) == ("PC|IC", 0.64)


@given(st.floats(0, 1), st.floats(0, 1), st.sampled_from(["betp", "bel", "pl"]))
def test_the_decision_on_a_score_is_on_the_side_of_its_risk(score, confidence, rule):
    (decided,) = trusting(confidence, belief={"decision": rule}).decide(message(score=score))
    named = set((decided["decision"] or "").split("|")) - {""}
    assert decided["risk"] == pytest.approx(decided["betp"]["PC"] + decided["betp"]["IC"], abs=2e-6)
    if decided["risk"] != 0.5:
        assert named <= ({"PC", "IC"} if decided["risk"] > 0.5 else {"PNC", "INC"})


def test_a_block_says_nothing_of_what_the_victim_writes():
    stage = Stage(belief=FORUM)
    stage.learn(*({"node": name, "label": "Member"} for name in ("troll", "victim")))
    stage.learn({"source": "troll", "target": "victim", "label": "Blocked"})
    back = message(sender="victim", receiver="troll", score=0.01)
    forth = message(sender="troll", receiver="victim", score=0.01)
    assert [each["decision"] for each in stage.decide(back, forth)] == ["Genuine|Abuse", "Abuse"]


@pytest.mark.parametrize(
    ("belief", "harmful"),
    [
        ({}, 0b0101),
        ({"harmful": "ic"}, 0b0100),
        (FORUM, 0b010),
        (FORUM | {"harmful": "Spam|Abuse"}, 6),
    ],
)
def test_which_classes_are_harmful(belief, harmful):
    assert Settings(belief=belief).belief.harmful_mask() == harmful


def test_the_classes_named_as_advertising_are_the_harmful_ones():
    assert Settings(web={"advertising": ["IC", "INC"]}).belief.harmful_mask() == 0b1100


def test_the_action_follows_the_thresholds_and_no_evidence_has_no_risk():
    stage = Stage(policy={"review": 0.23, "block": 0.77})
    decided = stage.decide(message(), *(message(score=s) for s in (0.19, 0.2, 0.79, 0.8)))
    assert [(each["risk"], each["action"]) for each in decided] == [
        (None, "allow"),
        (0.221, "allow"),
        (0.23, "review"),
        (0.761, "review"),
        (0.77, "block"),
    ]


def test_a_high_score_that_the_network_overrules_is_reviewed():
    high, low = trusting(0.99).decide(message(score=0.9), message(score=0.55))
    assert (high["decision"], high["action"], low["action"]) == ("PNC", "review", "allow")


def test_reviews_hold_the_doubtful_and_an_audit_and_become_sampled_verdicts():
    stage = Stage(policy={"audit": 0.05})
    stage.decide(message(5, score=0.7), *(message(id=k, score=0.01) for k in range(4000)))
    lines = ReviewWriter(stage.settings).records(stage.outcome.decisions)
    doubtful, *audited = asked = [json.loads(line) for line in lines]
    assert (doubtful["verdict_on"], doubtful["action"]) == ("@5000000", "review")
    assert doubtful["reasons"] == ["The message itself looks harmful."]
    assert 150 < len(audited) < 250 and all(each["audit"] for each in audited)

    answers = records(*(each | {"label": "PNC"} for each in asked), timestamp=99)
    verdicts, dead = stage.reader.verdicts(answers)
    assert (dead, verdicts.id) == ([], [each["verdict_on"] for each in asked])
    assert verdicts.sampled.all() and set(verdicts.time.tolist()) == {99_000_000}


def test_the_audit_is_random_also_among_messages_that_differ_only_in_their_second():
    stage = Stage(policy={"audit": 0.05})
    stage.decide(*map(message, range(4000)))
    assert 150 < stage.outcome.decisions.audit.sum() < 250


def test_an_explanation_shows_the_masses_as_they_were_believed_and_names_the_rule():
    stage = trusting(0.8, belief={"reliability": {"senders": 0.5}, "decision": "pl"})
    (decided,) = stage.decide(message(mass={"PC": 0.6}))
    why = explain(stage.settings, stage.outcome.decisions, 0)
    content, sender, link = why["steps"]
    assert sender["mass"] == {"Person": 0.4, "*": 0.6}
    against = prod([content["mass"]["PC"], sender["mass"]["Person"], link["mass"]["Friendly"]])
    assert (link["betp"], link["conflict"]) == (decided["betp"], round(against, 6))
    assert "only 50% of it is believed" in sender["words"]
    assert "Γ turns this with that sender into PNC (32%). The conflict is 19%" in link["words"]
    assert "greatest plausibility" in why["rule"]


def test_a_decision_by_other_rules_is_not_explained_by_todays():
    stage = trusting(0.8)
    stage.decide(message(score=0.6))
    why = explain(Settings(belief={"reliability": {"links": 0.1}}), stage.outcome.decisions, 0)
    assert why["steps"] == [] and "have changed" in why["rule"]
