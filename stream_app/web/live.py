"""What the dashboard shows. Drivers write to it from any thread, and the API reads it."""

from threading import Lock
from typing import TYPE_CHECKING

from stream_app.events.batches import Decisions
from stream_app.settings import Settings
from stream_app.web.mix import Mix
from stream_app.web.recent import BLOCK_ROWS, Recent

if TYPE_CHECKING:
    from stream_app.pipeline.monitor.snapshot import Snapshot

_MOST_PENDING_BATCHES = 256


class LiveView:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        classes = settings.belief.frames.messages
        advertising = settings.web.advertising_mask(classes)
        self._lock = Lock()
        self._pending: list[Decisions] = []
        self._pending_rows = 0
        self._recent = Recent(advertising)
        self._mix = Mix.empty(len(classes), advertising)

    def observe(self, decisions: Decisions) -> None:
        """Take in a batch, which must not change afterwards. Small ones are counted together."""
        if not (rows := len(decisions.time)):
            return
        with self._lock:
            self._pending.append(decisions)
            self._pending_rows += rows
            if self._pending_rows >= BLOCK_ROWS or len(self._pending) >= _MOST_PENDING_BATCHES:
                self._settle()

    def publish(self, snapshot: "Snapshot") -> None:
        self.snapshot = snapshot

    def _settle(self) -> None:
        if self._pending:
            decisions = Decisions.concatenate(self._pending)
            seen = int(self._mix.totals[-1])
            self._recent = self._recent.extended(seen, decisions, self.settings.web.recent)
            self._mix = self._mix.extended(decisions)
            self._pending, self._pending_rows = [], 0
