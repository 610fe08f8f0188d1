"""``beliefstream send``: publishes files to the input topics."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_app.cli.options import FILE, with_broker, with_file_options
from stream_app.errors import ServiceError
from stream_app.terminal import printable, progress

if TYPE_CHECKING:
    from stream_app.events.records import DeadLetter
    from stream_app.files.options import FileOptions
    from stream_app.settings import Settings

_DEAD_LETTERS_SHOWN = 5


@click.command()
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@with_file_options
@with_broker
def send(files: tuple[Path, ...], options: "FileOptions", settings: "Settings") -> None:
    """Publish files to the input topics, in time order.

    FILE is anything that replay reads, or - for standard input. Missing input topics are made.
    Rows that cannot be read go to the dead letters' topic.
    """
    from stream_app.broker.clients.send import Publisher
    from stream_app.broker.plumbing.topics import INPUTS
    from stream_app.files.timeline import Timeline
    from stream_app.logs import configure_logging

    configure_logging(settings, quiet=True)
    shown: list[DeadLetter] = []
    # Rows without a time are dated from this moment on, in their line order.
    now_ms = time.time_ns() // 1_000_000
    with (
        Publisher(settings) as publisher,
        progress() as report,
        Timeline(files, options, settings, report, now=now_ms * 1000) as timeline,
    ):
        sent = publisher.sent
        try:
            for chunk in timeline:
                dead = publisher.publish(chunk.records, chunk.dead, now_ms)
                shown += dead[: _DEAD_LETTERS_SHOWN - len(shown)]
                report("Sending", sent.total(), len(timeline))
        except ServiceError as error:
            extent = f"at least {sent.total():,} of {len(timeline):,} rows were sent"
            raise ServiceError(f"{error} ({extent})") from error

    lines = [line for reading in timeline.readings for line in str(reading).splitlines()]
    lines += (f"Sent {count:,} to {publisher.topics[role].name}" for role, count in sent.items())
    lines += (f"  {_place(letter)}: {letter.reason}" for letter in shown)
    click.echo("\n".join(map(printable, lines)))
    if not any(sent[role] for role in INPUTS):
        raise ServiceError("no usable event in the input")


def _place(letter: "DeadLetter") -> str:
    return ", ".join(f"{name} {value}" for name, value in letter.origin.items())
