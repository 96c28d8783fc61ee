"""Cut long work into pieces, which threads can share and between which Python can answer Ctrl-C."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._kernels.jit import Kernel
from .threads import run_together

# Work is counted in additions to a histogram, or bytes read eight at a time.
THREAD_WORK = 1 << 18  # the least that is worth waking a thread for
_BURST_WORK = 1 << 26  # the most for a thread between two returns to Python
_CHUNK_VALUES = 1 << 17  # NumPy's temporaries of this size stay in the cache


def row_chunks(count: int, d: int, values: int = _CHUNK_VALUES) -> list[slice]:
    """Cut `count` rows of `d` values into runs of about so many values."""
    step = 64 * (1 + values // (64 * d))
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def run_tasks(loop: Kernel, count: int, work: int, owns: Sequence[Any], *shared: Any) -> None:
    """Run `count` tasks of a `task_loop`, which cost `work` in all. `owns` has an entry for each thread allowed."""
    if work < THREAD_WORK:
        loop(owns[0], 0, np.zeros(2, np.int64), count, *shared)
        return
    threads = min(len(owns), count, 1 + work // THREAD_WORK)
    burst = threads * (1 + _BURST_WORK * count // work)
    for first in range(0, count, burst):
        run_together(loop, owns[:threads], len(owns), np.array((first, first)), min(first + burst, count), *shared)
