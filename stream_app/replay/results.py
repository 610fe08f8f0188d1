"""The files that a replay writes."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise, repeat
from pathlib import Path
from typing import Self

import numpy as np

from stream_app.events.batches import Decisions
from stream_app.events.records import DeadLetter
from stream_app.events.writer import DecisionWriter
from stream_app.files.wording import moment
from stream_app.pipeline.monitor import Snapshot, Update
from stream_app.pipeline.monitor.communities import Communities
from stream_app.replay.graph_file import GRAPH_FILE
from stream_app.settings import Settings

FILES = (
    "decisions.jsonl",
    "communities.jsonl",
    "memberships.jsonl",
    "dead-letters.jsonl",
    "members.csv",
)
_MEMBER_COLUMNS = ("snapshot", "time", "node", "sugeno", "preference", "degrees")
_LETTERS_KEPT = 5


class Results:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.by_decision: Counter[int] = Counter()
        """How often each mask of classes was decided."""
        self.dead = 0
        self.first_letters: list[DeadLetter] = []
        self._writer = DecisionWriter(settings)

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        # It is written last, and an earlier run's must not be scored with these results.
        (self.folder / GRAPH_FILE).unlink(missing_ok=True)
        *records, members = (self.folder / name for name in FILES)
        with ExitStack() as files:
            self._decisions, self._communities, self._memberships, self._dead_letters = (
                files.enter_context(path.open("wb")) for path in records
            )
            self._members = csv.writer(
                files.enter_context(members.open("w", -1, "utf-8", newline=""))
            )
            self._members.writerow(_MEMBER_COLUMNS)
            self._files = files.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def write_decisions(self, decisions: Decisions) -> None:
        self._decisions.write(self._writer.lines(decisions))
        self.by_decision += Counter(dict(enumerate(np.bincount(decisions.decision).tolist())))

    def write_dead_letters(self, letters: list[DeadLetter]) -> None:
        self._dead_letters.writelines(letter.encode() + b"\n" for letter in letters)
        self.dead += len(letters)
        self.first_letters += letters[: _LETTERS_KEPT - len(self.first_letters)]

    def write_snapshot(self, update: Update) -> None:
        self._communities.writelines(record.value + b"\n" for record in update.communities)
        self._memberships.writelines(record.value + b"\n" for record in update.memberships)
        self._members.writerows(_members(update.snapshot))


def membership_cells(found: Communities) -> tuple[list[str], list[str]]:
    """For each node, the ids of its communities and its degrees in them, the strongest first."""
    cover = found.cover
    order = np.lexsort((cover.communities, -cover.degrees, cover.nodes))
    ids = [*map(found.ids.__getitem__, cover.communities[order].tolist())]
    degrees = [*map("{:g}".format, cover.degrees[order].round(6).tolist())]
    spans = [*pairwise(cover.offsets.tolist())]
    return [" ".join(ids[a:b]) for a, b in spans], [" ".join(degrees[a:b]) for a, b in spans]


def _members(snapshot: Snapshot) -> Iterable[tuple[object, ...]]:
    stamp = repeat(snapshot.number), repeat(moment(snapshot.time))
    sugeno, _ = membership_cells(snapshot.sugeno)
    preference = membership_cells(snapshot.preference)
    return zip(*stamp, _inert(snapshot.nodes), sugeno, *preference, strict=False)


def _inert(texts: Iterable[str]) -> Iterator[str]:
    """Puts an apostrophe before what a spreadsheet would run as a formula, and before another."""
    return (f"'{text}" if text.lstrip()[:1] in "=+-@'" else text for text in texts)
