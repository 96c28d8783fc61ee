"""Buffers for kernels, and the refusal of a request that memory cannot hold."""

import numpy as np
import psutil

from .cgroups import room_in_cgroups
from .spare_blocks import zeros

_ALWAYS_FITS = 1 << 26  # bytes: asking the system would cost a small fit more than its work


def round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def aligned_zeros(rows: int, columns: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros on cache lines of their own: no vector straddles two, and no other thread writes to them."""
    require_memory(8.0 * rows * columns, "A working buffer", "Use fewer rows or columns.")
    raw = zeros((rows * columns + 32,), dtype)
    skip = -raw.ctypes.data % 128 // 8
    return raw[skip : skip + rows * columns].reshape(rows, columns)


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := min(psutil.virtual_memory().available, room_in_cgroups())):
        raise MemoryError(f"{what} needs {n_bytes / 1e9:,.2f} GB of memory, but {free / 1e9:,.2f} GB is free. {remedy}")
