"""How work is spread over the processor's cores. No result depends on their number."""

import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")

BLOCK_ENTRIES = 1 << 19
"""So many ends of ties are worth a thread's while, and their temporary arrays stay in cache."""
TIES_FOR_THREADS = 50_000


def core_count() -> int:
    """The cores that this process may use, or fewer if ``OMP_NUM_THREADS`` says so."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(usable or 1, int(limit)), 1) if limit.isdecimal() else usable or 1


def side_by_side(
    first: Callable[[], Result], second: Callable[[], Other], ties: float = math.inf
) -> tuple[Result, Other]:
    """The results of two jobs. It pays if they are mostly free of the GIL, as kernels are.

    Jobs on a graph give its number of ``ties``, since a small one is not worth a thread.
    """
    if core_count() == 1 or ties < TIES_FOR_THREADS:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(second)
        return first(), other.result()


def on_all_cores(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """The result of the work on each item, in their order."""
    threads = min(core_count(), len(items) - 1)
    if threads <= 1:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def by_rows(indptr: NDArray[Any], work: Callable[[int, int], Result]) -> list[Result]:
    """``work(first, end)`` on all cores, for blocks of nodes that hold about equally many ties."""
    marks = np.arange(BLOCK_ENTRIES, int(indptr[-1]), BLOCK_ENTRIES, dtype=indptr.dtype)
    bounds = [0, *indptr.searchsorted(marks).tolist(), len(indptr) - 1]
    return on_all_cores(lambda rows: work(*rows), list(pairwise(bounds)))


def dot(first: NDArray[Any], second: NDArray[Any]) -> float:
    """``first @ second`` without BLAS, whose threads spin after a call and change its rounding."""
    return float(np.einsum("i,i", first, second))
