"""Describe rows of bits to the kernels, and share a job on them between threads."""

from functools import cache
from typing import Any

import numpy as np

from .._design.tasks import THREAD_WORK, run_tasks
from .._design.threads import thread_count
from .._kernels.jit import Kernel
from .._kernels.packing import COLUMN_RUN, Source

_BLOCK_BYTES = 1 << 19  # what a thread claims at once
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


def run_job(job: Kernel, table: np.ndarray, row_bytes: int, n_jobs: int | None, *shared: Any) -> None:
    """Run a task for each block of `table`'s rows. A row costs as much as reading `row_bytes`."""
    m, work = len(table), len(table) * row_bytes // 8
    if work < THREAD_WORK and n_jobs is None:
        run_tasks(job, 1, work, [(m, m)], *shared)
        return
    multiple = COLUMN_RUN if abs(table.strides[0]) < abs(table.strides[1]) else _LEAST_ROWS
    block_rows = multiple * (1 + _BLOCK_BYTES // (multiple * row_bytes))
    run_tasks(job, -(-m // block_rows), work, [(block_rows, m)] * thread_count(n_jobs), *shared)
