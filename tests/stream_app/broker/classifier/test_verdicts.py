"""Verdicts and observations reach every classifier."""

import numpy as np

from stream_app.broker.classifier.pacing import Frontier, Pacing
from stream_app.events.batches import SECOND
from tests.support.scenarios import NOON, letter
from tests.support.site import on_both_logs

RECEIVERS = [f"r{number}" for number in range(40)]


def judged_history(site):
    """The score says nothing, and the verdicts say that one sender advertises."""
    for at, receiver in enumerate(RECEIVERS):
        ends = {"receiver": receiver, "id": at, "verdict_on": at, "sampled": True, "score": 0.4}
        both = [ends | {"sender": "shop", "label": "PC"}, ends | {"sender": "ann", "label": "PNC"}]
        messages = [
            {key: each[key] for key in ("id", "sender", "receiver", "score")} for each in both
        ]
        site.send("messages", [each | {"time": NOON + 10 * at} for each in messages], at % 4)
        site.send("verdicts", [each | {"time": NOON + 10 * at + 5} for each in both])


def risks(site, at):
    sent = [letter(to, at, sender=by, score=0.4) for to in RECEIVERS for by in ("ann", "shop")]
    site.send("messages", sent)
    decisions = site.settle()
    return [[d["risk"] for d in decisions if d["sender"] == by] for by in ("ann", "shop")]


@on_both_logs
def test_what_was_learned_counts_on_every_partition_and_outlives_crashes(site):
    workers = site.start().wait_ready(), site.start().wait_ready()
    site.send("verdicts", [{"verdict_on": "m", "sender": "a", "receiver": "b", "label": "Bogus"}])
    judged_history(site)
    site.settle()
    trusted, distrusted = risks(site, 1000)
    assert max(trusted) < 0.3 < 0.6 < min(distrusted)
    applied = [each.metric("events_total", kind="verdicts", outcome="applied") for each in workers]
    assert sum(applied) == 80

    for worker in workers:
        worker.kill()
    site.expire("verdicts", "messages")
    worker = site.start()
    trusted, distrusted = risks(site, 2000)
    assert max(trusted) < 0.3 < 0.6 < min(distrusted)
    assert [each["kind"] for each in site.read("dead-letters")] == ["verdicts"]
    site.until(lambda: worker.metric("log_loss_verdicts"))
    assert worker.metric("log_loss", of="risk") < worker.metric("log_loss", of="score")


def test_a_message_for_review_is_asked_about_once(site):
    site.given["policy.audit"] = 0
    scores = {"clear": 0.01, "unsure": 0.7}
    site.send("messages", [letter("bo", id=id, score=score) for id, score in scores.items()] * 2)
    site.start()
    site.settle()
    assert [each["verdict_on"] for each in site.read("reviews")] == ["unsure"]


def test_a_backlog_waits_for_one_that_is_further_back_but_not_for_ever():
    pacing, minutes = Pacing(patience=2), np.arange(100) * 60 * SECOND
    pacing.advance(0, minutes, waiting=5000, clock=0)
    pacing.hear(1, Frontier(0, backlog=True), clock=0)
    assert pacing.allowance(0, waiting=5000, clock=0) == 0
    assert pacing.allowance(1, waiting=5000, clock=0) > 0
    pacing.hear(1, Frontier(1, backlog=True), clock=2)
    assert pacing.allowance(0, waiting=5000, clock=3) > 0
    assert pacing.allowance(0, waiting=1, clock=3) > 0


def test_only_dates_that_outrun_the_clock_wait_for_other_partitions_commits():
    pacing, outran = Pacing(patience=2), []
    for date, clock in [(0, 0), (0.03, 0.03), (600, 600), (4200, 600.03), (4200.03, 600.06)]:
        pacing.advance(0, np.array([round(date * SECOND)]), waiting=0, clock=clock)
        outran.append(pacing.outruns_the_clock)
    assert outran == [False, False, False, True, False]


def test_of_two_classifiers_without_a_backlog_only_the_one_ahead_waits():
    pacing = Pacing(patience=2)
    for partition, time in enumerate([30, 10, 20, 15]):
        pacing.hear(partition, Frontier(time, backlog=False), clock=0)
    assert [pacing.leads(ours) for ours in ({0, 1}, {2, 3}, {0, 1, 2, 3})] == [True, False, False]
    pacing.hear(1, Frontier(10, backlog=True), clock=0)
    assert not pacing.leads({0, 1})
