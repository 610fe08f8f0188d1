"""The monitor's memory on a large graph, and the time of a snapshot after a small change.

The ties are declared edges in one run, and a month of scored messages in another. Each run has a
process of its own, whose peak resident memory is counted from its start to its end.
"""

import gc
import os
import resource
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import chain
from multiprocessing import get_context
from statistics import median

import numpy as np

from benchmarks.harness.report import table
from benchmarks.inputs.networks import decided, edge_events, names, numbers
from engine.arrays import Ints
from engine.belief import Masses
from engine.communities.quality import nmi
from engine.pairs import joined
from stream_app.events.batches import SECOND
from stream_app.pipeline.monitor import Monitor
from stream_app.settings import Settings

TIES_A_NODE, TIES_INSIDE, GROUP = 10, 8, 100
CHANGED = 0.001
BATCH = 10_000
_START, _MONTH = 1_700_000_000 * SECOND, 29 * 86_400 * SECOND
_PRIME = 2_147_483_647
_FIRST_NAME = 10**9

Feed = Callable[[Ints, Ints, Ints], None]


def run(quick: bool) -> dict[str, object]:
    nodes, figures = 1_000_000 if quick else 10_000_000, {}
    for kind in ("edges", "messages"):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            figures[kind] = process.submit(measure, kind, nodes).result()
    rows = [[name, *(own[name] for own in figures.values())] for name in figures["edges"]]
    table(f"{nodes:,} nodes (full size: 12 GB, and 10 s after a change)", ["", *figures], rows)
    return dict(figures)


def measure(kind: str, nodes: int) -> dict[str, float]:
    """On all cores. A snapshot includes its records and its checkpoint."""
    os.environ.pop("OMP_NUM_THREADS", None)
    gc.set_threshold(100_000)  # As the service does.
    monitor, random = Monitor(Settings()), np.random.default_rng(0)
    spent = [0.0]
    feed = _feed(monitor, kind, spent)
    for batch in _ties(nodes, random):
        feed(*batch)
    counting = spent[0] / (nodes * TIES_A_NODE)

    def snapshot(full: bool) -> tuple[float, float]:
        start, cpu = time.perf_counter(), time.process_time()
        _kept_as_the_history_does, update = monitor.latest, monitor.snapshot()
        deque(chain(update.each_membership(), update.checkpoint(full)), maxlen=0)
        return time.perf_counter() - start, time.process_time() - cpu

    first, later = snapshot(full=True), []
    for _ in range(3):
        count = int(CHANGED * nodes * TIES_A_NODE)
        u, v = random.integers(nodes, size=(2, count))
        feed(u, v, np.full(count, _START + _MONTH))
        later.append(snapshot(full=False))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    last = monitor.latest
    assert last and monitor.nodes == nodes and not monitor.refused
    assert monitor.ties > 0.999 * nodes * TIES_A_NODE
    return {
        "ties": monitor.ties,
        "peak_gb": round(peak / 1e9, 2),
        "event_us": round(counting * 1e6, 2),
        "first_snapshot_seconds": round(first[0], 1),
        "snapshot_seconds": round(median(wall for wall, _ in later), 2),
        "snapshot_cpu_seconds": round(median(cpu for _, cpu in later), 2),
        "nmi": round(nmi(numbers(last) % (nodes // GROUP), last.sugeno.cover.labels), 3),
    }


def _ties(nodes: int, random: np.random.Generator) -> Iterator[tuple[Ints, Ints, Ints]]:
    """Both ends and a time, in no order of nodes. A node's group is its number's remainder."""
    total, groups = nodes * TIES_A_NODE, nodes // GROUP
    for first in range(0, total, BATCH):
        turns = np.arange(first, first + BATCH)
        choice, u = np.divmod(turns * _PRIME % total, nodes)
        ahead = 1 + 6 * choice + random.integers(6, size=BATCH)
        inside, anywhere = (u + ahead * groups) % nodes, random.integers(nodes, size=BATCH)
        yield (
            u,
            np.where(choice < TIES_INSIDE, inside, anywhere),
            _START + turns * (_MONTH // total),
        )


def _feed(monitor: Monitor, kind: str, spent: list[float]) -> Feed:
    """Adds the monitor's own time to ``spent``. Names have ten digits."""
    scores = np.random.default_rng(1).beta(1, 6, BATCH)
    values = 0.9 * np.column_stack((scores, 1 - scores)).ravel()
    mass = Masses(2 * np.arange(BATCH + 1), np.tile(np.array([5, 10], np.uint8), BATCH), values)
    scored = decided(np.arange(BATCH), np.arange(BATCH), np.arange(BATCH), mass)

    def feed(u: Ints, v: Ints, times: Ints) -> None:
        u, v = u + _FIRST_NAME, v + _FIRST_NAME
        if kind == "edges":
            edges = edge_events(joined(u, v), time=int(times[-1]))
            start = time.process_time()
            monitor.learn(edges)
        else:
            some = scored if len(u) == BATCH else scored.take(np.arange(len(u)) % BATCH)
            decisions = replace(some, time=times, sender=names(u), receiver=names(v))
            start = time.process_time()
            monitor.observe(decisions)
        spent[0] += time.process_time() - start

    return feed
