"""Time from ``POST /api/decide`` to its answer, at 1,000 requests a second of one message each.

A request's time runs from when it was due, so a caller that falls behind hides nothing. Every
answer is checked against the decisions topic, and some messages are then asked for again.
"""

import asyncio
import re
import time
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from urllib.parse import urlsplit

import numpy as np

from benchmarks.harness.deployment import Deployment
from benchmarks.harness.report import table
from benchmarks.harness.workers import settings_of
from benchmarks.inputs.feed import BLOCK, Feed
from benchmarks.local_kafka import LocalKafka
from engine.arrays import Floats
from stream_app.broker.clients.tail import follow

RATE = 1000
TIES = 100_000
RETRIED_EVERY = 100
_ANSWERED = re.compile(rb"HTTP/1.1 200 .*Content-Length: (\d+)", re.DOTALL)

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def run(quick: bool) -> dict[str, object]:
    warming, seconds = (5, 10) if quick else (30, 60)
    feed, count = Feed(TIES), (warming + seconds) * RATE
    stream = feed.messages(range(count // BLOCK + 1), per_day=86_400 * RATE)
    messages = [*islice(dict.fromkeys(value for _, value in stream), count)]
    with LocalKafka(full_speed=not quick) as kafka, Deployment(kafka, "decide", {}) as ours:
        worker = ours.start("all")
        ours.declare(feed)
        worker.wait_ready()
        url = f"{worker.url}/api/decide"
        early, _ = asyncio.run(_ask(url, messages[: warming * RATE], RATE))
        before = worker.cpu_seconds()
        answers, first = asyncio.run(_ask(url, messages[warming * RATE :], RATE))
        load = (worker.cpu_seconds() - before) / seconds
        answers = early + answers
        again, retry = asyncio.run(_ask(url, messages[::RETRIED_EVERY], RATE // 10))
        settings = settings_of({"broker.address": kafka.address})
        decisions = list(chain.from_iterable(follow(settings, ours.decisions, to_end=True)))
    if sorted(decisions) != sorted(answers) or again != answers[::RETRIED_EVERY]:
        raise AssertionError("the answers are not the topic's decisions, one for each message")

    rows = [
        [name, len(times), *(f"{x:.0f}" for x in np.quantile(times, [0.5, 0.99, 1]))]
        for name, times in (("New", first), ("Decided before", retry))
    ]
    title = f"Milliseconds to an answer (target: p99 100). The classifier uses {load:.0%} of a core"
    table(title, ("Message", "requests", "median", "p99", "worst"), rows)
    figures = {"p99_ms": np.quantile(first, 0.99), "retry_p99_ms": np.quantile(retry, 0.99)}
    return {name: round(float(figure), 1) for name, figure in figures.items()}


async def _ask(url: str, messages: Sequence[str], rate: int) -> tuple[list[bytes], Floats]:
    """The answers, and the milliseconds that each took."""
    answers, times = [b""] * len(messages), np.empty(len(messages))

    address, idle = urlsplit(url), list[Connection]()
    head = f"POST {address.path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"

    async def ask(number: int, due: float) -> None:
        """By hand: a full HTTP client would take a third of a core from what is measured."""
        reader, writer = idle.pop() if idle else await connect()
        body = messages[number].encode()
        writer.write(f"{head}\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        if not (length := _ANSWERED.match(headers := await reader.readuntil(b"\r\n\r\n"))):
            raise AssertionError(headers.decode())
        answers[number] = await reader.readexactly(int(length[1]))
        times[number] = 1000 * (time.perf_counter() - due)
        idle.append((reader, writer))

    connect = partial(asyncio.open_connection, address.hostname, address.port)
    idle += [await connect() for _ in range(rate // 10)]
    async with asyncio.TaskGroup() as requests:
        start = time.perf_counter()
        for number in range(len(messages)):
            if (early := start + number / rate - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            requests.create_task(ask(number, start + number / rate))
    for _, writer in idle:
        writer.close()
    return answers, times
