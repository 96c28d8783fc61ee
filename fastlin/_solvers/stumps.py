"""The decision stump of least weighted error, over every threshold of every column."""

import math
from typing import NamedTuple

import numpy as np

from .._design.columns import DenseColumns
from .._design.distribution import Distribution, new_codes, row_set
from .._design.tasks import run_tasks
from .._kernels.ranking import ROW
from .._kernels.stumps import TIE, Bins, bound_bins, cut_bins, first_best, median_position, scan_column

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
        # Errors differ by about 1/√n through chance alone, so finer bins would spare few scans.
        d, count = columns.d, min(_MAX_BINS, math.isqrt(columns.n), 1 + columns.n // _BIN_ROWS)
        starts, used, mixed = np.zeros((d, count + 1), np.int32), np.empty(d, np.int32), np.empty((d, count), bool)
        self.columns, self.codes, self.n_codes = columns, new_codes(d, columns.n), count + 1

        def cut(j: int, ranking: np.ndarray, present: int) -> None:
            used[j] = cut_bins(ranking, present, starts[j], mixed[j], self.codes[j])

        rankings = columns.rank(n_threads, cut)
        self._bins = Bins(rankings, starts, used, mixed, np.empty((d, 2)), np.empty((d, 3, count)), np.empty(d))
        self._medians: dict[int, int] = {}
        self._n_threads = n_threads

    def best(self, distribution: Distribution, cells: np.ndarray | None = None) -> tuple[Stump, np.ndarray]:
        """The best stump, and the set of rows where it votes +1. `cells` stands in for the distribution's."""
        bins, state, cells = self._bins, distribution.state, distribution.cells if cells is None else cells
        least, open_rows = bound_bins(bins, cells)
        if open_rows:
            run_tasks(scan_column, len(bins.used), _SCAN_WORK * open_rows, [least] * self._n_threads, bins, state)
        j, b, cut, sign = first_best(bins, state)

        ranking, codes, missing = bins.rankings[j], self.codes[j], self.n_codes - 1
        threshold = between(*self.columns.values(j, ranking[cut - 1 : cut + 1] & ROW).tolist()) if cut else -np.inf
        missing_vote = self._missing_vote(state, cells, j, cut, sign)
        above = codes >= b
        above[ranking[bins.starts[j, b] : cut] & ROW] = False
        if missing_vote != sign and bins.starts[j, missing] < ranking.size:
            above &= codes != missing
        votes = row_set(above)
        return Stump(j, threshold, sign, missing_vote), votes if sign > 0 else ~votes

    def _missing_vote(self, state: np.ndarray, cells: np.ndarray, j: int, cut: int, sign: int) -> int:
        """The better vote on the missing rows. If neither is better, as when there are none, the median's."""
        missing = self.n_codes - 1
        lean = cells[0, j, missing] + cells[1, j, missing]
        if abs(lean) > TIE:
            return 1 if lean > 0 else -1
        if j not in self._medians:
            ranking, present = self._bins.rankings[j], self._bins.starts[j, missing]
            self._medians[j] = median_position(ranking, present, state)
        return sign if self._medians[j] >= cut else -sign
