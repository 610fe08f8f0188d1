"""The account of how a file was read, which the summary prints."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from stream_app.files.events.rows import UNTIMED, Rows
from stream_app.files.wording import counted, listed, moment
from stream_app.terminal import printable

_NOUNS = ("node", "edge", "message", "unreadable row")


@dataclass(slots=True)
class Reading:
    """How one file was read."""

    name: str
    form: str = ""
    counts: Counter[int] = field(default_factory=Counter)
    used: dict[str, str] = field(default_factory=dict)
    """For each field, the column that held it."""
    unused: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    span: tuple[int, ...] = ()
    """The first and the last time, which show a time column that was misread."""

    def add(self, rows: Rows) -> None:
        self.counts += Counter(dict(enumerate(np.bincount(rows.kind).tolist())))
        if len(times := rows.time[rows.time != UNTIMED]):
            known = (*self.span, int(times.min()), int(times.max()))
            self.span = min(known), max(known)

    def __str__(self) -> str:
        counts = [counted(self.counts[kind], _NOUNS[kind]) for kind in sorted(self.counts)]
        taken = [name if at == name else f"{name} = {at}" for name, at in self.used.items()]
        unused = [name for name in self.unused if name not in self.used.values()]
        lines = [
            f"{self.name}: {', '.join(counts) or 'no rows'} ({self.form})",
            *([f"  read: {listed(taken)}"] if taken else []),
            *([f"  not used: {listed(unused)}"] if unused else []),
            *([f"  times: {' to '.join(map(moment, self.span))} UTC"] if self.span else []),
            *(f"  {note}" for note in self.notes),
        ]
        return "\n".join(map(printable, lines))
