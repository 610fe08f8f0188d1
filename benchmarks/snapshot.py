"""From changed ties to encoded records, beside a fresh run of NetworKit's PLM and LFM."""

import time
from collections.abc import Callable

import networkit
import numpy as np

from benchmarks import graphs
from benchmarks.networks import decided, edge_events, numbers, rewired
from benchmarks.report import Timing, cpu_seconds, table
from engine.communities.graph import Graph
from engine.communities.quality import modularity, nmi
from stream_app.pipeline.monitor import Monitor, Update
from stream_app.pipeline.monitor.tally import tie
from stream_app.settings import Settings

CHANGED = 0.01
BATCH = 1000


def run(quick: bool) -> dict[str, object]:
    networkit.setNumberOfThreads(1)
    planted, truth = graphs.lfr(100_000, 0.3)
    ours, update = _snapshots(planted, 3 if quick else 7)
    snapshot = update.snapshot
    peer_graph = graphs.to_networkit(snapshot.graph)
    repeats = 2 if quick else 3
    plm, partition = cpu_seconds(lambda: networkit.community.PLM(peer_graph).run(), repeats)
    lfm, _ = cpu_seconds(_lfm(peer_graph), repeats)

    # The peers' result is the check: following the changes must not have cost any quality.
    truth = truth[numbers(snapshot)]
    labels = {"ours": snapshot.sugeno.cover.labels, "PLM": partition.getPartition().getVector()}
    found = {name: nmi(truth, np.array(found)) for name, found in labels.items()}
    if found["ours"] < found["PLM"] - 0.01:
        raise AssertionError(f"the snapshot is further from the planted groups than PLM: {found}")

    ratio = (plm.median + lfm.median) / ours.median
    rows = [
        ("beliefstream, both methods", ours, found["ours"], snapshot.sugeno.modularity),
        ("NetworKit PLM", plm, found["PLM"], modularity(snapshot.graph, labels["PLM"])),
        ("NetworKit LFM", lfm, "", ""),
    ]
    title = f"{CHANGED:.0%} of {planted.tie_count:,} ties changed: {ratio:.1f} times as fast"
    table(title, ("", "CPU seconds", "NMI", "modularity"), rows)

    counting = _counting(planted, 200_000 if quick else 1_000_000)
    full, delta = list(update.checkpoint(full=True)), list(update.checkpoint(full=False))
    restoring, _ = cpu_seconds(lambda: Monitor(Settings()).load(full), repeats)
    costs = [
        (f"CPU µs to count a message, in batches of {BATCH}", counting),
        ("MB in a full checkpoint", sum(map(len, full)) / 1e6),
        ("MB in the checkpoint of one such change", sum(map(len, delta)) / 1e6),
        ("CPU seconds to restore", restoring),
    ]
    table("The monitor's other costs on this graph", ("", ""), costs)
    return {
        "ratios": {"networkit": round(ratio, 2)},
        "seconds": round(ours.median, 4),
        "observe_us": round(counting.median, 3),
    }


def _snapshots(graph: Graph, repeats: int) -> tuple[Timing, Update]:
    """Half of the changed ties are deleted, and half are new, between random nodes."""
    random, monitor = np.random.default_rng(0), Monitor(Settings())
    u, v, _ = graph.edges()
    ties = tie(u.astype(np.int64), v.astype(np.int64))
    monitor.learn(edge_events(ties))
    monitor.snapshot()
    seconds = []
    for number in range(1, repeats + 2):
        added, removed = rewired(ties, CHANGED / 2, random)
        ties = np.union1d(np.setdiff1d(ties, removed), added)
        events = edge_events(added, removed, number)
        start = time.process_time()
        monitor.learn(events)
        update = monitor.snapshot()
        seconds.append(time.process_time() - start)
    # The first change loads the kernels of the warm start.
    return Timing(seconds[1:]), update


def _lfm(graph: networkit.Graph) -> Callable[[], object]:
    return lambda: networkit.community.LFM(graph, networkit.scd.LFMLocal(graph)).run()


def _counting(graph: Graph, messages: int) -> Timing:
    """``observe`` and the ``freeze`` that folds what is left. The first part meets the nodes."""
    random, (u, v, _) = np.random.default_rng(0), graph.edges()
    monitor, parts, seconds = Monitor(Settings()), 4, []
    for part in np.array_split(np.arange(messages), parts):
        chosen = random.integers(len(u), size=len(part))
        decisions = decided(part * 100, u[chosen].astype(np.int64), v[chosen].astype(np.int64))
        cuts = np.array_split(np.arange(len(part)), len(part) // BATCH)
        batches = [decisions.take(rows) for rows in cuts]
        start = time.process_time()
        for batch in batches:
            monitor.observe(batch)
        monitor.freeze()
        seconds.append((time.process_time() - start) / len(part) * 1e6)
    return Timing(seconds[1:])
