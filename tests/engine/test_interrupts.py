import signal

import pytest
from numba.core.compiler_lock import global_compiler_lock

import engine.compiled  # noqa: F401


def test_ctrl_c_waits_until_numba_has_finished_and_is_not_lost():
    steps = []
    with pytest.raises(KeyboardInterrupt), global_compiler_lock:
        with global_compiler_lock:
            signal.raise_signal(signal.SIGINT)
            steps.append("inner")
        steps.append("outer")
    assert steps == ["inner", "outer"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
