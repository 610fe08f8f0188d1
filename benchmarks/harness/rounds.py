"""The service on a backlog that is released in rounds, each ending with no work in flight."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from benchmarks.harness.deployment import Deployment
from benchmarks.harness.report import Timing
from benchmarks.harness.workers import Worker
from benchmarks.inputs.feed import BLOCK, Record
from engine.arrays import Floats
from stream_app.settings.communities import CommunitySettings

INTERVAL = CommunitySettings().interval


class Rounds:
    """One round to warm up and ``repeats`` that count, each of ``blocks`` blocks of the feed."""

    def __init__(
        self,
        ours: Deployment,
        messages: Callable[[range], Iterable[Record]],
        blocks: int,
        repeats: int,
    ) -> None:
        firsts = range(0, (repeats + 1) * blocks, blocks)
        self._staged = [ours.stage(messages(range(n, n + blocks)), str(n)) for n in firsts]
        self._size = blocks * BLOCK
        self.released = 0

    def warm_up(self, classifiers: Sequence[Worker]) -> None:
        self._work_off(classifiers)

    def microseconds(self, classifiers: Sequence[Worker]) -> Timing:
        """The classifiers' CPU time per message in each of the rounds that are left."""
        spent = [sum(map(Worker.cpu_seconds, classifiers))]
        while self._staged:
            self._work_off(classifiers)
            spent.append(sum(map(Worker.cpu_seconds, classifiers)))
        return Timing([1e6 * (after - before) / self._size for before, after in pairwise(spent)])

    def _work_off(self, classifiers: Sequence[Worker]) -> None:
        self._staged.pop(0).commit_transaction()
        self.released += self._size

        def finished() -> bool:
            time.sleep(0.4)  # Each look at the metrics costs the classifier some milliseconds.
            return sum(map(decided, classifiers)) >= self.released

        classifiers[0].until(finished, "decisions")
        if (total := sum(map(decided, classifiers))) != self.released:
            raise AssertionError(f"{total:,} decisions for {self.released:,} distinct messages")


def decided(classifier: Worker) -> int:
    return int(classifier.metric("events_total", outcome="decided"))


class MonitorMeter:
    """The monitor's CPU time per message, from now until ``stop``."""

    def __init__(self, monitor: Worker, rounds: Rounds) -> None:
        self._monitor, self._rounds = monitor, rounds
        self._before = self._reading()

    def stop(self) -> None:
        self._after = self._reading()

    def microseconds(self) -> float:
        """A run too short to hold a snapshot pays its share of the next one, by its length."""
        cpu, snapshots, seconds, messages = self._after - self._before
        if not snapshots:
            self._monitor.until(lambda: self._snapshots() > self._after[1], "the next snapshot")
            cpu += (self._monitor.cpu_seconds() - self._after[0]) * seconds / INTERVAL
        return float(1e6 * cpu / messages)

    def _snapshots(self) -> float:
        return self._monitor.metric("snapshot_duration_seconds_count")

    def _reading(self) -> Floats:
        time.sleep(0.3)  # Its lag is as of its last fetch, and it pauses between fetches.
        monitor = self._monitor
        monitor.until(lambda: not monitor.metric("monitor_lag_records"), "the last traffic")
        now = monitor.cpu_seconds(), self._snapshots(), time.monotonic(), self._rounds.released
        return np.array(now)
