"""Cut long work into pieces, which threads can share and between which Python can answer Ctrl-C."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels.jit import Kernel
from .threads import run_together

# Work is counted in additions to a histogram, or bytes read eight at a time.
THREAD_WORK = 1 << 18  # the least that is worth waking a thread for
_BURST_WORK = 1 << 25  # the most for a thread between two returns to Python
_PAGE_BYTES, _PIECE_BYTES = 1 << 12, 1 << 26
_CHUNK_VALUES = 1 << 17  # NumPy's temporaries of this size stay in the cache


def row_chunks(count: int, d: int, values: int = _CHUNK_VALUES) -> list[slice]:
    """Cut `count` rows of `d` values into runs of about so many values."""
    step = 64 * (1 + values // (64 * d))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def paged_in(zeros: np.ndarray) -> np.ndarray:
    """Touch fresh memory piece by piece. Scattered writes would make the system clear all of it in one long step."""
    if zeros.nbytes > _PIECE_BYTES:
        for piece in np.array_split(zeros.reshape(-1)[:: _PAGE_BYTES // zeros.itemsize], zeros.nbytes // _PIECE_BYTES):
            piece[:] = 0
    return zeros


def run_tasks(
    loop: Kernel, count: int, work: int, n_threads: int, own: Callable[[int], Any], *shared: Any, owner: Any = None
) -> None:
    """Run `count` tasks of a `task_loop`, which cost `work` in all. `own(k)` is thread k's own argument.

    If an argument holds a raw address, `owner` keeps alive what it points to.
    """
    if work < THREAD_WORK:
        loop(own(0), 0, np.zeros(2, np.int64), count, *shared)
        return
    owns = [own(k) for k in range(min(n_threads, count, 1 + work // THREAD_WORK))]
    burst = len(owns) * (1 + _BURST_WORK * count // work)
    for first in range(0, count, burst):
        run_together(loop, owns, np.array((first, first)), min(first + burst, count), *shared, owner=owner)
