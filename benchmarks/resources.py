"""Memory and CPU of a classifier and a monitor."""

import re
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness.commands import BELIEFSTREAM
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
        messages = _write_events(folder / "events.jsonl", nodes)
        with (
            Worker(kafka.address, "classifier", {}, folder / "classifier.log") as classifier,
            Worker(kafka.address, "monitor", {}, folder / "monitor.log") as monitor,
        ):
            workers = classifier.wait_ready(), monitor.wait_ready()
            idle = _at_rest(workers)
            sending = "send", folder / "events.jsonl", "--broker", kafka.address
            subprocess.run([*BELIEFSTREAM, *sending], stdout=subprocess.DEVNULL, check=True)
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
    table(
        f"{nodes:,} nodes with evidence, {messages:,} messages",
        ("process", "idle MiB", "idle cores", "peak MiB", "CPU seconds"),
        ((role, *figures.values()) for role, figures in rows.items()),
    )
    return {**rows}


def _write_events(path: Path, nodes: int) -> int:
    """A message on each of ten ties a node, most of them within its group. Returns how many."""
    settings, random = Settings(), np.random.default_rng(0)
    count = nodes * _TIES_PER_NODE
    senders, strangers = random.integers(nodes, size=(2, count))
    friends = senders - senders % _GROUP + strangers % _GROUP
    receivers = np.where(random.random(count) < 0.8, friends, strangers)
    attributes, edges = streams.evidence(settings, nodes, np.stack([senders, receivers], 1)[:nodes])
    seconds = np.arange(count) * 3600 // count
    messages = streams.messages(senders, receivers, seconds, settings.belief.frames.messages)
    path.write_bytes(b"\n".join([*attributes, *edges, *messages]))
    return count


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
