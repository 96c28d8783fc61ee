"""The compiler settings of every kernel, and a cache that is never stale."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.registry import cpu_target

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


def _source_digest() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(sources + bytes([bool(numba.config.BOUNDSCHECK)])).hexdigest()[:12]


_DIGEST = _source_digest()


def kernel(function: Kernel) -> Kernel:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # Numba names the cache file after the function and would miss an edit to a callee in another file.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    except RuntimeError:  # no writable folder for the cache
        return numba.njit(nogil=True, **_OPTIONS)(function)


def helper(function: Kernel) -> Kernel:
    """Compile a function that only kernels call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Kernel) -> Kernel:
    """Compile a function as part of its caller, which is quicker where it has only one."""
    return numba.njit(inline="always", **_OPTIONS)(function)
