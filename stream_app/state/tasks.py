"""Ways of running work beside other work."""

import asyncio
import os
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future
from threading import Lock, Thread
from typing import Any, TypeVar

Result = TypeVar("Result")


async def first_of(*work: Coroutine[Any, Any, object]) -> None:
    """Run these side by side until one ends, and end as it did."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def aside(work: Callable[[], Result], niceness: int = 0) -> Result:
    """Do heavy work off the event loop, on a thread that an exit does not wait for."""
    return await asyncio.get_running_loop().run_in_executor(_DaemonThread(niceness), work)


class Lane:
    """Does work aside, one piece at a time. A thread runs on after its caller was cancelled."""

    def __init__(self) -> None:
        self._lock = Lock()

    async def run(self, work: Callable[[], Result], niceness: int = 0) -> Result:
        def in_turn() -> Result:
            with self._lock:
                return work()

        return await aside(in_turn, niceness)


class _DaemonThread(Executor):
    def __init__(self, niceness: int) -> None:
        self._niceness = niceness

    def submit(self, work: Callable[..., Result], /, *_: Any, **__: Any) -> Future[Result]:
        outcome: Future[Result] = Future()

        def run() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    if sys.platform == "linux":  # Elsewhere it would lower the whole process.
                        os.nice(self._niceness)
                    outcome.set_result(work())
                except Exception as error:
                    outcome.set_exception(error)

        Thread(target=run, daemon=True).start()
        return outcome
