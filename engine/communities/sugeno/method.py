"""The method from end to end."""

import math
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Bools, Indices
from engine.communities.graph import Graph, GraphLike, as_graph
from engine.communities.louvain.chance import beats_chance
from engine.communities.louvain.level import Labels, Level, compact
from engine.communities.louvain.planted import Planted
from engine.communities.louvain.resolution import Trial, fit
from engine.communities.louvain.search import update
from engine.communities.sugeno.options import SugenoOptions
from engine.communities.sugeno.relevance import is_relevant
from engine.communities.sugeno.theta import combine
from engine.fuzzy.attribute import Attribute

DEFAULTS = SugenoOptions()
DRIFT = 1.2
"""A fitted resolution is held until the graph's own estimate has moved by this factor."""


@dataclass(frozen=True, eq=False)
class Partition:
    labels: Indices
    """Each node's community: 0, 1, … in the order of their first members."""
    resolution: float
    estimate: float
    """Newman's estimate of the resolution when it was last fitted. A warm start needs both."""
    modularity: float
    """On the ties alone, at resolution 1."""
    better_than_chance: bool
    """False if a random graph with the same degrees divides about as well."""
    left_out: tuple[str, ...]
    """The attributes that were not used, since they do not vary or are unrelated to the ties."""

    def communities(self, names: Iterable[Hashable] | None = None) -> list[set[Hashable]]:
        """The members as sets, as networkx has them. Pass a networkx graph for its node names."""
        names = range(len(self.labels)) if names is None else names
        members: dict[int, set[Hashable]] = {}
        for name, label in zip(names, self.labels.tolist(), strict=True):
            members.setdefault(label, set()).add(name)
        return list(members.values())


def sugeno_louvain(
    graph: GraphLike,
    attributes: Sequence[Attribute] = (),
    options: SugenoOptions = DEFAULTS,
    *,
    start: ArrayLike | None = None,
    active: ArrayLike | None = None,
    resolution: float | None = None,
    estimate: float | None = None,
    seed: int = 0,
) -> Partition:
    """Divide the nodes into connected communities that are closely tied and alike.

    It maximises Σ (M(i, j) − resolution · k(i) k(j) / ΣM) over the pairs within communities, where
    M = θ(A, F) joins the ties A with the attributes' synergy F, and k are M's row sums. See
    Gutiérrez et al. (2022), "From fuzzy information to community detection".

    To follow a changing graph, pass the last result: its labels as ``start`` (−1 for a new node),
    its ``resolution`` and its ``estimate``. ``active`` marks the nodes whose ties or attributes
    have changed, by default all. Communities with no active node stay, unless another joins them.

    >>> import networkx
    >>> cycle = networkx.cycle_graph(range(1, 9))
    >>> law = Attribute.fuzzy("law", ["VL", "VL", "L", "VL", "H", "VH", "H", "VH"])
    >>> [sorted(members) for members in sugeno_louvain(cycle, [law]).communities(cycle)]
    [[1, 2, 3, 4], [5, 6, 7, 8]]
    """
    ties = as_graph(graph)
    used, left_out = _screened(ties, attributes, options)
    resolution = options.resolution or resolution
    if not ties.tie_count:
        alone = np.arange(ties.node_count, dtype=np.int32)
        return Partition(alone, resolution or 1.0, 1.0, 0.0, False, left_out)

    level = combine(ties, used, options)
    search = _Search(ties, level, options, seed)
    if start is None:
        trial = search.fitted() if resolution is None else Trial.fresh(level, resolution, seed)
        estimate = _estimate(trial)
    else:
        trial, estimate = search.resumed(start, active, resolution, estimate)
    on_ties = Planted.of(Level.of(ties), trial.labels) if used else trial.model
    labels = trial.labels.view(np.int32)
    return Partition(
        labels, trial.resolution, estimate, on_ties.modularity(), search.is_real(trial), left_out
    )


def _screened(
    graph: Graph, attributes: Sequence[Attribute], options: SugenoOptions
) -> tuple[list[Attribute], tuple[str, ...]]:
    """The attributes to use, in an order of their own, and the names of those left out."""
    used, left_out = [], []
    for attribute in sorted(attributes, key=lambda attribute: attribute.name):
        if len(attribute.values) != graph.node_count:
            raise ValueError(f"attribute {attribute.name!r} needs one value for each node")
        if attribute.weight == 0 or options.gamma == 1:
            continue
        if attribute.varies and (not options.screen or is_relevant(attribute, graph)):
            used.append(attribute)
        else:
            left_out.append(attribute.name)
    return used, tuple(left_out)


def _estimate(trial: Trial) -> float:
    return trial.model.resolution() or 1.0


@dataclass(frozen=True, slots=True)
class _Search:
    graph: Graph
    level: Level
    options: SugenoOptions
    seed: int

    def is_real(self, trial: Trial) -> bool:
        return beats_chance(self.graph, trial.labels, trial.resolution, self.seed)

    def fitted(self) -> Trial:
        return fit(self.level, self.seed, self.is_real)

    def resumed(
        self,
        start: ArrayLike,
        active: ArrayLike | None,
        resolution: float | None,
        estimate: float | None,
    ) -> tuple[Trial, float]:
        """The earlier partition brought up to date, and the estimate to remember."""
        labels, changed = np.array(start, np.int64), np.ones(self.level.size, np.bool_)
        if active is not None:
            changed = np.asarray(active, np.bool_)
        if not labels.shape == changed.shape == (self.level.size,):
            raise ValueError("start and active need one value for each node")
        new = labels < 0
        labels[new] = labels.max() + 1 + np.arange(new.sum())
        earlier = compact(labels.astype(np.uint32))

        if resolution is not None:
            trial = self._updated(resolution, earlier, changed | new, new)
            estimate = estimate or resolution
            if self.options.resolution or _are_close(_estimate(trial), estimate):
                return trial, estimate
        refitted = self.fitted().resolution
        if resolution is None or not _are_close(refitted, resolution):
            trial = self._updated(refitted, earlier, np.ones_like(changed), new)
        return trial, _estimate(trial)

    def _updated(self, resolution: float, labels: Labels, active: Bools, new: Bools) -> Trial:
        usual = self.level.strengths.sum() / np.count_nonzero(self.level.strengths)
        level = self.level._replace(inertia=self.options.inertia * usual * ~new)
        # The lots must differ from one update to the next, though the seed does not.
        random = np.random.default_rng([self.seed, np.flatnonzero(active).sum(), level.tie_count])
        labels = update(level, resolution, random, labels, active)
        return Trial(resolution, labels, Planted.of(level, labels))


def _are_close(first: float, second: float) -> bool:
    return abs(math.log(first / second)) < math.log(DRIFT)
