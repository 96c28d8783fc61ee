"""The best stump of a sparse X: one read of the stored values finds its column, and the dense search its threshold."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from .._design.columns import DenseColumns
from .._design.dense import ALL_ROWS
from .._design.distribution import Distribution, new_codes
from .._design.operator import Operator
from .._design.sparse_table import SparseTable
from .._design.table import from_matrix
from .._kernels.reweighting import CURRENT
from .._kernels.sparse_stumps import least_errors
from .._kernels.stumps import TIE
from .stumps import Stump, StumpSearch

_KEPT_COLUMNS = 16  # whose searches are kept for later rounds


def _ranked(table: SparseTable) -> SparseTable:
    """The same matrix, with each column's entries in the order of their values."""
    entries = table.owner.tocoo()
    order = np.argsort(entries.data)
    # A row for each entry, by rank: converting that to columns is a stable counting sort.
    one_each = (order, entries.col[order], np.arange(order.size + 1))
    by_rank = sparse.csr_array(one_each, (order.size, table.shape[1])).tocsc()
    stored = entries.data[by_rank.data], entries.row[by_rank.data], by_rank.indptr
    return SparseTable.of(sparse.csc_array(stored, table.shape))


class SparseStumpSearch:
    def __init__(self, table: SparseTable, rows: np.ndarray, n_threads: int) -> None:
        table = table.only(rows)
        if np.isinf(table.owner.data).any():
            DenseColumns(table, ALL_ROWS).refuse_infinity()
        self.codes, self.n_codes = new_codes(0, table.n), 1
        ranked = _ranked(table)
        self._X = Operator(ranked, False, n_threads)
        self._columns = np.arange(table.shape[1])[self._X.used]

        @lru_cache(_KEPT_COLUMNS)
        def search_in(j: int) -> StumpSearch:
            return StumpSearch(DenseColumns(from_matrix(ranked.column(j)[:, None]), ALL_ROWS), 1)

        self._search_in = search_in

    def best(self, distribution: Distribution) -> tuple[Stump, np.ndarray]:
        signed = distribution.state[CURRENT, : distribution.n]
        by_class = np.minimum(signed, 0.0), np.maximum(signed, 0.0)
        totals = -float(by_class[0].sum()), float(by_class[1].sum())
        errors = self._X.along(least_errors, (signed, totals))
        # Column 0 may be empty, and then still has the constant stumps.
        least = errors.min(initial=min(totals))
        j = 0 if min(totals) <= least + TIE else int(self._columns[(errors <= least + TIE).argmax()])
        search = self._search_in(j)
        codes = search.codes[0, : distribution.n]
        cells = np.array([[np.bincount(codes, own, search.n_codes | 1)] for own in by_class])
        stump, votes = search.best(distribution, cells)
        return stump._replace(feature=j), votes
