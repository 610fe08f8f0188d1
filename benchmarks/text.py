"""The text model on held-out SMS messages, judged by ``replay``'s decisions.

The SMS Spam Collection is by Almeida, Gómez Hidalgo and Yamakami (2011).
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from benchmarks.data import folder
from benchmarks.report import Timing, cpu_seconds, table
from engine.arrays import Bools, Floats
from engine.text import TextModel
from engine.text.quality import calibration_error

FOLDS = 5


class Judged(NamedTuple):
    spam: Bools
    probability: Floats
    texts_per_cpu_second: float


def run(quick: bool) -> dict[str, object]:
    lines = (folder() / "sms-spam" / "messages.tsv").read_text(encoding="utf-8").split("\n")
    rows = (line.split("\t", 1) for line in lines if line)
    distinct = {" ".join(text.casefold().split()): (text, label) for label, text in rows}
    texts, labels = np.array(list(distinct.values()), object).T
    spam = labels == "spam"
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(texts, spam))
    splits = splits[: 2 if quick else FOLDS]
    truth = np.concatenate([spam[unseen] for _, unseen in splits])

    figures = {}
    shown = []
    for name, judge in ("beliefstream", _ours), ("scikit-learn, TF-IDF and logistic", _peer):
        folds = [judge([*texts[seen]], [*labels[seen]], [*texts[held]]) for seen, held in splits]
        said, probability = (np.concatenate([fold[k] for fold in folds]) for k in (0, 1))
        precision, recall, f1, _ = precision_recall_fscore_support(truth, said, average="binary")
        error = calibration_error(probability, truth)
        speed = Timing([fold.texts_per_cpu_second for fold in folds])
        shown.append([name, precision, recall, f1, error, speed])
        figures[judge] = f1, error, speed.median
    shown.append(["target", "", "", "≥ 0.95", "≤ 0.03", "≥ 25,000"])
    columns = "", "precision", "recall", "F1", "calibration error", "texts a CPU-second"
    table(f"Spam among {len(truth):,} held-out texts", columns, shown)
    f1, error, rate = figures[_ours]
    return {
        "f1": round(f1, 4),
        "calibration_error": round(error, 4),
        "texts_per_cpu_second": round(rate),
        "ratios": {"scikit-learn": round(rate / figures[_peer][2], 2)},
    }


def _ours(texts: list[str], labels: list[str], unseen: list[str]) -> Judged:
    with TemporaryDirectory() as temporary:
        examples, messages, model, out = (
            Path(temporary, name) for name in ("examples.jsonl", "messages.jsonl", "model", "out")
        )
        _write(examples, [{"text": t, "label": x} for t, x in zip(texts, labels, strict=True)])
        ends = {"sender": "sender", "receiver": "receiver"}
        _write(messages, [{"id": row, "text": text, **ends} for row, text in enumerate(unseen)])
        _command("train", examples, "--out", model, "--labels", "spam=PC|IC,ham=PNC|INC")
        _command("replay", messages, "--out", out, "--set", f"text.model={model}")
        decisions = [*map(orjson.loads, (out / "decisions.jsonl").read_bytes().splitlines())]
        loaded = TextModel.load(model)
    decisions.sort(key=lambda decision: int(decision["id"]))
    return Judged(
        np.array([decision["decision"] == "PC|IC" for decision in decisions]),
        np.array([decision["betp"]["PC"] + decision["betp"]["IC"] for decision in decisions]),
        len(unseen) / cpu_seconds(lambda: loaded.masses(unseen), 5)[0].median,
    )


def _peer(texts: list[str], labels: list[str], unseen: list[str]) -> Judged:
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(grams, LogisticRegression(C=100)).fit(texts, labels)
    seconds, probabilities = cpu_seconds(lambda: model.predict_proba(unseen)[:, 1], 5)
    return Judged(probabilities > 0.5, probabilities, len(unseen) / seconds.median)


def _write(path: Path, rows: list[dict[str, object]]) -> None:
    path.write_bytes(b"\n".join(map(orjson.dumps, rows)))


def _command(*arguments: object) -> None:
    command = [sys.executable, "-m", "stream_app", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
