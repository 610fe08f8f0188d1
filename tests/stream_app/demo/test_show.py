import os
import pty
import re
import signal
import socket
import subprocess
import urllib.request

import pytest

from benchmarks.harness.workers import wait_for
from tests.support.commands import beliefstream, command_line, running
from tests.support.dashboard import fetch

pytestmark = pytest.mark.server
ANY_PORT = {"web.port": 0}


def check_summary(output):
    """The errors fall once verdicts come, and the planted groups are found."""
    summary = output[output.index("simulated messages among") :]
    errors = [float(share) for share in re.findall(r"(\d+\.\d)%", summary)]
    alone, with_network = errors[:5], errors[5:10]
    # Through Kafka, how much is learned by the second fifth depends on the workers' pace.
    assert max(with_network[2:]) < 0.75 * with_network[0] < 0.75 * alone[0] < 1.1 * min(alone)
    assert float(re.search(r"AMI ([\d.]+)", summary)[1]) > 0.9
    assert float(re.search(r"overlapping NMI ([\d.]+)", summary)[1]) > 0.7


def test_off_a_terminal_the_demo_prints_plain_lines_and_ends():
    result = beliefstream(ANY_PORT, "demo", "--seconds", 3)
    assert result.returncode == 0, result.stderr
    assert "\x1b" not in result.stdout
    check_summary(result.stdout)


def test_on_a_terminal_the_dashboard_stays_up_until_ctrl_c():
    ours, theirs = pty.openpty()
    command = command_line(ANY_PORT, "demo", "--seconds", 1)
    process = subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"})
    os.close(theirs)
    try:
        shown = b""
        while b"Ctrl-C" not in shown:
            shown += os.read(ours, 1 << 16)
        url = re.search(rb"http://[\d.:]+", shown)[0].decode()
        with urllib.request.urlopen(url) as page:
            assert b"beliefstream" in page.read()
        message = b'{"id": "m", "sender": "ann", "receiver": "bo", "score": 0.99}'
        call = urllib.request.Request(
            f"{url}/api/decide", message, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(call) as answer:
            assert b'"action"' in answer.read()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 0
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def test_the_manuals_command_opens_the_dashboard_behind_a_token(manual):
    [block] = manual.blocks("docs/dashboard.md")
    with manual.running(block, until=r"(http://127.0.0.1:\d+)\s") as address:
        for path, status in ("healthz", 200), ("api/status", 401):
            with fetch(f"{address[1]}/{path}") as response:
                assert response.status == status


def test_through_kafka_the_demo_keeps_off_the_topics_of_a_real_service(deployment):
    taken = {"topics.messages": deployment.topic("messages")}
    result = beliefstream(ANY_PORT | taken, "demo", "--seconds", 5, "--broker", deployment.address)
    assert result.returncode == 0, result.stderr
    check_summary(result.stdout)
    with deployment.admin() as admin:
        topics = admin.list_topics()
    assert re.search(r"tail (beliefstream-demo-\S+)", result.stdout)[1] in topics
    assert taken["topics.messages"] not in topics


def test_the_feed_goes_on_past_the_plot_and_stops_at_sigterm(deployment, tmp_path):
    command = command_line({}, "demo", "--feed", "--seconds", 1, *deployment.options)
    with running(command, log := tmp_path / "feed.log") as process:
        wait_for(lambda: process.poll() or log.read_text().count("flood") > 1, "a second plot")
    assert process.returncode == 0
    assert {"source", "target"} <= deployment.read("edges")[0].keys()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--feed"], "--feed needs --broker"),
        (["--set", "fields.messages.sender=author"], "default fields"),
    ],
)
def test_a_call_that_cannot_work_is_refused(arguments, reason):
    result = beliefstream({}, "demo", *arguments)
    assert result.returncode == 2
    assert reason in result.stderr


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = beliefstream({"web.port": server.getsockname()[1]}, "demo")
    assert result.returncode == 1
    assert "set another web.port" in result.stderr
