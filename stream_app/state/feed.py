"""The two ways of reading a log: a stretch of it, and whatever comes."""

import asyncio
import math
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import suppress

from stream_app.state.log import Fetched, Log, Reader, TopicPartition

Round = dict[TopicPartition, Fetched]
Positions = Mapping[TopicPartition, int]

_LONG_POLL_SECONDS = 0.25
SHORT_POLL_SECONDS = 0.01


async def read(
    log: Log, at: TopicPartition, start: int, end: float = math.inf
) -> AsyncGenerator[Fetched, None]:
    """One partition from ``start``, until ``end`` is reached or passed."""
    if start < end:
        async with log.reader() as reader:
            while start < end:
                for fetched in (await reader.fetch({at: start}, _LONG_POLL_SECONDS)).values():
                    yield fetched
                    start = fetched.end


async def follow(
    reader: Reader,
    positions: Callable[[], Positions],
    take: Callable[[Round], Awaitable[None]],
    pause: Callable[[Round], float],
    settled: Callable[[], bool] = lambda: True,
    hurry: asyncio.Event | None = None,
) -> None:
    """Hand ``take`` what follows the positions, round after round, until cancelled.

    ``take`` moves each position past what it has used. What it leaves is offered again, and no
    more of that partition is fetched meanwhile. Once nothing waits, rounds are ``pause`` seconds
    apart, unless ``hurry`` is set. ``settled`` is false while partitions are about to be added.
    """
    clock = asyncio.get_running_loop().time
    left: Round = {}
    moved, hurry = False, hurry or asyncio.Event()
    while True:
        wanted = positions()
        left = _unused(left, wanted)
        wait = _LONG_POLL_SECONDS if settled() and not left else SHORT_POLL_SECONDS
        asked = {at: offset for at, offset in wanted.items() if at not in left}
        found = left | await reader.fetch(asked, 0 if left and moved else wait)
        if not found:
            continue
        started = clock()
        hurry.clear()
        await take(found)
        reached = positions()
        left = _unused(found, reached)
        moved = any(reached.get(at) != fetched.start for at, fetched in found.items())
        if not left and not reader.behind(reached):
            with suppress(TimeoutError):
                async with asyncio.timeout(started + pause(found) - clock()):
                    await hurry.wait()


def _unused(found: Round, positions: Positions) -> Round:
    return {
        at: fetched if positions[at] == fetched.start else fetched.since(positions[at])
        for at, fetched in found.items()
        if fetched.start <= positions.get(at, -1) < fetched.end
    }
