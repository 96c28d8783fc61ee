"""Run the numbered tasks of a kernel on as many threads as their work deserves."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._kernels.jit import Kernel
from .threads import run_together

# Work is counted in additions to a histogram, or bytes read eight at a time.
THREAD_WORK = 1 << 18  # the least that is worth waking a thread for
_BURST_WORK = 1 << 26  # the most for a thread between two returns to Python, which can then answer Ctrl-C


def run_tasks(loop: Kernel, count: int, work: int, owns: Sequence[Any], *shared: Any) -> None:
    """Run `count` tasks of a `task_loop`, which cost `work` in all. `owns` has an entry for each thread allowed."""
    if work < THREAD_WORK:
        loop(owns[0], 0, np.zeros(2, np.int64), count, *shared)
        return
    threads = min(len(owns), count, 1 + work // THREAD_WORK)
    burst = threads * (1 + _BURST_WORK * count // work)
    for first in range(0, count, burst):
        run_together(loop, owns[:threads], len(owns), np.array((first, first)), min(first + burst, count), *shared)
