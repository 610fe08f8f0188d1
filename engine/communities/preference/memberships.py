"""A cover that can change, and each node's choice of communities in it."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Bools, Floats, Indices, Ints
from engine.communities.cover import Cover
from engine.communities.preference.ties import Ties
from engine.compiled import kernel, step

NONE = -1
PRIOR_MEMBERSHIPS = 8
"""Before any evidence, the odds that a node is in one of L communities are ν/(1 − ν) = 8/L."""
PATIENCE = 0.12
"""A node chooses again once this share of its ties leads to neighbours that have changed."""
STEADY = 0.1
"""A loyal node keeps its degrees, and so its first community, until one is off by this much."""

_SUPPORT, _VOLUME, _SIZE = range(3)


class Rule(NamedTuple):
    """When a node joins a community. Support is s = Σ weight·(1 + degree)/2 over neighbours."""

    width: int
    """The most communities that a node joins."""
    first: float
    """The least logit P for its first community."""
    further: float
    """The least logit P for each further one, whose support must also be"""
    least: float
    """at least that of this many typical ties,"""
    share: float
    """and this share either of the first one's support or of its own size."""
    rarity: float = math.inf
    """The highest prior odds of a further community. Else few groups would mean much overlap."""
    loyalty: float = 1.0
    """The factor by which a node overrates its present communities."""


class Memberships(NamedTuple):
    """A row of communities and degrees for each node, strongest first."""

    communities: Indices
    degrees: Floats
    brief: Indices
    """A node's only community, or else −1 − their number. Only then is its row in use."""
    totals: Floats
    """For each community, side by side: the choosing node's support, V = Σ degree·strength, size."""
    unrest: Floats
    """The weight of each node's ties to neighbours that changed since it last chose."""

    @classmethod
    def of(cls, cover: Cover, ties: Ties, width: int) -> "Memberships":
        """With room for `width` memberships a node. Weaker ones are left out."""
        communities, totals = np.empty((cover.n, width), np.int32), np.zeros((cover.count, 3))
        brief = np.empty(cover.n, np.int32)
        table = cls(communities, np.empty(communities.shape), brief, totals, np.zeros(cover.n))
        _fill(cover.offsets, cover.communities, cover.degrees, ties.strengths, table)
        return table

    @property
    def sizes(self) -> Floats:
        return self.totals[:, _SIZE]

    @property
    def labels(self) -> Indices:
        """Each node's first community, or NONE."""
        labels, several = self.brief.copy(), np.flatnonzero(self.brief < NONE)
        labels[several] = self.communities[several, 0]
        return labels

    def cover(self) -> Cover:
        """Communities keep their numbers, so some may be empty."""
        held = np.where(self.brief >= 0, 1, -1 - self.brief)
        offsets = np.concatenate(([0], np.cumsum(held, dtype=np.int64)))
        communities = np.repeat(self.brief, held)
        degrees, shared = np.ones(len(communities)), communities < 0
        several = np.flatnonzero(held > 1)
        used = np.arange(self.communities.shape[1]) < held[several, None]
        communities[shared] = self.communities[several][used]
        degrees[shared] = self.degrees[several][used]
        return Cover(offsets, communities, degrees)

    def rename(self, ties: Ties, names: Indices, active: Bools) -> None:
        """Merge communities given one name, and dissolve those named NONE. Members become active."""
        _rename(self, ties.strengths, names, active)

    def dissolve(self, ties: Ties, doomed: Bools, active: Bools) -> None:
        self.rename(ties, np.where(doomed, NONE, np.arange(len(doomed), dtype=np.int32)), active)

    def found(self, ties: Ties, born: Indices, active: Bools) -> "Memberships":
        """With new communities: a node with a label in `born` leaves all others for it.

        Founders and their neighbours become active. This table must not be used afterwards.
        """
        founders = np.flatnonzero(born != NONE)
        if not len(founders):
            return self
        active[founders] = active[ties.indices[ties.entries(founders)]] = True
        self.brief[founders] = born[founders] + len(self.totals)
        return Memberships.of(self.cover(), ties, self.communities.shape[1])

    def sweep(self, ties: Ties, rule: Rule, active: Bools, sweeps: int) -> None:
        """Let the active nodes choose again. Those that change unsettle their neighbours."""
        room = _Room(
            np.empty(len(self.totals) + 1, np.uint32),
            np.empty(len(active), np.uint64),
            np.empty(rule.width, np.int32),
            np.empty(rule.width),
        )
        for _ in range(sweeps):
            if active.any():
                prior = math.log(PRIOR_MEMBERSHIPS / max(np.count_nonzero(self.sizes), 1))
                further = rule.further - min(prior, math.log(rule.rarity))
                least = rule.least * max(ties.whole.unevenness, 1.0)
                bars = rule._replace(first=rule.first - prior, further=further, least=least)
                _sweep(ties, self, bars, active, room)


class _Room(NamedTuple):
    """Room for one node's choice."""

    candidates: Indices
    shared: Ints
    """Its ties to neighbours that have several communities."""
    chosen: Indices
    supports: Floats


@kernel
def _fill(
    offsets: Ints, communities: Indices, degrees: Floats, strengths: Floats, table: Memberships
) -> None:
    for node in range(len(strengths)):
        start = offsets[node]
        held = min(offsets[node + 1] - start, table.communities.shape[1])
        _join(table, node, strengths[node], communities[start:], degrees[start:], held)


@kernel
def _rename(table: Memberships, strengths: Floats, names: Indices, active: Bools) -> None:
    for node in range(len(strengths)):
        brief = table.brief[node]
        renamed = brief >= 0 and names[brief] != brief
        for slot in range(-1 - brief):
            renamed |= names[table.communities[node, slot]] != table.communities[node, slot]
        if not renamed:
            continue
        active[node] = True
        row, degrees, kept = table.communities[node], table.degrees[node], 0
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
def _sweep(ties: Ties, table: Memberships, rule: Rule, active: Bools, room: _Room) -> None:
    for node in range(len(active)):
        if not active[node]:
            continue
        active[node], table.unrest[node] = False, 0.0
        before = _leave(table, node, ties.strengths[node])
        held = _choose(ties, table, rule, node, room)
        changed = held != before
        for slot in range(held):
            changed |= not _holds(table, node, room.chosen[slot])
        if not changed and held > 1 and rule.loyalty > 1:
            _steady(table, node, room, held)
        _join(table, node, ties.strengths[node], room.chosen, room.supports, held)
        if not changed:
            continue
        for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
            other = np.uint32(ties.indices[tie])
            # Joining a neighbour's only community confirms its choice.
            if held != 1 or table.brief[other] != room.chosen[0]:
                table.unrest[other] += ties.weights[tie]
                active[other] |= table.unrest[other] > PATIENCE * ties.strengths[other]


@step
def _choose(ties: Ties, table: Memberships, rule: Rule, node: int, room: _Room) -> int:
    """Take the most preferred community, set its members aside, and repeat. Returns how many."""
    totals, candidates = table.totals, room.candidates
    found, shared = _count_support(ties, table, node, room)
    held, open_ = 0, found
    while open_:
        best = _prefer(ties, table, rule, node, candidates[:open_], held)
        if best == NONE:
            break
        room.chosen[held], room.supports[held] = best, totals[best, _SUPPORT]
        held += 1
        if held == rule.width or open_ == 1:
            break
        shared = _set_aside(ties, table, best, room.shared[:shared])
        totals[best, _SUPPORT] = 0.0
        # Those that still have enough support move to the front. Support only ever falls.
        kept = 0
        for place in range(open_):
            community = candidates[place]
            s, enough = totals[community, _SUPPORT], min(room.supports[0], totals[community, _SIZE])
            if s >= rule.least and s * _loyalty(table, rule, node, community) >= rule.share * enough:
                candidates[place], candidates[kept] = candidates[kept], community
                kept += 1
        open_ = kept
    for place in range(found):
        totals[candidates[place], _SUPPORT] = 0.0
    return held


@step
def _count_support(ties: Ties, table: Memberships, node: int, room: _Room) -> tuple[int, int]:
    """Returns the numbers of candidates and of ties to neighbours with several communities."""
    totals, found, shared = table.totals, 0, 0
    for tie in range(np.uint64(ties.indptr[node]), np.uint64(ties.indptr[node + 1])):
        brief = table.brief[np.uint32(ties.indices[tie])]
        if brief >= 0:
            community = room.candidates[np.uint32(found)] = np.uint32(brief)
            found += totals[community, _SUPPORT] == 0
            totals[community, _SUPPORT] += ties.weights[tie]
        elif brief != NONE:
            room.shared[shared] = tie
            shared += 1
    for tie in room.shared[:shared]:
        other = np.uint32(ties.indices[tie])
        for slot in range(-1 - table.brief[other]):
            community = room.candidates[np.uint32(found)] = np.uint32(
                table.communities[other, slot]
            )
            found += totals[community, _SUPPORT] == 0
            totals[community, _SUPPORT] += ties.weights[tie] * (1 + table.degrees[other, slot]) / 2
    return found, shared


@step
def _set_aside(ties: Ties, table: Memberships, chosen: int, shared: Ints) -> int:
    """Members of a chosen community support no other. Returns how many shared ties remain."""
    left = 0
    for tie in shared:
        other = np.uint32(ties.indices[tie])
        if not _holds(table, other, chosen):
            shared[left] = tie
            left += 1
            continue
        for slot in range(-1 - table.brief[other]):
            support = ties.weights[tie] * (1 + table.degrees[other, slot]) / 2
            table.totals[np.uint32(table.communities[other, slot]), _SUPPORT] -= support
    return left


@step
def _prefer(
    ties: Ties, table: Memberships, rule: Rule, node: int, candidates: Indices, held: int
) -> int:
    """The candidate with the highest preference, if that passes the bar.

    logit P − logit ν is the log-likelihood ratio of the share y = s/(k + 1) that the node gives
    against the share x = (V + k)/(2m + k) that chance would. That is Dombi's α·(logit y − logit x)
    with α = s, plus k·ln((1 − y)/(1 − x)). Without this last term, large communities swallow small
    ones in a dense graph.
    """
    k, evidence = ties.strengths[node], rule.further if held else rule.first
    best, best_support, best_volume = NONE, 0.0, 0.0
    for community in candidates:
        s, volume = table.totals[community, _SUPPORT], table.totals[community, _VOLUME]
        loyalty = _loyalty(table, rule, node, community)
        # Less support in a larger community cannot win, which spares most logarithms.
        if s * loyalty <= best_support and volume >= best_volume:
            continue
        x, y = min((volume + k) / (ties.whole.volume + k), 1 - 1e-12), s / (k + 1)
        ratio = s * math.log(y / x) + (k - s) * math.log((1 - y) / (1 - x))
        offer = loyalty * ratio if y > x else -abs(ratio)
        if offer > evidence:
            best, best_support, best_volume, evidence = community, s, volume, offer
    return best


@step
def _steady(table: Memberships, node: int, room: _Room, held: int) -> None:
    """Put the node's present degrees in place of the new ones, if none would move by much."""
    total = 0.0
    for slot in range(held):
        total += room.supports[slot]
    for new in range(held):
        for old in range(held):
            moved = abs(room.supports[new] / total - table.degrees[node, old])
            if room.chosen[new] == table.communities[node, old] and moved > STEADY:
                return
    for slot in range(held):
        room.chosen[slot] = table.communities[node, slot]
        room.supports[slot] = table.degrees[node, slot]


@step
def _loyalty(table: Memberships, rule: Rule, node: int, community: int) -> float:
    return rule.loyalty if rule.loyalty > 1 and _holds(table, node, community) else 1.0


@step
def _holds(table: Memberships, node: int, community: int) -> bool:
    holds: bool = table.brief[node] == community
    for slot in range(-1 - table.brief[node]):
        holds |= table.communities[node, slot] == community
    return holds


@step
def _leave(table: Memberships, node: int, strength: float) -> int:
    """Take a node out of the totals, but leave its row. Returns how many communities it has."""
    brief = table.brief[node]
    held: int = 1 if brief >= 0 else -1 - brief
    for slot in range(held):
        community = brief if held == 1 else table.communities[node, slot]
        volume = strength if held == 1 else strength * table.degrees[node, slot]
        table.totals[community, _VOLUME] = max(table.totals[community, _VOLUME] - volume, 0.0)
        table.totals[community, _SIZE] -= 1
    return held


@step
def _join(
    table: Memberships, node: int, strength: float, chosen: Indices, supports: Floats, held: int
) -> None:
    """Write a node's row, the best supported community first. `chosen` may be the row itself."""
    row, degrees, total = table.communities[node], table.degrees[node], 0.0
    for slot in range(held):
        total += supports[slot]
    for slot in range(held):
        community, degree, place = chosen[slot], supports[slot] / total, slot
        table.totals[community, _VOLUME] += strength * degree
        table.totals[community, _SIZE] += 1
        if held == 1:
            break
        while place and degrees[place - 1] < degree:
            row[place], degrees[place] = row[place - 1], degrees[place - 1]
            place -= 1
        row[place], degrees[place] = community, degree
    table.brief[node] = chosen[0] if held == 1 else -1 - held
