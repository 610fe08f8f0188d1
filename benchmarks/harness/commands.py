"""What a command of beliefstream costs from start to exit, and the files that it is given."""

import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks.harness.report import table


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: int


def cost_of(*arguments: object, prints: str) -> Cost:
    """Run a command, which must succeed and show by what it ``prints`` that it did all its work."""
    command = [sys.executable, "-m", "stream_app", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status or prints not in printed:
        raise RuntimeError(f"{arguments[0]} failed, or did not print {prints!r}:\n{printed}")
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
