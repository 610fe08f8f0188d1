import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.belief import LINKS, NODES
from stream_app.pipeline.identity import hashes
from stream_app.pipeline.network import BeliefNetwork
from tests.support.events import Stage, records

EDGE = {"source": "ann", "target": "bo"}
REVERSE = {"source": "bo", "target": "ann"}


def believed(network, seconds, sender="ann", receiver="bo"):
    """The best-supported class of the sender and of the link, or * for no knowledge."""
    masses = network.beliefs(hashes([sender]), hashes([receiver]), np.array([seconds * 10**6]))
    pairs = zip(masses, (NODES, LINKS), strict=True)
    return tuple(next(iter(column.row(frame, 0).to_dict())) for column, frame in pairs)


def test_a_message_sees_the_evidence_of_its_own_time_in_whatever_order_that_came():
    stage = Stage()
    changes = [(30, None), (10, "Person"), (20, "Place"), (20, "Company")]
    stage.learn(*({"node": "ann", "time": time, "label": label} for time, label in changes))
    stage.learn({"node": "ann", "time": 12, "attributes": {"age": 3}})
    senders = [believed(stage.network, time)[0] for time in (9, 10, 19, 20, 30)]
    assert senders == ["*", "Person", "Person", "Company", "*"]


def test_only_a_first_value_without_a_time_has_always_held():
    stage = Stage()
    stage.learn(EDGE | {"weight": 2}, EDGE | {"label": "Family"}, timestamp=100)
    stage.learn(EDGE | {"label": "Friendly"}, timestamp=200)
    links = [believed(stage.network, time)[1] for time in (0, 199, 200)]
    assert links == ["Family", "Family", "Friendly"]


def test_the_reverse_edge_stands_in_while_the_edge_has_no_mass():
    stage = Stage()
    stage.learn(REVERSE | {"label": "Family"}, EDGE | {"time": 10, "label": "Friendly"})
    stage.learn(EDGE | {"time": 20, "deleted": True}, EDGE | {"time": 30, "label": "Professional"})
    links = [believed(stage.network, time)[1] for time in (0, 10, 20, 30)]
    assert links == ["Family", "Friendly", "Family", "Professional"]


def test_a_deleted_node_takes_its_links_with_it():
    stage = Stage()
    stage.learn({"node": "ann", "label": "Person"}, REVERSE | {"label": "Family"})
    stage.learn(EDGE | {"time": 10, "label": "Professional"})
    stage.learn({"node": "ann", "time": 10, "deleted": True, "label": "Place"})
    stage.learn({"node": "ann", "time": 20, "label": "Company"})
    stage.learn(EDGE | {"time": 30, "label": "Friendly"})
    assert [believed(stage.network, time) for time in (9, 10, 20, 30)] == [
        ("Person", "Family"),
        ("*", "*"),
        ("Company", "*"),
        ("Company", "Friendly"),
    ]


def changes(ends, frame):
    labels = st.sampled_from([*frame.classes, None]).map(lambda label: {"label": label})
    change = labels | st.just({"deleted": True})
    return st.builds(
        lambda e, c, t: e | c | {"time": t}, ends, change, st.none() | st.integers(0, 9)
    )


@given(
    st.lists(
        changes(st.sampled_from([EDGE, REVERSE]), LINKS)
        | changes(st.sampled_from([{"node": "ann"}, {"node": "bo"}]), NODES),
        max_size=25,
    ),
    st.integers(0, 9),
)
def test_a_checkpoint_answers_as_the_network_does_from_the_horizon_on(events, horizon):
    stage = Stage()
    stage.learn(*events, timestamp=5)
    stage.network.forget(horizon * 10**6)
    loaded = BeliefNetwork(stage.settings)
    for piece in stage.network.dump():
        loaded.load(piece)
    for time in range(horizon, 11):
        assert believed(loaded, time) == believed(stage.network, time)


def learn_labels(stage, nodes, times):
    events = ({"node": n, "time": t, "label": "Place"} for n, t in zip(nodes, times, strict=True))
    stage.network.learn(stage.reader.nodes(records(*events))[0])


def test_superseded_versions_do_not_pile_up():
    stage = Stage()
    for start in range(0, 40_000, 1000):
        learn_labels(stage, ["ann"] * 1000, range(start, start + 1000))
        stage.network.forget(start * 10**6)
    assert len(stage.network) < 5000
    assert believed(stage.network, 39_000)[0] == "Place"


def test_a_long_history_is_freed_once_messages_have_passed_it():
    stage = Stage()
    learn_labels(stage, ["ann", "bo"] * 10_000, range(20_000))
    stage.network.forget(19_999 * 10**6)
    assert len(stage.network) == 2


def test_at_its_limit_the_network_drops_the_oldest_masses_and_counts_them():
    stage = Stage(belief={"max_evidence": 3000})
    learn_labels(stage, range(5000), range(5000))
    assert (len(stage.network), stage.network.evicted) == (3000, 2000)
    assert [believed(stage.network, 9999, node)[0] for node in ("1999", "2000")] == ["*", "Place"]
