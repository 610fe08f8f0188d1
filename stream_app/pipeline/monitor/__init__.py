"""The second stage: evidence and decisions in, snapshots of the communities out."""

from stream_app.pipeline.monitor.ledger import Frozen
from stream_app.pipeline.monitor.monitor import Monitor, Update
from stream_app.pipeline.monitor.records import Published
from stream_app.pipeline.monitor.snapshot import Snapshot
from stream_app.pipeline.monitor.traffic import Span

__all__ = ["Frozen", "Monitor", "Published", "Snapshot", "Span", "Update"]
