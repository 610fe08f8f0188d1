"""Runs ``beliefstream replay`` in this process, and reads what it wrote."""

import csv
import gc
import json
import logging
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from stream_app.cli import main


@dataclass(frozen=True)
class Replayed:
    status: int
    output: str
    folder: Path

    def records(self, name):
        with (self.folder / f"{name}.jsonl").open("rb") as lines:
            return [json.loads(line) for line in lines]

    @property
    def decisions(self):
        return self.records("decisions")

    @property
    def dead_letters(self):
        return self.records("dead-letters")

    @property
    def members(self):
        with (self.folder / "members.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def replay(tmp_path):
    """``replay(*arguments, status=0, stdin=None)`` checks the exit status and gives the results."""
    runs = count()

    def run(*arguments, status=0, stdin=None):
        folder = tmp_path / f"results-{next(runs)}"
        call = ["replay", *map(str, arguments), "--out", str(folder)]
        result = CliRunner().invoke(main, call, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return Replayed(result.exit_code, result.output, folder)

    # The command sets these for its whole process.
    thresholds, handlers, level = gc.get_threshold(), logging.root.handlers[:], logging.root.level
    yield run
    gc.set_threshold(*thresholds)
    logging.root.handlers[:] = handlers
    logging.root.setLevel(level)


@pytest.fixture
def saved(tmp_path):
    """``saved(name, content)`` writes text, bytes or a list of events, and gives the path."""

    def save(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(event) + "\n" for event in content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
