"""What the commands show a person: text that cannot steer the terminal, and progress."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

_SECONDS_BETWEEN_LINES = 10


def printable(text: str) -> str:
    r"""Spell out control characters, so that a user's text stays text on a terminal.

    >>> print(printable("名前\x1b[2J"))
    名前\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class Report(Protocol):
    """Says what is being done and, where it can be counted, how far it has come."""

    def __call__(self, step: str, done: int = 0, total: int | None = None) -> None: ...


def unreported(step: str, done: int = 0, total: int | None = None) -> None:
    """The report of work that nobody watches."""


@contextmanager
def progress() -> Iterator[Report]:
    """Show long work on standard error: a bar on a terminal, else a line every ten seconds."""
    if sys.stderr.isatty():
        with _bar() as report:
            yield report
        return
    last_line = time.monotonic()

    def write_line(step: str, done: int = 0, total: int | None = None) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            print(printable(step), _count(done, total), file=sys.stderr)

    yield write_line


@contextmanager
def _bar() -> Iterator[Report]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    words = TextColumn("{task.description}", markup=False)
    columns = SpinnerColumn(), words, BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=None)

        def move(step: str, done: int = 0, total: int | None = None) -> None:
            bar.tasks[task].total = total  # ``update`` takes None to mean "as it was".
            bar.update(task, description=f"{printable(step)} {_count(done, total)}", completed=done)

        yield move


def _count(done: int, total: int | None) -> str:
    return f"{done:,} of {total:,}" if total else f"{done:,}" if done else ""
