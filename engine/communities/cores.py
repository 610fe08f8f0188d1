"""How work is spread over the processor's cores. No result depends on their number."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Result = TypeVar("Result")
Other = TypeVar("Other")

BLOCK_ENTRIES = 1 << 19
"""So many ends of ties are worth a thread's while, and their temporary arrays stay in cache."""


def core_count() -> int:
    """The cores that this process may use, or fewer if ``OMP_NUM_THREADS`` says so."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(usable or 1, int(limit)), 1) if limit.isdecimal() else usable or 1


def side_by_side(first: Callable[[], Result], second: Callable[[], Other]) -> tuple[Result, Other]:
    """The results of two jobs. It pays if they are mostly free of the GIL, as kernels are."""
    if core_count() == 1:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(second)
        return first(), other.result()


def by_rows(indptr: NDArray[Any], work: Callable[[int, int], Result]) -> list[Result]:
    """``work(first, end)`` on all cores, for blocks of nodes that hold about equally many ties."""
    marks = np.arange(BLOCK_ENTRIES, int(indptr[-1]), BLOCK_ENTRIES, dtype=indptr.dtype)
    bounds = [0, *indptr.searchsorted(marks).tolist(), len(indptr) - 1]
    threads = min(core_count(), len(marks))
    if threads <= 1:
        return list(map(work, bounds, bounds[1:]))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, bounds, bounds[1:]))


def dot(first: NDArray[Any], second: NDArray[Any]) -> float:
    """``first @ second`` without BLAS, whose threads spin after a call and change its rounding."""
    return float(np.einsum("i,i", first, second))
