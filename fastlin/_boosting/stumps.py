"""The decision stump of least weighted error, over every threshold of every column."""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.blocks import run_tasks
from .._runtime.memory import require_memory
from .columns import USE_FEWER, DenseColumns
from .distribution import Distribution, new_codes
from .kernels.stumps import Bins, bound_bins, cut_bins, first_best, scan_column

_MAX_BINS = 255  # a byte also has to code for a missing value
_BIN_ROWS = 48  # the fewest rows to a bin, so that the bins' figures take less room than their rows
_SCAN_WORK = 3  # reading a row out of order costs about as much as this many additions


class Stump(NamedTuple):
    """Votes `sign` where x > threshold, `missing_vote` where x is NaN, and −sign elsewhere."""

    feature: int
    threshold: float
    sign: int
    missing_vote: int


def between(low: float, high: float) -> float:
    """The midpoint, or `low` where no float lies between the two. Their sum could overflow."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


class StumpSearch:
    def __init__(self, columns: DenseColumns, n_threads: int) -> None:
        require_memory(6 * columns.n * (columns.d + 16), "Ranking the columns of X", USE_FEWER)
        # Errors differ by about 1/√n through chance alone, so finer bins would spare few scans.
        d, count = columns.d, min(_MAX_BINS, math.isqrt(columns.n), 1 + columns.n // _BIN_ROWS)
        starts, used, mixed = np.zeros((d, count + 1), np.int32), np.empty(d, np.int32), np.empty((d, count), bool)
        self.columns, self.codes, self.n_codes = columns, new_codes(d, columns.n), count + 1

        def cut(j: int, ranking: np.ndarray, present: int) -> None:
            used[j] = cut_bins(ranking, present, starts[j], mixed[j], self.codes[j])

        rankings = columns.rank(n_threads, cut)
        figures = np.empty((d, 2)), np.empty((d, 3, count)), np.empty(d), np.full(d, -1)
        self._bins, self._n_threads = Bins(rankings, starts, used, mixed, *figures), n_threads

    def best(self, distribution: Distribution) -> tuple[Stump, np.ndarray]:
        """The best stump, and the set of rows where it votes +1."""
        bins, state, votes = self._bins, distribution.state, distribution.new_row_set()
        least, open_rows = bound_bins(bins, distribution.cells)
        if open_rows:
            run_tasks(
                scan_column, len(bins.used), _SCAN_WORK * open_rows, self._n_threads, lambda _: least, bins, state
            )
        j, below, above, sign, missing_vote = first_best(bins, self.codes, distribution.cells, state, votes)
        threshold = between(*self.columns.values(j, below, above)) if below >= 0 else -math.inf
        return Stump(j, threshold, sign, missing_vote), votes
