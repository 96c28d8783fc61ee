"""The best stump of a sparse X: each round reads every stored value's weight once."""

import numpy as np

from .._input.sparse_table import SparseTable
from .._runtime.blocks import run_tasks
from .distribution import Distribution, new_codes
from .kernels.sparse_stumps import PARTS, first_sparse_best, least_errors
from .sparse_columns import rank_stored
from .stumps import Stump, between

_ENTRY_WORK, _COLUMN_WORK = 2, 30  # in additions to a histogram


class SparseStumpSearch:
    def __init__(self, table: SparseTable, n_threads: int) -> None:
        self.codes, self.n_codes, self._n_threads = new_codes(0, table.n), 1, n_threads
        self._columns, self._groups, self._ranked = rank_stored(table, n_threads)
        self._errors = np.empty(self._ranked.edges.size // PARTS)
        self._work = _ENTRY_WORK * self._ranked.values.size + _COLUMN_WORK * self._errors.size

    def best(self, distribution: Distribution) -> tuple[Stump, np.ndarray]:
        """The best stump, and the set of rows where it votes +1."""
        ranked, errors, state, totals = self._ranked, self._errors, distribution.state, distribution.class_totals
        votes, shared = distribution.new_row_set(), (ranked, self._groups, state, errors)
        run_tasks(least_errors, self._groups.size - 1, self._work, self._n_threads, lambda _: totals, *shared)
        j, low, high, sign, missing_vote = first_sparse_best(ranked, errors, totals, state, distribution.n, votes)
        return Stump(self._columns.item(j), between(low, high), sign, missing_vote), votes
