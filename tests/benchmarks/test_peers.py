import orjson
import pytest

from benchmarks.inputs.feed import Feed
from benchmarks.inputs.streams import InProcess, batches
from benchmarks.peers.agreement import agreeing
from benchmarks.peers.job import Job
from stream_app.settings import Settings


def encoded(records):
    return [value.encode() for _, value in records]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Ours and the peers' decisions by id, over five windows of dense traffic."""
    feed, folder = Feed(500), tmp_path_factory.mktemp("evidence")
    nodes, edges = encoded(feed.attributes()), encoded(feed.edges())
    (folder / "attributes.jsonl").write_bytes(b"\n".join(nodes))
    (folder / "edges.jsonl").write_bytes(b"\n".join(edges))
    messages = encoded(feed.messages(range(1), per_day=2000))

    stage = InProcess(Settings(), nodes, edges)
    lines = b"".join(
        stage.writer.lines(stage.classify(b).decisions) for b in batches(messages, 999)
    )
    job, states, theirs = Job(folder), {}, []
    for message in map(orjson.loads, messages):
        receiver = message["receiver"]
        states[receiver], decision = job.decide(states.get(receiver), message)
        theirs += [decision] if decision else []
    ours = map(orjson.loads, lines.splitlines())
    return [{decision["id"]: decision for decision in side} for side in (ours, theirs)]


def test_the_peers_plain_python_job_decides_as_the_classifier_does(both):
    assert agreeing(*both) == 10_000


def test_a_fused_figure_that_is_off_in_the_fifth_decimal_fails_the_comparison(both):
    ours, theirs = both
    fused = theirs["m7"]["fused"]
    off = theirs["m7"] | {"fused": fused | {"conflict": fused["conflict"] + 1e-5}}
    with pytest.raises(AssertionError, match="differ"):
        agreeing(ours, theirs | {"m7": off})
