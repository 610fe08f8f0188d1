import networkx as nx
import numpy as np
import pytest
from pytest import approx

from engine.communities.graph import Graph
from engine.communities.louvain.level import Level
from engine.communities.louvain.planted import Planted
from engine.communities.quality import nmi
from engine.communities.sugeno import SugenoOptions, sugeno_louvain
from tests.support.sugeno import groups_of, planted_graph


def test_newmans_estimate_for_two_triangles():
    # 6 of 7 ties are inside where half are expected: ω_in = 12/7 and ω_out = 2/7.
    level = Level.of(Graph.from_networkx(nx.barbell_graph(3, 0)))
    model = Planted.of(level, groups_of(3, 3).astype(np.uint32))
    assert model.resolution() == approx(10 / 7 / np.log(6))


def test_the_fit_escapes_the_resolution_limit():
    ring = nx.ring_of_cliques(60, 5)
    assert sugeno_louvain(ring, options=SugenoOptions(resolution=1)).labels.max() < 40
    assert sugeno_louvain(ring).labels.tolist() == groups_of(*[5] * 60).tolist()


@pytest.mark.parametrize("sizes", [(1000, 300, 100, 100, 30, 30), (2000, *[20] * 50)])
def test_the_fit_does_not_shatter_a_large_group_among_small_ones(sizes):
    truth = groups_of(*sizes)
    labels = sugeno_louvain(planted_graph(truth)).labels
    assert np.bincount(labels[truth == 0]).max() > 0.98 * sizes[0]
    assert nmi(truth, labels) > 0.85


def test_the_fit_goes_below_one_for_the_two_karate_clubs():
    karate = nx.karate_club_graph()
    found = sugeno_louvain(Graph.from_networkx(karate, weight=None))
    clubs = [club == "Officer" for _, club in karate.nodes(data="club")]
    assert found.resolution < 1
    assert (found.labels != clubs).sum() <= 2


@pytest.mark.parametrize(
    ("network", "communities"),
    [
        (nx.complete_graph(9), 1),
        (nx.star_graph(30), 1),
        (nx.disjoint_union_all([nx.complete_graph(n) for n in (3, 4, 30)]), 3),
    ],
)
def test_resolution_stays_at_one_where_the_estimate_is_undefined(network, communities):
    found = sugeno_louvain(network)
    assert (found.resolution, len(found.communities())) == (1, communities)
