"""The examples and the benchmark of Gutiérrez, Gómez, Castro and Espínola (2022)."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from engine.arrays import Floats, Ints
from engine.communities.graph import Graph
from engine.communities.quality import nmi
from engine.communities.sugeno import PAPER, sugeno_louvain
from engine.fuzzy.attribute import Attribute

FILMS = (
    (9, 9.5, 10, 1, 0.5, 1, 9.5, 8, 10, 1, 1, 2),
    (10, 9.5, 9, 1, 0.5, 1, 9, 9, 9.5, 1.5, 2, 0.5),
    (9.5, 8.5, 10, 1.5, 1, 1, 10, 9, 9.5, 0.9, 1, 1),
    (9, 9, 10, 1, 1, 1, 10, 9.5, 9, 0.5, 1, 1),
)
LAW = ("VL", "VL", "L", "VL", "H", "VH", "H", "VH")

NODES = 256
INSIDE = (0.45, 0.4, 0.35, 0.325, 0.3, 0.275, 0.25, 0.225, 0.2)
OUTSIDE = (0.016, 0.033, 0.05, 0.058, 0.066, 0.075, 0.083, 0.091, 0.1)
"""Table 1: the chance of a tie within a block and between blocks, for each of nine networks."""
CASES = tuple(product(((0, 0.1), (0.1, 0.2), (0.2, 0.3)), ((0.9, 1), (0.8, 0.9), (0.7, 0.8))))
"""Table 2: the corners of the low and of the high fuzzy set."""
OPTIONS = replace(PAPER, gamma=0.0, aggregate="max")


@dataclass(frozen=True, slots=True)
class Example:
    graph: Graph
    attributes: list[Attribute]
    labels: list[int]


@dataclass(frozen=True, slots=True)
class Model:
    blocks: int
    """The graph has so many equal blocks."""
    sizes: tuple[int, ...]
    """The groups that the attributes mark."""
    figures: str
    """The paper's mean NMI: a row for each network, and the last cases. All others are 1."""

    def published(self) -> Floats:
        given = np.array(self.figures.split(), np.float64).reshape(len(INSIDE), -1)
        return np.hstack([np.ones((len(INSIDE), len(CASES) - given.shape[1])), given])

    def measured(self, network: int, case: int, runs: int, draws: int = 2) -> float:
        """One cell of the model's table.

        The paper's Algorithm 4 draws (i, j) and (j, i) apart, which gives a pair two chances of a
        tie. Its equation 7 can also be read as giving one.
        """
        random = np.random.default_rng([self.blocks, len(self.sizes), network, case])
        truth = np.repeat(np.arange(len(self.sizes)), self.sizes)
        scores = []
        for seed in range(runs):
            graph = self._graph(network, draws, random)
            attributes = _attributes(truth, case, random)
            scores.append(nmi(truth, sugeno_louvain(graph, attributes, OPTIONS, seed=seed).labels))
        return float(np.mean(scores))

    def _graph(self, network: int, draws: int, random: np.random.Generator) -> Graph:
        u, v = np.triu_indices(NODES, 1)
        same = u * self.blocks // NODES == v * self.blocks // NODES
        chance = np.where(same, INSIDE[network], OUTSIDE[network])
        tied = (random.random((draws, len(u))) < chance).any(axis=0)
        return Graph.from_edges(NODES, u[tied], v[tied])


EXAMPLES = {
    "chain": Example(
        Graph.from_edges(12, range(11), range(1, 12)),
        [Attribute.fuzzy(f"film {number}", marks) for number, marks in enumerate(FILMS)],
        [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3],
    ),
    "cycle": Example(
        Graph.from_edges(8, range(8), [*range(1, 8), 0]),
        [Attribute.fuzzy("law", LAW)],
        [0, 0, 0, 0, 1, 1, 1, 1],
    ),
}

MODELS = (
    Model(2, (64,) * 4, "1 " * 9),
    Model(
        4,
        (32,) * 8,
        """
        0.9987 0.9981 0.9994
        0.9986 0.9980 0.9994
        0.9993 0.9992 0.9994
        0.9986 0.9980 0.9996
        0.9984 0.9990 0.9991
        0.9986 0.9984 0.9990
        0.9990 0.9992 0.9992
        0.9968 0.9992 0.9989
        0.9993 0.9992 0.9996
        """,
    ),
    Model(
        2,
        (43, 42, 43, 96, 32),
        """
        0.9996 0.9994 0.9997
        0.9997 1.0000 1.0000
        0.9997 1.0000 1.0000
        0.9990 1.0000 1.0000
        1.0000 0.9996 0.9992
        1.0000 0.9994 0.9994
        0.9997 0.9996 0.9997
        1.0000 1.0000 0.9994
        1.0000 1.0000 0.9995
        """,
    ),
    Model(
        4,
        (24, 40, 64, 21, 22, 21, 32, 32),
        """
        0.9975 0.9969 0.9974 0.9976 0.9970 0.9968 0.9937 1.0000 0.9994
        0.9956 0.9960 0.9962 0.9977 0.9982 0.9981 0.9960 0.9991 1.0000
        0.9951 0.9964 0.9956 0.9980 0.9972 0.9970 0.9974 0.9975 0.9997
        0.9949 0.9964 0.9963 0.9978 0.9963 0.9980 0.9943 0.9990 0.9973
        0.9952 0.9956 0.9975 0.9960 0.9978 0.9976 0.9957 0.9988 0.9979
        0.9954 0.9957 0.9972 0.9967 0.9954 0.9989 0.9973 0.9961 0.9990
        0.9944 0.9955 0.9978 0.9971 0.9969 0.9971 0.9980 0.9989 1.0000
        0.9952 0.9958 0.9973 0.9974 0.9969 0.9980 0.9996 0.9984 1.0000
        0.9952 0.9967 0.9974 0.9965 0.9969 0.9972 0.9972 0.9968 1.0000
        """,
    ),
)


def _attributes(truth: Ints, case: int, random: np.random.Generator) -> list[Attribute]:
    """One for each group: high for its members, and low for all others."""
    (a, b), (c, d) = CASES[case]
    attributes = []
    for group in range(truth.max() + 1):
        low, high = _falling(a, b, random), 1 - _falling(1 - d, 1 - c, random)
        attributes.append(Attribute(str(group), np.where(truth == group, high, low)))
    return attributes


def _falling(a: float, b: float, random: np.random.Generator) -> Floats:
    """Draws from the density that is level up to ``a`` and falls to 0 at ``b`` (equation 8)."""
    chance = random.random(NODES)
    slope = b - np.sqrt((1 - chance) * (b * b - a * a))
    return np.where(chance <= 2 * a / (a + b), (a + b) * chance / 2, slope)
