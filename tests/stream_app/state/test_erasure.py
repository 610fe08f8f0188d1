"""An erased id leaves every internal topic, whenever its erasure comes."""

import pytest

from stream_app.broker.kafka.batches import MAX_BATCH_BYTES
from stream_app.broker.topics import TRIMMED
from stream_app.history.pieces import Piece
from stream_app.pipeline.identity import hashes
from stream_app.state import feed
from stream_app.state.log import Bound
from tests.support.scenarios import letter

NAME = "forget-me"
RECEIVERS = [f"r{number}" for number in range(40)]


def compacted_history(site):
    async def pieces(at, start, end):
        batches = feed.read(site.log, at, start, end)
        return {k: v async for each in batches for k, v in zip(each.keys, each.values, strict=True)}

    [(at, start)] = site.offsets("history", Bound.START).items()
    return site.run(pieces(at, start, site.offsets("history", Bound.STABLE)[at])).values()


def tainted(site):
    hashed = hashes([NAME])
    traces = NAME.encode(), hashed.tobytes(), hashed.byteswap().tobytes()
    stored = {role: b"".join(b"".join(part) for part in site.records(role)) for role in TRIMMED}
    stored["history"] = b"".join(
        Piece.decode(value).packed for value in compacted_history(site) if value
    )
    return {role for role, data in stored.items() if any(trace in data for trace in traces)}


def send_its_traffic(site, behind=0):
    site.send("edges", [{"source": "a", "target": "b"}] * behind)
    site.send("messages", [letter("busy", id=0)] * 20 * behind)
    site.send("attributes", [{"node": NAME, "label": "Person"}])
    site.send("edges", [{"source": NAME, "target": "bo", "label": "Friendly"}])
    sent = [letter(to, sender=NAME, id=1) for to in RECEIVERS] + [letter(NAME), letter("bo", id=2)]
    site.send("messages", sent)
    site.send("verdicts", [{"verdict_on": 1, "sender": NAME, "receiver": "r0", "label": "PC"}])


@pytest.mark.parametrize("when", ["running", "before a crash", "in a backlog", "in a handover"])
def test_an_erased_id_leaves_every_internal_topic_within_a_day_without_traffic(site, when):
    site.given["topics.partitions"] = 2
    erasure = [{"node": NAME, "erase": True}]
    send_its_traffic(site, behind=4000 * (when == "in a backlog"))
    if when == "in a backlog":
        site.send("attributes", erasure)
    workers = [site.start(), site.start(), site.start("monitor")]
    assert len(site.settle()) >= 42
    if when == "in a handover":
        site.grow("messages", 3)
        while workers[0].worker._partitions:
            site.wait(0.002)
    if when != "in a backlog":
        assert when == "in a handover" or len(tainted(site)) > 3
        site.send("attributes", erasure)
    site.settle()
    if when == "before a crash":
        for worker in workers:
            worker.kill()
        site.start(), site.start("monitor")
    site.wait(41)
    for _ in range(6):
        site.skip(hours=3.9)
    site.wait(20)
    assert tainted(site) == set()
    site.send("messages", [letter("bo", id=2), letter("bo", id=3), letter("r0", id=4)])
    fused = {each["id"]: each["fused"]["messages"] for each in site.settle()}
    assert fused == {"3": 2, "4": 1}


def test_what_an_erasure_overtook_leaves_too_if_a_crash_comes_between(site):
    workers = [site.start(), site.start("monitor")]
    site.send("attributes", [{"node": NAME, "erase": True, "time": 100}])
    site.settle()
    workers[0].kill()
    site.send("edges", [{"source": NAME, "target": "bo", "label": "Friendly", "time": 99}])
    verdict = {"verdict_on": 1, "sender": NAME, "receiver": "r0", "label": "PC", "time": 99}
    site.send("verdicts", [verdict])
    site.start()
    site.settle()
    site.wait(41)
    for _ in range(6):
        site.skip(hours=3.9)
    site.wait(20)
    assert tainted(site) == set()


def test_many_erasures_make_no_record_too_large_and_hold_through_a_crash(site):
    site.given["topics.partitions"] = 1
    site.send("messages", [letter("bo", sender="u0"), letter("bo")])
    worker = site.start()
    site.settle()
    site.send("attributes", [{"node": f"u{number}", "erase": True} for number in range(45_000)])
    site.settle()
    assert max(map(len, site.records("journal")[0])) < MAX_BATCH_BYTES
    worker.kill()
    site.start()
    site.send("messages", [letter("bo", 1)])
    assert [each["fused"]["messages"] for each in site.settle()] == [2]
