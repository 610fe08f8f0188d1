import base64
import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pytest import approx

from engine.belief import MESSAGES
from stream_app.events.records import DeadLetter
from stream_app.events.times import parse_time
from tests.support.events import Stage, message, records

READER = Stage().reader
TEN_O_CLOCK = 1_798_797_600_000_000


def read(*events, reader=READER):
    messages, dead = reader.messages(records(*events))
    assert not dead
    return messages


@pytest.mark.parametrize(
    "time",
    [
        "2027-01-01T10:00:00Z",
        "2027-01-01 10:00:00",
        "2027-01-01T11:00+01:00",
        "20270101T100000",
        "1798797600",
        1798797600,
        1798797600.0,
        1798797600_000,
        1798797600_000_000,
        1798797600_000_000_000,
    ],
)
def test_every_spelling_of_a_time_gives_the_same_moment_alone_or_among_others(time):
    assert parse_time(time) == read(message(time)).time[0] == TEN_O_CLOCK
    assert read(message(time), message(5), message("1970-01-02")).time[0] == TEN_O_CLOCK


def test_an_event_without_a_time_has_that_of_its_record():
    messages, _ = READER.messages(records(message(None), message(3), timestamp=7))
    assert messages.time.tolist() == [7_000_000, 3_000_000]


def test_ids_are_text_and_a_list_of_receivers_is_one_message_to_each():
    messages = read(message(sender=7, receiver=["007", 7, "7", 8.0], id=1), message(id=""))
    assert messages.sender == ["7", "7", "7", "ann"]
    assert messages.receiver == ["007", "7", "8", "bo"]
    assert messages.id == ["1", "1", "1", None]


@pytest.mark.parametrize(
    ("evidence", "mass"),
    [
        ({}, {"*": 1}),
        (
            {"mass": {"pc": 0.25, "ic | PC": 0.5, "PC": 0.125}},
            {"PC": 0.375, "PC|IC": 0.5, "*": 0.125},
        ),
        ({"mass": {"PC": 0.51, "*": 0.51}}, {"PC": 0.5, "*": 0.5}),
        ({"mass": {"PC": 1}}, {"PC": 0.999999, "*": 1e-6}),
        ({"label": "PC|IC"}, {"PC|IC": 0.8, "*": 0.2}),
        ({"label": "ic", "confidence": 0.3}, {"IC": 0.3, "*": 0.7}),
        ({"score": 0.75}, {"PC|IC": 0.675, "PNC|INC": 0.225, "*": 0.1}),
        ({"score": 1, "label": "PNC"}, {"∅": 0.72, "PC|IC": 0.18, "PNC": 0.08, "*": 0.02}),
        ({"mass": None, "label": None, "score": None, "text": "unread"}, {"*": 1}),
    ],
)
def test_each_kind_of_evidence_gives_its_mass_alone_or_among_others(evidence, mass):
    for others in [], [message(score=0.1), message(label="PC", mass={"IC": 0.2})]:
        assert read(message(**evidence), *others).mass.row(MESSAGES, 0).to_dict() == approx(mass)


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"hello", "not JSON"),
        (b"", "not JSON"),
        (b'{"sender": "\xff"}', "Invalid UTF-8"),
        (b"[]", "not a JSON object"),
        (b"null", "not a JSON object"),
        (None, "no value"),
        (b'{"x":' + b"[" * 100_000, "nested too deeply"),
        (b" " * 1_100_000, "limit is 1 MB"),
        ({"sender": "ann"}, "receiver is missing"),
        (message(sender=""), "sender is missing"),
        (message(sender=True), "sender must be text or a whole number"),
        (message(receiver=[]), "receiver is missing"),
        (message(receiver=["bo", None]), "receiver lists an empty id"),
        (message(receiver=list(range(10_001))), "limit is 10,000"),
        (message(subject="é" * 257), "subject has 514 bytes, and the limit is 512"),
        (message("yesterday"), "time must be an ISO 8601 time"),
        (message("9999-12-31T00:00:00Z"), "before the year 5138"),
        (message(10**400), "time must be"),
        (message(mass={"PC": -0.5}), "mass of 'PC' must be a number from 0 to 1, not -0.5"),
        (message(mass={"PC": "a lot"}), "mass of 'PC' must be a number"),
        (message(mass={"PC": 1, "IC": 0.5}), "mass sums to 1.5"),
        (message(mass={"spam": 0.5}), "mass names 'spam', but may name only PC, PNC, IC, INC"),
        (message(mass=[0.5]), "mass must be an object"),
        (message(label="spam"), "label names 'spam'"),
        (message(label="PC", confidence=80), "confidence must be from 0 to 1, not 80"),
        (message(score=-1), "score must be from 0 to 1"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_message_is_a_dead_letter_that_costs_its_batch_nothing(bad, reason):
    batch = records(message(id="a", label="PC"), bad, message(id="b", mass={"IC": 0.5}))
    messages, (letter,) = READER.messages(batch)
    assert messages.id == ["a", "b"]
    assert messages.mass.row(MESSAGES, 1).to_dict() == {"IC": 0.5, "*": 0.5}
    assert reason in letter.reason
    assert (letter.origin, letter.original) == ({"line": 1}, batch.values[1])


def test_evidence_tells_a_field_left_out_from_one_that_is_cleared():
    ends = {"source": "a", "target": "b"}
    changes = [{"weight": 2}, {"mass": None}, {"weight": None}, {"deleted": True}, {"weight": -4}]
    edges, (letter,) = READER.edges(records(*(ends | change for change in changes)))
    assert edges.weight.tolist() == approx([2, float("nan"), 1, float("nan")], nan_ok=True)
    assert edges.sets_mass.tolist() == [False, True, False, False]
    assert edges.deleted.tolist() == [False, False, False, True]
    assert letter.reason == "weight must be from 0 to 1e+15, not -4"


def test_the_65th_attribute_is_refused_and_a_bad_record_adds_none():
    nodes, dead = Stage().reader.nodes(
        records(
            {"node": "a", "attributes": {"stray": 1}, "mass": {"Robot": 1}},
            {"node": "b", "attributes": {f"a{i}": i for i in range(64)}},
            {"node": "c", "attributes": {"a0": None, "one more": 1}},
            {"node": "d", "attributes": {"a0": None, "a1": "High"}},
            {"node": "e", "attributes": None},
            {"node": "f"},
        )
    )
    assert [letter.origin["line"] for letter in dead] == [0, 2]
    assert "limit of 64" in dead[1].reason
    assert nodes.attributes[1:] == [{"a0": None, "a1": "High"}, None, {}]


def test_fields_are_found_by_dotted_paths_through_objects_nulls_and_lists():
    paths = {"sender": "author.id", "receiver": "to.user.id", "score": "ml.p-spam", "label": ""}
    reader = Stage(fields={"messages": paths}).reader
    one = {"author": {"id": 1}, "to": {"user": {"id": 2}}, "ml": {"p-spam": 1}, "label": "urgent"}
    many = {"author": {"id": 1}, "to": [{"user": {"id": 3}}, {"user": {"id": 4}}], "ml": None}
    assert read(one, reader=reader).mass.row(MESSAGES, 0)["PC|IC"] == 0.9
    messages, (letter,) = reader.messages(records(one, many, {"to": {"user": {"id": 2}}}))
    assert messages.receiver == ["2", "3", "4"]
    assert letter.reason == "author.id is missing"


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
likely = st.sampled_from(["PC", "*", "Person", "Family", 0.5, 1, 1e308, "2027-01-01", "High"])
values = st.recursive(
    scalars | likely,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["PC", "*", "Person", "Family", ""]), inner, max_size=3)
    ),
    max_leaves=5,
)
OPTIONAL = "id time subject mass label confidence score weight deleted attributes"
ENDS = {"sender": "a", "receiver": "b", "source": "a", "target": "b", "node": "a"}
events = st.dictionaries(st.sampled_from([*OPTIONAL.split(), *ENDS]), values, max_size=3)


@settings(max_examples=150)
@example([ENDS | {"label": "PC"}, ENDS | {"confidence": []}])
@given(st.lists(events.map(lambda changes: ENDS | changes) | st.binary(max_size=9), max_size=6))
@pytest.mark.filterwarnings("error")
def test_any_record_is_read_or_refused_and_its_neighbours_make_no_difference(batch):
    together, apart = Stage(), Stage()
    decided = together.decide(*batch)
    refused, singly = [], []
    for event in batch:
        singly += apart.decide(event)
        refused += [letter.reason for letter in apart.dead]
        assert len(apart.dead) + len(apart.outcome.decisions) + apart.outcome.duplicates >= 1
    assert decided == singly
    assert [letter.reason for letter in together.dead] == refused
    for read_evidence in together.reader.nodes, together.reader.edges:
        evidence, dead = read_evidence(records(*batch))
        together.network.learn(evidence)
        assert len(evidence) + len(dead) == len(batch)


@pytest.mark.parametrize(
    "original", [b"\xff" * 900_000, b"\x01" * 900_000, b'"' * 900_000], ids=len
)
def test_a_dead_letter_fits_a_kafka_record_whatever_the_original(original):
    encoded = DeadLetter("bad", {"line": 1}, original).encode()
    letter = json.loads(encoded)
    assert len(encoded) < 900_000
    assert letter["truncated"]
    assert base64.b64decode(letter["original"]) == original[: 512 * 1024]


@pytest.mark.parametrize(
    "values",
    [
        [b'{"sender": "a", "receiver": "b"}{"sender": "a", "receiver": "c", "x": [{}', b"{}]}"],
        [b'{"sender": "a", "receiver": "b"}{"sender": "a", "receiver": "c", "x": "}', b'{"}'],
        [b'{"sender": "a", "receiver": "b"}\n{"sender": "a", "receiver": "}', b'{"}'],
        [b'{"sender": "a", "receiver": "b"} {"sender": "a", "receiver": "c"}', b"{}"],
    ],
)
def test_records_that_are_json_only_together_are_dead_letters(values):
    messages, dead = READER.messages(records(*values))
    assert (len(messages), [letter.original for letter in dead]) == (0, values)
