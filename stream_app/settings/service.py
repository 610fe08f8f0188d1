"""Settings of the long-running service."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from stream_app.settings.section import Duration, Section


class ServiceSettings(Section):
    start: Literal["earliest", "latest"] = "earliest"
    """Where the very first run starts in the messages topic. Evidence is always read whole."""
    commit_interval: Duration = Field(0.03, le=10)
    """How long messages are gathered for one transaction. Longer costs less and adds latency."""
    traffic: bool = True
    """Whether decisions are also kept for the monitor. Turn it off where no monitor runs."""
    data_dir: Path | None = None
    """Where local copies of state are kept. By default, the system's folder for temporary files."""
    session_timeout: Duration = Field(10, ge=2, le=300)
    """How long a worker may be silent before the others take over its partitions."""
    idle_after: Duration = Field(2, ge=0)
    """Once there are verdicts: how long a backlog waits for a partition that is further back."""
