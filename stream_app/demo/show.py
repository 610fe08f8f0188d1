"""Plays the simulation in real time: through the pipeline, or only into a service's topics."""

import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import islice
from typing import Protocol

from stream_app.demo.display import Display
from stream_app.demo.scoreboard import Results, Scoreboard
from stream_app.demo.simulation import TICKS, Simulation, Tick
from stream_app.errors import ServiceError, UsageError
from stream_app.settings import Settings

SNAPSHOTS = 24
WINDOWS = 6
"""Ties must forget old traffic within the plot, so it is this many communities windows long."""
_PATIENCE_SECONDS = 180


class Venue(Protocol):
    """Where the pipeline runs."""

    directions: list[str]
    """Where the user may look, the dashboard first."""

    def play(self, tick: Tick) -> None: ...

    def results(self) -> Results:
        """What has been published since the last call."""

    def settled(self) -> bool:
        """Whether the communities have taken in all that was played."""


def perform(settings: Settings, seconds: float, seed: int) -> None:
    _prepare(settings)
    score = Scoreboard()
    display = Display(score, seconds)
    display.say("beliefstream demo: every account and message is simulated", "bold")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        with display.waiting("Starting. The first start compiles the kernels."):
            venue = stack.enter_context(_venue(_paced_settings(settings, seconds)))
            simulation = Simulation(time.time_ns() // 1000, seconds, seed)
        for line in venue.directions:
            display.say(line)
        try:
            with display.playing():
                _play(simulation, seconds, venue, score, display)
        finally:
            if score.decided:
                display.summarise(simulation.groups)
        if sys.stdout.isatty():
            display.say(f"\n{venue.directions[0]} (Ctrl-C ends it)")
            while True:
                time.sleep(3600)


def feed(settings: Settings, seconds: float, seed: int) -> None:
    """Send the plot again and again, until Ctrl-C or SIGTERM."""
    from stream_app.broker.clients.send import Publisher

    _prepare(settings)
    if not _has_broker(settings):
        raise UsageError("--feed needs --broker, since it writes to a service's topics")
    with suppress(KeyboardInterrupt), Publisher(settings) as publisher:
        print(f"Sending simulated events to {settings.topics.name('messages')}", flush=True)
        for tick in _paced(Simulation(time.time_ns() // 1000, seconds, seed), seconds):
            publisher.publish(tick.records)
            for news in tick.news:
                print(news, flush=True)


def _play(
    simulation: Simulation, seconds: float, venue: Venue, score: Scoreboard, display: Display
) -> None:
    for number, tick in enumerate(_paced(islice(simulation, TICKS), seconds), 1):
        score.awaited |= tick.truth
        venue.play(tick)
        display.update(number, tick.news, score.take(venue.results()))
    deadline, settled = time.monotonic() + _PATIENCE_SECONDS, False
    while not settled:
        if time.monotonic() > deadline:
            raise ServiceError(f"the pipeline has stalled, {len(score.awaited):,} decisions short")
        time.sleep(0.1)
        settled = not score.awaited and venue.settled()
        display.update(TICKS, [], score.take(venue.results()))


def _paced(ticks: Iterable[Tick], seconds: float) -> Iterator[Tick]:
    """After a long tick, as when kernels are compiled, it makes up for a second at most."""
    due = time.monotonic()
    for tick in ticks:
        yield tick
        due = max(due + seconds / TICKS, time.monotonic() - 1)
        time.sleep(max(0, due - time.monotonic()))


def _prepare(settings: Settings) -> None:
    usual = Settings()
    if (settings.fields, settings.belief.frames) != (usual.fields, usual.belief.frames):
        raise UsageError("the demo's events need the default fields and belief.frames")
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _paced_settings(settings: Settings, seconds: float) -> Settings:
    """The communities keep pace with the plot, unless the user says otherwise."""
    pace = {"window": seconds / WINDOWS, "interval": seconds / SNAPSHOTS}
    unset = {key: pace[key] for key in pace.keys() - settings.communities.model_fields_set}
    communities = settings.communities.model_copy(update=unset)
    return settings.model_copy(update={"communities": communities})


def _has_broker(settings: Settings) -> bool:
    return "address" in settings.broker.model_fields_set


def _venue(settings: Settings) -> AbstractContextManager[Venue]:
    if _has_broker(settings):
        from stream_app.demo.through_kafka import through_kafka

        return through_kafka(settings)
    from stream_app.demo.in_process import in_process

    return in_process(settings)
