"""From a table of labelled texts to a model file, and a report of how good the model is."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from engine.arrays import Bytes
from engine.belief import Frame
from engine.text.grams import MAX_CHARACTERS
from engine.text.quality import quality
from engine.text.training import FEWEST_EXAMPLES, Training, train
from stream_app.errors import ServiceError, UsageError
from stream_app.files.labels import Labels
from stream_app.files.options import FileOptions
from stream_app.files.tables import read_columns
from stream_app.settings import Settings
from stream_app.terminal import printable, progress

MAX_TRAINING_CHARACTERS = 15_000_000
"""A larger collection is sampled, which bounds the memory and time that training takes."""
FEW_EXAMPLES = 30


@dataclass(frozen=True, slots=True)
class Examples:
    texts: list[str]
    labels: Bytes
    left_out: Counter[str]
    """How many rows are not among them, by reason."""

    def sampled(self, characters: int) -> Self:
        """About this much text, with the labels in proportion and the rare ones whole."""
        share = characters / sum(min(len(text), MAX_CHARACTERS) for text in self.texts)
        if share >= 1:
            return self
        random, kept = np.random.default_rng(0), []
        for label in np.unique(self.labels):
            rows = random.permutation(np.flatnonzero(self.labels == label))
            kept += rows[: max(math.ceil(share * len(rows)), FEW_EXAMPLES)].tolist()
        past = Counter(
            {f"past the limit of {characters:,} characters": len(self.texts) - len(kept)}
        )
        return type(self)([self.texts[i] for i in kept], self.labels[kept], self.left_out + past)


def train_on_file(
    file: Path, out: Path, meanings: Mapping[str, str], options: FileOptions, settings: Settings
) -> None:
    if out.exists() and file.exists() and out.samefile(file):
        raise UsageError(f"--out {out} would overwrite the texts")
    frame = Frame(settings.belief.frames.messages)
    examples = read_examples(file, meanings, options, frame).sampled(MAX_TRAINING_CHARACTERS)
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress() as report:
        training = train(
            examples.texts,
            examples.labels,
            frame.classes,
            progress=lambda done, total: report("Fitting model", done + 1, total),
        )
    training.model.save(out)
    _report(examples, training, frame, out)


def read_examples(
    file: Path, meanings: Mapping[str, str], options: FileOptions, frame: Frame
) -> Examples:
    """The distinct labelled texts. A repeat would be tested on a model that has seen it."""
    known = Labels(frame, meanings)
    examples: dict[tuple[str, int], str] = {}
    left_out: Counter[str] = Counter()
    lines, columns = read_columns(file, ("label", "text"), options)
    for line, label, text in zip(lines, *columns, strict=True):
        words = " ".join(text.casefold().split())
        if not (label and words):
            left_out["without a text or label"] += 1
            continue
        mask = known.mask(label, file, line)
        if (words, mask) in examples:
            left_out["repeated"] += 1
        examples.setdefault((words, mask), text)
    labels = [mask for _, mask in examples]
    _check_enough(file, Counter(map(frame.name, labels)))
    return Examples(list(examples.values()), np.array(labels, np.uint8), left_out)


def _check_enough(file: Path, texts: Counter[str]) -> None:
    if len(texts) < 2 or min(texts.values()) < FEWEST_EXAMPLES:
        found = ", ".join(f"{count:,} of {label}" for label, count in texts.items()) or "none"
        raise ServiceError(
            f"{file}: training needs two labels or more, and at least {FEWEST_EXAMPLES} "
            f"different texts of each; it has {found}"
        )


def _report(examples: Examples, training: Training, frame: Frame, out: Path) -> None:
    found, sizes = quality(training.held_out, training.truth), np.bincount(training.truth)
    table = Table("label", box=None, pad_edge=False)
    for heading in "texts", "precision", "recall", "F1":
        table.add_column(heading, justify="right")
    for row, label in enumerate(training.model.labels.tolist()):
        figures = (f"{column[row]:.3f}" for column in (found.precision, found.recall, found.f1))
        table.add_row(Text(frame.name(label)), f"{sizes[row]:,}", *figures)

    say = Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in examples.left_out.items())
    say(f"Learned from {sizes.sum():,} texts." + (f" Left out: {reasons}." if reasons else ""))
    say("\nOn held-out texts (each judged by a model that never saw it):", table, sep="\n")
    say(f"\nCalibration error: {found.calibration_error:.3f}")
    say(f"Too unfamiliar to judge, and so left to the network: {found.undecided:.1%}")
    if sizes.min() < FEW_EXAMPLES:
        say(f"A label has fewer than {FEW_EXAMPLES} texts, so these figures are rough.")
    say(f"\nWrote the model. Use it with --set text.model={printable(str(out))}")
