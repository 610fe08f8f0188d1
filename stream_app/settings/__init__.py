"""Every setting, and how they are read from a file, the environment and the command line."""

from stream_app.settings.sources import SettingsError, load_settings
from stream_app.settings.tree import Settings

__all__ = ["Settings", "SettingsError", "load_settings"]
