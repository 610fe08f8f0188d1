"""The graphs that the community benchmarks share, and their forms for the peers."""

import os
import random
from dataclasses import dataclass
from pathlib import Path

import igraph
import networkit
import networkx
import numpy as np

from benchmarks.inputs.data import folder
from engine.arrays import Floats, Indices, Ints
from engine.communities.graph import Graph
from engine.communities.quality import ami
from engine.fuzzy.attribute import Attribute

ATTRIBUTE_NOISE = 0.15
CLASSICS = ("karate", "football", "polbooks")
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "beliefstream" / "graphs"


@dataclass(frozen=True, slots=True)
class Labelled:
    """A real graph with known, disjoint groups."""

    counts: Graph
    """Each tie weighs its number of messages, or what the data set says."""
    graph: Graph
    """The ties as the service weighs them: messages as ln(1 + count)."""
    truth: Ints
    """Each node's group, or −1 where it is not known."""
    hint: Floats | None = None
    """The data set's own simulated category, if it has one."""

    def ami(self, labels: Indices) -> float:
        """Over the nodes whose group is known."""
        return ami(self.truth[self.truth >= 0], labels[self.truth >= 0])


def lfr(
    nodes: int,
    mixing: float,
    degree: int = 20,
    seed: int = 0,
    *,
    hubs: bool = False,
    sizes: tuple[int, int] = (20, 100),
) -> tuple[Graph, Ints]:
    """An LFR graph and its planted groups, from NetworKit's generator. Kept on disk once made.

    ``sizes`` bounds the groups. Degrees go up to 50; with ``hubs`` to 1,000, and groups to 2,000.
    """
    shape = (1000, sizes[0], 2000) if hubs else (50, *sizes)
    path = CACHE / ("-".join(map(str, ("lfr", nodes, mixing, degree, seed, *shape))) + ".npz")
    if not path.exists():
        networkit.setNumberOfThreads(1)
        networkit.setSeed(seed, False)
        generator = networkit.generators.LFRGenerator(nodes)
        generator.generatePowerlawDegreeSequence(degree, shape[0], -2)
        generator.generatePowerlawCommunitySizeSequence(*shape[1:], -1)
        generator.setMu(mixing)
        ends = np.array(list(generator.generate().iterEdges()), np.int32)
        u, v, _ = Graph.from_edges(nodes, ends[:, 0], ends[:, 1]).edges()
        CACHE.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(unfinished, u=u, v=v, truth=np.array(generator.getPartition().getVector()))
        unfinished.replace(path)
    with np.load(path) as stored:
        return Graph.from_edges(nodes, stored["u"], stored["v"]), stored["truth"].astype(np.int64)


def edge_list(path: Path) -> tuple[Graph, Ints]:
    """The unweighted graph of a file of number pairs, and the file's number for each node."""
    ends = np.loadtxt(path, np.int64, usecols=(0, 1))
    graph, names = _numbered(ends)
    return graph.reweighted(np.ones(len(graph.weights))), names


def dblp() -> Graph:
    return edge_list(folder() / "dblp" / "edges.tsv.gz")[0]


def unlike_graphs() -> dict[str, Graph]:
    """Graphs unlike those that the targets name: small, or with no communities at all."""
    lattice = np.arange(720**2).reshape(720, 720)
    sources = np.concatenate([lattice[:, 1:].ravel(), lattice[1:].ravel()])
    targets = np.concatenate([lattice[:, :-1].ravel(), lattice[:-1].ravel()])
    ends = np.random.default_rng(0).integers(100_000, size=(2, 1_000_000))
    random.seed(0)  # igraph draws from Python's generator.
    drawn = {
        "Barabási-Albert": igraph.Graph.Barabasi(100_000, 10),
        "sparse Barabási-Albert": igraph.Graph.Barabasi(500_000, 2),
        "small world": igraph.Graph.Watts_Strogatz(1, 200_000, 5, 0.05),
        "geometric": igraph.Graph.GRG(300_000, 0.0027),
    }
    return {
        "email-eu, 16,000 ties": labelled_graphs()["email-eu"].graph,
        "random, 1M ties": Graph.from_edges(100_000, *ends),
        "dense and random, 1M ties": Graph.from_edges(10_000, *ends % 10_000),
        **{
            f"{name}, 1M ties": Graph.from_edges(graph.vcount(), *np.array(graph.get_edgelist()).T)
            for name, graph in drawn.items()
        },
        "lattice, 1M ties": Graph.from_edges(lattice.size, sources, targets),
    }


def labelled_graphs() -> dict[str, Labelled]:
    """The public graphs with disjoint groups on which the resolution's fit was designed."""
    data = folder()
    return {
        "email-eu": _message_log(data / "email-eu", "messages.txt.gz", (0, 1)),
        "workplace": _message_log(data / "workplace", "contacts.txt.gz", (1, 2)),
        **{name: _classic(data / "classics" / f"{name}.gml") for name in CLASSICS},
        "ukfaculty": _faculty(data / "ukfaculty"),
        "lazega": _lawyers(data / "lazega"),
    }


def attributed_graphs() -> dict[str, Labelled]:
    """Seven more, each with a hint: the truth, with 30% of the nodes given a random node's."""
    return {each.name: _attributed(each) for each in sorted((folder() / "attributed").iterdir())}


def simulated_hint(truth: Ints, wrong: float, seed: int = 0) -> Floats:
    """Each node's group, or for a share of them a random node's. NaN where that is not known."""
    draw = np.random.default_rng(seed)
    hint = np.where(draw.random(len(truth)) < wrong, draw.choice(truth, len(truth)), truth)
    return np.where(hint < 0, np.nan, hint)


def informative_attributes(groups: Ints, count: int, seed: int = 0) -> list[Attribute]:
    """Each group has a level from 0 to 1 in each attribute, which its members show with noise."""
    draw = np.random.default_rng(seed)
    levels = (draw.random(groups.max() + 1)[groups] for _ in range(count))
    noisy = (np.maximum(draw.normal(level, ATTRIBUTE_NOISE), 0) for level in levels)
    return [Attribute(f"trait {number}", values) for number, values in enumerate(noisy)]


def to_networkit(graph: Graph) -> networkit.Graph:
    u, v, w = graph.edges()
    peer = networkit.Graph(graph.node_count, weighted=bool((w != 1).any()))
    peer.addEdges((w, (u.astype(np.uint64), v.astype(np.uint64))))
    return peer


def to_igraph(graph: Graph) -> igraph.Graph:
    """The weights are in the edge attribute ``weight``."""
    u, v, w = graph.edges()
    return igraph.Graph(
        graph.node_count, np.column_stack([u, v]), edge_attrs={"weight": w.tolist()}
    )


def _numbered(ends: Ints) -> tuple[Graph, Ints]:
    names, numbers = np.unique(ends, return_inverse=True)
    return Graph.from_edges(len(names), numbers[:, 0], numbers[:, 1]), names


def _codes(groups: list[str]) -> Ints:
    return np.unique(groups, return_inverse=True)[1]


def _message_log(directory: Path, log: str, columns: tuple[int, int]) -> Labelled:
    counts, names = _numbered(np.loadtxt(directory / log, np.int64, usecols=columns))
    people, departments = np.loadtxt(directory / "departments.txt", str, unpack=True)
    known = dict(zip(people.astype(np.int64), _codes(departments), strict=True))
    truth = np.array([known.get(name, -1) for name in names])
    return Labelled(counts, counts.reweighted(np.log1p(counts.weights)), truth)


def _attributed(path: Path) -> Labelled:
    u, v = np.loadtxt(path / "edges.csv.gz", np.int64, delimiter=",", skiprows=1, unpack=True)
    _, truth, hint = np.loadtxt(path / "nodes.csv", str, delimiter=",", skiprows=1, unpack=True)
    graph = Graph.from_edges(len(truth), u, v)
    return Labelled(graph, graph, np.where(truth == "", -1, _codes(truth)), _codes(hint) * 1.0)


def _classic(path: Path) -> Labelled:
    # networkx refuses football's repeated games unless the file says that it has them.
    text = path.read_text().replace("[", "[ multigraph 1", 1)
    network = networkx.parse_gml(text, label="id")
    graph = Graph.from_networkx(network)
    return Labelled(graph, graph, _codes([str(group) for _, group in network.nodes(data="gt")]))


def _faculty(directory: Path) -> Labelled:
    u, v, w = np.loadtxt(directory / "edges.csv", np.int64, delimiter=",", skiprows=1, unpack=True)
    schools = np.loadtxt(directory / "nodes.csv", np.int64, delimiter=",", skiprows=1, usecols=1)
    graph = Graph.from_edges(len(schools), u, v, w)
    return Labelled(graph, graph, schools)


def _lawyers(directory: Path) -> Labelled:
    """Friendship and advice together. A group is one practice in one office."""
    friends, advice, traits = (
        np.loadtxt(directory / f"{name}.csv", np.int64, delimiter=",", skiprows=1)
        for name in ("friends", "advice", "atts")
    )
    u, v = np.nonzero(friends + advice)
    graph = Graph.from_edges(len(traits), u, v, (friends + advice)[u, v])
    return Labelled(graph, graph, _codes([f"{row[3]} {row[6]}" for row in traits]))
