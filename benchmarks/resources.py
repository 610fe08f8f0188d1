"""Memory and CPU of a classifier and a monitor, and the speed of `send` and `tail`."""

import re
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness.report import table
from benchmarks.harness.workers import Worker
from benchmarks.inputs import streams
from benchmarks.local_kafka import LocalKafka
from stream_app.settings import Settings

_GROUP = 100
_TIES_PER_NODE = 10
_IDLE_SECONDS = 10


def run(quick: bool) -> dict[str, object]:
    nodes = 5_000 if quick else 100_000
    with TemporaryDirectory() as name, LocalKafka() as kafka:
        folder = Path(name)
        events, messages = _write_events(folder / "events.jsonl", nodes)
        with (
            Worker(kafka.address, "classifier", {}, folder / "classifier.log") as classifier,
            Worker(kafka.address, "monitor", {}, folder / "monitor.log") as monitor,
        ):
            workers = classifier.wait_ready(), monitor.wait_ready()
            idle = _at_rest(workers)
            sending = _cpu_seconds("send", str(folder / "events.jsonl"), "--broker", kafka.address)
            _finish(classifier, monitor, messages)
            rows = {
                worker.role: {
                    "idle_mib": idle[worker.role][0],
                    "idle_cores": idle[worker.role][1],
                    "peak_mib": _peak_mib(worker),
                    "cpu_seconds": round(worker.cpu_seconds(), 1),
                }
                for worker in workers
            }
        tailing = _cpu_seconds("tail", "decisions", "--exit", "--broker", kafka.address)
    speeds = {"send": round(events / sending), "tail": round(messages / tailing)}
    table(
        f"{nodes:,} nodes with evidence, {messages:,} messages",
        ("process", "idle MiB", "idle cores", "peak MiB", "CPU seconds"),
        ((role, *figures.values()) for role, figures in rows.items()),
    )
    table("With start-up", ("command", "records per CPU-second"), speeds.items())
    return {**rows, "records_per_cpu_second": speeds}


def _write_events(path: Path, nodes: int) -> tuple[int, int]:
    """A message on each of ten ties a node, most of them within its group. Returns the counts."""
    settings, random = Settings(), np.random.default_rng(0)
    count = nodes * _TIES_PER_NODE
    senders, strangers = random.integers(nodes, size=(2, count))
    friends = senders - senders % _GROUP + strangers % _GROUP
    receivers = np.where(random.random(count) < 0.8, friends, strangers)
    attributes, edges = streams.evidence(settings, nodes, np.stack([senders, receivers], 1)[:nodes])
    seconds = np.arange(count) * 3600 // count
    messages = streams.messages(senders, receivers, seconds, settings.belief.frames.messages)
    lines = [*attributes, *edges, *messages]
    path.write_bytes(b"\n".join(lines))
    return len(lines), count


def _at_rest(workers: tuple[Worker, ...]) -> dict[str, tuple[int, float]]:
    before = [worker.cpu_seconds() for worker in workers]
    time.sleep(_IDLE_SECONDS)
    return {
        worker.role: (_peak_mib(worker), round((worker.cpu_seconds() - used) / _IDLE_SECONDS, 3))
        for worker, used in zip(workers, before, strict=True)
    }


def _finish(classifier: Worker, monitor: Worker, messages: int) -> None:
    """Wait until a snapshot that began after the last message has ended."""
    classifier.until(lambda: classifier.metric("decisions_total") == messages, "all decisions")
    _next_snapshot(monitor)
    _next_snapshot(monitor)


def _next_snapshot(monitor: Worker) -> None:
    monitor.until(lambda: not monitor.metric("monitor_lag_records"), "the end of the traffic")
    now = time.time()
    monitor.until(
        lambda: monitor.metric("snapshot_last_success_timestamp_seconds") > now, "a snapshot"
    )


def _peak_mib(worker: Worker) -> int:
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.pid}/status").read_text())
    return int(kib) >> 10


def _cpu_seconds(*arguments: str) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, "-m", "stream_app", *arguments]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
