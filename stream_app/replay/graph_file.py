"""The last snapshot's ties, kept beside the results so that ``evaluate`` can score their fit."""

from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from engine.communities.graph import Graph
from stream_app.errors import ServiceError

GRAPH_FILE = "graph.npz"
_FORMAT = 1


def save_graph(folder: Path, snapshot: int, graph: Graph) -> None:
    """Node i is the snapshot's i-th row in ``members.csv``."""
    sources, targets, weights = graph.edges()
    about = np.array([_FORMAT, snapshot, graph.node_count])
    np.savez(folder / GRAPH_FILE, about=about, sources=sources, targets=targets, weights=weights)


def load_graph(folder: Path, snapshot: int, nodes: int) -> Graph | None:
    """The graph, if one is kept and is of this snapshot."""
    path = folder / GRAPH_FILE
    if not path.exists():
        return None
    try:
        with np.load(path) as kept:
            if kept["about"][0] != _FORMAT:
                raise ValueError("it is of another format version")
            if kept["about"][1:].tolist() != [snapshot, nodes]:
                return None
            return Graph.from_edges(nodes, kept["sources"], kept["targets"], kept["weights"])
    except (BadZipFile, EOFError, LookupError, ValueError) as error:
        raise ServiceError(f"{path} cannot be read ({error}): run replay again") from None
