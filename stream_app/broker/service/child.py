"""A second process that lives and dies with the first.

The two share a socket. The first sends its status over it, and the second ends when it closes,
which the kernel sees to even after kill -9.
"""

import asyncio
import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Thread
from typing import NamedTuple

from stream_app.errors import ServiceError

log = logging.getLogger(__name__)

_STATUS_SECONDS = 0.25
_SILENT_SECONDS = 60
_STOP_SECONDS = 5
_RESTART_SECONDS = 1


class Status(NamedTuple):
    live: bool
    ready: bool
    metrics: bytes


class Link:
    """The second process's end."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._status, self._heard = Status(True, False, b""), time.monotonic()

    @property
    def status(self) -> Status:
        """The first process's, unless it has fallen silent."""
        silent = time.monotonic() - self._heard > _SILENT_SECONDS
        return Status(False, False, b"") if silent else self._status

    def listen(self, stop: asyncio.Event) -> None:
        loop = asyncio.get_running_loop()

        def hear() -> None:
            with suppress(EOFError, OSError):
                while True:
                    self._connection.send(None)
                    self._status, self._heard = self._connection.recv(), time.monotonic()
            with suppress(RuntimeError):  # The loop has ended already.
                loop.call_soon_threadsafe(stop.set)
            time.sleep(_STOP_SECONDS)
            os._exit(1)

        Thread(target=hear, name="link", daemon=True).start()


async def accompany(
    main: Callable[[Link], None], status: Callable[[], Status], stop: asyncio.Event
) -> None:
    """Run ``main`` in a second process, and again if that is killed, as for lack of memory.

    It ends when cancelled, or when the second process fails.
    """
    context = multiprocessing.get_context("spawn")
    while True:
        ours, theirs = context.Pipe()
        process = context.Process(target=_enter, args=(main, theirs))
        # It inherits this, so Ctrl-C cannot interrupt its imports with a traceback.
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
        process.start()
        signal.signal(signal.SIGINT, handler)
        theirs.close()
        try:
            with ours, suppress(EOFError, OSError):
                await _answer(ours, status)
        finally:
            await asyncio.to_thread(process.join, _STOP_SECONDS)
            process.kill()
        if (process.exitcode or 0) > 0:
            raise ServiceError("the monitor failed, for the reason that its log gives")
        await asyncio.sleep(_RESTART_SECONDS)
        if stop.is_set():  # Ctrl-C reached both, and this one is still committing.
            await asyncio.Future()
        log.error("the monitor was ended from outside, and starts again")


async def _answer(connection: Connection, status: Callable[[], Status]) -> None:
    # Only when asked: writing to a frozen process would block this one.
    while True:
        await asyncio.sleep(_STATUS_SECONDS)
        if connection.poll():
            if (error := connection.recv()) is not None:
                raise error
            with suppress(OSError):  # Its last words may still be unread.
                connection.send(status())


def _enter(main: Callable[[Link], None], connection: Connection) -> None:
    try:
        main(Link(connection))
    except ServiceError as error:
        connection.send(error)
