"""CPU time and peak memory of the replay command, by file format and size."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import duckdb

from benchmarks.report import table

_FORMATS = ("jsonl", "csv", "parquet")
# Three messages a second, a little out of order, among 20,000 accounts in groups of 50.
_MESSAGES = """
    select 'm' || i as id,
        strftime(make_timestamp((1700000000 + i // 3 + hash(i) % 1000)::bigint * 1000000),
            '%Y-%m-%dT%H:%M:%SZ') as time,
        'u' || account as sender,
        'u' || account // 50 * 50 + hash('to' || i) % 50 as receiver,
        's' || hash('on' || i) % 5 as subject,
        hash('score' || i) % 1000 / 1000 as score
    from (select i, hash('from' || i) % 20000 as account from range($rows) numbers(i))
"""


class Cost(NamedTuple):
    cpu_seconds: float
    peak_mb: float


def run(quick: bool) -> dict[str, Any]:
    sizes = (10, 100_000) if quick else (10, 100_000, 1_000_000)
    cases = [(form, rows) for rows in sizes for form in _FORMATS]
    cases += [] if quick else [("csv", 10_000_000)]
    with TemporaryDirectory() as folder:
        _replay(Path(folder), "jsonl", 1000)  # Compiles the kernels, if they are not yet.
        costs = {case: _replay(Path(folder), *case) for case in cases}
    table(
        "replay, from start to exit",
        ["format", "messages", "CPU seconds", "peak MB"],
        [
            (form, f"{rows:,}", f"{cpu:.1f}", f"{peak:.0f}")
            for (form, rows), (cpu, peak) in costs.items()
        ],
    )
    return {f"{form} {rows}": cost._asdict() for (form, rows), cost in costs.items()}


def _replay(folder: Path, form: str, rows: int) -> Cost:
    path = folder / f"messages.{form}"
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("set enable_progress_bar = false")
        connection.execute(f"copy ({_MESSAGES}) to $path", {"rows": rows, "path": str(path)})
    command = [sys.executable, "-m", "stream_app", "replay", str(path), "--out", str(folder)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        summary = process.stdout.read() if process.stdout else ""
        _, _, usage = os.wait4(process.pid, 0)
    if f"\n{rows:,} decisions" not in summary:
        raise RuntimeError(f"not every message was decided:\n{summary}")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Cost(round(usage.ru_utime + usage.ru_stime, 2), round(kilobytes / 1024))
