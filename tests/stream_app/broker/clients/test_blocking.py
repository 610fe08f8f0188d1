import asyncio
import signal

import pytest

from stream_app.broker.clients.blocking import complete


def test_ctrl_c_just_as_a_call_starts_is_still_ctrl_c(monkeypatch):
    install, before = signal.signal, signal.signal(signal.SIGINT, signal.default_int_handler)

    def install_and_interrupt(number, handler):
        install(number, handler)
        if handler is not signal.default_int_handler:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(signal, "signal", install_and_interrupt)
    try:
        with asyncio.Runner() as loop, pytest.raises(KeyboardInterrupt):
            complete(loop, asyncio.sleep(1))
    finally:
        install(signal.SIGINT, before)
