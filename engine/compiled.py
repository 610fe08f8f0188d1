"""The one way in which a hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls: on first use, cached on disk, free of the GIL."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, compiler(function))


def step(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing and that only kernels call.

    It needs no Python wrapper, which shortens compilation, and no reference counts on its
    arrays, which would cost more than a short step itself. Keep it in the file of the kernels
    that call it: numba's cache notices changes to that file alone.
    """
    compiler = numba.njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(Function, compiler(function))
