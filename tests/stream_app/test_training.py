import csv
import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner

from engine.text import TextModel
from stream_app.cli import main
from stream_app.training import Examples
from tests.support.texts import phrases

LABELS = "--labels", "spam=PC|IC,ham=PNC|INC"


def command(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write(path, rows, header=("text", "label")):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def labelled(**labels):
    return [(text, label) for kind, label in labels.items() for text in phrases(kind, 40)]


@pytest.fixture
def texts(tmp_path):
    return write(tmp_path / "texts.csv", labelled(spam="Spam", ham=" ham"))


@pytest.fixture
def model(tmp_path):
    return tmp_path / "models" / "text.model"


def test_text_decides_a_message_and_unfamiliar_text_leaves_it_to_the_network(
    texts, model, tmp_path
):
    assert command("train", texts, "--out", model, *LABELS).exit_code == 0
    said = [*phrases("spam", 1, 1), *phrases("ham", 1, 1), "", "Привет, как дела?"]
    events = [{"node": "ann", "mass": {"Person": 0.75}}]
    events += [{"source": "ann", "target": "bo", "mass": {"Friendly": 0.75}}]
    events += [{"sender": "cy", "receiver": "bo", "text": text} for text in said]
    events += [{"sender": "ann", "receiver": "bo", "text": said[-1]}]
    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    command("replay", file, "--out", tmp_path / "out", "--set", f"text.model={model}")
    written = (tmp_path / "out" / "decisions.jsonl").read_text()
    decisions = [json.loads(line) for line in written.splitlines()]
    assert [each["decision"] for each in decisions] == ["PC|IC", "PNC|INC", None, None, "PNC"]
    assert decisions[-1]["betp"]["PNC"] == 0.5625 + 0.4375 / 4
    assert said[0] not in written


def test_the_report_counts_what_was_left_out_and_judges_each_label(tmp_path, model):
    rows = labelled(spam="PC|IC", ham="pnc", work="INC")
    rows += [(rows[0][0].upper(), "IC|PC"), ("", "PNC"), ("no label", "")]
    report = command("train", write(tmp_path / "texts.csv", rows), "--out", model).output
    assert "Learned from 120 texts. Left out: 1 repeated, 2 without a text or label." in report
    for label in "PC|IC", "PNC", "INC":
        assert [label, "40", "1.000", "1.000", "1.000"] in map(str.split, report.splitlines())
    assert "Calibration error: 0.0" in report


def test_a_model_is_trained_for_the_users_own_classes_and_columns(tmp_path, model):
    rows = labelled(spam="junk", ham="fine")
    file = write(tmp_path / "posts.csv", rows, ("Body", "Verdict"))
    own = "--set", "belief.frames.messages=Fine,Junk", "--set", "belief.gamma.Family.Person=Fine"
    command("train", file, "--out", model, "--map", "text=Body,label=Verdict", *own)
    assert TextModel.load(model).classes == ("Fine", "Junk")


@pytest.mark.parametrize(
    ("labels", "status", "reason"),
    [
        ((), 1, "line 2: the label 'Spam' is not one of PC, PNC, IC, INC"),
        (("--labels", "spam=PC"), 1, "line 42: the label 'ham'"),
        (("--labels", "spam=Junk"), 2, "--labels spam: 'Junk' is not one of"),
        (("--labels", "spam=∅"), 2, "names no class"),
        (("--labels", "spam"), 2, "LABEL=CLASSES"),
        (("--labels", "spam=PC,ham=PC"), 1, "it has 80 of PC"),
    ],
)
def test_labels_that_cannot_be_learned_are_named(texts, model, labels, status, reason):
    result = command("train", texts, "--out", model, *labels)
    assert (result.exit_code, model.exists()) == (status, False)
    assert reason in result.output


def test_the_texts_are_never_overwritten(texts):
    before = texts.read_bytes()
    assert command("train", texts, "--out", texts, *LABELS).exit_code == 2
    assert texts.read_bytes() == before


def test_a_collection_past_the_limit_is_sampled_and_keeps_its_rare_label():
    labels = np.repeat(np.uint8([1, 2, 4]), [600, 390, 10])
    sample = Examples(["ten chars."] * 1000, labels, Counter()).sampled(5000)
    assert Counter(sample.labels.tolist()) == {1: 300, 2: 195, 4: 10}
    assert sample.left_out == {"past the limit of 5,000 characters": 495}


def test_the_sms_collection_is_read_whole_despite_its_stray_quotes(data, model):
    report = command("train", data / "sms-spam" / "messages.tsv", "--out", model, *LABELS).output
    assert "Learned from 5,159 texts. Left out: 415 repeated." in report
    foreign = ["Wir treffen uns morgen früh am Bahnhof", "Nos vemos mañana en la estación", "你好"]
    assert not TextModel.load(model).masses(foreign).counts.any()


def test_the_commands_of_the_manual_tell_spam_from_ham_and_pass_on_german(manual):
    for block in manual.blocks("docs/text.md"):
        manual.run(block)
    lines = (manual.folder / "results" / "decisions.jsonl").read_text().splitlines()
    assert [json.loads(line)["decision"] for line in lines] == ["PC|IC", "PNC|INC", None]
