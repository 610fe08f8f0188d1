import random
import time
from operator import itemgetter

import pytest

from stream_app.events.columns import runs
from stream_app.pipeline.classifier import Classifier, decide
from stream_app.pipeline.explanation import explain
from stream_app.pipeline.learning import Learner
from stream_app.pipeline.window import Held
from tests.support.events import Stage, message, records

HOUR, DAY = 3600, 86_400
FRIENDS = (
    {"node": "ann", "mass": {"Person": 0.75}},
    {"source": "ann", "target": "bo", "mass": {"Friendly": 0.75}},
)


def counts(decisions):
    return [decision["fused"]["messages"] for decision in decisions]


def stream(rows, seed=0):
    """Several days of messages, hours out of order, with some ids repeated."""
    pick = random.Random(seed)
    return [
        message(
            row * 40 + pick.randrange(5 * HOUR),
            id=row - pick.choice([0, 0, 0, 1]),
            sender=f"s{pick.randrange(3)}",
            receiver=f"r{pick.randrange(12)}",
            subject=pick.choice([None, "offer"]),
            mass={pick.choice(["PC", "PNC", "PC|IC"]): pick.random() / 20},
        )
        for row in range(rows)
    ]


def test_the_worked_figures_of_the_paper():
    stage = Stage(fusion={"voices": "message"})
    stage.learn(*FRIENDS)
    first, second = stage.decide(
        message(1, mass={"PNC": 0.6}), message(2, id="m2", mass={"PC": 0.6})
    )
    assert first["betp"] == {"PC": 0.04375, "PNC": 0.86875, "IC": 0.04375, "INC": 0.04375}
    assert second == {
        "id": "m2",
        "time": 2.0,
        "sender": "ann",
        "receiver": "bo",
        "subject": None,
        "content": "PC",
        "decision": "PC",
        "conflict": 0.3375,
        "risk": 0.528302,
        "content_risk": 0.8,
        "action": "review",
        "version": f"{stage.classifier.rules.version:08x}",
        "betp": {"PC": 0.462264, "PNC": 0.40566, "IC": 0.066038, "INC": 0.066038},
        "fused": {
            "decision": "PNC",
            "conflict": 0.554063,
            "messages": 2,
            "betp": {"PC": 0.120182, "PNC": 0.84548, "IC": 0.017169, "INC": 0.017169},
        },
    }
    steps = explain(stage.settings, stage.outcome.decisions, 1)["steps"]
    assert [step["betp"]["PC"] for step in steps] == [0.7, 0.7, 0.462264]


def test_a_score_alone_decides_between_two_pairs_and_the_network_narrows_it():
    stage = Stage()
    stage.learn(*FRIENDS, {"node": "shop", "label": "Company"})
    stage.learn({"source": "shop", "target": "bo", "label": "Professional"})
    scored = [("stranger", 0.99), ("stranger", 0.02), ("shop", 0.99), ("ann", 0.02)]
    decisions = stage.decide(*(message(sender=sender, score=score) for sender, score in scored))
    assert [decision["decision"] for decision in decisions] == ["PC|IC", "PNC|INC", "IC", "PNC"]
    assert not stage.outcome.decisions.overruled.any()


def test_a_trusted_sender_that_overrules_a_high_score_shows():
    stage = Stage()
    stage.learn(FRIENDS[0] | {"mass": {"Person": 0.98}}, FRIENDS[1] | {"mass": {"Friendly": 0.98}})
    (hijacked,) = stage.decide(message(score=0.99))
    assert (hijacked["content"], hijacked["decision"]) == ("PC|IC", "PNC")
    assert hijacked["conflict"] == round(0.9 * 0.99 * 0.98**2, 6)
    assert stage.outcome.decisions.overruled.all()


@pytest.mark.parametrize("source", ["senders", "links", "messages"])
def test_a_reliability_of_one_half_halves_the_conflict_of_the_second_case(source):
    stage = Stage(belief={"reliability": {source: 0.5}})
    stage.learn(*FRIENDS)
    assert stage.decide(message(mass={"PC": 0.6}))[0]["conflict"] == 0.3375 / 2


def test_own_frames_and_gamma():
    frames = {"nodes": ["human", "bot"], "links": ["follows"], "messages": ["ok", "spam", "abuse"]}
    stage = Stage(belief={"frames": frames, "gamma": {"follows": {"bot": "spam"}}})
    stage.learn({"node": "ann", "label": "bot", "confidence": 0.7})
    (decided,) = stage.decide(message(), message(score=0.5))
    assert decided["betp"] == {"ok": 0.1, "spam": 0.8, "abuse": 0.1}
    assert "set belief.score.positive" in stage.dead[0].reason


def test_the_window_is_open_at_its_start_and_holds_one_receiver_and_subject():
    others = message(10, subject="offer"), message(10, receiver="cy")
    times = [0, 10, DAY - 0.000001, DAY, 5]
    assert counts(Stage().decide(*others, *map(message, times))) == [1, 1, 1, 2, 3, 3, 2]


def test_an_id_is_a_duplicate_for_its_receiver_within_the_window():
    stage = Stage()
    repeats = [(0, "bo"), (0, "bo"), (0, "cy"), (DAY - 1, "bo"), (DAY, "bo"), (5, "bo")]
    decided = stage.decide(*(message(at, id="m", receiver=to) for at, to in repeats))
    assert [(d["time"], d["receiver"]) for d in decided] == [(0, "bo"), (0, "cy"), (DAY, "bo")]
    assert stage.outcome.duplicates == 3


def test_two_senders_may_use_the_same_id():
    decided = Stage().decide(message(id=1), message(id=1, sender="cy"), message(id=1))
    assert [decision["sender"] for decision in decided] == ["ann", "cy"]


def test_a_sender_that_repeats_itself_has_one_voice():
    five = [message(k, sender=f"s{k}", score=0.9) for k in range(5)]
    last = Stage().decide(*five, *(message(5 + k, score=0.1) for k in range(6)))[-1]
    assert (last["fused"]["decision"], last["fused"]["messages"]) == ("PC|IC", 11)
    last = Stage().decide(*(message(k, score=0.6) for k in range(20)))[-1]
    assert last["fused"]["betp"] == last["betp"]


@pytest.mark.parametrize("ahead", [2 * HOUR, 20 * 365 * DAY])
@pytest.mark.parametrize("position", [0, 1, 3000])
def test_one_date_far_ahead_changes_nothing_for_the_others(ahead, position):
    events = stream(6000)
    expected = Stage().decide(*events)
    wrong = message(events[position]["time"] + ahead, receiver=[f"x{k}" for k in range(99)])
    stage = Stage()
    stage.decide(*events[:position], wrong)
    rest = stage.decide(*events[position:])
    assert rest == expected[-len(rest) :]


def test_a_long_run_of_future_dates_makes_nothing_late_and_forgets_no_id():
    stage, present = Stage(), time.time()
    stage.decide(*(message(present, id=k) for k in range(1000)))
    stage.decide(*(message(present + 365 * DAY + k, receiver=f"r{k}") for k in range(120)))
    (decided,) = stage.decide(*(message(present, id=k) for k in range(1001)))
    assert ("late" in decided, decided["fused"]["messages"]) == (False, 1001)


def test_partitions_decided_together_get_what_they_would_in_turn():
    stage, counts = Stage(), [300, 0, 500]
    earlier, later = (events := stream(1800))[:1000], events[1000:]
    messages = stage.reader.messages(records(*later))[0]
    verdicts = [
        {"verdict_on": each["id"], "label": "IC" if each["sender"] == "s1" else "PNC"}
        | {"sampled": True, **{name: each[name] for name in ("sender", "receiver", "time")}}
        for each in earlier
    ]

    def process():
        learner = Learner(stage.settings)
        first = Classifier(stage.settings, stage.network, learner)
        first.classify(stage.reader.messages(records(*earlier))[0])
        learner.learn(stage.reader.verdicts(records(*verdicts))[0])
        return [Classifier(stage.settings, stage.network, learner, p, 3) for p in range(3)]

    def stored(outcome):
        batches = outcome.decisions, outcome.held, outcome.observations, *outcome.forwards.values()
        return [[*batch.pack()] for batch in batches], outcome.duplicates, [*outcome.forwards]

    in_turn = map(Classifier.classify, process(), map(messages.part, runs(counts)))
    decisions, together = decide(process(), messages, counts)
    assert [*map(stored, together)] == [*map(stored, in_turn)]
    assert len(decisions.learned_mass.sets) and together[2].forwards


def test_batch_size_partitions_and_restarts_change_no_decision():
    events, stage = stream(24_000), Stage()
    expected = Stage().decide(*events)
    classifiers = [Classifier(stage.settings, stage.network, None, p, 3) for p in range(3)]
    journals, decided = [[], [], []], []
    for step, start in enumerate(range(0, len(events), 700)):
        origin = step % 3
        first = classifiers[origin].classify(
            stage.reader.messages(records(*events[start:][:700]))[0]
        )
        outcomes = {p: classifiers[p].accept(share) for p, share in first.forwards.items()}
        for p, outcome in (outcomes | {origin: first}).items():
            decided += stage.decoded(outcome)
            journals[p] += outcome.held.pack()
        if step % 10 == 9:
            restarted = Classifier(stage.settings, stage.network, None, origin, 3)
            restarted.window.resume(classifiers[origin].window.state())
            for piece in reversed(journals[origin]):
                restarted.window.restore(Held.unpack(piece))
            classifiers[origin] = restarted
    by_receiver = itemgetter("receiver")
    assert sorted(decided, key=by_receiver) == sorted(expected, key=by_receiver)
