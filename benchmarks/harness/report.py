"""How every benchmark times its work and shows its figures."""

import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console
from rich.table import Table
from rich.text import Text

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Timing:
    """Repeated measurements of one thing."""

    samples: Sequence[float]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float:
        """Half the range, as a share of the median."""
        return (max(self.samples) - min(self.samples)) / (2 * self.median)

    def __str__(self) -> str:
        median = f"{self.median:.3g}" if self.median < 1000 else f"{self.median:,.0f}"
        return f"{median} ±{self.spread:.0%}" if len(self.samples) > 1 else median


def cpu_seconds(work: Callable[[], Result], repeats: int) -> tuple[Timing, Result]:
    """The CPU time of all this process's threads for each run, and the last run's result."""
    samples = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        samples.append(time.process_time() - start)
    return Timing(samples), result


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    shown = Table(*columns, title=title, title_justify="left")
    for row in rows:
        shown.add_row(*(Text(f"{x:.3f}" if isinstance(x, float) else str(x)) for x in row))
    console = Console()
    (console if console.is_terminal else Console(width=160)).print(shown)
