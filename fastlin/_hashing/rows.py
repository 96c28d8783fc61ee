"""Describe rows of bits to the kernels, make room for their results, and share a job between threads."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .._kernels.jit import Kernel
from .._runtime.blocks import THREAD_WORK, run_tasks
from .._runtime.memory import require_memory
from .._runtime.threads import thread_count
from .kernels.packing import COLUMN_RUN, Source

_BLOCK_BYTES = 1 << 19  # what a thread claims at once
_MOST_BLOCK_BYTES = 1 << 30  # a longer task would keep Ctrl-C waiting
_LEAST_ROWS = 16  # in a block: the products take this many together


@cache
def bit_patterns(dtype: np.dtype) -> tuple[int, int]:
    """Those of 1 and of −0."""
    one, sign = np.array([1.0, -0.0]).astype(dtype).view(f"i{dtype.itemsize}").tolist()
    return one, sign


class Described(NamedTuple):
    """A source, as `kernels.packing` lays it out, and the table that it points into. Only `run_job` parts them."""

    source: Source
    table: np.ndarray


def describe(table: np.ndarray, n_bits: int, is_packed: bool = True) -> Described:
    (m, items), (row_stride, item_stride), size = table.shape, table.strides, table.itemsize
    address = table.ctypes.data
    end = address + size
    if row_stride > 0:
        end += (m - 1) * row_stride
    if item_stride > 0:
        end += (items - 1) * item_stride
    one, sign = (0, 0) if is_packed else bit_patterns(table.dtype)
    return Described((address, end, row_stride, item_stride, size, n_bits, one, sign), table)


def new_rows(m: int, width: int, dtype: np.dtype) -> np.ndarray:
    require_memory(m * width * dtype.itemsize, "The result", "Pass the rows in batches.")
    return np.empty((m, width), dtype)


def run_job(job: Kernel, table: np.ndarray, row_bytes: int, n_jobs: int | None, *arguments: Any) -> None:
    """Run a task for each block of `table`'s rows. A row costs as much as reading `row_bytes`."""
    m, work = len(table), len(table) * row_bytes // 8
    shared = [each.source if type(each) is Described else each for each in arguments]
    if work < THREAD_WORK and n_jobs is None:
        run_tasks(job, 1, work, 1, lambda _: (m, m), *shared, owner=arguments)
        return
    runs_down = abs(table.strides[0]) < abs(table.strides[1]) and COLUMN_RUN * row_bytes <= _MOST_BLOCK_BYTES
    multiple = COLUMN_RUN if runs_down else _LEAST_ROWS
    block_rows = multiple * (1 + _BLOCK_BYTES // (multiple * row_bytes))
    run_tasks(job, -(-m // block_rows), work, thread_count(n_jobs), lambda _: (block_rows, m), *shared, owner=arguments)
