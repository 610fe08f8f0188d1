"""The files that a replay writes."""

import csv
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np

from stream_app.events.batches import Action, Decisions
from stream_app.events.records import DeadLetter
from stream_app.events.writer import DecisionWriter
from stream_app.pipeline.monitor import Update
from stream_app.pipeline.reviews import ReviewWriter
from stream_app.replay.graph_file import GRAPH_FILE
from stream_app.replay.members import COLUMNS, member_rows
from stream_app.settings import Settings

FILES = (
    "decisions.jsonl",
    "reviews.jsonl",
    "communities.jsonl",
    "memberships.jsonl",
    "dead-letters.jsonl",
    "members.csv",
)
HISTORY = "history"
_LETTERS_KEPT = 5


class Results:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.by_decision: Counter[int] = Counter()
        """How often each mask of classes was decided."""
        self.by_action = np.zeros(len(Action), np.int64)
        self.dead = 0
        self.first_letters: list[DeadLetter] = []
        self._writer = DecisionWriter(settings)
        self._review_writer = ReviewWriter(settings)

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        # It is written last, and an earlier run's must not be scored with these results.
        (self.folder / GRAPH_FILE).unlink(missing_ok=True)
        *records, members = (self.folder / name for name in FILES)
        with ExitStack() as files:
            self._decisions, self._reviews, self._communities, self._memberships, self._dead = (
                files.enter_context(path.open("wb")) for path in records
            )
            table = files.enter_context(members.open("w", encoding="utf-8", newline=""))
            self._members = csv.writer(table)
            self._members.writerow(COLUMNS)
            self._files = files.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def write_decisions(self, decisions: Decisions) -> None:
        self._decisions.write(self._writer.lines(decisions))
        self._reviews.write(self._review_writer.lines(decisions))
        self.by_action += np.bincount(decisions.action, minlength=len(Action))
        self.by_decision += Counter(dict(enumerate(np.bincount(decisions.decision).tolist())))

    def write_dead_letters(self, letters: list[DeadLetter]) -> None:
        self._dead.writelines(letter.encode() + b"\n" for letter in letters)
        self.dead += len(letters)
        self.first_letters += letters[: _LETTERS_KEPT - len(self.first_letters)]

    def write_snapshot(self, update: Update) -> None:
        self._communities.writelines(record.value + b"\n" for record in update.communities)
        self._memberships.writelines(record.value + b"\n" for record in update.each_membership())
        self._members.writerows(member_rows(update.snapshot))
