"""The public graphs with overlapping groups, and the peer that looks for such groups."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import networkit
import numpy as np

from benchmarks.inputs import graphs
from benchmarks.inputs.data import folder
from engine.communities.cover import Cover
from engine.communities.graph import Graph

SETS = ("lfr", "facebook-circles", "amazon", "dblp")


def covered_graphs(name: str) -> Iterator[tuple[Graph, Cover]]:
    """Each graph of a set, with its true groups."""
    place = folder() / name
    if name == "lfr":
        for edges in sorted(place.glob("*.edges.gz")):
            yield _read(edges, place / edges.name.replace("edges", "communities"))
    elif name == "facebook-circles":
        for edges in sorted(place.glob("*.edges")):
            yield _read(edges, edges.with_suffix(".circles"))
    elif name == "amazon":
        yield _read(place / "edges.txt", place / "communities.txt")
    else:
        yield _read(place / "edges.tsv.gz", place / "top5000.txt.gz")


def lfm(graph: networkit.Graph, seed: int) -> networkit.Cover:
    networkit.setNumberOfThreads(1)
    networkit.setSeed(seed, False)
    return networkit.community.LFM(graph, networkit.scd.LFMLocal(graph)).run().getCover()


def from_networkit(cover: networkit.Cover) -> Cover:
    n = cover.numberOfElements()
    pairs = np.array([(node, group) for node in range(n) for group in cover.subsetsOf(node)])
    return Cover.from_pairs(n, pairs[:, 0], pairs[:, 1])


def _read(edges: Path, groups: Path) -> tuple[Graph, Cover]:
    """One group a line. A circle's name, and members without ties, are left out."""
    graph, names = graphs.edge_list(edges)
    numbers = {str(name): number for number, name in enumerate(names)}
    with (gzip.open if groups.suffix == ".gz" else open)(groups, "rt") as lines:
        members = [[numbers[name] for name in line.split() if name in numbers] for line in lines]
    return graph, Cover.from_groups(graph.node_count, filter(None, members))
