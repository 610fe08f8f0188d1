"""Where the public data sets are."""

import os
from pathlib import Path


class MissingDataError(Exception):
    """The public data sets are not on this machine."""


def folder() -> Path:
    """The folder that ``BENCHMARK_DATA`` names, by default ``shared/data`` beside the checkout."""
    beside = Path(__file__).resolve().parents[3] / "shared" / "data"
    path = Path(os.environ.get("BENCHMARK_DATA", beside))
    if not path.is_dir():
        raise MissingDataError("set BENCHMARK_DATA to the data sets listed in docs/benchmarks.md")
    return path
