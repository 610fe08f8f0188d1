"""The one way in which a hot loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from engine.interrupts import HeldInterrupts

event.register("numba:compiler_lock", HeldInterrupts())

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls: on first use, cached on disk, free of the GIL."""
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    return cast(Function, compiler(function))


def step(function: Function) -> Function:
    """Compile a part of a kernel that allocates nothing and that only kernels call.

    It needs no Python wrapper, which shortens compilation, and no reference counts on its
    arrays, which would cost more than a short step itself. numba's cache notices changes to a
    kernel's own file alone, so delete it after changing a step in another.
    """
    compiler = numba.njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )
    return cast(Function, compiler(function))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        byte, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [byte, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [byte], shape)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte)
        for_reading, keep_close, not_code = word(0), word(3), word(1)
        builder.call(function, [address, for_reading, keep_close, not_code])
        return context.get_dummy_value()

    return numba.void(array, numba.int64), emit


def _copy_bytes(_typing: Any, source: Any, start: Any, count: Any, out: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(position: int, offset: int) -> Any:
            array = context.make_array(signature.args[position])
            data = array(context, builder, arguments[position]).data
            return builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[offset]])

        cgutils.raw_memcpy(builder, address(3, 4), address(0, 1), arguments[2], 1)
        return context.get_dummy_value()

    return numba.void(source, numba.int64, numba.int64, out, numba.int64), emit


def _as_float(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.DoubleType())

    return numba.float64(numba.int64), emit


as_float: Callable[[int], float] = intrinsic(_as_float)
"""In a kernel, the float that has these 64 bits."""

copy_bytes: Callable[[Any, int, int, Any, int], None] = intrinsic(_copy_bytes)
"""In a kernel, ``copy_bytes(source, start, count, out, at)`` between two contiguous arrays.

All three numbers are in bytes. A constant count compiles to a single move.
"""

prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
"""In a kernel, start loading an element of a contiguous array that will be needed soon.

The index counts elements from the array's start, and may be out of bounds.
"""
