"""The second stage: evidence and decisions in, snapshots of the communities out."""

from stream_app.pipeline.monitor.ledger.ledger import Frozen
from stream_app.pipeline.monitor.ledger.traffic import Span
from stream_app.pipeline.monitor.monitor import Monitor, Update
from stream_app.pipeline.monitor.records import Published
from stream_app.pipeline.monitor.snapshot import Snapshot

__all__ = ["Frozen", "Monitor", "Published", "Snapshot", "Span", "Update"]
