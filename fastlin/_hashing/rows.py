"""Describe rows of bits to the kernels, and share a job on them between threads."""

from functools import cache
from typing import Any

import numpy as np

from .._design.threads import run_together, thread_count
from .._kernels.jit import Kernel
from .._kernels.packing import COLUMN_RUN, Source
from .._kernels.row_jobs import FAULTS

# Work is counted in bytes read.
_BLOCK_WORK = 1 << 19  # what a thread claims at once
_THREAD_WORK = 1 << 21  # the least that is worth waking a thread for
_BURST_WORK = 1 << 29  # the most for a thread between two returns to Python, which can then answer Ctrl-C
_LEAST_ROWS = 16  # in a block: the products take this many together


@cache
def bit_patterns(dtype: np.dtype) -> tuple[int, int]:
    """Those of 1 and of −0."""
    one, sign = np.array([1.0, -0.0]).astype(dtype).view(f"i{dtype.itemsize}").tolist()
    return one, sign


def describe(table: np.ndarray, n_bits: int, is_packed: bool = True) -> Source:
    """The source that `_kernels.packing` describes. The caller keeps `table` alive while it is in use."""
    (m, items), (row_stride, item_stride), size = table.shape, table.strides, table.itemsize
    address = table.ctypes.data
    end = address + size
    if row_stride > 0:
        end += (m - 1) * row_stride
    if item_stride > 0:
        end += (items - 1) * item_stride
    one, sign = (0, 0) if is_packed else bit_patterns(table.dtype)
    return address, end, row_stride, item_stride, size, n_bits, one, sign


def run_job(job: Kernel, table: np.ndarray, row_work: int, n_jobs: int | None, *arguments: Any) -> bool:
    """Run a row job on every row of `table`, and say whether it met bad input."""
    m = len(table)
    if m * row_work < _THREAD_WORK and n_jobs is None:
        counters = np.zeros(3, np.int64)
        job(m, 0, counters, m, arguments)
        return counters.item(FAULTS) > 0

    n_threads = thread_count(n_jobs)
    multiple = COLUMN_RUN if abs(table.strides[0]) < abs(table.strides[1]) else _LEAST_ROWS
    block_rows = multiple * (1 + _BLOCK_WORK // (multiple * row_work))
    threads = min(n_threads, 1 + m // block_rows, 1 + m * row_work // _THREAD_WORK)
    burst = threads * block_rows * (1 + _BURST_WORK // (block_rows * row_work))
    for start in range(0, m, burst):
        counters = np.array((start, start, 0), np.int64)
        run_together(job, [block_rows] * threads, n_threads, counters, min(start + burst, m), arguments)
        if counters[FAULTS]:
            return True
    return False
