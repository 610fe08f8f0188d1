"""``beliefstream train``: learns the step from a message's text to its mass."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_app.cli.options import FILE, with_labels, with_settings, with_table_options

if TYPE_CHECKING:
    from stream_app.files.options import FileOptions
    from stream_app.settings import Settings


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--out",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="MODEL",
    help="Where to write the model.",
)
@with_labels
@with_table_options
@with_settings
def train(
    file: Path, out: Path, meanings: dict[str, str], options: "FileOptions", settings: "Settings"
) -> None:
    """Learn to turn message text into a mass.

    FILE is a table with the columns text and label. A label is a class or a set of classes, such
    as PC|IC. The report is on held-out texts. The setting text.model puts the model to use.
    """
    from stream_app.training import train_on_file

    train_on_file(file, out, meanings, options, settings)
