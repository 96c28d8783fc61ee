"""The loop of jobs that treat each row on its own, so that threads share nothing but a counter."""

from types import FunctionType
from typing import Any

import numpy as np

from .jit import Kernel, inlined, kernel
from .sweep import fetch_add

CLAIMED, DONE, FAULTS = range(3)  # the first two count rows, from the job's first

_body: Any = None  # each job gets its own


def _loop(block_rows: int, patience: int, counters: np.ndarray, last: int, arguments: Any) -> bool:
    """Work on blocks of the rows before `last`. Then check up to `patience` times whether all are done."""
    while True:
        start = fetch_add(counters, CLAIMED, block_rows)
        if start >= last:
            break
        stop = min(start + block_rows, last)
        if _body(start, stop, arguments):
            fetch_add(counters, FAULTS, 1)
        fetch_add(counters, DONE, stop - start)
    while patience > 0 and fetch_add(counters, DONE, 0) < last:
        patience -= 1
    return patience > 0


def row_job(body: Kernel) -> Kernel:
    """Make a kernel of `body(start, stop, arguments)`, which returns whether it met bad input."""
    loop = FunctionType(_loop.__code__, globals() | {"_body": inlined(body)}, body.__name__)
    loop.__qualname__ = body.__name__
    return kernel(loop)
