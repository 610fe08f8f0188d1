"""Runs the shell commands of a page of the manual, as a reader would."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest

ROOT = Path(__file__).parents[2]
_BASH = ("bash", "-e", "-o", "pipefail", "-c")


@dataclass(frozen=True)
class Manual:
    """A reader's shell: a folder with ``examples/`` in it, and ``beliefstream`` on the path."""

    folder: Path
    environment: dict[str, str]

    def blocks(self, page, replacing=None, language="sh|bash"):
        """The ``sh`` blocks of a page such as ``docs/files.md``, with some strings replaced."""
        text = (ROOT / page).read_text(encoding="utf-8")
        for old, new in (replacing or {}).items():
            text = text.replace(old, new)
        blocks = re.findall(rf"^```(?:{language})\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
        assert blocks, f"{page} has no {language} block"
        return blocks

    def run(self, block):
        """Run a block to its end. Any command that fails fails the test. Gives what it printed."""
        with self._started(block) as (process, printed):
            assert process.wait(300) == 0, f"{block}\n{printed()}"
            return printed()

    @contextmanager
    def running(self, block, until, timeout=180):
        """Start a block that stays up, and give the match of ``until`` in what it prints.

        On leaving, it gets Ctrl-C, and must end.
        """
        with self._started(block) as (process, printed):
            deadline = time.monotonic() + timeout
            while not (found := re.search(until, printed())):
                assert process.poll() is None, f"{block}\n{printed()}"
                assert time.monotonic() < deadline, f"never printed {until}:\n{printed()}"
                time.sleep(0.1)
            yield found
            os.killpg(process.pid, signal.SIGINT)
            assert process.wait(60) in (0, -signal.SIGINT), printed()

    @contextmanager
    def _started(self, block):
        with NamedTemporaryFile() as log:
            process = subprocess.Popen(
                [*_BASH, block],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
                # A test run in the background inherits an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            try:
                yield process, lambda: Path(log.name).read_text(errors="replace")
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@pytest.fixture
def manual(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return Manual(tmp_path, os.environ | {"PATH": path, "BELIEFSTREAM_WEB_PORT": "0"})
