"""Scores decisions against known labels. A label, like a decision, is a set of classes."""

from collections import Counter
from collections.abc import Iterable, Mapping

from engine.belief import Frame
from stream_app.evaluation.results import Decision
from stream_app.evaluation.scores import Figures, Scores
from stream_app.files.wording import counted

STAGES = ("content", "decision", "fused")
"""The message alone, with its sender and link, and with its receiver's other messages."""
TITLES = {
    "accuracy": "right",
    "tied": "tied with a wrong class",
    "wrong": "wrong",
    "undecided": "undecided",
}


def score_decisions(
    decisions: Iterable[list[Decision]], labels: Mapping[str, int], frame: Frame, reading: str
) -> Scores:
    """``labels`` gives each message's id its mask of classes."""
    outcomes: Counter[tuple[int | None, tuple[str | None, ...]]] = Counter()
    absent = {*labels}
    for block in decisions:
        ids = [each.id or "" for each in block]
        absent.difference_update(ids)
        # A late message is decided alone.
        stages = [(each.content, each.decision, (each.fused or each).decision) for each in block]
        outcomes.update(zip(map(labels.get, ids), stages, strict=True))
    labelled = [(label, names, count) for (label, names), count in outcomes.items() if label]

    columns, titles = {}, dict(TITLES)
    for place, stage in enumerate(STAGES):
        confusion: Counter[tuple[int, int]] = Counter()
        for label, names, count in labelled:
            confusion[label, frame.mask(name) if (name := names[place]) else 0] += count
        columns[stage] = _overall(confusion)
        for label in sorted({label for label, _ in confusion}):
            for measure, figure in _of_label(confusion, label).items():
                key = f"{frame.name(label)}_{measure}"
                columns[stage][key], titles[key] = figure, f"{frame.name(label)} {measure}"

    compared = sum(count for _, _, count in labelled)
    notes = [
        f"Truth: {reading}, {counted(len(labels), 'labelled message')}",
        f"{compared:,} of {counted(outcomes.total(), 'decision')} have a label",
    ]
    if absent:
        missed = counted(len(absent), "message")
        notes.append(f"Without a decision, and left out: {missed} of the truth")
    return Scores(notes, {"compared": compared, "absent": len(absent)}, columns, titles)


def _overall(confusion: Counter[tuple[int, int]]) -> Figures:
    counts = dict.fromkeys(TITLES, 0)
    for (label, decided), count in confusion.items():
        if _within(decided, label):
            counts["accuracy"] += count
        elif decided:
            counts["tied" if decided & label else "wrong"] += count
        else:
            counts["undecided"] += count
    return {name: count / max(confusion.total(), 1) for name, count in counts.items()}


def _of_label(confusion: Counter[tuple[int, int]], label: int) -> dict[str, float]:
    claims = {pair: count for pair, count in confusion.items() if _within(pair[1], label)}
    right = sum(count for (true, _), count in claims.items() if true == label)
    actual = sum(count for (true, _), count in confusion.items() if true == label)
    claimed = sum(claims.values())
    return {
        "precision": right / max(claimed, 1),
        "recall": right / actual,
        "F1": 2 * right / (claimed + actual),
    }


def _within(decided: int, label: int) -> bool:
    return decided != 0 and decided & ~label == 0
