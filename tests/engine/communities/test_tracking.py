import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.communities.cover import Cover
from engine.communities.tracking import track

A, B, C = set(range(10)), set(range(10, 16)), set(range(16, 20))


def follow(*snapshots):
    lineage = None
    for groups in snapshots:
        lineage = track(Cover.from_groups(40, groups), lineage)
    return lineage


def by_id(lineage):
    return dict(zip(lineage.ids.tolist(), lineage.cover.groups(), strict=True))


def test_first_ids_go_by_size():
    lineage = follow([C, A, B])
    assert by_id(lineage) == {1: A, 2: B, 3: C}
    assert lineage.changes == dict.fromkeys((1, 2, 3), ("born", ()))


def test_the_same_groups_under_other_numbers_are_no_change():
    lineage = follow([A, B, C], [C, A, B])
    assert by_id(lineage) == {1: A, 2: B, 3: C}
    assert lineage.changes == {} and not lineage.moved.any()


def test_a_move_makes_one_community_grow_and_another_shrink():
    lineage = follow([A, B, C], [A - {0}, B | {0}, C])
    assert lineage.changes == {1: ("shrank", ()), 2: ("grew", ())}
    assert np.flatnonzero(lineage.moved).tolist() == [0]


def test_the_largest_part_of_a_split_keeps_the_id():
    lineage = follow([A, B], [{0, 1, 2}, {3, 4, 5, 6, 7}, {8, 9}, B])
    assert by_id(lineage) == {1: {3, 4, 5, 6, 7}, 2: B, 3: {0, 1, 2}, 4: {8, 9}}
    assert lineage.changes == {1: ("split", (3, 4)), 3: ("split", (1,)), 4: ("split", (1,))}


def test_the_largest_party_to_a_merger_keeps_its_id_and_the_others_die_into_it():
    lineage = follow([A, B, C], [A | B | C])
    assert lineage.changes == {1: ("merged", (2, 3)), 2: ("died", (1,)), 3: ("died", (1,))}


def test_a_community_that_scatters_dies_without_an_heir():
    lineage = follow([A, B, C], [A | {16, 17}, B | {18, 19}])
    assert lineage.changes == {1: ("grew", ()), 2: ("grew", ()), 3: ("died", ())}


def test_newcomers_with_one_old_member_are_a_birth():
    lineage = follow([A], [A - {9}, {9, 30, 31, 32}])
    assert lineage.changes == {1: ("shrank", ()), 2: ("born", ())}


def test_a_community_that_comes_back_gets_a_new_id():
    assert by_id(follow([A, B], [A], [A, B])) == {1: A, 3: B}


def test_a_community_inside_another_keeps_its_own_id():
    lineage = follow([A, {0, 1, 2}], [{0, 1, 2, 3}, A - {9}])
    assert by_id(lineage) == {1: A - {9}, 2: {0, 1, 2, 3}}


def test_nodes_may_be_numbered_anew():
    first = track(Cover.from_labels([0, 0, 0, 1, 1]))
    second = track(Cover.from_labels([0, 0, 0, 1, 1]), first, former=[3, 4, -1, 0, 1])
    assert by_id(second) == {1: {3, 4}, 2: {0, 1, 2}}
    assert second.moved.tolist() == [False, False, True, False, False]


def test_a_degree_is_published_again_once_it_has_drifted_by_the_tolerance():
    lineage, published = None, []
    for degree in (0.52, 0.49, 0.475, 0.46, 0.45):
        strengths = [1, 1, degree, 1 - degree, 1]
        found = Cover.from_pairs(4, [0, 1, 2, 2, 3], [0, 0, 0, 1, 1], strengths)
        lineage = track(found, lineage)
        published.append((bool(lineage.moved[2]), round(lineage.cover.memberships(2)[0], 6)))
    assert published == [(True, 0.52), (False, 0.52), (False, 0.52), (True, 0.46), (False, 0.46)]


groups = st.lists(st.frozensets(st.integers(0, 14), max_size=8), max_size=6)


@given(st.lists(groups, min_size=1, max_size=6))
def test_the_events_account_for_every_id_and_none_is_reused(snapshots):
    lineage, seen, before = None, set(), {}
    for found in snapshots:
        lineage = track(Cover.from_groups(15, found), lineage)
        now = by_id(lineage)
        assert sorted(map(sorted, now.values())) == sorted(sorted(g) for g in found if g)
        died = {id for id, (event, _) in lineage.changes.items() if event == "died"}
        assert died == before.keys() - now.keys()
        for id in now.keys() - before.keys():
            assert id not in seen and id in lineage.changes
        for node in range(15):
            was, is_now = ({id for id in ids if node in ids[id]} for ids in (before, now))
            assert lineage.moved[node] == (was != is_now)
        seen, before = seen | now.keys(), now


@pytest.mark.parametrize("former", [[0], [0, 1, 0, 1]])
def test_former_numbers_of_another_length_are_refused(former):
    cover = Cover.from_labels([0, 0])
    with pytest.raises(ValueError, match="each of the 2 nodes"):
        track(cover, track(cover), former)


def test_memory_follows_the_memberships_and_not_their_pairs():
    # 2,000 nodes in 100 communities each: 200,000 memberships, and 20,000,000 pairs of them.
    random = np.random.default_rng(0)
    communities = random.random((2000, 1000)).argsort(axis=1)[:, :100].ravel()
    cover = Cover.from_pairs(2000, np.arange(2000).repeat(100), communities)
    first = track(cover)
    tracemalloc.start()
    second = track(cover, first)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * len(communities)
    assert not second.changes
