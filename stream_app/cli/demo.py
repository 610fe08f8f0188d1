"""``beliefstream demo``: a simulated network through the whole pipeline."""

from typing import TYPE_CHECKING

import click

from stream_app.cli.options import with_broker

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command()
@click.option(
    "--seconds",
    type=click.IntRange(1, 86_400),
    default=60,
    show_default=True,
    help="How long the plot takes. A shorter run has the same events, closer together.",
)
@click.option("--seed", type=int, default=0, help="Another seed makes another network.")
@click.option(
    "--feed",
    is_flag=True,
    help="Only send the events, without end, to the topics of a service that is running.",
)
@with_broker
def demo(seconds: int, seed: int, feed: bool, settings: "Settings") -> None:
    """Run a simulated network through the pipeline, with the dashboard.

    It needs no broker. With --broker it starts the service and goes through Kafka, on topics of
    its own unless topics.prefix is set. On a terminal the dashboard stays up until Ctrl-C.
    """
    from stream_app.demo import show

    (show.feed if feed else show.perform)(settings, seconds, seed)
