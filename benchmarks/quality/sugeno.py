"""Sugeno-Louvain against its paper, against Leiden and Infomap, and with attributes."""

import random
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np

from benchmarks.harness.report import table
from benchmarks.inputs import graphs
from benchmarks.quality.sugeno_paper import CASES, EXAMPLES, INSIDE, MODELS
from engine.arrays import Indices
from engine.communities.graph import Graph
from engine.communities.quality import ami, nmi
from engine.communities.sugeno import PAPER, SugenoOptions, sugeno_louvain
from engine.fuzzy.attribute import Attribute

GROUP_SIZES = (50, 500)
RESOLUTIONS = {"resolution 1": SugenoOptions(resolution=1), "fitted": SugenoOptions()}


def run(quick: bool) -> dict[str, object]:
    return {
        "examples_reproduced": examples(seeds=4 if quick else 40),
        **tables(quick),
        **real_sets(seeds=2 if quick else 10),
        "lfr_nmi": planted(20_000 if quick else 100_000),
        **with_attributes(20_000),
    }


def examples(seeds: int) -> float:
    """The lowest share of seeds for which an example comes out as in the paper."""
    settings = {"as published": PAPER, "p = 0.5": PAPER, "defaults": SugenoOptions()}
    shares = np.zeros((len(EXAMPLES), len(settings)))
    for (row, example), (column, name) in product(
        enumerate(EXAMPLES.values()), enumerate(settings)
    ):
        attributes = [replace(a, p=0.5 if name == "p = 0.5" else 1) for a in example.attributes]
        for seed in range(seeds):
            found = sugeno_louvain(example.graph, attributes, settings[name], seed=seed)
            shares[row, column] += found.labels.tolist() == example.labels
    rows = [(name, *(f"{n:.0f}" for n in row)) for name, row in zip(EXAMPLES, shares, strict=True)]
    table(f"The paper's examples: runs out of {seeds} that give them", ("example", *settings), rows)
    return float(shares.min() / seeds)


def tables(quick: bool) -> dict[str, float]:
    """By how much the worst cell falls short of the paper's. Quick runs take the corners only.

    With one draw a pair, the last network is so sparse that some nodes have no tie into their
    group. That row needs the paper's 100 graphs a cell.
    """
    step = 8 if quick else 1
    networks, cases = range(0, len(INSIDE), step), range(0, len(CASES), step)
    shortfalls = {"tables_shortfall": _shortfall(networks, cases, 5 if quick else 20, draws=2)}
    if not quick:
        shortfalls["sparse_row_shortfall"] = _shortfall(networks[-1:], cases, 100, draws=1)
    return shortfalls


def _shortfall(networks: range, cases: range, runs: int, draws: int) -> float:
    cells, rows = list(product(networks, cases)), []
    for number, model in enumerate(MODELS, 1):
        ours = np.array([model.measured(*cell, runs, draws) for cell in cells])
        theirs = np.array([model.published()[cell] for cell in cells])
        rows.append((number, ours.mean(), theirs.mean(), (theirs - ours).max()))
    shown = [(number, *(f"{x:.4f}" for x in figures)) for number, *figures in rows]
    title = f"The paper's tables: {len(cells)} cells of {runs} graphs, draws a pair: {draws}"
    table(title, ("model", "mean NMI", "the paper's", "worst cell falls short by"), shown)
    return round(float(max(row[-1] for row in rows)), 4)


def leiden(graph: Graph, seed: int) -> Indices:
    random.seed(seed)  # igraph draws from Python's generator.
    found = graphs.to_igraph(graph).community_leiden("modularity", weights="weight")
    return np.array(found.membership, np.int32)


def infomap(graph: Graph, seed: int) -> Indices:
    random.seed(seed)
    return np.array(graphs.to_igraph(graph).community_infomap("weight").membership, np.int32)


def real_sets(seeds: int) -> dict[str, object]:
    """The peers get the weights as they come, and for comparison also ours."""
    methods: dict[str, Callable[[graphs.Labelled, int], Indices]] = {
        "sugeno": lambda known, seed: sugeno_louvain(known.graph, seed=seed).labels,
        "leiden": lambda known, seed: leiden(known.counts, seed),
        "infomap": lambda known, seed: infomap(known.counts, seed),
        "leiden, our weights": lambda known, seed: leiden(known.graph, seed),
        "infomap, our weights": lambda known, seed: infomap(known.graph, seed),
    }
    scores = {}
    for name, known in graphs.labelled_graphs().items():
        told = known.truth >= 0
        scores[name] = [
            np.mean([ami(known.truth[told], find(known, seed)[told]) for seed in range(seeds)])
            for find in methods.values()
        ]
    means = np.mean(list(scores.values()), axis=0)
    rows = [(name, *row) for name, row in (scores | {"mean": list(means)}).items()]
    table(f"AMI with the true groups, mean of {seeds} seeds", ("graph", *methods), rows)
    return {
        "mean_ami": dict(zip(methods, means.round(4).tolist(), strict=True)),
        "email_eu_ami": round(float(scores["email-eu"][0]), 4),
    }


def planted(nodes: int) -> dict[str, float]:
    graph, truth = graphs.lfr(nodes, 0.6, sizes=GROUP_SIZES)
    found = {"sugeno": sugeno_louvain(graph).labels, "leiden": leiden(graph, 0)}
    scores = {name: round(nmi(truth, labels), 4) for name, labels in found.items()}
    table(f"LFR, {nodes:,} nodes, μ = 0.6", ("method", "NMI"), scores.items())
    return scores


def with_attributes(nodes: int) -> dict[str, object]:
    graph, truth = graphs.lfr(nodes, 0.7, sizes=GROUP_SIZES)
    draw = np.random.default_rng(0)
    rare = draw.random(nodes) < 0.05
    irrelevant = {
        "random": Attribute("random", draw.random(nodes)),
        "rare, else missing": Attribute("rare", np.where(rare, draw.random(nodes), np.nan)),
        "rare, else 0": Attribute("rare", rare * draw.random(nodes)),
        "heavy-tailed": Attribute("heavy", draw.pareto(1, nodes)),
        "random category": Attribute.categorical("kind", draw.integers(5, size=nodes)),
    }
    cases = {"none": [], "four informative": graphs.informative_attributes(truth, 4)}
    cases |= {name: [attribute] for name, attribute in irrelevant.items()}
    scores = np.array(
        [
            [nmi(truth, sugeno_louvain(graph, case, each).labels) for each in RESOLUTIONS.values()]
            for case in cases.values()
        ]
    )
    rows = [(name, *row) for name, row in zip(cases, scores, strict=True)]
    table(f"NMI on LFR, {nodes:,} nodes, μ = 0.7", ("attributes", *RESOLUTIONS), rows)
    gains = (scores[1] - scores[0]).round(4).tolist()
    return {
        "informative_attributes_add": dict(zip(RESOLUTIONS, gains, strict=True)),
        "irrelevant_attributes_cost": round(float((scores[0] - scores[2:]).max()), 4),
    }
