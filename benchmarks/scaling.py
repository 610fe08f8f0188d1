"""Whether ten times the input costs at most twelve times the time.

The control is SciPy's product of the graph's matrix with a vector. It is one pass over the ties, so
what it grows beyond ten is the machine's doing: the graph outgrows the processor's caches.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from benchmarks.harness.report import Timing, cpu_seconds, table
from benchmarks.inputs import graphs, streams
from engine.arrays import Ints
from engine.communities.graph import Graph
from engine.communities.preference import Assign, Grow, preference_communities
from engine.communities.sugeno import SugenoOptions, sugeno_louvain
from stream_app.settings import Settings

TARGET = 12
PASSES = 20
Work = Callable[[], object]
Method = Callable[[Graph, Ints], Work]


def _louvain(attributes: int, options: SugenoOptions) -> Method:
    def prepare(graph: Graph, groups: Ints) -> Work:
        traits = graphs.informative_attributes(groups, attributes)
        return lambda: sugeno_louvain(replace(graph), [replace(t) for t in traits], options)

    return prepare


def _preference(options: Assign | Grow) -> Method:
    return lambda graph, _: lambda: preference_communities(replace(graph), options)


def _control(graph: Graph, _: Ints) -> Work:
    matrix = csr_array((graph.weights, graph.indices, graph.indptr.astype(np.int32)))
    vector = np.ones(graph.node_count)
    return lambda: [matrix @ vector for _ in range(PASSES)]


METHODS = {
    "Louvain at resolution 1": _louvain(0, SugenoOptions(resolution=1)),
    "Louvain, fitted": _louvain(0, SugenoOptions()),
    "Louvain, fitted, four attributes": _louvain(4, SugenoOptions()),
    "Preference, assign": _preference(Assign()),
    "Preference, grow": _preference(Grow()),
    f"Control: {PASSES} passes over the ties": _control,
}


def run(quick: bool) -> dict[str, object]:
    sizes = (10_000, 100_000) if quick else (10_000, 100_000, 1_000_000)
    cases = [graphs.lfr(nodes, 0.3) for nodes in sizes]
    rows = {"Classifier": [_classifying(nodes) for nodes in sizes]}
    rows |= {name: [prepare(*case) for case in cases] for name, prepare in METHODS.items()}
    timings = {name: _in_turns(works, 3 if quick else 5) for name, works in rows.items()}
    growth = {
        name: [round(large.median / small.median, 1) for small, large in pairwise(times)]
        for name, times in timings.items()
    }
    table(
        "CPU seconds, with ten ties or one message a node",
        ["", *(f"{nodes:,} nodes" for nodes in sizes), f"growth (target {TARGET})"],
        [[name, *timings[name], ", ".join(map(str, growth[name]))] for name in rows],
    )
    return {"growth": growth}


def _in_turns(works: list[Work], repeats: int) -> list[Timing]:
    """The sizes take turns, so that a slow minute of the machine weighs on all alike."""
    works[0]()  # Compile.
    rounds = [[cpu_seconds(work, 1)[0].median for work in works] for _ in range(repeats)]
    return [Timing(samples) for samples in zip(*rounds, strict=True)]


def _classifying(nodes: int) -> Work:
    """From JSON to JSON, evidence included. Every message stays in the window."""
    random, settings = np.random.default_rng(0), Settings()
    ends = random.integers(nodes, size=(nodes, 2))
    evidence, seconds = streams.evidence(settings, nodes, ends), np.arange(nodes) // 100
    values = streams.messages(*random.permutation(ends).T, seconds, settings.belief.frames.messages)
    return lambda: streams.InProcess(settings, *evidence).decide(values)
