"""What a snapshot takes over from the one before is what it would have found from scratch."""

import gc
import weakref

import numpy as np
import pytest

from engine.communities import cores
from engine.communities.quality import cohesion
from stream_app.pipeline.monitor import (
    basis,
    bridges,
    counts,
    held_graph,
    moment,
    patch,
    records,
    ties,
)
from tests.support.monitoring import Watch, clique, edge, message, node, society, ties_of

WEEKS = [
    [*society("n", 0, 7, 500), *clique("c", 6)],
    [*society("n", 7, 14, 60), *society("a", 7, 14, 400), edge("c0", "n3", weight=2)],
    [node("n5", deleted=True), *(message("n1", f"n{n}", 15, "PC") for n in range(40, 47))],
    [*(message(f"a{a}", f"a{b}", 16) for a in range(8) for b in range(20, 30))],
    [*society("a", 33, 40, 400), node("c1", deleted=True), edge("b", "z")],
    [message("a1", "a2", 40)],
]


def updates():
    watch = Watch(today=41)
    return [watch.update(*week) for week in WEEKS]


def test_a_communitys_counts_are_its_members_while_they_move_come_go_and_expire():
    snapshots = [update.snapshot for update in updates()]
    assert snapshots[4].sent.messages.sum() < sum(map(len, WEEKS[:5])) - 400
    for snapshot in snapshots:
        for found in snapshot.methods:
            for sums, nodes in ((found.sent, snapshot.sent), (found.received, snapshot.received)):
                rows = nodes.table.rows(nodes.keys)
                expected = [rows[list(group)].sum(axis=0) for group in found.cover.groups()]
                assert np.array_equal(sums.table.rows(sums.keys), expected)


def test_rounds_lots_and_threads_change_nothing(monkeypatch):
    expected = updates()
    monkeypatch.setattr(ties, "_CHANGES_AT_ONCE", 50)
    monkeypatch.setattr(counts, "_NODES_AT_ONCE", 30)
    monkeypatch.setattr(records, "_RECORDS_AT_ONCE", 2)
    monkeypatch.setattr(bridges, "_MEMBERS_A_LOT", 20)
    monkeypatch.setattr(cores, "TIES_FOR_THREADS", 0)
    monkeypatch.setattr(cores, "core_count", lambda: 3)
    for update, whole in zip(updates(), expected, strict=True):
        assert ties_of(update.snapshot) == ties_of(whole.snapshot)
        assert (update.communities, update.memberships) == (whole.communities, whole.memberships)


@pytest.mark.parametrize("held", [False, True])
def test_the_last_graph_is_freed_before_the_search_unless_someone_reads_it(held, monkeypatch):
    watch, track, alive = Watch(), moment.track, []
    snapshot = watch.snapshot(*clique("a", 3))
    weights = weakref.ref(snapshot.graph.weights.base)
    snapshot = snapshot if held else None
    monkeypatch.setattr(
        moment, "track", lambda *a: alive.append(weights() is not None) or track(*a)
    )
    gc.disable()
    try:
        watch.snapshot(edge("a0", "a1", weight=5))
    finally:
        gc.enable()
    assert alive == [held, held]
    assert not held or set(ties_of(snapshot).values()) == {1}


def test_cohesion_that_is_carried_over_is_that_found_afresh(monkeypatch):
    monkeypatch.setattr(basis, "_MOST_MOVED", 1)
    for update in updates():
        for found in update.snapshot.methods:
            afresh = cohesion(update.snapshot.graph, found.cover)
            assert np.array_equal(found.cohesion.member_inner, afresh.member_inner)


@pytest.fixture
def all_graphs_are_large(monkeypatch):
    for module in (held_graph, patch):
        monkeypatch.setattr(module, "LARGE_GRAPH", 0)


@pytest.mark.parametrize("at_once", [50, 10**6])
def test_writing_over_a_large_graph_changes_nothing(at_once, request, monkeypatch):
    expected = updates()
    request.getfixturevalue("all_graphs_are_large")
    monkeypatch.setattr(ties, "_CHANGES_AT_ONCE", at_once)
    watch, arrays = Watch(today=41), []
    for week, copied in zip(WEEKS, expected, strict=True):
        update = watch.update(*week)
        assert ties_of(update.snapshot) == ties_of(copied.snapshot)
        assert (update.communities, update.memberships) == (copied.communities, copied.memberships)
        arrays.append(update.snapshot.graph.weights.base)
    assert len({*map(id, arrays)}) <= 2


def test_a_graph_that_gave_way_tells_the_newest_ties_among_its_own_nodes(all_graphs_are_large):
    watch = Watch()
    first = watch.snapshot(edge("b", "d"), edge("b", "e"), edge("d", "e"), edge("c", "e"))
    watch.snapshot(edge("a", "d"), node("c", deleted=True))
    watch.snapshot(edge("b", "d", weight=3), edge("a", "e"))
    asked = ["e", "c", "d"]
    found = first.held.ties_of(np.array([first.index(name) for name in asked]))
    told = [(asked[u], first.nodes[v], weight) for u, v, weight in zip(*found, strict=True)]
    assert told == [("e", "b", 1), ("e", "d", 1), ("d", "b", 3), ("d", "e", 1)]
