"""What comes in through the log, and what a classifier makes of it."""

import orjson
import pytest

from stream_app.events.records import Kind
from stream_app.formats import PlainJson, RegistryUnavailable
from stream_app.pipeline.identity import partitions_of
from stream_app.state.log import Bound
from tests.support.scenarios import HOUR, NOON, SCENARIOS, letter
from tests.support.site import on_both_logs

YEAR = 365 * 24 * HOUR
COMPANY = {"node": "someone", "label": "Company"}


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_scenario(site, scenario):
    # Without a key, on a partition that most receivers do not belong to.
    for kind, value in scenario.events:
        site.send(kind, [value], partition=int(kind == Kind.MESSAGES))
    site.start()
    scenario.check(site.settle(), site.read("dead-letters"))


@on_both_logs
def test_a_run_of_wrong_dates_and_a_restart_repeat_nothing_and_make_nothing_late(site):
    def usual(numbers):
        return [letter(f"r{number % 120}", number, id=number) for number in numbers]

    site.send("messages", usual(range(1000)))
    site.send("messages", [letter(f"r{n}", YEAR + n, id="ahead") for n in range(120)])
    worker = site.start()
    site.settle()
    worker.kill()
    site.send("messages", usual(range(3000)))
    site.start()
    decisions = site.settle()
    assert sorted(int(each["id"]) for each in decisions) == list(range(1000, 3000))
    assert all(each["fused"]["messages"] == int(each["id"]) // 120 + 1 for each in decisions)
    assert not any(each.get("late") for each in decisions)


@on_both_logs
def test_a_history_after_live_traffic_is_fused_whatever_its_partitions_pace(site):
    site.send("messages", [{"sender": "a", "receiver": f"r{number}"} for number in range(3)])
    site.start()
    site.settle()
    for partition in range(2):
        site.skip(hours=15 / 3600, pause=0)
        days = [
            letter(f"r{n}", day * 24 * HOUR + at)
            for day in range(60)
            for n in range(partition, 8, 2)
            for at in (0, 1)
        ]
        site.send("messages", days, partition)
        decisions = site.settle()
        assert not any(each.get("late") for each in decisions)
        # A day's first message still meets the second of the day before.
        assert sorted(each["fused"]["messages"] for each in decisions) == [1] * 4 + [2] * 476


def test_a_list_of_receivers_gives_each_its_decision(site):
    receivers = [f"listed{number}" for number in range(10_000)]
    # Together they are more than is decided at once.
    site.send("messages", [letter(receivers, id="round-robin")] * 4)
    worker = site.start()
    assert sorted(decision["receiver"] for decision in site.settle()) == sorted(receivers)
    assert worker.metric("events_total", kind="messages", outcome="duplicate") == 30_000


def test_partitions_that_are_decided_together_each_commit_what_is_theirs(site):
    site.given |= {"topics.partitions": 3, "fields.where.op": "create"}
    worker, names = site.start().wait_ready(), [f"r{number}" for number in range(30)]
    homes = partitions_of(names, 3).tolist()
    for number in range(3):
        own = [name for name, home in zip(names, homes, strict=True) if home == number]
        doubtful = [letter(name, id=1, score=0.7, op="create") for name in (*own, own[0])]
        site.send("messages", [*[{"op": "delete"}] * number, *doubtful, b"{%d" % number], number)
    site.until(lambda: worker.metric("events_total", kind="messages", outcome="decided") == 30)

    def found(role):
        return [[orjson.loads(value)["receiver"] for value in part] for part in site.records(role)]

    expected = [
        [name for name, home in zip(names, homes, strict=True) if home == n] for n in range(3)
    ]
    assert found("decisions") == expected
    assert sorted(found("reviews")[0]) == sorted(names)
    for role in ("decisions", "reviews"):
        keys = [[key.decode() for key in part] for part in site.records(role, "keys")]
        assert keys == found(role)
    letters = {each["original"]: each["origin"] for each in site.read("dead-letters")}
    for number in range(3):
        origin = letters[f"{{{number}"]
        assert (origin["partition"], origin["offset"]) == (number, number + homes.count(number) + 1)
    for outcome in ("duplicate", "skipped", "dead_letter"):
        assert worker.metric("events_total", kind="messages", outcome=outcome) == 3


def test_a_message_waits_for_evidence_behind_an_open_transaction(site):
    worker, [at] = site.start().wait_ready(), site.topic("attributes")
    site.log.append(at, [(None, b'{"node": "bystander"}')], slow := site.log.begin())
    site.send("attributes", [COMPANY])
    site.send("messages", [letter("patient")])
    site.until(lambda: not worker.worker.ready)
    site.log.end(slow, committed=True)
    assert [each["decision"] for each in site.settle()] == ["PC|IC"]
    worker.wait_ready()


def test_a_message_waits_for_a_backlog_of_evidence(site):
    site.start().wait_ready()
    site.send("attributes", [*({"node": number} for number in range(10_000)), COMPANY])
    site.send("messages", [letter("prompt")])
    assert [each["decision"] for each in site.settle()] == ["PC|IC"]


@on_both_logs
def test_a_tombstone_deletes_what_its_key_names(site):
    site.send("attributes", [COMPANY, None], keys=["someone", "someone"])
    site.send("messages", [{"sender": "someone", "receiver": "bo", "time": site.now() / 1e6 + 60}])
    site.start()
    assert [each["decision"] for each in site.settle()] == [None]
    assert site.read("dead-letters") == []


@pytest.mark.parametrize(
    "attributes",
    [
        {"sport": "High" + " " * 1_048_300},
        {"x" * 1_048_300: None},
        {f"n{n}": None for n in range(70_000)},
    ],
    ids=["a padded term", "a long name", "many names"],
)
def test_a_node_event_of_a_megabyte_makes_no_record_too_large_for_kafka(site, attributes):
    site.send("attributes", [{"node": "heavy", "attributes": attributes}])
    site.start()
    site.settle()
    for role in ("evidence-checkpoints", "traffic", "dead-letters"):
        assert all(len(value) < 1_000_000 for part in site.records(role) for value in part)


def test_at_its_limits_a_classifier_says_so_and_still_decides(site, caplog):
    site.given |= {"topics.partitions": 1, "fusion.max_messages": 1000, "belief.max_evidence": 1000}
    site.send("attributes", [{"node": number, "label": "Person"} for number in range(6000)])
    site.send("messages", [letter("bo", 10 * at) for at in range(6000)])
    worker = site.start()
    decisions = site.settle()
    assert len(decisions) == 6000
    assert worker.metric("late_messages_total") == sum("late" in each for each in decisions) > 0
    assert worker.metric("evicted_messages_total") > 0 < worker.metric("evicted_masses_total")
    assert "fusion.max_messages" in caplog.text
    assert "belief.max_evidence" in caplog.text


def test_messages_wait_for_the_registry_and_the_worker_stays_responsive(site, monkeypatch):
    def unavailable(self, records):
        raise RegistryUnavailable("no answer")

    worker = site.start().wait_ready()
    with monkeypatch.context() as down:
        down.setattr(PlainJson, "lacks", lambda self, records: True)
        down.setattr(PlainJson, "fetch", unavailable)
        site.send("messages", [letter("bo")])
        site.wait(5)
        assert site.read("decisions") == []
        assert worker.metric("classifier_lag_records", topic="messages") == 1
    assert len(site.settle()) == 1
    assert site.read("dead-letters") == []


def test_changed_rules_are_taken_up_by_all_and_a_bad_change_shows_in_a_metric(site, tmp_path):
    def decided():
        site.wait(4)
        site.send("messages", [letter(f"r{number}", score=0.7) for number in range(12)])
        [found] = {(each["action"], each["version"]) for each in site.settle()}
        return found

    site.config = tmp_path / "settings.toml"
    site.config.write_text("policy.block = 0.9")
    workers = site.start(), site.start()
    before = decided()
    site.config.write_text("policy.block = 0.61")
    after = decided()
    assert (before[0], after[0]) == ("review", "block")
    assert before[1] != after[1]
    site.config.write_text("policy.block = 7")
    assert decided() == after
    assert [worker.metric("rules_refused") for worker in workers] == [1, 1]


def test_group_offsets_follow_for_lag_tools_and_say_where_a_first_start_begins(site):
    at = next(iter(site.topic("messages")))
    site.log.group_offsets[at] = 2
    site.send("messages", [letter("bo", id=number, time=NOON) for number in range(3)])
    site.start()
    assert [each["id"] for each in site.settle()] == ["2"]
    site.until(lambda: site.groups.offsets == site.offsets("messages", Bound.END))
