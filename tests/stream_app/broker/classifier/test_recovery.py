"""State outlives processes, retention and time, and is never read under other settings."""

import signal
import time

import pytest

from tests.support.scenarios import HOUR, NOON, TWENTY_YEARS
from tests.support.service import letter

INPUTS = ("messages", "edges", "attributes")


@pytest.fixture
def single(deployment):
    deployment.given["topics.partitions"] = 1
    deployment.make_topics()
    return deployment


def start_of(deployment, role):
    return min(start for start, _ in deployment.span(role).values())


def test_state_comes_back_after_every_input_has_expired(single):
    link = {"source": "ann", "target": "bo"}
    single.send("attributes", [{"node": "ann", "mass": {"Person": 0.75}}])
    single.send(
        "edges",
        [
            link | {"time": NOON - 3, "mass": {"Professional": 0.75}},
            link | {"time": NOON - 2, "deleted": True},
            link | {"time": NOON - 1, "mass": {"Friendly": 0.75}},
            b"not JSON",
        ],
    )
    single.send("messages", [letter("bo", sender="ann", id="m1", mass={"PNC": 0.6}), b"[]"])
    worker = single.start()
    before = single.settle()
    worker.kill()
    for role in INPUTS:
        single.expire(role)

    again = letter("bo", sender="ann", id="m1")
    single.send("messages", [again, letter("bo", 1, sender="ann", id="m2", mass={"PC": 0.6})])
    worker = single.start()
    [decision], dead = single.settle(since=before)
    # The belief paper's figures.
    assert decision["betp"]["PC"] == 0.462264
    assert (decision["fused"]["betp"]["PNC"], decision["fused"]["messages"]) == (0.84548, 2)
    assert (len(before[1]), dead) == (2, [])
    assert worker.metric("skipped_records_total") == 0


def test_offsets_that_expired_unread_are_logged_and_counted(single):
    single.start().wait_ready().stop()
    single.send("messages", [letter("lost")] * 5)
    single.send("edges", [{"source": "a", "target": "b"}] * 2)
    for role in INPUTS:
        single.expire(role)
    single.send("messages", [letter("kept")])
    worker = single.start()
    decisions, _ = single.settle()
    assert [decision["receiver"] for decision in decisions] == ["kept"]
    assert worker.metric("skipped_records_total") == 7
    assert "no longer has offset 0" in worker.log.read_text()


def test_downtime_longer_than_the_window_loses_nothing(single):
    single.given |= {"fusion.window": 2, "fusion.lateness": 1}
    sent = time.time()
    single.send("messages", [letter("bo", time=sent)] * 3)
    worker = single.start()
    before = single.settle()
    worker.kill()
    single.send("messages", [letter("bo", time=sent + 1)])
    time.sleep(4)
    single.send("messages", [letter("bo", time=time.time())])
    single.start()
    decisions, _ = single.settle(since=before)
    assert [(each["fused"]["messages"], each.get("late")) for each in decisions] == [
        (4, None),
        (1, None),
    ]


def test_journals_shrink_to_what_is_needed_and_still_restore_it(single):
    single.given |= {"fusion.window": "1h", "fusion.lateness": "1m"}
    worker = single.start()
    single.send("messages", [letter("seer", TWENTY_YEARS), letter("bo")])
    single.settle()
    for hour in range(0, 40, 2):
        changes = [
            {"node": f"n{n}", "time": NOON + hour * HOUR, "label": "Company" if hour else "Person"}
            for n in range(3000)
        ]
        single.send_compressed("attributes", changes, "lz4")
        single.send_compressed("messages", [letter("bo", hour * HOUR + 1)] * 2000, "lz4")
        time.sleep(0.5)
    single.settle(read=False)
    single.until(lambda: start_of(single, "journal") > 30, "the journal to be trimmed")
    single.until(lambda: start_of(single, "evidence-checkpoints"), "the evidence to be rewritten")
    worker.kill()
    for role in (*INPUTS, "decisions"):
        single.expire(role)

    later = [letter("bo", 38 * HOUR + 2, sender="n7"), letter("seer", TWENTY_YEARS + 1)]
    single.send("messages", later)
    single.start()
    decisions, _ = single.settle()
    assert [decision["fused"]["messages"] for decision in decisions] == [2001, 2]
    assert decisions[0]["decision"] == "PC|IC"


def test_other_settings_are_refused_with_a_way_forward_that_works(single):
    single.send("messages", [letter("bo", id="first")])
    worker = single.start()
    before = single.settle()
    assert worker.stop() == 0

    links = ["Family", "Friendly", "Professional"]
    for role in ("classifier", "monitor"):
        refusal = single.refusal(role, {"belief.frames.links": links})
        assert "belief.frames.links" in refusal and "topics.prefix" in refusal
    refusal = single.refusal("classifier", {"fusion.window": "1h"})
    assert "fusion.window is 3600" in refusal and "86400" in refusal
    assert f"delete the topic {single.topic('journal')}" in refusal

    with single.admin() as admin:
        admin.delete_topics([single.topic("journal")])
        single.until(lambda: single.topic("journal") not in admin.list_topics(), "the deletion")
    single.send("messages", [letter("bo", id="second")])
    single.start(settings={"fusion.window": "1h"}).wait_ready()
    [decision], _ = single.settle(since=before)
    assert (decision["id"], decision["fused"]["messages"]) == ("second", 1)


def test_added_partitions_stop_a_running_classifier_and_its_next_start(single):
    worker = single.start().wait_ready()
    with single.admin() as admin:
        admin.create_partitions({single.topic("messages"): 2})
    assert worker.process.wait(60) == 1
    assert "gained partitions" in worker.log.read_text().splitlines()[-1]
    assert "topics.prefix" in single.refusal("classifier")


def test_topics_that_were_made_again_or_grew_are_read_whole(single):
    single.send("attributes", [{"node": "someone", "label": "Person"}])
    single.send("messages", [letter("old")])
    worker = single.start()
    before = single.settle()
    with single.admin() as admin:
        admin.create_partitions({single.topic("edges"): 2})
        assert worker.process.wait(60) == 1
        assert "start again" in worker.log.read_text().splitlines()[-1]
        remade = {single.topic("messages"), single.topic("attributes")}
        admin.delete_topics(list(remade))
        single.until(lambda: remade.isdisjoint(admin.list_topics()), "the deletion")
    single.make_topics()
    single.send("attributes", [{"node": "someone", "label": "Company"}, {"node": "other"}])
    single.send("messages", [letter("new", time=time.time() + 1)] * 2)
    single.start().wait_ready()
    assert [each["decision"] for each in single.settle(since=before)[0]] == ["PC|IC"] * 2


def test_three_workers_on_one_partition_settle_and_all_are_healthy(single):
    single.send_compressed("messages", [letter("bo")] * 20_000, "lz4")
    workers = [single.start() for _ in range(3)]
    single.settle(read=False)
    for worker in workers:
        assert worker.wait_ready().get("/healthz")[0] == 200

    def owners():
        found = [worker for worker in workers if worker.metric("classifier_partitions")]
        return found if len(found) == 1 else None

    # The owner is frozen until another has taken over, and wakes to a message it also fetches.
    [owner] = single.until(owners, "one owner")
    single.expire("decisions")
    owner.process.send_signal(signal.SIGSTOP)
    single.send("messages", [letter("bo", id="contested")])
    single.read("decisions", 1)
    owner.process.send_signal(signal.SIGCONT)
    single.until(owners, "one owner again")
    single.send("messages", [letter("bo", id="after")])
    decisions, _ = single.settle()
    assert [(each["id"], each["fused"]["messages"]) for each in decisions] == [
        ("contested", 20_001),
        ("after", 20_002),
    ]


def test_a_producer_that_is_fenced_by_a_stranger_recovers_in_place(single):
    single.send("messages", [letter("bo")])
    worker = single.start()
    single.settle()
    single.producer(transactional_id=f"{single.topic('journal')}.0").init_transactions()
    single.send("messages", [letter("bo")])
    decisions, _ = single.settle()
    assert [decision["fused"]["messages"] for decision in decisions] == [1, 2]
    assert "starts again from its journal" in worker.log.read_text()


def test_a_classifier_that_cannot_commit_is_not_ready_and_loses_nothing(single):
    worker = single.start().wait_ready()
    with single.admin() as admin:
        admin.delete_topics([single.topic("decisions")])
        single.until(lambda: single.topic("decisions") not in admin.list_topics(), "the deletion")
    single.send("messages", [letter("bo")])
    worker.until(lambda: worker.get("/readyz")[0] == 503, "the refusal to show")
    decisions, _ = single.settle()  # It makes the topic again.
    assert [decision["fused"]["messages"] for decision in decisions] == [1]


def test_a_journal_of_another_format_is_refused(single):
    single.send("journal", [b"\x63\x00from a later release"])
    assert "not of format 1" in single.refusal("classifier")


@pytest.mark.parametrize("role", ["messages", "attributes"])
def test_a_topic_made_again_under_a_running_classifier_is_read_once(single, role):
    single.send("attributes", [{"node": "someone", "label": "Person"}] * 3)
    worker = single.start().wait_ready()
    with single.admin() as admin:
        admin.delete_topics([single.topic(role)])
        single.until(lambda: single.topic(role) not in admin.list_topics(), "the deletion")
    single.make_topics()
    single.send("attributes", [{"node": "someone", "label": "Company"}])
    single.send("messages", [letter("bo", time=time.time() + 1)])
    assert worker.process.wait(60) == 1
    assert "start again" in worker.log.read_text().splitlines()[-1]
    single.start().wait_ready()
    assert [each["decision"] for each in single.settle()[0]] == ["PC|IC"]


def test_a_frozen_owner_outlives_the_trimming_of_its_forwards(deployment):
    def forward_to_all():
        deployment.send("messages", [letter(f"r{number}") for number in range(12)], partition=0)

    frozen = deployment.start().wait_ready()
    frozen.process.send_signal(signal.SIGSTOP)
    deployment.start().wait_ready()
    forward_to_all()
    deployment.until(
        lambda: any(start for start, _ in deployment.span("forwards").values()), "the trimming"
    )
    frozen.process.send_signal(signal.SIGCONT)
    frozen.until(lambda: frozen.metric("classifier_partitions") == 2, "its new share")
    forward_to_all()
    decisions, _ = deployment.settle()
    assert sorted(each["fused"]["messages"] for each in decisions) == [1] * 12 + [2] * 12
    assert frozen.process.poll() is None


@pytest.mark.parametrize(("role", "topic"), [("classifier", "forwards"), ("monitor", "traffic")])
def test_internal_records_that_were_deleted_unread_stop_the_start(single, role, topic):
    single.send("edges", [{"source": "a", "target": "b"}])
    workers = single.start().wait_ready(), single.start("monitor")
    single.read("memberships", 1)
    assert [worker.stop() for worker in workers] == [0, 0]
    single.send(topic, [b"never read"])
    single.expire(topic)
    assert f"{single.topic(topic)} were deleted before they were used" in single.refusal(role)
