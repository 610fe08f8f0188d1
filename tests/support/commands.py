"""Runs the product's commands and other programs. ``values`` are settings by dotted key."""

import json
import shutil
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

import pytest

from benchmarks.harness.commands import BELIEFSTREAM
from benchmarks.harness.workers import Worker, assignments

RECEIVERS = [f"reader{number}" for number in range(8)]


def command_line(values, *arguments):
    return [*BELIEFSTREAM, *map(str, arguments), *assignments(values)]


def beliefstream(values, *arguments, stdin=""):
    """Run a command to its end, in a process of its own."""
    command = command_line(values, *arguments)
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=240)


def tail(values, *arguments):
    result = beliefstream(values, "tail", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def service(values, folder):
    quick = {"communities.interval": 1}
    return Worker(values["broker.address"], "all", quick | values, folder / "service.log")


def exchange(values, subject, earlier=()):
    """The shortest proof that a deployment works: `send` some events, `tail` their results."""
    events = [{"node": "ann", "label": "Person"}]
    events += ({"sender": "ann", "receiver": each, "subject": subject} for each in RECEIVERS)
    sent = beliefstream(values, "send", "-", stdin="\n".join(map(json.dumps, events)))
    assert sent.returncode == 0, sent.stderr
    expected = sorted((each, receiver) for each in (*earlier, subject) for receiver in RECEIVERS)
    decisions = tail(values, "decisions", "--count", len(expected))
    assert sorted((each["subject"], each["receiver"]) for each in decisions) == expected
    assert tail(values, "memberships", "--count", 1)[0]["node"] in ("ann", *RECEIVERS)


def program(name):
    """The path of a system program. Skips without it."""
    return shutil.which(name) or pytest.skip(f"{name} is missing: .ci/install-tools installs it")


@contextmanager
def running(command, log, **options):
    """A process that ends with the block, at SIGTERM if it will."""
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
    try:
        yield process
    except BaseException:
        print(f"The end of {log.name}:", log.read_text(errors="replace")[-3000:], sep="\n")
        raise
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        process.wait()


def status(url):
    """The HTTP status of a page, or 0 if nothing answers."""
    try:
        with urllib.request.urlopen(url, timeout=5) as response:
            return response.status
    except OSError as error:
        return getattr(error, "code", 0)
