"""The compiler settings of every kernel."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

import numba
from llvmlite.binding import get_host_cpu_features

from .cache import keep_on_disk

Kernel = Callable[..., Any]


def _cpu_features() -> str:
    """Of the processor that Numba compiles for, which its settings can set apart from the host."""
    if numba.config.CPU_FEATURES is not None:
        return numba.config.CPU_FEATURES
    try:
        return get_host_cpu_features().flatten() if numba.config.ENABLE_AVX else ""
    except RuntimeError:  # LLVM cannot tell on every system
        return ""


CPU_FEATURES = frozenset(_cpu_features().split(","))

# Kernels allocate nothing, so they need no reference counts (_nrt). No fastmath flag may assume finite
# values or reorder a sum.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def variant(function: Kernel, module: str, name: str, **bound: Kernel) -> Kernel:
    """A copy under another name, with its own values of some globals.

    Numba cannot cache a closure over a compiled function, but it can cache one that finds it as a global.
    """
    copy = FunctionType(function.__code__, function.__globals__ | bound, name)
    copy.__module__, copy.__qualname__ = module, name
    return copy


def kernel(function: Kernel) -> Kernel:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    keep_on_disk(dispatcher, function)
    return dispatcher


def helper(function: Kernel) -> Kernel:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Kernel) -> Kernel:
    """Compile a function as part of its caller, which is quicker where it has only one."""
    return numba.njit(inline="always", **_OPTIONS)(function)
