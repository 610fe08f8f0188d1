"""The fusion window: the messages that one partition remembers, to fuse and to tell repeats."""

from stream_app.pipeline.window.held import Erasures, Held
from stream_app.pipeline.window.messages import Fusion, MessageWindow

__all__ = ["Erasures", "Fusion", "Held", "MessageWindow"]
