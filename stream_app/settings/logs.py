"""Settings of the log."""

from typing import Literal

from stream_app.settings.section import Section


class LogSettings(Section):
    level: Literal["debug", "info", "warning", "error"] = "info"
    """The least severe entries that are written. Libraries never log below `warning`."""
    format: Literal["auto", "json", "text"] = "auto"
    """`auto` gives text on a terminal and JSON Lines elsewhere."""
