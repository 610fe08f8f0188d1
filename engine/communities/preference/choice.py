"""The compiled loops in which nodes leave, choose and join communities."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints
from engine.communities.louvain.level import Labels
from engine.communities.preference.balanced import BalancedGraph, weight_of
from engine.compiled import kernel, prefetch, step

NONE = -1
PATIENCE = 0.12
"""A node chooses again once this share of its ties leads to neighbours that have changed."""
STEADY = 0.1
"""A loyal node keeps its degrees, and so its first community, until one is off by this much."""

SUPPORT, VOLUME, SIZE = range(3)


class Thresholds(NamedTuple):
    """A `Rule` for one sweep: each least logit P has become a least logit P − logit ν."""

    width: int
    first: float
    further: float
    least: float
    share: float
    stranger: float
    noise: float
    loyalty: float


class MembershipTable(NamedTuple):
    brief: Indices
    """A node's only community, or else −1 − their number. Only then is its row in use."""
    rows: Labels
    """Each node's row, or 0. The last entry counts the rows given out, which alone take memory."""
    communities: Indices
    """In each row, the strongest first."""
    degrees: Floats
    totals: Floats
    """For each community, side by side: the choosing node's support, the volume, the size."""
    unrest: Floats
    """The weight of each node's ties to neighbours that changed since it last chose."""


class Scratch(NamedTuple):
    """Room for one node's choice."""

    candidates: Indices
    shared: Ints
    """Its ties to neighbours that have several communities."""
    chosen: Indices
    supports: Floats


@kernel
def fill(
    offsets: Ints, communities: Indices, degrees: Floats, strengths: Floats, table: MembershipTable
) -> None:
    for node in range(len(strengths)):
        start = offsets[node]
        held = min(offsets[node + 1] - start, table.communities.shape[1])
        _join(table, node, strengths[node], communities[start:], degrees[start:], held)


@kernel
def write_out(table: MembershipTable, offsets: Ints, communities: Indices, degrees: Floats) -> None:
    entry = 0
    for node, brief in enumerate(table.brief):
        if brief >= 0:
            communities[entry], degrees[entry] = brief, 1.0
            entry += 1
        for slot in range(-1 - brief):
            communities[entry] = table.communities[table.rows[node], slot]
            degrees[entry] = table.degrees[table.rows[node], slot]
            entry += 1
        offsets[node + 1] = entry


@kernel
def resettle(table: MembershipTable, strengths: Floats, nodes: Ints, homes: Indices) -> None:
    """Each of the nodes leaves all its communities for one."""
    whole = np.ones(1)
    for position, node in enumerate(nodes):
        _leave(table, node, strengths[node])
        _join(table, node, strengths[node], homes[position:], whole, 1)


@kernel
def rename(table: MembershipTable, strengths: Floats, names: Indices, active: Bools) -> None:
    for node in range(len(strengths)):
        brief = table.brief[node]
        renamed = brief >= 0 and names[brief] != brief
        for slot in range(-1 - brief):
            renamed |= (
                names[table.communities[table.rows[node], slot]]
                != table.communities[table.rows[node], slot]
            )
        if not renamed:
            continue
        active[node] = True
        own = table.rows[node] if brief < 0 else np.uint32(0)
        row, degrees, kept = table.communities[own], table.degrees[own], 0
        if brief >= 0:
            row[0], degrees[0] = brief, 1.0
        for slot in range(_leave(table, node, strengths[node])):
            name, twin = names[row[slot]], 0
            while twin < kept and row[twin] != name:
                twin += 1
            if twin < kept:
                degrees[twin] += degrees[slot]
            elif name != NONE:
                row[kept], degrees[kept] = name, degrees[slot]
                kept += 1
        _join(table, node, strengths[node], row, degrees, kept)


@kernel
def sweep(
    ties: BalancedGraph, table: MembershipTable, bars: Thresholds, active: Bools, room: Scratch
) -> None:
    for node in range(len(active)):
        if not active[node]:
            continue
        active[node], table.unrest[node] = False, 0.0
        before = _leave(table, node, ties.strengths[node])
        held = _choose(ties, table, bars, node, room)
        changed = held != before
        for slot in range(held):
            changed |= not _holds(table, node, room.chosen[slot])
        if not changed and held > 1 and bars.loyalty > 1:
            _steady(table, node, room, held)
        _join(table, node, ties.strengths[node], room.chosen, room.supports, held)
        if not changed:
            continue
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            other = np.uint32(ties.indices[tie])
            # Joining a neighbour's only community confirms its choice.
            if held != 1 or table.brief[other] != room.chosen[0]:
                table.unrest[other] += weight_of(ties, node, tie)
                active[other] |= table.unrest[other] > PATIENCE * ties.strengths[other]


@step
def _choose(
    ties: BalancedGraph, table: MembershipTable, bars: Thresholds, node: int, room: Scratch
) -> int:
    """Take the most preferred community, set its members aside, and repeat. Returns how many."""
    totals, candidates = table.totals, room.candidates
    found, shared = _count_support(ties, table, node, room)
    held, open_ = 0, found
    while open_:
        best = _prefer(ties, table, bars, node, candidates[:open_], held)
        if best == NONE:
            break
        room.chosen[held], room.supports[held] = best, totals[best, SUPPORT]
        held += 1
        totals[best, SUPPORT] = 0.0
        if held == bars.width:
            break
        # Support only ever falls, so most nodes have no candidate left before any is set aside.
        open_ = _shortlist(table, bars, node, candidates[:open_], room.supports[0])
        if open_ and shared:
            shared = _set_aside(ties, table, node, best, room.shared[:shared])
            open_ = _shortlist(table, bars, node, candidates[:open_], room.supports[0])
    for position in range(found):
        totals[candidates[position], SUPPORT] = 0.0
    return held


@step
def _count_support(
    ties: BalancedGraph, table: MembershipTable, node: int, room: Scratch
) -> tuple[int, int]:
    """Returns the numbers of candidates and of ties to neighbours with several communities."""
    totals, found, shared, last = table.totals, 0, 0, np.uint64(len(ties.indices) - 1)
    for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
        prefetch(table.brief, ties.indices[min(tie + np.uint64(32), last)])
        brief = table.brief[np.uint32(ties.indices[tie])]
        if brief >= 0:
            community = room.candidates[np.uint32(found)] = np.uint32(brief)
            found += totals[community, SUPPORT] == 0
            totals[community, SUPPORT] += weight_of(ties, node, tie)
        elif brief != NONE:
            room.shared[shared] = tie
            shared += 1
    for tie in room.shared[:shared]:
        other = np.uint32(ties.indices[tie])
        for slot in range(-1 - table.brief[other]):
            community = room.candidates[np.uint32(found)] = np.uint32(
                table.communities[table.rows[other], slot]
            )
            found += totals[community, SUPPORT] == 0
            totals[community, SUPPORT] += (
                weight_of(ties, node, tie) * (1 + table.degrees[table.rows[other], slot]) / 2
            )
    return found, shared


@step
def _shortlist(
    table: MembershipTable, bars: Thresholds, node: int, candidates: Indices, first: float
) -> int:
    """Move the candidates with enough support to the front. Returns how many there are."""
    kept = 0
    for position in range(len(candidates)):
        community = candidates[position]
        s, size = table.totals[community, SUPPORT], table.totals[community, SIZE]
        # It is as hard to come as to leave, or memberships would pile up over the snapshots.
        rated = s * _loyalty(table, bars, node, community) ** 2 / bars.loyalty
        candidates[position], candidates[kept] = candidates[kept], community
        kept += (s >= bars.least) & (rated >= bars.share * min(first, size))
    return kept


@step
def _set_aside(
    ties: BalancedGraph, table: MembershipTable, node: int, chosen: int, shared: Ints
) -> int:
    """Members of a chosen community support no other. Returns how many shared ties remain."""
    left = 0
    for tie in shared:
        other = np.uint32(ties.indices[tie])
        if not _holds(table, int(other), chosen):
            shared[left] = tie
            left += 1
            continue
        for slot in range(-1 - table.brief[other]):
            support = weight_of(ties, node, tie) * (1 + table.degrees[table.rows[other], slot]) / 2
            table.totals[np.uint32(table.communities[table.rows[other], slot]), SUPPORT] -= support
    return left


@step
def _prefer(
    ties: BalancedGraph,
    table: MembershipTable,
    bars: Thresholds,
    node: int,
    candidates: Indices,
    held: int,
) -> int:
    """The candidate with the highest preference, if that passes the bar.

    logit P − logit ν is the log-likelihood ratio of the share y = s/(k + 1) that the node gives
    against the share x = (V + k)/(2m + k) that chance would. That is Dombi's α·(logit y − logit x)
    with α = s, plus k·ln((1 − y)/(1 − x)). Without this last term, large communities swallow small
    ones in a dense graph.
    """
    k, evidence = ties.strengths[node], bars.further if held else bars.first
    noise = bars.noise if held else 1.0
    best, best_support, best_volume = NONE, 0.0, 0.0
    for community in candidates:
        s, volume = table.totals[community, SUPPORT], table.totals[community, VOLUME]
        loyalty = _loyalty(table, bars, node, community)
        # Less support in a larger community cannot win, which spares most logarithms.
        if s * loyalty <= best_support and volume >= best_volume:
            continue
        x, y = min(noise * (volume + k) / (ties.whole.volume + k), 1 - 1e-12), s / (k + 1)
        ratio = s * math.log(y / x) + (k - s) * math.log((1 - y) / (1 - x))
        offer = loyalty * ratio if y > x else -abs(ratio)
        strange = table.brief[node] == NONE and 2 * s <= k and offer < bars.stranger
        if offer > evidence and not strange:
            best, best_support, best_volume, evidence = community, s, volume, offer
    return best


@step
def _steady(table: MembershipTable, node: int, room: Scratch, held: int) -> None:
    """Put the node's present degrees in position of the new ones, if none would move by much."""
    total = 0.0
    for slot in range(held):
        total += room.supports[slot]
    for new in range(held):
        for old in range(held):
            moved = abs(room.supports[new] / total - table.degrees[table.rows[node], old])
            if room.chosen[new] == table.communities[table.rows[node], old] and moved > STEADY:
                return
    for slot in range(held):
        room.chosen[slot] = table.communities[table.rows[node], slot]
        room.supports[slot] = table.degrees[table.rows[node], slot]


@step
def _loyalty(table: MembershipTable, bars: Thresholds, node: int, community: int) -> float:
    return bars.loyalty if bars.loyalty > 1 and _holds(table, node, community) else 1.0


@step
def _holds(table: MembershipTable, node: int, community: int) -> bool:
    holds: bool = table.brief[node] == community
    for slot in range(-1 - table.brief[node]):
        holds |= table.communities[table.rows[node], slot] == community
    return holds


@step
def _leave(table: MembershipTable, node: int, strength: float) -> int:
    """Take a node out of the totals, but leave its row. Returns how many communities it has."""
    brief = table.brief[node]
    held: int = 1 if brief >= 0 else -1 - brief
    for slot in range(held):
        community = brief if held == 1 else table.communities[table.rows[node], slot]
        volume = strength if held == 1 else strength * table.degrees[table.rows[node], slot]
        table.totals[community, VOLUME] = max(table.totals[community, VOLUME] - volume, 0.0)
        table.totals[community, SIZE] -= 1
    return held


@step
def _join(
    table: MembershipTable, node: int, strength: float, chosen: Indices, supports: Floats, held: int
) -> None:
    """Write a node's row, the best supported community first. `chosen` may be the row itself."""
    if held > 1 and not table.rows[node]:
        table.rows[-1] += 1
        table.rows[node] = table.rows[-1]
    row, degrees, total = table.communities[table.rows[node]], table.degrees[table.rows[node]], 0.0
    for slot in range(held):
        total += supports[slot]
    for slot in range(held):
        community, degree, position = chosen[slot], supports[slot] / total, slot
        table.totals[community, VOLUME] += strength * degree
        table.totals[community, SIZE] += 1
        if held == 1:
            break
        while position and degrees[position - 1] < degree:
            row[position], degrees[position] = row[position - 1], degrees[position - 1]
            position -= 1
        row[position], degrees[position] = community, degree
    table.brief[node] = chosen[0] if held == 1 else -1 - held
