"""Lets a command that is not asynchronous use aiokafka, one call at a time."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")


def complete(loop: asyncio.Runner, call: Coroutine[Any, Any, Result]) -> Result:
    try:
        return loop.run(call)
    except asyncio.CancelledError:
        # A Runner cancels the call on Ctrl-C, and forgets why if that comes just as it starts.
        raise KeyboardInterrupt from None
