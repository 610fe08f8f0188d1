"""What the dashboard shows, kept ready in memory: the last snapshot and the latest decisions."""

from stream_app.web.live.view import LiveView

__all__ = ["LiveView"]
