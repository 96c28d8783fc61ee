"""Calls that cannot be interrupted run on another thread, while this one listens for Ctrl-C and watches the clock."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .blas import serially
from .jobs import Answer, Job, start_thread

LONG = 1e10  # operations: a tenth of a second or more
_THREADED = 2 * 64**3  # operations: BLAS starts threads for a larger product, and for an SVD of over 32 columns


def watched(call: Callable[[], Answer], deadline: float = math.inf, halt: Callable[[], None] | None = None) -> Answer:
    """The answer of a call that releases the GIL. Where no thread can start, it runs on this one, unwatched.

    `halt` asks it to end soon, and is called if it has not by the `deadline` of `time.perf_counter`, or at Ctrl-C.
    Without one, Ctrl-C leaves it to run out, and the process waits for that before it exits.
    """
    job = Job(call)
    try:
        if start_thread(job.serve):
            job.let_begin()
            if not job.wait(deadline) and halt:
                halt()
        return job.answer()
    except BaseException:
        job.withdraw()
        if halt:
            halt()
            job.wait()
        raise


def interruptible(operations: float, function: Callable[..., Answer], *arguments: Any) -> Answer:
    """`function` must release the GIL, as NumPy does and most of `scipy.linalg` does not."""
    if operations >= LONG:
        return watched(partial(serially, function, *arguments))
    return serially(function, *arguments) if operations > _THREADED else function(*arguments)


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two matrices."""
    return interruptible(2.0 * left.size * right.shape[1], np.matmul, left, right)
