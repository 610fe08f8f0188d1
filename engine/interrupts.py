"""Holds Ctrl-C back while numba compiles or loads a kernel.

LLVM calls back into Python then, and a ``KeyboardInterrupt`` there is lost or crashes the process.
"""

import signal
import threading

from numba.core import event

_SIGNALS = signal.SIGINT, signal.SIGTERM


class HeldInterrupts(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._depth, self._came = 0, False
        self._held: list[signal.Signals] = []

    def on_start(self, _: object) -> None:
        if threading.current_thread() is threading.main_thread():
            self._depth += 1
            for number in _SIGNALS:
                if signal.getsignal(number) is signal.default_int_handler:
                    signal.signal(number, self._note)
                    self._held.append(number)

    def on_end(self, _: object) -> None:
        if threading.current_thread() is threading.main_thread():
            self._depth -= 1
            while self._held and not self._depth:
                signal.signal(self._held.pop(), signal.default_int_handler)
            if self._came and not self._depth:
                self._came = False
                raise KeyboardInterrupt

    def _note(self, *_: object) -> None:
        self._came = True
