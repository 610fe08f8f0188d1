"""Settings of the step from a message's text to its mass."""

from pathlib import Path

from stream_app.settings.section import Section


class TextSettings(Section):
    model: Path | None = None
    """A file written by `train`. With it, a message's `text` is evidence of its class."""
