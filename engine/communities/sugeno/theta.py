"""M = θ(A, Φ(F¹, …, Fʳ)): the ties and the attributes' synergies as one matrix."""

from collections.abc import Iterable, Sequence

import numpy as np

from engine.arrays import Floats, Indices
from engine.communities.graph import Graph
from engine.communities.louvain.level import Level
from engine.communities.sugeno.options import SugenoOptions
from engine.fuzzy.attribute import Attribute
from engine.fuzzy.synergy import Aggregator, Synergy

LANDMARKS = 128
RANK = 16
EXACT_PROFILES = 64
"""With no more combinations of values than this, ``blend`` keeps F whole."""
NEGLIGIBLE = 1e-9
PAIRS_AT_ONCE = 1 << 17


def combine(graph: Graph, attributes: Sequence[Attribute], options: SugenoOptions) -> Level:
    if not attributes:
        return Level.of(graph)
    synergies = (
        Synergy(attribute, options.phi, mirror=options.mirror, ranks=options.ranks)
        for attribute in attributes
    )
    weights = np.array([attribute.weight for attribute in attributes])
    if options.theta == "edges":
        return _reweighed_ties(graph, synergies, weights, options)
    return _blend(graph, list(synergies), weights, options)


def _reweighed_ties(
    graph: Graph, synergies: Iterable[Synergy], weights: Floats, options: SugenoOptions
) -> Level:
    """M = A · (γ + (1 − γ) · F / the mean of F over the ties)."""
    rows = graph.rows
    columns = (_over_mean(synergy.between(rows, graph.indices)) for synergy in synergies)
    likeness = _neutral_if_unknown(_over_mean(_aggregated(columns, weights, options.aggregate)))
    gamma = max(options.gamma, NEGLIGIBLE)  # A tie must stay a tie.
    return Level.of(graph.reweighted(graph.weights * (gamma + (1 - gamma) * likeness)))


def _blend(
    graph: Graph, synergies: list[Synergy], weights: Floats, options: SugenoOptions
) -> Level:
    """M = γA + (1 − γ)F, with F scaled to the total of A and factored by Nyström's method.

    Nodes with the same values have the same row in F, so the work is done once for each profile.
    """
    typical = [synergy.typical for synergy in synergies]

    def block(rows: Indices, columns: Indices) -> Floats:
        first, second = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
        scaled = (s.between(first, second) / t for s, t in zip(synergies, typical, strict=True))
        likeness = _neutral_if_unknown(_aggregated(scaled, weights, options.aggregate))
        return likeness.reshape(len(rows), len(columns))

    examples, profiles = _profiles([synergy.attribute for synergy in synergies])
    landmarks = _landmarks(examples, profiles)
    sizes, directions = np.linalg.eigh(block(landmarks, landmarks))
    kept = np.argsort(-np.abs(sizes))[: EXACT_PROFILES if len(examples) <= EXACT_PROFILES else RANK]
    kept = kept[np.abs(sizes[kept]) > NEGLIGIBLE * np.abs(sizes).max()]
    projection, signs = directions[:, kept] / np.sqrt(np.abs(sizes[kept])), np.sign(sizes[kept])
    batches = np.array_split(examples, len(examples) * len(landmarks) // PAIRS_AT_ONCE + 1)
    factors = np.concatenate([block(batch, landmarks) @ projection for batch in batches])[profiles]

    ties = graph.reweighted(graph.weights * max(options.gamma, NEGLIGIBLE))
    total = Level.dense_strengths(factors, signs).sum()
    if total <= NEGLIGIBLE:
        return Level.of(graph)
    factors *= np.sqrt((1 - options.gamma) * graph.strengths.sum() / total)
    return Level.of(ties, factors, signs)


def _profiles(attributes: Sequence[Attribute]) -> tuple[Indices, Indices]:
    """A node for each distinct combination of values, and each node's combination."""
    profiles = np.zeros(len(attributes[0].values), np.int64)
    for attribute in attributes:
        codes = np.unique(attribute.values, return_inverse=True)[1]
        profiles = np.unique(profiles * len(codes) + codes, return_inverse=True)[1]
    examples = np.empty(profiles.max() + 1, np.int32)
    examples[profiles] = np.arange(len(profiles))
    return examples, profiles.astype(np.int32)


def _landmarks(examples: Indices, profiles: Indices) -> Indices:
    """All profiles if they are few, else those at even steps through the nodes sorted by them."""
    if len(examples) <= LANDMARKS:
        return examples
    steps = (np.arange(LANDMARKS) + 0.5) * len(profiles) / LANDMARKS
    return examples[np.cumsum(np.bincount(profiles)).searchsorted(steps)]


def _aggregated(columns: Iterable[Floats], weights: Floats, method: Aggregator) -> Floats:
    """Φ over likenesses in which 1 is average and NaN is unknown. It overwrites them.

    A weight scales the distance from 1. The mean takes an unknown likeness as 1; max and min
    pass over it.
    """
    scales = weights / (weights.sum() if method == "mean" else weights.max())
    join = {"mean": np.add, "max": np.fmax, "min": np.fmin}[method]
    result = np.empty(0)
    for column, scale in zip(columns, scales, strict=True):
        if method == "mean":
            _neutral_if_unknown(column)
        column *= scale
        column -= scale
        result = join(result, column, out=result) if len(result) else column
    result += 1
    return np.maximum(result, 0, out=result)


def _over_mean(likeness: Floats) -> Floats:
    """Divide by the mean of what is known. Where that is 0, nothing sets one tie above another."""
    unknown = np.isnan(likeness)
    known = likeness[~unknown] if unknown.any() else likeness
    total = known.sum()
    likeness *= len(known) / total if total > 0 else np.nan
    return likeness


def _neutral_if_unknown(likeness: Floats) -> Floats:
    np.copyto(likeness, 1.0, where=np.isnan(likeness))
    return likeness
