"""The compiler settings of every kernel."""

from collections.abc import Callable
from typing import Any

import numba
from numba.core.registry import cpu_target

from .cache import KernelCache

Kernel = Callable[..., Any]

# Of the processor that Numba compiles for, which NUMBA_CPU_FEATURES can set apart from the host.
CPU_FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))

# Kernels allocate nothing, so they need no reference counts (_nrt). No fastmath flag may assume finite
# values or reorder a sum.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: Kernel) -> Kernel:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def helper(function: Kernel) -> Kernel:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Kernel) -> Kernel:
    """Compile a function as part of its caller, which is quicker where it has only one."""
    return numba.njit(inline="always", **_OPTIONS)(function)
