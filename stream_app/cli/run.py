"""``beliefstream run``."""

import os
import signal
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from stream_app.cli.options import Command, with_broker

if TYPE_CHECKING:
    from stream_app.settings import Settings


def _stoppable(command: Command) -> Command:
    """Exit at once on SIGTERM or Ctrl-C, until the service has something to lose and takes over.

    A container's first process would not even get a SIGTERM that it has no handler for.
    """

    @wraps(command)
    def start(**given: Any) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os._exit(0))
        command(**given)

    return start


@click.command()
@click.option(
    "--role",
    type=click.Choice(["all", "classifier", "monitor"]),
    default="all",
    show_default=True,
    help="Any number of classifiers decide messages. A monitor follows the communities and "
    "serves the dashboard.",
)
@_stoppable
@with_broker
def run(settings: "Settings", role: str) -> None:
    """Run the service on Kafka, making the topics that are missing."""
    from stream_app.broker.service.roles import run_service

    run_service(settings, role)
