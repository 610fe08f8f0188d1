"""Sugeno-Louvain against NetworKit's PLM, and with attributes against igraph's Leiden."""

import random
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import networkit

from benchmarks.harness.report import Timing, cpu_seconds, table
from benchmarks.inputs import graphs
from engine.communities.graph import Graph
from engine.communities.quality import modularity
from engine.communities.sugeno import Partition, SugenoOptions, sugeno_louvain
from engine.fuzzy.attribute import Attribute

AT_ONE = SugenoOptions(resolution=1)
FITTED = SugenoOptions()
BLEND = SugenoOptions(theta="blend")
MODULARITY_TOLERANCE = 0.005


@dataclass(frozen=True, slots=True)
class Race:
    graph: str
    ours: Timing
    peer: Timing
    notes: tuple[object, ...]

    @property
    def ratio(self) -> float:
        return round(self.peer.median / self.ours.median, 2)

    def row(self) -> tuple[object, ...]:
        return self.graph, self.ours, self.peer, f"{self.ratio:.1f}", *self.notes


def run(quick: bool) -> dict[str, object]:
    networkit.setNumberOfThreads(1)
    random.seed(0)  # igraph draws from Python's generator.
    small, groups = graphs.lfr(2000, 0.3)
    sugeno_louvain(small, graphs.informative_attributes(groups, 1), BLEND)  # Compile.
    plain, attributed = [], []
    for name, graph in _graphs(quick):
        repeats = 3 if quick or graph.tie_count > 5_000_000 else 5
        plain.append(_against_plm(name, graph, repeats))
        attributed.append(_against_leiden(name, graph, 1 if quick else 3))
    columns: Sequence[str] = "graph", "ours", "PLM", "ratio", "our modularity", "PLM's"
    table("CPU seconds at resolution 1", columns, [race.row() for race in plain])
    if not quick:
        unlike = [_against_plm(*case, 3).row() for case in graphs.unlike_graphs().items()]
        table("The same on graphs with no target", columns, unlike)
    columns = "graph", "ours", "plain Leiden", "ratio", "fitted resolution"
    table("With four attributes and a fitted resolution", columns, [r.row() for r in attributed])
    ratios = {
        "networkit": min(race.ratio for race in plain),
        "igraph": min(race.ratio for race in attributed),
    }
    if quick:
        return {"ratios": ratios}
    _other_forms()
    return {"ratios": ratios, "peak_gb": _memory()}


def _graphs(quick: bool) -> Iterator[tuple[str, Graph]]:
    yield "dblp", graphs.dblp()
    yield "LFR, 1M ties", graphs.lfr(100_000, 0.3)[0]
    if not quick:
        yield "LFR with hubs, 1M ties", graphs.lfr(100_000, 0.3, hubs=True)[0]
        yield "LFR, 10M ties", graphs.lfr(1_000_000, 0.3)[0]


def _work(
    graph: Graph, attributes: Sequence[Attribute], options: SugenoOptions
) -> Callable[[], Partition]:
    """A whole run. The copies keep one run from using what another has cached."""
    return lambda: sugeno_louvain(replace(graph), [replace(a) for a in attributes], options)


def _against_plm(name: str, graph: Graph, repeats: int) -> Race:
    ours, found = cpu_seconds(_work(graph, (), AT_ONE), repeats)
    copy = graphs.to_networkit(graph)
    peer, theirs = cpu_seconds(lambda: networkit.community.PLM(copy).run(), repeats)
    scores = modularity(graph, found.labels), modularity(graph, theirs.getPartition().getVector())
    if scores[0] < (1 - MODULARITY_TOLERANCE) * scores[1]:
        raise AssertionError(f"{name}: modularity {scores[0]:.4f} against PLM's {scores[1]:.4f}")
    return Race(name, ours, peer, tuple(f"{score:.4f}" for score in scores))


def _against_leiden(name: str, graph: Graph, repeats: int) -> Race:
    """The attributes follow the graph's communities, so that none is screened out."""
    groups = sugeno_louvain(graph, options=AT_ONE).labels.astype(int)
    attributes = graphs.informative_attributes(groups, 4)
    ours, found = cpu_seconds(_work(graph, attributes, FITTED), repeats)
    if found.left_out:
        raise AssertionError(f"{name}: {found.left_out} took no part")
    copy = graphs.to_igraph(graph)
    peer, _ = cpu_seconds(lambda: copy.community_leiden("modularity"), repeats)
    return Race(name, ours, peer, (f"{found.resolution:.1f}",))


def _other_forms() -> None:
    graph, groups = graphs.lfr(100_000, 0.3)
    additive = graphs.informative_attributes(groups, 4)
    superadditive = [replace(attribute, p=0.5) for attribute in additive]
    forms = {
        "no attributes": _work(graph, (), FITTED),
        "edges": _work(graph, additive, FITTED),
        "edges, p = 0.5": _work(graph, superadditive, FITTED),
        "blend": _work(graph, additive, BLEND),
        "blend, p = 0.5": _work(graph, superadditive, BLEND),
    }
    rows = [(name, cpu_seconds(work, 3)[0]) for name, work in forms.items()]
    table("LFR, 1M ties, four attributes, fitted resolution", ("form", "CPU seconds"), rows)


def _memory() -> dict[str, float]:
    """The most that is allocated at once, the graph and the attributes included."""
    peaks, rows = {}, []
    for options in (FITTED, BLEND):
        tracemalloc.start()
        graph, groups = graphs.lfr(1_000_000, 0.3)
        seconds, _ = cpu_seconds(_work(graph, graphs.informative_attributes(groups, 8), options), 1)
        peaks[str(options.theta)] = round(tracemalloc.get_traced_memory()[1] / 1e9, 2)
        tracemalloc.stop()
        rows.append((options.theta, peaks[options.theta], seconds))
    table("1,000,000 nodes, 10M ties, eight attributes", ("θ", "peak GB", "CPU seconds"), rows)
    return peaks
