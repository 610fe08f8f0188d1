"""What a command of beliefstream costs from start to exit, and the files that it is given."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import duckdb

from benchmarks.harness.report import table

BELIEFSTREAM = sys.executable, "-m", "stream_app"


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: int


def cost_of(*arguments: object, prints: str) -> Cost:
    """Run a command, which must succeed and show by what it ``prints`` that it did all its work."""
    with TemporaryFile() as output:
        cost = measure([*BELIEFSTREAM, *arguments], output)
        if prints not in (printed := output.read().decode()):
            raise RuntimeError(f"{arguments[0]} did not print {prints!r}:\n{printed}")
    return cost


def measure(command: Sequence[object], output: IO[bytes]) -> Cost:
    """Run any program, which must succeed, and leave what it printed ready to be read."""
    with subprocess.Popen([*map(str, command)], stdout=output) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{process.args} failed")
    output.seek(0)
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Cost(round(usage.ru_utime + usage.ru_stime, 2), round(kilobytes / 1024))


def report_costs(title: str, costs: Mapping[tuple[str, int], Cost]) -> dict[str, object]:
    """Print the cost of each input at each size, and give the same for the line of JSON."""
    rows = ((name, f"{size:,}", f"{cpu:.1f}", peak) for (name, size), (cpu, peak) in costs.items())
    table(f"{title}, from start to exit", ["input", "size", "CPU seconds", "peak MB"], rows)
    return {f"{name} {size}": cost._asdict() for (name, size), cost in costs.items()}


def generate(path: Path, query: str, rows: int) -> Path:
    """Write a query over ``range($rows)``, in the format that the file's suffix names."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute(f"copy ({query}) to $path", {"rows": rows, "path": str(path)})
    return path
