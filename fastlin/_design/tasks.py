"""Numbered tasks on threads: the loop of a sweep, with one task in the place of each block of rows."""

from typing import Any

import numpy as np

from .._kernels.simd import LANES
from .._kernels.sweep import Sweep, Workspace
from .dense import aligned_zeros
from .threads import run_together

_THREAD_WORK = 1 << 18  # the fewest additions that are worth waking a thread for
_ONE_ROW_TILE = np.empty((0, 1 + LANES))


class TaskRunner:
    """Each thread has `buffer_size` picks and as many scratch values."""

    def __init__(self, n_threads: int, buffer_size: int) -> None:
        self.n_threads, self._buffer_size = n_threads, buffer_size
        self._workspaces: list[Workspace] = []

    def run(self, sweep: Sweep, work: int, state: np.ndarray, results: np.ndarray, arguments: Any) -> None:
        """Call the body of a `state_sweep` with each `start` in range(len(results)), and results[start]."""
        count = len(results)
        threads = min(self.n_threads, count, 1 + work // _THREAD_WORK)
        while len(self._workspaces) < threads:
            scratch, picks = aligned_zeros(1, self._buffer_size), aligned_zeros(1, self._buffer_size, np.uint64)[0]
            self._workspaces.append(Workspace(_ONE_ROW_TILE, scratch, _ONE_ROW_TILE, picks, _ONE_ROW_TILE))
        task = np.zeros(2, np.int64), count, None, count, 1, state, results, arguments
        run_together(sweep.run, self._workspaces[:threads], self.n_threads, *task)
