"""An evaluation from start to end: tells groups from labels, and scores what they are about."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from engine.belief import Frame
from stream_app.errors import ServiceError, UsageError
from stream_app.evaluation.communities import score_communities
from stream_app.evaluation.decisions import score_decisions
from stream_app.evaluation.facts import Truth
from stream_app.evaluation.results import read_classes, read_decisions, read_members
from stream_app.evaluation.scores import Scores
from stream_app.evaluation.truth import read_truth
from stream_app.files.labels import Labels
from stream_app.files.options import FileOptions
from stream_app.replay.graph_file import load_graph


@dataclass(frozen=True, slots=True)
class Request:
    folder: Path
    truth: Path
    options: FileOptions
    layout: str | None = None
    snapshot: int | None = None
    meanings: Mapping[str, str] = field(default_factory=dict)
    """The classes that the user's own labels stand for."""


def run_evaluation(request: Request) -> Scores:
    if unknown := request.options.mapping.keys() - {"node", "group", "id", "label"}:
        raise UsageError(f"--map {min(unknown)}: the fields are node and group, or id and label")
    members = read_members(request.folder, request.snapshot)
    truth = read_truth(request.truth, request.layout, request.options, members.nodes)
    classes = read_classes(request.folder)

    if _is_about_messages(request, truth, classes):
        return _decisions(request, truth, classes)
    if any(key in members.nodes for key in truth.facts.keys):
        graph = load_graph(request.folder, members.snapshot, len(members.nodes))
        return score_communities(members, truth, graph)
    raise ServiceError(
        f"{request.truth}, read as {truth.reading}, names no node of the replay: it starts with "
        f"{truth.facts.keys[0][:60]!r}, and the replay with {[*members.nodes, 'none'][0][:60]!r}. "
        "If these are messages, say what their labels mean, as in --labels 'spam=PC|IC,ham=PNC|INC'"
    )


def _is_about_messages(request: Request, truth: Truth, classes: list[str]) -> bool:
    mapped = request.options.mapping
    if "group" in mapped:
        return False
    if request.meanings or "label" in mapped or _are_classes(truth, classes):
        return True
    # Ids of messages and of nodes are often both small numbers.
    ids = {*truth.facts.keys} if truth.of_messages else set()
    decisions = chain.from_iterable(read_decisions(request.folder))
    return bool(ids) and any(each.id in ids for each in decisions)


def _are_classes(truth: Truth, classes: list[str]) -> bool:
    """Whether most values name classes. Then the others are mistakes, to be pointed out."""
    if truth.exhaustive or not classes:
        return False
    frame, named = Frame(classes), 0
    for value, count in Counter(truth.facts.values).items():
        with suppress(ValueError):
            frame.mask(value)
            named += count
    return 2 * named > len(truth.facts.values)


def _decisions(request: Request, truth: Truth, classes: list[str]) -> Scores:
    if not classes:
        raise ServiceError(f"{request.folder} has no decisions to compare with labels")
    frame = Frame(classes)
    labels = _labels(request, truth, frame)
    scores = score_decisions(read_decisions(request.folder), labels, frame, truth.reading)
    if not scores.counts["compared"]:
        raise ServiceError(
            f"no decision has an id from {request.truth}, such as {truth.facts.keys[0][:60]!r}: "
            "labels are matched to messages by their id, so replay them with one"
        )
    return scores


def _labels(request: Request, truth: Truth, frame: Frame) -> dict[str, int]:
    known, labels = Labels(frame, request.meanings), dict[str, int]()
    for line, message, label in zip(*truth.facts, strict=True):
        mask = known.mask(label, request.truth, line)
        if labels.setdefault(message, mask) != mask:
            raise ServiceError(f"{request.truth}, line {line}: {message[:60]!r} has two labels")
    return labels
