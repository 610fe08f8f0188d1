"""What the settings under ``fields`` add, and the records that are not plain events."""

import pytest
from pydantic import ValidationError

from stream_app.events.keys import KEY_FIELDS, key_of
from stream_app.events.records import Kind
from stream_app.settings import Settings
from tests.support.events import Stage, message, records


def tombstones(*keys):
    plain = records(*[None] * len(keys))
    return type(plain)(plain.values, plain.timestamps, plain.origin, keys)


def test_named_fields_are_copied_to_the_decision_of_each_receiver():
    stage = Stage(fields={"copied": ["url", "device.id", "tags.name"]})
    given = {"url": 'a"\nb', "device": {"id": 7, "secret": 1}, "tags": [{"name": "x"}, {}]}
    decided = stage.decide(
        message(receiver=["bo", "cy"], **given), message(), message(url="u" * 5000)
    )
    copied = {"url": 'a"\nb', "device.id": 7, "tags.name": ["x", None]}
    assert [each["fields"] for each in decided] == [copied, copied, dict.fromkeys(copied)]
    assert [letter.reason for letter in stage.dead] == [
        "fields.copied take more than their limit of 4 KB"
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"copied": ["text"]}, "must not name the text"),
        ({"copied": ["post"], "messages": {"text": "post.body"}}, "one by one"),
        ({"copied": [""]}, "not a dotted path"),
        ({"patterns": {"id": "no group"}}, "one group"),
    ],
)
def test_fields_that_cannot_be_followed_are_refused(fields, reason):
    with pytest.raises(ValidationError, match=reason):
        Settings(fields=fields)


def test_a_public_post_is_decided_only_where_a_setting_admits_it():
    posts = {"sender": "ann", "score": 0.9}, {"sender": "cy", "receiver": [], "score": 0.1}
    stage = Stage()
    assert stage.decide(*posts) == [] and "fields.public_posts" in stage.dead[0].reason
    decided = Stage(fields={"public_posts": True}).decide(*posts)
    assert [(each["receiver"], each["fused"]["messages"]) for each in decided] == [(None, 1)] * 2


def test_other_kinds_of_record_are_passed_over_and_an_id_is_cut_from_its_text():
    stage = Stage(fields={"where": {"op": "create"}, "patterns": {"receiver": "^at://([^/]+)"}})
    creates = [message(op="create", receiver=to) for to in ("at://bo/post/1", "bo")]
    decided = stage.decide(*(events := [*creates, {"op": "delete"}, b"{"]))
    skipped = len(stage.reader.traced_messages(records(*events))[2].skipped)
    assert ([each["receiver"] for each in decided], skipped) == (["bo"], 1)
    assert [letter.origin["line"] for letter in stage.dead] == [1, 3]


def test_a_score_that_rounding_left_past_one_is_one():
    stage = Stage()
    rounded, exact = stage.decide(message(score=1.0000001), message(score=1), message(score=1.001))
    assert rounded["betp"] == exact["betp"]
    assert stage.dead[0].reason == "score must be from 0 to 1, not 1.001"


@pytest.mark.parametrize("others", [["cy"], [7], [None]])
def test_ids_that_look_the_same_are_the_same(others):
    spellings = ["Zo\u00eb", "Zoe\u0308", " Zo\u00eb\t", *others]
    decided = Stage().decide(*(message(subject=name) for name in spellings))
    assert [each["subject"] for each in decided[:3]] == ["Zo\u00eb"] * 3


def test_a_tombstone_deletes_what_its_key_names():
    reader = Stage(fields={"attributes": {"node": "user.id", "deleted": ""}}).reader
    keys = b"ann", b'"bo"', b'{"user": {"id": 7}}', key_of(["[odd"]), None, b"\0\0\0\0\1x"
    nodes, dead = reader.nodes(tombstones(*keys))
    assert nodes.node == ["ann", "bo", "7", "[odd"] and nodes.deleted.all()
    assert [letter.reason for letter in dead] == ["the key of a tombstone must name its node"] * 2

    edges, (letter,) = reader.edges(tombstones(key_of(["ann", "bo"]), b"ann"))
    assert (edges.source, edges.target, edges.deleted.tolist()) == (["ann"], ["bo"], [True])
    assert b'"key":"ann"' in letter.encode()

    verdicts, _ = reader.verdicts(tombstones(key_of(KEY_FIELDS[Kind.VERDICTS])))
    assert (verdicts.id, verdicts.label.tolist()) == (["verdict_on"], [0b1111])


def test_a_verdict_names_a_set_for_each_receiver_and_a_bad_one_is_a_dead_letter():
    good = message(3, verdict_on=7, receiver=["bo", "cy"], label="pc | ic", sampled=True)
    bad = [good | change for change in ({"label": None}, {"label": "junk"}, {"verdict_on": ""})]
    verdicts, dead = Stage().reader.verdicts(records(*bad, good))
    assert (verdicts.id, verdicts.receiver) == (["7", "7"], ["bo", "cy"])
    assert (verdicts.label.tolist(), verdicts.sampled.all()) == ([0b0101] * 2, True)
    assert [letter.reason.split(",")[0] for letter in dead] == [
        "label is missing",
        "label names 'junk'",
        "verdict_on is missing",
    ]


def test_an_erased_node_is_also_deleted():
    nodes, _ = Stage().reader.nodes(records({"node": "ann", "erase": True}, {"node": "bo"}))
    assert nodes.erased.tolist() == nodes.deleted.tolist() == [True, False]
