"""Buffers for kernels, and the refusal of a request that memory cannot hold."""

import numpy as np
import psutil

_ALWAYS_FITS = 1 << 26  # bytes: asking the system would cost a small fit more than its work

# glibc hands freed memory back to the system until it has seen a block this large freed, and each small fit would then
# fault its buffers in again, which can double its time. The block is never touched.
np.empty(1 << 24, np.uint8)


def round_up(count: int, multiple: int) -> int:
    return count + -count % multiple


def aligned_zeros(rows: int, columns: int, dtype: type = np.float64) -> np.ndarray:
    """Zeros on cache lines of their own: no vector straddles two, and no other thread writes to them."""
    require_memory(8.0 * rows * columns, "A working buffer", "Use fewer rows or columns.")
    raw: np.ndarray = np.zeros(rows * columns + 32, dtype)
    skip = -raw.ctypes.data % 128 // 8
    return raw[skip : skip + rows * columns].reshape(rows, columns)


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := psutil.virtual_memory().available):
        raise MemoryError(f"{what} needs {n_bytes / 1e9:,.2f} GB of memory, but {free / 1e9:,.2f} GB is free. {remedy}")
