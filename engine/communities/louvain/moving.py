"""Local moving: each node in turn joins the neighbouring community where it gains most."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from engine.arrays import Bools, Floats
from engine.communities.louvain.level import Labels, Level, compact, totals
from engine.compiled import kernel, prefetch, step

MAX_SWEEPS = 64
TOLERANCE = 2e-4
"""Sweeps end once one adds less than this to the modularity."""
ROUNDING = 1e-10
"""A gain below this share of a node's strength is no gain. Moves for less could cycle."""
MOST_HOLD = 0.4
"""Inertia changes a link by at most this share, so that groups with no ties left still part."""
CROWDED = 0.6
"""While this share of the nodes moves, it is cheaper to visit all than to track who is affected.
That ends early if one sweep has brought this share of the ties inside communities."""
SHUFFLED_RUNS = 1024
"""Nodes are visited in this many shuffled runs, which read memory in order."""
SAMPLED_RUNS, SAMPLED_NODES = 128, 30_000
"""Among so many nodes, the first runs tell whether the rest of a sweep is worthwhile."""
CACHED_NODES = 150_000
"""Beyond this, labels and sums outgrow the processor's cache and are fetched ahead."""

_LINK, _VOLUME = 0, 1
_NEAR, _FAR = np.uint64(24), np.uint64(64)


class _State(NamedTuple):
    labels: Labels
    homes: Labels
    sums: Floats
    """For each community, side by side: the visited node's link to it, and its volume."""
    factor_sums: Floats
    slack: Floats
    """How much a node's links may change before another community could be better."""
    met: Labels
    """Room for the communities around the visited node."""


@dataclass(frozen=True, slots=True)
class Mover:
    """Moves node u to the community C with the largest M(u, C) − pull · k(u) · k(C).

    That is the gain in modularity when ``pull`` is the resolution over the sum of M.
    """

    pull: float
    random: np.random.Generator
    tolerance: float = TOLERANCE

    @classmethod
    def of(
        cls,
        level: Level,
        resolution: float,
        random: np.random.Generator,
        tolerance: float = TOLERANCE,
    ) -> Self:
        return cls(resolution / (level.strengths.sum() or 1.0), random, tolerance)

    def settle(
        self,
        level: Level,
        labels: Labels,
        active: Bools | None = None,
        *,
        sweeps: int = MAX_SWEEPS,
    ) -> Labels:
        """Visit the active nodes (by default all), then those whom a move may have unsettled.

        Inertia draws each node to its home, the community in which it starts.
        """
        nodes = level.size
        # Label nodes + u is where u goes to be alone.
        sums = np.zeros((2 * nodes, 2))
        volumes = totals(labels, level.strengths)
        sums[: len(volumes), _VOLUME] = volumes
        factor_sums = level.summed_factors(labels, 2 * nodes)
        room = np.empty(nodes + 1, np.uint32)
        state = _State(labels.copy(), labels, sums, factor_sums, np.empty(nodes), room)
        crowded = active is None and np.array_equal(labels, level.singletons())
        if active is not None:
            np.multiply(active, -1.0, out=state.slack)
        elif not crowded:
            self._sure_slack(level, state)
        runs = self._runs(nodes)
        weight = level.strengths.sum() / 2
        worthwhile = self.tolerance * weight if active is None else 0.0
        for sweep in range(sweeps):
            if crowded:
                state.slack.fill(-1.0)
            least = worthwhile if sweep and nodes > SAMPLED_NODES else 0.0
            moves, gained = _sweep(level, state, runs, self.pull, not crowded, least)
            if gained <= worthwhile:
                break
            if crowded and (moves <= CROWDED * nodes or gained > CROWDED * weight):
                crowded = False
                self._sure_slack(level, state)
        return compact(state.labels)

    def _sure_slack(self, level: Level, state: _State) -> None:
        """Give each node its slack if all its outer ties led to one community, at no cost.

        It spares a visit to each node that has most of its ties inside, for a quarter of the work.
        """
        if len(level.signs):
            state.slack.fill(-1.0)
        else:
            _fill_sure_slack(level, state, level.own_links(state.labels), self.pull)

    def _runs(self, nodes: int) -> Labels:
        """The order of the visits: the first node of each run, and its end."""
        length = nodes // SHUFFLED_RUNS + 1
        starts = self.random.permutation(np.arange(0, nodes, length, dtype=np.uint32))
        return np.column_stack((starts, np.minimum(starts + length, nodes)))


@kernel
def _fill_sure_slack(level: Level, state: _State, links: Floats, pull: float) -> None:
    for node in range(len(links)):
        others = state.sums[state.labels[node], _VOLUME] - level.strengths[node]
        held = 2 * (links[node] - level.inertia[node])
        state.slack[node] = held - level.strengths[node] * (1 + pull * others)


@kernel
def _sweep(
    level: Level, state: _State, runs: Labels, pull: float, tracked: bool, least: float
) -> tuple[int, float]:
    """Returns the number of moves, and their gain. It stops if that will stay below ``least``."""
    moves, gained = 0, 0.0
    for run in range(len(runs)):
        if run == SAMPLED_RUNS and gained * len(runs) < least * run:
            break
        for node in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
            if state.slack[node] >= 0:
                continue
            own = state.labels[node]
            gain = _move(level, state, node, _count_links(level, state, node), pull)
            moves, gained = moves + (gain > 0), gained + gain
            if tracked and gain > 0:
                _unsettle_neighbours(level, state, node, own)
    return moves, gained


@step
def _count_links(level: Level, state: _State, node: Any) -> Any:
    """Add up the node's ties to each community, and list those met. Returns how many."""
    labels, sums, count = state.labels, state.sums, np.uint64(0)
    last = np.uint64(len(level.indices) - 1)
    spread = len(labels) * (1 + len(level.signs)) > CACHED_NODES
    for entry in range(level.indptr[node], level.indptr[node + 1]):
        if spread:
            prefetch(labels, level.indices[min(entry + _FAR, last)])
            ahead = labels[level.indices[min(entry + _NEAR, last)]]
            prefetch(sums, 2 * ahead)
            for column in range(0, len(level.signs), 8):
                prefetch(state.factor_sums, ahead * len(level.signs) + column)
        community = labels[level.indices[entry]]
        state.met[count] = community
        count += np.uint64(sums[community, _LINK] == 0)
        sums[community, _LINK] += level.weights[entry]
    return count


@step
def _move(level: Level, state: _State, node: Any, count: Any, pull: float) -> float:
    """Put the node in the best of the communities met, or alone. Returns the gain."""
    sums, own, cost = state.sums, state.labels[node], pull * level.strengths[node]
    _add_member(level, state, node, own, -1.0)
    plain = len(level.signs) == 0 and level.inertia[node] == 0
    stay = _take_link(level, state, node, own, plain) - cost * sums[own, _VOLUME]
    stay += ROUNDING * level.strengths[node]
    best = np.uint32(np.uint64(len(state.labels)) + node)
    gain, runner_up = -cost * sums[best, _VOLUME], -np.inf
    for position in range(count):
        community = state.met[position]
        offer = _take_link(level, state, node, community, plain) - cost * sums[community, _VOLUME]
        runner_up = max(runner_up, min(offer, gain))
        best = community if offer > gain else best
        gain = max(gain, offer)
    stays = gain <= stay or best == own
    state.labels[node] = best = own if stays else best
    _add_member(level, state, node, best, 1.0)
    # With factors, a gain changes by more than the ties show, so no slack is safe.
    margin = stay - gain if stays else gain - max(runner_up, stay)
    state.slack[node] = 0.0 if len(level.signs) else max(margin, 0.0)
    return 0.0 if stays else float(gain - stay)


@step
def _add_member(level: Level, state: _State, node: int, community: Any, sign: float) -> None:
    state.sums[community, _VOLUME] += sign * level.strengths[node]
    for column in range(len(level.signs)):
        state.factor_sums[community, column] += sign * level.factors[node, column]


@step
def _take_link(level: Level, state: _State, node: int, community: Any, plain: bool) -> float:
    """M(node, community) as the node's inertia sees it. Clears the link, for the next node."""
    link: float = state.sums[community, _LINK]
    state.sums[community, _LINK] = 0.0
    if plain:
        return link
    for column in range(len(level.signs)):
        factor = level.signs[column] * level.factors[node, column]
        link += factor * state.factor_sums[community, column]
    hold = min(level.inertia[node], MOST_HOLD * max(link, 0.0))
    return link + hold if community == state.homes[node] else link - hold


@step
def _unsettle_neighbours(level: Level, state: _State, node: int, left: int) -> None:
    """A neighbour loses the tie if it is in the community left, and a rival gains it."""
    joined = state.labels[node]
    for entry in range(level.indptr[node], level.indptr[node + 1]):
        other = level.indices[entry]
        community = state.labels[other]
        state.slack[other] -= level.weights[entry] * ((community == left) + (community != joined))
