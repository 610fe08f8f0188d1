"""The events of several files in time order, with only their index in memory."""

from stream_app.files.timeline.timeline import Timeline

__all__ = ["Timeline"]
