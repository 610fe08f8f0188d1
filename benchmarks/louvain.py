"""Sugeno-Louvain with its defaults against NetworKit's PLM, and with attributes against Leiden."""

import random
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import networkit
from numpy.typing import ArrayLike

from benchmarks.harness.report import Timing, cpu_seconds, table
from benchmarks.inputs import graphs
from engine.communities.graph import Graph
from engine.communities.quality import modularity
from engine.communities.sugeno import Partition, SugenoOptions, sugeno_louvain
from engine.fuzzy.attribute import Attribute

DEFAULTS = SugenoOptions()
AT_ONE = SugenoOptions(resolution=1)
BLEND = SugenoOptions(theta="blend")
OUR_TOLERANCE, PEER_TOLERANCE = 0.005, 0.1
"""By how much of the other's modularity a result may fall short."""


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
    sugeno_louvain(small, graphs.informative_attributes(groups, 1))  # Compile.
    plain, attributed = [], []
    for name, graph in _graphs(quick):
        repeats = 3 if quick or graph.tie_count > 5_000_000 else 5
        plain.append(_against_plm(name, graph, repeats))
        attributed.append(_against_leiden(name, graph, 1 if quick else 3))
    columns: Sequence[str] = "graph", "ours", "PLM", "ratio", "resolution", "modularity", "PLM's"
    table("CPU seconds, with the resolution fitted", columns, [race.row() for race in plain])
    if not quick:
        unlike = [_against_plm(*case, 3).row() for case in graphs.unlike_graphs().items()]
        table("The same on small graphs, and on those without groups", columns, unlike)
    columns = "graph", "ours", "plain Leiden", "ratio"
    table("With four attributes", columns, [race.row() for race in attributed])
    ratios = {
        "networkit": min(race.ratio for race in plain),
        "igraph": min(race.ratio for race in attributed),
    }
    return {"ratios": ratios} if quick else {"ratios": ratios, "peak_gb": _memory()}


def _graphs(quick: bool) -> Iterator[tuple[str, Graph]]:
    yield "dblp", graphs.dblp()
    yield "LFR, 1M ties", graphs.lfr(100_000, 0.3)[0]
    yield "LFR with hubs, 1M ties", graphs.lfr(100_000, 0.3, hubs=True)[0]
    yield "LFR with faint groups, 1M ties", graphs.lfr(100_000, 0.6, sizes=(50, 500))[0]
    if not quick:
        yield "LFR, 10M ties", graphs.lfr(1_000_000, 0.3)[0]


def _work(
    graph: Graph, attributes: Sequence[Attribute] = (), options: SugenoOptions = DEFAULTS
) -> Callable[[], Partition]:
    """A whole run. The copies keep one run from using what another has cached."""
    return lambda: sugeno_louvain(replace(graph), [replace(a) for a in attributes], options)


def _against_plm(name: str, graph: Graph, repeats: int) -> Race:
    """PLM is timed at its own default. Our result must match that of PLM at our resolution."""
    ours, found = cpu_seconds(_work(graph), repeats)
    copy = graphs.to_networkit(graph)
    peer, theirs = cpu_seconds(lambda: networkit.community.PLM(copy).run(), repeats)
    _check_peer(name, graph, theirs.getPartition().getVector())
    rival = networkit.community.PLM(copy, gamma=found.resolution).run().getPartition().getVector()
    scores = [modularity(graph, labels, found.resolution) for labels in (found.labels, rival)]
    if scores[0] < scores[1] - OUR_TOLERANCE:
        raise AssertionError(f"{name}: modularity {scores[0]:.4f} against PLM's {scores[1]:.4f}")
    return Race(name, ours, peer, (f"{found.resolution:.1f}", *(f"{q:.4f}" for q in scores)))


def _against_leiden(name: str, graph: Graph, repeats: int) -> Race:
    """The attributes follow the graph's communities, so that none is left out."""
    groups = sugeno_louvain(graph, options=AT_ONE).labels.astype(int)
    ours, found = cpu_seconds(_work(graph, graphs.informative_attributes(groups, 4)), repeats)
    if found.left_out:
        raise AssertionError(f"{name}: {found.left_out} took no part")
    copy = graphs.to_igraph(graph)
    peer, theirs = cpu_seconds(lambda: copy.community_leiden("modularity"), repeats)
    _check_peer(name, graph, theirs.membership)
    return Race(name, ours, peer, ())


def _check_peer(name: str, graph: Graph, labels: ArrayLike) -> None:
    """A peer that did not do the job would make the ratio meaningless."""
    theirs, ours = modularity(graph, labels), sugeno_louvain(graph, options=AT_ONE).modularity
    if theirs < ours - PEER_TOLERANCE:
        raise AssertionError(f"{name}: the peer's modularity is {theirs:.4f}, ours {ours:.4f}")


def _memory() -> dict[str, float]:
    """The most that is allocated at once, the graph and the attributes included."""
    peaks, rows = {}, []
    for options in (DEFAULTS, BLEND):
        tracemalloc.start()
        graph, groups = graphs.lfr(1_000_000, 0.3)
        seconds, _ = cpu_seconds(_work(graph, graphs.informative_attributes(groups, 8), options), 1)
        peaks[str(options.theta)] = round(tracemalloc.get_traced_memory()[1] / 1e9, 2)
        tracemalloc.stop()
        rows.append((options.theta, peaks[options.theta], seconds))
    table("1,000,000 nodes, 10M ties, eight attributes", ("θ", "peak GB", "CPU seconds"), rows)
    return peaks
