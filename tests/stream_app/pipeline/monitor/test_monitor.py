"""Snapshots as a whole: the same from any order, local, and right for the paper's examples."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.inputs.networks import PlantedNetwork, strongest
from benchmarks.quality import tracking
from stream_app.pipeline.monitor import Monitor, Span
from stream_app.settings import Settings
from tests.support.monitoring import START, Watch, clique, edge, groups_of, message, node, parsed

ROOT = Path(__file__).parents[4]
PAPER = ROOT / "examples" / "paper.toml"


def published(order_seed, batch):
    """Two snapshots' records of a network with weak groups, where any noise would show."""
    draw, watch, records = (
        random.Random(0),
        Watch("attributes.c.category=true", span=Span.whole()),
        [],
    )
    for day in range(2):
        events = []
        for _ in range(600):
            a = draw.randrange(150)
            b = draw.randrange(150) if draw.random() < 0.5 else a // 15 * 15 + draw.randrange(15)
            mass = {"IC": draw.random() / 2, "PC|PNC": draw.random() / 2}
            events.append(message(a, b, day) | {"mass": mass})
            events.append(edge(a, b, day + draw.random(), weight=draw.random()))
        events += [node(n, day, attributes={"x": draw.random(), "c": n // 40}) for n in range(150)]
        random.Random(order_seed).shuffle(events)
        for start in range(0, len(events), batch):
            watch.feed(*sorted(events[start : start + batch], key=lambda event: sorted(event)))
        update = watch.update(until=START)
        records += [record.value for record in update.communities + update.memberships]
    return b"\n".join(records)


def test_snapshots_depend_on_neither_row_order_nor_batches():
    assert published(1, 2000) == published(2, 37) == published(3, 400)


def test_snapshots_do_not_depend_on_the_hash_seed():
    code = f"import runpy; print(runpy.run_path({__file__!r})['published'](1, 2000).decode())"
    environment = os.environ | {"PYTHONHASHSEED": "4711"}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    assert output.strip() == published(1, 2000)


def partition(snapshot):
    return sorted(sorted(map(int, group)) for group in groups_of(snapshot).values())


@pytest.mark.parametrize("config", [PAPER, None])
def test_the_papers_chain_divides_by_taste_in_films(config):
    films = {
        "one": (9, 9.5, 10, 1, 0.5, 1, 9.5, 8, 10, 1, 1, 2),
        "two": (10, 9.5, 9, 1, 0.5, 1, 9, 9, 9.5, 1.5, 2, 0.5),
        "three": (9.5, 8.5, 10, 1.5, 1, 1, 10, 9, 9.5, 0.9, 1, 1),
        "four": (9, 9, 10, 1, 1, 1, 10, 9.5, 9, 0.5, 1, 1),
    }
    tastes = [node(n + 1, attributes={film: films[film][n] for film in films}) for n in range(12)]
    snapshot = Watch(config=config).snapshot(*(edge(n, n + 1) for n in range(1, 12)), *tastes)
    assert partition(snapshot) == [[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]]


@pytest.mark.parametrize("config", [PAPER, None])
def test_the_papers_cycle_divides_by_its_linguistic_terms(config):
    terms = ("VL", "VL", "L", "VL", "H", "VH", "H", "VH")
    views = [node(n, attributes={"law": term}) for n, term in enumerate(terms, 1)]
    snapshot = Watch(config=config).snapshot(*(edge(n, n % 8 + 1) for n in range(1, 9)), *views)
    assert partition(snapshot) == [[1, 2, 3, 4], [5, 6, 7, 8]]


def test_replay_gives_the_papers_cycle_under_the_papers_settings(replay, saved):
    terms = ("VL", "VL", "L", "VL", "H", "VH", "H", "VH")
    events = [node(n, attributes={"law": term}) for n, term in enumerate(terms, 1)]
    events += [edge(n, n % 8 + 1) for n in range(1, 9)]
    members = replay(saved("cycle.jsonl", events), "--config", PAPER).members
    assert [row["sugeno"] for row in members] == ["s1"] * 4 + ["s2"] * 4


def test_a_change_of_attributes_alone_moves_the_communities():
    def views(low):
        return [node(n, attributes={"x": -9 if n in low else 9}) for n in range(1, 9)]

    watch = Watch("attributes.x.range=[-10, 10]").feed(*(edge(n, n % 8 + 1) for n in range(1, 9)))
    assert partition(watch.snapshot(*views({1, 2, 3, 4}))) == [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert partition(watch.snapshot(*views({2, 3, 4, 5}))) == [[1, 6, 7, 8], [2, 3, 4, 5]]


@pytest.mark.parametrize("config", [PAPER, None])
@pytest.mark.parametrize(
    "events",
    [
        [],
        [node("a")],
        [node("a", attributes={"x": 1}), node("b", attributes={"x": 2})],
        clique("a", 4, weight=0),
        [*clique("a", 4, weight=1e15), *clique("b", 4, weight=1e-300)],
        [*clique("a", 4), *(node(f"a{n}", attributes={"x": 0}) for n in range(4))],
        [*clique("a", 4), node("a0", attributes={"x": 1e100})],
    ],
)
def test_a_degenerate_network_has_a_defined_result_and_can_grow(events, config):
    watch = Watch(config=config)
    update = watch.update(*events)
    for record in parsed(update.communities).values():
        # JSON has no NaN: it would be written as null.
        assert None not in record["quality"].values()
        assert all(None not in summary.values() for summary in record["attributes"].values())
    assert len(update.memberships) == len(update.snapshot.nodes)
    snapshot = watch.snapshot(*clique("y", 6), *clique("z", 6))
    assert all(snapshot.sugeno.of(snapshot.index(name)) for name in ("y0", "z0"))


def test_communities_far_from_a_change_stay_as_they_were():
    network, monitor = PlantedNetwork(60, mixing=0.1), Monitor(Settings())
    monitor.learn(network.events())
    before, nodes = monitor.snapshot().snapshot, len(network.group)
    movers = np.concatenate([network.members(group)[:16] for group in (0, 1, 2)])
    network.move(movers, 3)
    monitor.learn(network.events())
    after = monitor.snapshot().snapshot
    for was, now in zip(before.methods, after.methods, strict=True):
        moved = strongest(before, was, nodes) != strongest(after, now, nodes)
        assert moved.any() and not moved[network.group > 3].any()


def test_planted_events_are_reported():
    figures = tracking.planted_events(rounds=3)
    assert min(figures["events_found"].values()) >= 0.9
    assert max(figures["events_false"].values()) <= 0.1


def test_what_comes_in_after_a_freeze_waits_for_the_next_snapshot():
    watch = Watch().feed(edge("a", "b"), node("a", attributes={"x": 1}))
    frozen = watch.monitor.freeze()
    watch.feed(node("a", attributes={"x": 2}), node("b", deleted=True), message("c", "a"))
    snapshot = watch.monitor.compute(frozen).snapshot
    assert snapshot.nodes == ["a", "b"] and snapshot.attributes_of(0) == {"x": 1}
    assert watch.monitor.changed and watch.snapshot().nodes == ["a", "c"]


def test_more_nodes_than_are_sorted_at_once_are_still_in_the_order_of_their_names():
    names = [f"{'aZé名'[n % 4]}{n * 7919 % 50_000}" for n in range(50_000)]
    assert Watch().snapshot(*map(node, names)).nodes == sorted(names)


def test_the_commands_of_the_manual_run(manual):
    [block] = manual.blocks("docs/communities.md")
    assert '"event":"born"' in manual.run(block)
