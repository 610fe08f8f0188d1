"""The Dockerfile and the Compose file, as far as they go without a container engine."""

import json
import os
import subprocess
from contextlib import ExitStack

import pytest

from benchmarks.harness.workers import wait_for
from benchmarks.local_kafka import free_ports
from tests.support.commands import program, running, status, tail
from tests.support.manual import ROOT

pytestmark = pytest.mark.timeout(1500)


def compose(**variables):
    command = [program("docker-compose"), "-f", ROOT / "compose.yaml", "config", "--format=json"]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def files(folder):
    return {path.relative_to(folder): path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_the_dockerfile_passes_hadolint():
    result = subprocess.run([program("hadolint"), ROOT / "Dockerfile"], capture_output=True)
    assert (result.returncode, result.stdout) == (0, b"")


def test_compose_has_no_default_token_and_publishes_only_on_loopback():
    assert "DASHBOARD_TOKEN" in compose().stderr
    services = json.loads(compose(DASHBOARD_TOKEN="secret").stdout)["services"].values()
    assert {port["host_ip"] for each in services for port in each.get("ports", ())} == {"127.0.0.1"}


def test_the_image_runs_composes_service_and_feed_without_compiling_or_writing_outside_tmp(
    image, connected, tmp_path
):
    services = json.loads(compose(DASHBOARD_TOKEN="secret").stdout)["services"]
    (port,) = free_ports(1)
    here = {
        "BELIEFSTREAM_WEB_HOST": "127.0.0.1",
        "BELIEFSTREAM_WEB_PORT": str(port),
        "BELIEFSTREAM_TOPICS_PREFIX": connected["topics.prefix"],
    }
    before = files(image.root)
    with ExitStack() as stack:
        for name in ("service", "feed"):
            address = {"kafka:9094": connected["broker.address"]}
            arguments = [address.get(word, word) for word in services[name]["command"]]
            variables = services[name].get("environment", {}) | here
            command, environment = image.process(arguments, variables, tmp_path / name)
            log = tmp_path / f"{name}.log"
            stack.enter_context(running(command, log, env=environment, cwd=image.root))
            wait_for(lambda: status(f"http://127.0.0.1:{port}/readyz") == 200, "readiness")
        # Far enough for a snapshot that starts from the one before it.
        wait_for(
            lambda: (
                len({each["snapshot"] for each in tail(connected, "communities", "--exit")}) > 2
            ),
            "three snapshots",
        )
    assert files(image.root) == before
    built = files(image.root / "opt/kernels").keys()
    assert any(path.suffix == ".nbc" for path in built)
    for name in ("service", "feed"):
        assert files(tmp_path / name / "tmp/kernels").keys() - built == set()


def test_the_images_kernels_are_not_tied_to_the_cpu_that_built_them(image):
    indexes = list((image.root / "opt/kernels").rglob("*.nbi"))
    assert indexes
    # Numba's index holds the name of the CPU that each version was compiled for.
    assert all(b"generic" in index.read_bytes() for index in indexes)
