"""Endpoints about the stream as a whole."""

import time

from pydantic import field_validator

from engine.arrays import Floats
from stream_app.web.api.query import Json, Query
from stream_app.web.live import LiveView
from stream_app.web.live.mix import STEPS, TALLIES

_LIVE_WITHIN_SECONDS = 3600
_LIVE_STEPS = [step for step in STEPS if step <= 900]
"""Of a live stream, the last day says more than its whole history."""


class MixQuery(Query):
    step: int | None = None

    @field_validator("step")
    @classmethod
    def _is_counted(cls, step: int) -> int:
        if step not in STEPS:
            raise ValueError(f"choose one of {', '.join(map(str, STEPS))}")
        return step


def status(view: LiveView, query: Query) -> Json:
    recent, counted = view.traffic()
    classes, atlas = view.settings.belief.frames.messages, view.atlas
    return {
        "run": view.run,
        "standby": view.standby,
        "classes": classes,
        "advertising": [name for bit, name in enumerate(classes) if view.advertising >> bit & 1],
        "time": counted.now,
        "totals": _counts(classes, counted.totals),
        "recent": len(recent),
        "snapshot": atlas.summary if atlas else None,
    }


def mix(view: LiveView, query: MixQuery) -> Json:
    counted = view.traffic()[1]
    live = abs(time.time() - (counted.now or 0)) < _LIVE_WITHIN_SECONDS
    step, bars = counted.chart([query.step] if query.step else _LIVE_STEPS if live else STEPS)
    classes = view.settings.belief.frames.messages
    rows = zip(bars.starts.tolist(), bars.counts, strict=True)
    return {
        "step": step,
        "steps": STEPS,
        "bars": [{"time": start} | _counts(classes, counts) for start, counts in rows],
    }


def _counts(classes: tuple[str, ...], counts: Floats) -> Json:
    shares, tallies = counts[: len(classes)].round(2), counts[len(classes) :].astype(int)
    return {
        "classes": dict(zip(classes, shares.tolist(), strict=True)),
        **dict(zip(TALLIES, tallies.tolist(), strict=True)),
    }
