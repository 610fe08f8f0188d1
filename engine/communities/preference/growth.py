"""The paper's growth of one community after another, as a compiled loop."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints
from engine.communities.graph import Graph
from engine.compiled import kernel, step

VIRTUAL_TIE = 2.0
"""K_in of a lone seed. With 0, every neighbour would be infinitely preferred."""
_BATCH = 1 << 18
_UNSEEN, _NEIGHBOUR, _MEMBER = range(3)


class Schedule(NamedTuple):
    exponent: float
    """α₁ in the fitness K_in / (K_in + K_out)^α₁."""
    gains: Floats
    """For each round, the factor by which the odds of the fitness must rise for P > δ."""
    max_size: int
    prune: bool


class Starts(NamedTuple):
    """Community i starts as ``nodes[offsets[i]:offsets[i + 1]]``."""

    offsets: Ints
    nodes: Ints
    spare: int
    """The starts from this one on are for reseeding. They are used only if still outliers,"""
    outliers: int
    """and only while there are more outliers than this."""


class Members(NamedTuple):
    """Each membership: the node, the number of the start, and the node's ties inside."""

    nodes: Indices
    starts: Indices
    inner: Floats


class _Ties(NamedTuple):
    indptr: Ints
    indices: Indices
    weights: Floats
    strengths: Floats


class _Community(NamedTuple):
    seen: Indices
    """Its members and neighbours."""
    preferred: Floats
    """For each of those, the fitness if it came or left, when that is preferred. Else −1."""
    spare: Floats
    """Room for choosing among them."""
    role: Indices
    link: Floats
    """Each node's ties to the members."""
    covered: Bools


def grow_all(graph: Graph, schedule: Schedule, starts: Starts) -> Members:
    """The communities of at least two members that grow from the starts."""
    # Weights are in units of the mean tie, which is also what the virtual tie weighs.
    n, unit = graph.node_count, graph.weights.mean()
    ties = _Ties(graph.indptr, graph.indices, graph.weights / unit, graph.strengths / unit)
    community = _Community(
        np.empty(n, np.int32),
        np.empty(n),
        np.empty(n),
        np.zeros(n, np.int32),
        np.zeros(n),
        ties.strengths == 0,
    )
    batches: list[Members] = []
    done, room = 0, _BATCH + n
    while not batches or done < len(starts.offsets) - 1:
        batch = Members(np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room))
        done, used = _grow_some(ties, schedule, starts, done, community, batch)
        batches.append(Members(batch.nodes[:used], batch.starts[:used], batch.inner[:used]))
    return Members(*(np.concatenate(column) for column in zip(*batches, strict=True)))


@kernel
def _grow_some(
    ties: _Ties,
    schedule: Schedule,
    starts: Starts,
    first: int,
    community: _Community,
    batch: Members,
) -> tuple[int, int]:
    """Returns the next start and the number of memberships written."""
    used = outliers = 0
    for covered in community.covered:
        outliers += not covered
    for number in range(first, len(starts.offsets) - 1):
        if used >= _BATCH:
            return number, used
        start = starts.nodes[starts.offsets[number] : starts.offsets[number + 1]]
        if number >= starts.spare and (outliers <= starts.outliers or community.covered[start[0]]):
            continue
        for node in community.seen[: _grow(ties, schedule, start, community)]:
            # After pruning, a member's ties may all have gone, up to rounding.
            if community.role[node] == _MEMBER and community.link[node] > 1e-12:
                batch.nodes[used], batch.starts[used] = node, number
                batch.inner[used] = community.link[node]
                used += 1
                outliers -= not community.covered[node]
                community.covered[node] = True
            community.role[node], community.link[node] = _UNSEEN, 0.0
    return len(starts.offsets) - 1, used


@step
def _grow(ties: _Ties, schedule: Schedule, start: Ints, community: _Community) -> int:
    """Leaves the members marked, and returns how many nodes were seen."""
    seen = len(start)
    for place, node in enumerate(start):
        community.seen[place], community.preferred[place] = node, 1.0
        community.role[node] = _NEIGHBOUR
    inner, volume, size = VIRTUAL_TIE, VIRTUAL_TIE, 0
    for round_ in range(len(schedule.gains) + 1):
        # All who were preferred come, or leave, at once.
        for place in range(seen):
            node = community.seen[place]
            sign = -1 if community.role[node] == _MEMBER else 1
            if community.preferred[place] < 0 or size + sign > schedule.max_size:
                continue
            inner += sign * 2 * community.link[node]
            volume += sign * ties.strengths[node]
            size += sign
            seen = _move(ties, community, node, sign, seen)
        if round_ == len(schedule.gains) or size == schedule.max_size:
            break
        wanted = _judge(ties, schedule, community, seen, (inner, volume), schedule.gains[round_])
        if not wanted:
            break
        if wanted > schedule.max_size - size:
            _keep_best(community.preferred[:seen], schedule.max_size - size, community.spare)
    return seen


@step
def _judge(
    ties: _Ties,
    schedule: Schedule,
    community: _Community,
    seen: int,
    sums: tuple[float, float],
    gain: float,
) -> int:
    """Mark each move with P(f(C), f(C ± v)) > δ, and count them."""
    inner, volume = sums
    x, wanted = _fitness(inner, volume, schedule.exponent), 0
    for place, node in enumerate(community.seen[:seen]):
        sign, link = -1 if community.role[node] == _MEMBER else 1, community.link[node]
        y = _fitness(
            inner + sign * 2 * link, volume + sign * ties.strengths[node], schedule.exponent
        )
        preferred = y * (1 - x) > gain * x * (1 - y)
        if sign > 0:
            preferred = (preferred or x == y == 1) and link > 1e-12
        else:
            # A lenient δ invites newcomers. It must not also drive members out.
            preferred = preferred and schedule.prune and y > x
        community.preferred[place] = y if preferred else -1.0
        wanted += preferred
    return wanted


@step
def _move(ties: _Ties, community: _Community, node: int, sign: int, seen: int) -> int:
    community.role[node] = _MEMBER if sign > 0 else _NEIGHBOUR
    for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
        other = np.uint32(ties.indices[tie])
        community.link[other] += sign * ties.weights[tie]
        if community.role[other] == _UNSEEN:
            community.role[other], community.seen[seen] = _NEIGHBOUR, other
            seen += 1
    return seen


@step
def _fitness(inner: float, volume: float, exponent: float) -> float:
    return min(inner / (volume if exponent == 1 else volume**exponent), 1.0)


@step
def _keep_best(preferred: Floats, room: int, spare: Floats) -> None:
    """Unmark all but the `room` best moves. Quickselect finds the fitness at which to cut."""
    open_ = 0
    for fitness in preferred:
        spare[open_] = fitness
        open_ += fitness >= 0
    while True:
        cut, above, level = spare[open_ // 2], 0, 0
        for fitness in spare[:open_]:
            above += fitness > cut
            level += fitness == cut
        if above <= room <= above + level:
            break
        higher, kept = above > room, 0
        for fitness in spare[:open_]:
            spare[kept] = fitness
            kept += fitness > cut if higher else fitness < cut
        open_, room = kept, room if higher else room - above - level
    room -= above
    for place, fitness in enumerate(preferred):
        room -= fitness == cut
        preferred[place] = fitness if fitness > cut or (fitness == cut and room >= 0) else -1.0
