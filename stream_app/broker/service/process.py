"""The life of one service process: its signals, its web server and its log."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import uvloop

from stream_app.broker.kafka.admin import plain_errors
from stream_app.logs import Throttle
from stream_app.settings import Settings
from stream_app.web.server import WebServer

log = logging.getLogger(__name__)

_GC_THRESHOLD = 100_000
"""A batch is many short-lived objects without cycles. Searching them would cost a quarter more."""


def run_process(settings: Settings, work: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """Run the work, and set its event on SIGTERM or Ctrl-C."""

    async def main() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await work(stop)
        log.info("stopped")

    for handler in logging.getLogger().handlers:
        handler.addFilter(Throttle())
    # Faust warns of every timer that a long batch has delayed.
    logging.getLogger("mode.timers").setLevel(logging.ERROR)
    gc.freeze()
    gc.set_threshold(_GC_THRESHOLD)
    with plain_errors(settings.broker):
        uvloop.run(main())


@asynccontextmanager
async def serving(server: WebServer, *, announce: bool = True) -> AsyncIterator[None]:
    await server.start()
    if announce:
        log.info("listening on %s", server.url, extra={"url": server.url})
    try:
        yield
    finally:
        await server.stop()
