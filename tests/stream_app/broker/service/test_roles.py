"""``beliefstream run`` as a whole: its roles, processes, probes and results."""

import os
import signal
import socket
import time
from itertools import combinations
from pathlib import Path

import orjson
import pytest

from benchmarks import faults
from benchmarks.faults import audit
from benchmarks.harness.workers import PATIENCE, Worker, wait_for
from benchmarks.local_kafka import KafkaUnavailableError
from tests.support.kafka import local_kafka
from tests.support.service import Deployment, letter


def clique(name, size=6):
    members = [f"{name}{number}" for number in range(size)]
    return [{"source": one, "target": other} for one, other in combinations(members, 2)]


def children(worker):
    listed = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text()
    return [int(pid) for pid in listed.split()]


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def memberships(deployment, node):
    """Everyone's latest record, once this node has one."""

    def found():
        records = deployment.records("memberships")
        latest = {r.key.decode(): r.value and orjson.loads(r.value) for r in records}
        return latest if node in latest else None

    return deployment.until(found, f"a membership of {node}")


def test_email_eu_gives_the_decisions_of_replay_and_both_kinds_of_communities(
    deployment, data, tmp_path
):
    source = data / "email-eu" / "messages.txt.gz", "--columns", "sender,receiver,time"
    worker = deployment.start("all").wait_ready()
    deployment.command("send", *source)
    deployment.settle(read=False)
    deployment.command("replay", *source, "--out", tmp_path / "out")

    expected = (tmp_path / "out" / "decisions.jsonl").read_bytes().splitlines()
    decisions = audit.committed(deployment.settings, "decisions")
    assert len(decisions) == 332_334
    assert sorted(decisions) == sorted(expected)
    assert worker.metric("late_messages_total") == 0

    def methods():
        return {community["method"] for community in deployment.read("communities")}

    deployment.until(lambda: methods() == {"sugeno", "preference"}, "both kinds of communities")
    assert deployment.read("memberships", 100)


def test_role_all_outlives_its_monitor_and_leaves_no_orphan(deployment):
    worker = deployment.start("all").wait_ready()
    deployment.send("edges", clique("a") + clique("b"))
    first = memberships(deployment, "a0")
    assert first["a0"]["sugeno"] == first["a5"]["sugeno"] != first["b0"]["sugeno"]

    [monitor] = [
        pid
        for pid in children(worker)
        if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()
    ]
    os.kill(monitor, signal.SIGSTOP)
    deployment.send("messages", [letter("a1", sender="a0", time=time.time())])
    assert deployment.read("decisions", 1)
    os.kill(monitor, signal.SIGKILL)
    for role in ("messages", "edges"):
        deployment.expire(role)

    deployment.send("attributes", [{"node": "b5", "deleted": True}])
    deployment.send("edges", clique("c"))
    later = memberships(deployment, "c0")
    assert later["b5"] is None
    assert {later[node]["sugeno"] for node in ("a0", "b0")} == {
        first[node]["sugeno"] for node in ("a0", "b0")
    }
    assert later["c0"]["sugeno"] not in {record["sugeno"] for record in first.values()}
    # One port answers for both processes.
    assert worker.metric("decisions_total") == 1
    deployment.until(lambda: worker.metric("graph_nodes") == 17, "the monitor's metrics")

    others = children(worker)
    worker.kill()
    wait_for(lambda: not any(map(running, others)), "the monitor to end", 30)


def test_a_dead_community_gets_a_tombstone_after_its_last_record(deployment):
    deployment.start("all", {"communities.keep_dead": 0}).wait_ready()
    deployment.send("edges", clique("a") + clique("b"))
    doomed = memberships(deployment, "a0")["a0"]["sugeno"]

    def story():
        own = (r for r in deployment.records("communities") if r.key.decode() == doomed)
        return [record.value and orjson.loads(record.value)["event"] for record in own]

    deployment.send("edges", [edge | {"deleted": True} for edge in clique("a")])
    deployment.until(lambda: "died" in story(), "its death")
    deployment.send("edges", clique("c"))
    deployment.until(lambda: None in story(), "its tombstone")
    assert story() == ["born", "died", None]


def test_a_second_monitor_waits_and_then_takes_over_with_the_same_ids(deployment):
    deployment.start()
    one = deployment.start("monitor").wait_ready()
    deployment.send("edges", clique("a") + clique("b"))
    first = memberships(deployment, "a0")
    other = deployment.start("monitor")
    other.until(lambda: "this one waits" in other.log.read_text(), "the group's choice")
    assert [other.get(probe)[0] for probe in ("/healthz", "/readyz")] == [200, 503]
    assert '"standby":true' in other.get("/api/status")[1]

    assert one.stop() == 0
    other.wait_ready()
    deployment.send("edges", clique("c"))
    later = memberships(deployment, "c0")
    assert later["a0"] == first["a0"]
    assert later["c0"]["snapshot"] > first["a0"]["snapshot"]

    def trimmed():
        return all(start == end for start, end in deployment.span("traffic").values())

    deployment.until(trimmed, "the traffic to be trimmed")


def test_a_frozen_monitor_outlives_the_trimming_of_its_traffic(deployment):
    deployment.start().wait_ready()
    frozen = deployment.start("monitor").wait_ready()
    frozen.process.send_signal(signal.SIGSTOP)
    other = deployment.start("monitor").wait_ready()
    deployment.send("edges", clique("a"))
    first = memberships(deployment, "a0")
    deployment.until(
        lambda: all(start == end for start, end in deployment.span("traffic").values()), "the trim"
    )
    frozen.process.send_signal(signal.SIGCONT)
    assert other.stop() == 0
    deployment.send("edges", clique("b"))
    assert memberships(deployment, "b0")["a0"]["sugeno"] == first["a0"]["sugeno"]
    assert frozen.process.poll() is None


def test_a_monitor_stops_if_traffic_is_deleted_before_its_first_checkpoint(deployment):
    deployment.start().wait_ready()
    monitor = deployment.start("monitor", {"service.session_timeout": 120}).wait_ready()
    monitor.process.send_signal(signal.SIGSTOP)
    time.sleep(1)  # Its last fetch ends unanswered.
    before = deployment.span("traffic")
    deployment.send("edges", clique("a"))
    deployment.until(lambda: deployment.span("traffic") != before, "the traffic")
    deployment.expire("traffic")
    monitor.process.send_signal(signal.SIGCONT)
    assert monitor.process.wait(PATIENCE) == 1
    assert "were deleted before they were used" in monitor.log.read_text()


def test_sigterm_commits_and_leaves_the_group(deployment):
    deployment.given["service.session_timeout"] = 120
    worker = deployment.start("all").wait_ready()
    deployment.send("messages", [letter(f"r{number}") for number in range(100)])
    deployment.read("decisions", 100)
    others = children(worker)
    assert worker.stop() == 0
    wait_for(lambda: not any(map(running, others)), "the monitor to end", 5)
    assert deployment.lag() == 0
    with deployment.admin() as admin:
        groups = [f"{deployment.prefix}.{role}" for role in ("classifier", "monitor")]
        assert [group["members"] for group in admin.describe_groups(groups).values()] == [[], []]
    assert {orjson.loads(line)["level"] for line in worker.log.read_text().splitlines()} <= {
        "info",
        "warning",
    }


@pytest.mark.parametrize(
    ("role", "number"), [("classifier", signal.SIGTERM), ("all", signal.SIGINT)], ids=str
)
def test_a_signal_during_the_first_compilation_is_a_clean_stop(
    deployment, tmp_path, monkeypatch, role, number
):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "kernels"))
    worker = deployment.start(role)
    worker.until(lambda: any(tmp_path.rglob("*.nbc")), "a first kernel")
    others = children(worker)
    for pid in (worker.pid, *others) if number == signal.SIGINT else [worker.pid]:
        os.kill(pid, number)
    assert worker.process.wait(30) == 0
    wait_for(lambda: not any(map(running, others)), "the monitor to end", 5)
    entries = [orjson.loads(line) for line in worker.log.read_text().splitlines()]
    assert {entry["level"] for entry in entries} == {"info"}
    assert not any("gave this classifier" in entry["message"] for entry in entries)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=str)
def test_a_signal_before_kafka_has_answered_is_a_clean_stop(tmp_path, number):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with Worker(address, "all", {}, tmp_path / "log") as worker, silent.accept()[0]:
            worker.process.send_signal(number)
            assert (worker.process.wait(10), worker.log.read_text()) == (0, "")


def test_a_taken_port_stops_the_service_with_one_line(deployment):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in deployment.refusal("all", {"web.port": taken.getsockname()[1]})


def test_without_kafka_a_classifier_is_alive_but_not_ready_and_then_goes_on(tmp_path):
    with local_kafka() as kafka, Deployment(kafka.address, "outage", tmp_path) as deployment:
        worker = deployment.start().wait_ready()
        lines = len(worker.log.read_text().splitlines())
        kafka.kill()
        worker.until(lambda: worker.get("/readyz")[0] == 503, "the outage to show")
        assert worker.get("/healthz")[0] == 200
        assert len(worker.log.read_text().splitlines()) < lines + 20
        kafka.start()
        worker.wait_ready()
        deployment.send("messages", [letter("bo")])
        assert deployment.read("decisions", 1)

        kafka.kill()
        assert worker.stop() == 0


@pytest.mark.timeout(1200)
def test_nothing_is_lost_or_repeated_through_faults():
    try:
        figures = faults.run(quick=True)
    except KafkaUnavailableError as error:
        pytest.skip(str(error))
    assert figures.pop("faults") == 8
    assert figures.pop("messages") > figures.pop("decisions") > 0
    assert figures == dict.fromkeys(figures, 0)


def test_the_audit_tells_missing_repeated_and_changed_decisions_apart():
    def decision(id, figure=0):
        return orjson.dumps({"receiver": "bo", "id": id, "time": 0, "conflict": figure})

    expected = [decision(id) for id in "abcd"]
    found = [decision("a"), decision("b"), decision("b"), decision("b", 1), decision("c", 1)]
    assert audit.compare(expected, found) == {"missing": 1, "duplicate": 2, "different": 1}
