"""Columns that the others give up to rounding, and the X in which they give them exactly.

A fit of X itself would take what rounding left of such a column for a feature, and give it a huge coefficient.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.blocks import row_chunks
from .._runtime.memory import require_memory
from .sparse_table import SparseTable
from .table import Table, from_columns


class Ties(NamedTuple):
    """X[:, columns] is about (X[:, basis] − centre)·rules + levels. A constant column has a rule of zeros."""

    columns: np.ndarray
    basis: np.ndarray
    centre: np.ndarray
    rules: np.ndarray
    levels: np.ndarray

    def only(self, picked: np.ndarray) -> "Ties":
        rules = self.rules[:, picked]
        used = rules.any(axis=1)
        return Ties(self.columns[picked], self.basis[used], self.centre[used], rules[used], self.levels[picked])

    def imposed(self, table: Table) -> Table:
        """Each tied column is replaced by its rule, without the level: adding that would round it again."""
        require_memory(8.0 * table.n * self.columns.size, "Replacing the collinear columns", "Drop them.")
        exact = np.zeros((self.columns.size, table.n))
        with np.errstate(invalid="ignore", over="ignore"):  # in rows that do not count
            for run in row_chunks(table.n, self.basis.size + self.columns.size):
                exact[:, run] = self.rules.T @ (table.part(np.arange(run.start, run.stop), self.basis) - self.centre).T
        if isinstance(table, SparseTable):
            order = np.arange(table.shape[1])
            order[self.columns] = order.size + np.arange(self.columns.size)
            matrix: Any = sparse.hstack([table.csc, sparse.csc_array(exact.T)], format="csc")[:, order]
            return SparseTable.of(matrix.tocsr())._replace(names=table.names)
        arrays = [table.column(j) for j in range(table.shape[1])]
        for j, values in zip(self.columns.tolist(), exact, strict=True):
            arrays[j] = values
        return from_columns(arrays, table.grain, table.names)

    def folded(self, coef: np.ndarray, intercept: float) -> tuple[np.ndarray, float]:
        """For a model of the imposed ties, the one of the same scores that leaves the tied columns out."""
        folded, moved = coef.copy(), self.rules @ coef[self.columns]
        folded[self.basis] += moved
        folded[self.columns] = 0.0
        return folded, intercept - float(moved @ self.centre)
