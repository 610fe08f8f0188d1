"""The text model on held-out SMS messages, judged by ``replay``, and the cost of ``train``.

The SMS Spam Collection is by Almeida, Gómez Hidalgo and Yamakami (2011).
"""

from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from benchmarks.harness.commands import Cost, cost_of, report_costs
from benchmarks.harness.report import Timing, cpu_seconds, table
from benchmarks.inputs.data import folder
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

    sizes = () if quick else (20_000, 200_000)
    costs = {("texts", size): _training_cost([*texts], [*labels], size) for size in sizes}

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
    } | (report_costs("train", costs) if costs else {})


def _ours(texts: list[str], labels: list[str], unseen: list[str]) -> Judged:
    with TemporaryDirectory() as temporary:
        examples, messages, model, out = (
            Path(temporary, name) for name in ("examples.jsonl", "messages.jsonl", "model", "out")
        )
        _write(examples, [{"text": t, "label": x} for t, x in zip(texts, labels, strict=True)])
        ends = {"sender": "sender", "receiver": "receiver"}
        _write(messages, [{"id": row, "text": text, **ends} for row, text in enumerate(unseen)])
        _train(examples, model)
        with_model = "--set", f"text.model={model}"
        cost_of("replay", messages, "--out", out, *with_model, prints="\n0 dead letters")
        decisions = [*map(orjson.loads, (out / "decisions.jsonl").read_bytes().splitlines())]
        loaded = TextModel.load(model)
    decisions.sort(key=lambda decision: int(decision["id"]))
    return Judged(
        np.array([decision["decision"] == "PC|IC" for decision in decisions]),
        np.array([decision["betp"]["PC"] + decision["betp"]["IC"] for decision in decisions]),
        len(unseen) / cpu_seconds(lambda: loaded.masses(unseen), 5)[0].median,
    )


def _training_cost(texts: list[str], labels: list[str], count: int) -> Cost:
    """Made-up texts: five words of the label's own, and nine of ham. They are hard to separate."""
    words: dict[str, list[str]] = {"spam": [], "ham": []}
    for text, label in zip(texts, labels, strict=True):
        words[label] += text.split()
    random = Random(0)
    with TemporaryDirectory() as folder:
        with (examples := Path(folder, "examples.tsv")).open("w", encoding="utf-8") as file:
            for label in random.choices(["spam", "ham"], [1, 4], k=count):
                said = random.choices(words[label], k=5) + random.choices(words["ham"], k=9)
                file.write(f"{label}\t{' '.join(said)}\n")
        return _train(examples, Path(folder, "model"))


def _train(examples: Path, model: Path) -> Cost:
    meanings = "--labels", "spam=PC|IC,ham=PNC|INC"
    return cost_of("train", examples, "--out", model, *meanings, prints="Wrote the model")


def _peer(texts: list[str], labels: list[str], unseen: list[str]) -> Judged:
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    model = make_pipeline(grams, LogisticRegression(C=100)).fit(texts, labels)
    seconds, probabilities = cpu_seconds(lambda: model.predict_proba(unseen)[:, 1], 5)
    return Judged(probabilities > 0.5, probabilities, len(unseen) / seconds.median)


def _write(path: Path, rows: list[dict[str, object]]) -> None:
    path.write_bytes(b"\n".join(map(orjson.dumps, rows)))
