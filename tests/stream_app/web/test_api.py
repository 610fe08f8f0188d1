import json
import re
from collections import Counter
from pathlib import Path

import pytest

from stream_app.events.writer import DecisionWriter
from stream_app.web.api import ENDPOINTS
from tests.support.dashboard import HOSTILE_IDS, NOON, Site, clique, letter, team

ANN = {"node": "a0", "mass": {"Person": 0.75}, "attributes": {"age": 31, "sport": "High"}}
MESSAGES = [
    *(letter("b0", "a1", "IC", NOON + second, subject="sale") for second in range(5)),
    letter("b0", "a2", time=NOON + 5, score=0.99),
    letter("b1", "a1", "PNC", NOON + 6, subject="lunch"),
    letter("b2", "b3", time=NOON + 7),
    letter("a0", "a3", time=NOON + 8, mass={"IC": 0.5}, id="scam"),
]


@pytest.fixture(scope="module")
def site():
    """Teams a (8) and b (6), which share ``both``. a0, a person, and a3 are friends."""
    site = Site().start()
    friends = {"source": "a0", "target": "a3", "mass": {"Friendly": 0.95}, "time": 0}
    site.feed(ANN, *clique(*team("a", 7), "both"), *clique(*team("b"), "both"), friends)
    site.feed({"node": "a1", "attributes": {"age": 41}}, {"node": "b1", "attributes": {"age": 60}})
    site.decided = site.feed(*MESSAGES)
    site.update = site.snapshot()
    yield site
    site.close()


def seconds(page):
    return [item["time"] - NOON for item in page["items"]]


def test_decisions_are_those_of_the_topic_newest_first(site):
    lines = DecisionWriter(site.settings).lines(site.decided).splitlines()
    for item, line in zip(site.get("decisions")["items"], reversed(lines), strict=True):
        assert json.loads(line).items() <= item.items()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"class": "ic"}, [5, 4, 3, 2, 1, 0]),
        ({"class": "PC"}, [5]),
        ({"class": "PC|PNC"}, [8, 6, 5]),
        ({"node": "a1"}, [6, 4, 3, 2, 1, 0]),
        ({"node": "b2"}, [7]),
        ({"sender": "a1"}, []),
        ({"sender": "b1", "receiver": "a1"}, [6]),
        ({"conflict": 0.1}, [8]),
        ({"only": "overruled"}, [8]),
        ({"only": "suspect"}, [8]),
        ({"only": "undecided"}, [7]),
        ({"only": "advertising"}, [5, 4, 3, 2, 1, 0]),
        ({"only": "late"}, []),
        ({"only": "block"}, [5, 4, 3, 2, 1, 0]),
        ({"id": "scam"}, [8]),
        ({"since": NOON + 2, "until": "2025-01-01T12:00:05Z"}, [4, 3, 2]),
        ({"since": NOON + 4, "node": "a1"}, [6, 4]),
    ],
)
def test_decisions_are_filtered(site, query, expected):
    page = site.get("decisions", **query)
    assert (seconds(page), page["total"]) == (expected, len(expected))


def test_pages_of_decisions_hold_still_while_more_arrive(serve):
    site = serve()
    site.feed(*(letter("ann", "bo", time=NOON + second) for second in range(5)))
    first = site.get("decisions", limit=3)
    site.feed(letter("ann", "bo", time=NOON + 9))
    second = site.get("decisions", limit=3, before=first["next"])
    assert (seconds(first), seconds(second), second["next"]) == ([4, 3, 2], [1, 0], None)


def test_an_explanation_leads_from_the_content_to_the_decision(site):
    (item,) = site.get("decisions", only="overruled")["items"]
    content, sender, link = site.get("decision", receiver="a3", key=item["key"])["steps"]
    assert content["betp"] == {"PC": 0.125, "PNC": 0.125, "IC": 0.625, "INC": 0.125}
    assert (sender["mass"]["Person"], link["mass"]["Friendly"]) == (0.75, 0.95)
    assert (link["betp"], link["decision"]) == (item["betp"], "PNC")
    site.get("decision", 404, receiver="a1", key=item["key"])


def test_status_counts_decisions_and_shares_a_tie_between_its_classes(site):
    status = site.get("status")
    assert status["totals"] == {
        "classes": {"PC": 0.5, "PNC": 2, "IC": 5.5, "INC": 0},
        "undecided": 1,
        "advertising": 6,
        "overruled": 1,
        "late": 0,
        "messages": 9,
    }
    assert (status["snapshot"]["nodes"], status["snapshot"]["sugeno"]["communities"]) == (14, 2)


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ("window", [("a1", 5, 6), ("a2", 1, 1)]),
        ("recent", [("a1", 5, 6), ("a2", 1, 1)]),
        ("senders", [("b0", 6, 6)]),
        ("suspects", [("a0", 1, 1)]),
    ],
)
def test_the_flooded_are_ranked_by_counts_of_decisions(site, scope, expected):
    items = site.get("flooded", scope=scope)["items"]
    assert [(item["node"], item["advertising"], item["messages"]) for item in items] == expected


def test_a_node_has_its_type_attributes_and_published_memberships(site):
    ann = site.get("node", id="a0")
    assert ann["type"]["Person"] == 0.75 + 0.25 / 4
    assert ann["attributes"] == ANN["attributes"]
    for record in site.update.memberships:
        published, node = json.loads(record.value), site.get("node", id=record.key)
        assert node["sugeno"] == published["sugeno"]
        assert node["preference"] == published["preference"]


def test_a_node_has_its_latest_fused_decision_on_each_subject(site):
    node = site.get("node", id="a1")
    fused = [(item["subject"], item["fused"]["messages"]) for item in node["subjects"]]
    assert fused == [("lunch", 1), ("sale", 5)]
    assert node["fused"] == node["subjects"][0]["fused"] | {"time": NOON + 6}


def test_communities_are_those_of_the_topic_largest_first(site):
    published = {record.key: json.loads(record.value) for record in site.update.communities}
    for method in ("sugeno", "preference"):
        items = site.get("communities", method=method)["items"]
        own = [record for record in published.values() if record["method"] == method]
        assert items == sorted(own, key=lambda record: -record["size"])
        drawn = site.get("map", method=method)
        assert drawn["community"] == [item["community"] for item in items]
        assert drawn["size"] == [item["size"] for item in items]


def test_members_come_in_pages_that_hold_each_once(site):
    community, names, offset = site.get("node", id="a4")["sugeno"], [], 0
    while offset is not None:
        page = site.get("members", community=community, limit=3, offset=offset)
        names, offset = names + [item["node"] for item in page["items"]], page["next"]
    assert sorted(names) == [*team("a", 7), "both"]


def test_a_community_names_its_overlaps_and_the_network_to_compare_with(site):
    own = site.get("node", id="a4")["sugeno"]
    members = [item["node"] for item in site.get("members", community=own)["items"]]
    nodes = [site.get("node", id=name) for name in members]
    shared = Counter(held["community"] for node in nodes for held in node["preference"])
    community = site.get("community", id=own)
    assert {o["community"]: o["shared"] for o in community["overlaps"]["preference"]} == shared
    assert len(shared) == 2
    assert community["overlaps"]["sugeno"] == []
    # Ages 31 and 41 here, and 60 elsewhere.
    assert community["attributes"]["age"]["mean"] == 36
    assert community["network"]["age"] == pytest.approx({"mean": 44, "deviation": (434 / 3) ** 0.5})


def test_the_timeline_tells_of_births_and_deaths_and_the_map_holds_still(serve):
    site = serve()
    site.feed(*clique(*team("a")), *clique(*team("b", 5)), *clique(*team("c", 4)))
    site.snapshot()
    before = site.get("map")
    gone = [{"node": name, "deleted": True, "time": NOON} for name in team("c", 4)]
    site.feed(*gone, *clique(*team("a", 7)), *clique(*team("d", 3)))
    site.snapshot()
    timeline, after = site.get("timeline", method="sugeno"), site.get("map")
    assert [(e["snapshot"], e["community"], e["event"], e["size"]) for e in timeline["items"]] == [
        (2, "s3", "died", 4),
        (2, "s4", "born", 3),
        (1, "s1", "born", 6),
        (1, "s2", "born", 5),
        (1, "s3", "born", 4),
    ]
    assert [counts["events"] for counts in timeline["snapshots"]] == [{"died": 1, "born": 1}]
    assert site.get("timeline", community="s3", event="died")["total"] == 1
    assert (after["x"][:2], after["y"][:2]) == (before["x"][:2], before["y"][:2])


def test_any_id_can_be_asked_for_and_comes_back_as_it_was(serve):
    site = serve()
    site.feed(*(letter("ann", name, "IC") for name in HOSTILE_IDS))
    site.snapshot()
    for name in HOSTILE_IDS:
        assert site.get("node", id=name)["received"]["messages"] == 1
        assert [item["receiver"] for item in site.get("decisions", node=name)["items"]] == [name]
        assert site.get("nodes", q=f" {name.upper()} ")["items"] == [name]


def test_every_endpoint_answers_before_any_data_and_on_a_network_without_ties(serve):
    site = serve()
    for _ in range(2):
        assert site.get("nodes", q="bo")["items"] == []
        for endpoint in ("decisions", "flooded", "communities", "timeline", "reviews", "campaigns"):
            assert site.get(endpoint)["items"] == []
        assert (site.get("mix")["bars"], site.get("status")["time"]) == ([], None)
        assert site.get("flooded", scope="senders")["total"] == 0
        site.get("community", 404, id="s1")
        site.feed({"node": "ann", "label": "Person"})
        site.snapshot()
    assert site.get("map")["community"] == []
    assert site.get("node", id="ann")["sugeno"] is None


@pytest.mark.parametrize(
    ("endpoint", "query", "status", "named"),
    [
        ("decisions", {"limit": 501}, 400, "limit"),
        ("decisions", {"conflict": "nan"}, 400, "conflict"),
        ("decisions", {"class": "spam"}, 400, "PNC"),
        ("decisions", {"class": ["PC", "IC"]}, 400, "once"),
        ("decisions", {"reciever": "bo"}, 400, "reciever"),
        ("decisions", {"since": "noon"}, 400, "since"),
        ("map", {"snapshot": 2}, 404, "snapshots 1 to 1"),
        ("lifetime", {"id": "s1; DROP TABLE events"}, 404, "community"),
        ("decisions", {"before": 10**30}, 400, "before"),
        ("decision", {"receiver": "a1", "key": f"{10**30}.1.x"}, 404, "not in the history"),
        ("decision", {"receiver": "a1", "key": "x"}, 404, "not in the history"),
        ("communities", {"method": "leiden"}, 400, "preference"),
        ("members", {"community": "s1", "offset": -1}, 400, "offset"),
        ("members", {"community": "s99"}, 404, "community"),
        ("mix", {"step": 7}, 400, "3600"),
        ("node", {}, 400, "id"),
        ("node", {"id": "nobody"}, 404, "node"),
        ("nothing", {}, 404, "/api/status"),
    ],
)
def test_a_bad_request_is_told_why(site, endpoint, query, status, named):
    assert named in site.get(endpoint, status, **query)["error"]


def test_the_commands_of_the_manual_run(manual, serve):
    site, answers = serve(), []
    for command in manual.blocks("docs/api.md", {"http://127.0.0.1:6066": site.url}):
        answers.append(json.loads(manual.run(command)))
        site.history.flush()
    decided, accepted, listed = answers
    assert (decided["action"], accepted) == ("block", {"accepted": True})
    assert [(item["id"], item["verdict"]) for item in listed["items"]] == [("m1", "PC|IC")]


def test_the_served_description_has_every_route_and_parameter_and_no_other(site):
    paths = site.get("openapi.json")["paths"]
    served = {f"/api/{name}" for name in (*ENDPOINTS, "decide", "verdicts", "openapi.json")}
    assert set(paths) == served | {"/healthz", "/readyz", "/metrics"}
    for name in ENDPOINTS:
        parameters = paths[f"/api/{name}"]["get"]["parameters"]
        nonsense = dict.fromkeys([*(one["name"] for one in parameters), "other"], "1")
        assert re.findall(r"(\w+): Extra", site.get(name, 400, **nonsense)["error"]) == ["other"]
        missing = re.findall(r"(\w+): Field required", site.get(name, 400, other=1)["error"])
        assert missing == [one["name"] for one in parameters if one["required"]]


def test_the_manual_covers_every_endpoint_and_no_other():
    manual = (Path(__file__).parents[3] / "docs" / "api.md").read_text()
    named = set(re.findall(r"/api/(\w+)", manual))
    assert named == {*ENDPOINTS, "decide", "verdicts", "openapi"}


def test_a_message_to_oneself_is_listed_and_counted_once(serve):
    site = serve()
    site.feed(letter("ann", "ann", time=NOON), letter("bo", "ann", time=NOON + 1))
    page = site.get("decisions", node="ann")
    assert (seconds(page), page["total"]) == ([1, 0], 2)
    assert site.get("decisions", node="ann", before=2**40)["total"] == 2
