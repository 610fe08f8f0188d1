import numpy as np
import pytest

from engine.communities.cover import Cover


def test_degrees_follow_strengths_and_the_strongest_comes_first():
    cover = Cover.from_pairs(3, [0, 0, 2], [0, 1, 1], [1.0, 3.0, 7.0])
    assert list(cover.memberships(0).items()) == [(1, 0.75), (0, 0.25)]
    assert cover.labels.tolist() == [1, -1, 1]
    assert (cover.held.tolist(), cover.sizes.tolist()) == ([2, 0, 1], [1, 2])


def test_a_member_named_twice_is_one_member():
    assert Cover.from_groups(2, [[0, 1, 1]]).sizes.tolist() == [2]


def test_taken_nodes_keep_their_degrees_and_new_ones_have_none():
    cover = Cover.from_pairs(2, [0, 0, 1], [0, 1, 1], [1.0, 3.0, 1.0]).take([1, -1, 0])
    assert [cover.memberships(node) for node in range(3)] == [{1: 1}, {}, {1: 0.75, 0: 0.25}]


def test_taking_a_node_outside_the_cover_is_refused():
    with pytest.raises(IndexError, match="from 0 to 1"):
        Cover.from_labels([0, 1]).take([0, 2])


def test_an_empty_cover_can_be_extended_to_new_nodes():
    cover = Cover.from_groups(0, []).take([-1, -1])
    assert (cover.n, cover.count, cover.groups()) == (2, 0, [])


def test_a_node_outside_the_cover_is_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        Cover.from_groups(2, [[0, 2]])


def test_many_memberships_stand_strongest_first_and_then_by_number():
    random = np.random.default_rng(0)
    nodes, communities = np.divmod(random.permutation(3 * 200), 200)
    strengths = random.integers(1, 20, len(nodes))
    cover = Cover.from_pairs(3, nodes, communities, strengths)
    order = np.lexsort((communities, -strengths, nodes))
    assert cover.communities.tolist() == communities[order].tolist()
    assert cover.degrees == pytest.approx((strengths / np.bincount(nodes, strengths)[nodes])[order])
