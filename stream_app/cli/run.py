"""``beliefstream run``."""

from typing import TYPE_CHECKING

import click

from stream_app.cli.options import with_broker

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command()
@click.option(
    "--role",
    type=click.Choice(["all", "classifier", "monitor"]),
    default="all",
    show_default=True,
    help="Any number of classifiers decide messages. A monitor follows the communities and "
    "serves the dashboard.",
)
@with_broker
def run(settings: "Settings", role: str) -> None:
    """Run the service on Kafka, making the topics that are missing."""
    from stream_app.broker.service.roles import run_service

    run_service(settings, role)
