"""A compressed X as an operator, for problems too wide for any d × d matrix. Nothing here is centred."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .._kernels.compressed import Lines, bend, gather, gather_moments, scatter, scatter_moments
from .._kernels.coordinates import add_columns, column_moments
from .._kernels.jit import Kernel
from .dense import linear_scores
from .sparse_table import SparseTable
from .survey import LARGEST_SPREAD, check_range
from .table import Table
from .threads import map_in_order

_BLOCK_VALUES = 1 << 18  # the fewest that are worth waking a thread for
_VALUES_PER_SUM = 4  # a block that scatters must read more than it takes to clear and add its sums
_MOST_BLOCKS = 16


class Operator:
    """Held by rows or by columns. Columns with no stored value are then left out, and `used` lists the others."""

    def __init__(self, table: SparseTable, by_rows: bool, n_threads: int) -> None:
        self.by_rows, self.n_threads = by_rows, n_threads
        self.lines = lines = table.by_rows if by_rows else table.by_columns
        self.n, self.d = table.shape
        self._table = table
        self.used: np.ndarray | slice = slice(None)
        if not by_rows:
            self.used = used = np.flatnonzero(lines.starts[1:] > lines.starts[:-1])
            starts = np.append(lines.starts[used], lines.starts[-1])
            starts.flags.writeable = False
            self.lines, self.d = Lines(starts, *lines[1:]), used.size
        self._count, self._width = (self.n, self.d) if by_rows else (self.d, self.n)
        self.accesses = 0.0
        # By the size of the job alone, so that no sum depends on the threads.
        size = lines.values.size
        blocks = min(_MOST_BLOCKS, size // _BLOCK_VALUES, max(2, size // (_VALUES_PER_SUM * max(self._width, 1))))
        blocks = max(1, blocks - blocks % 2)
        edges = [0, self._count]
        if blocks > 1:
            work = self.lines.starts + np.arange(0, 8 * self._count + 1, 8, dtype=np.uint64)  # a line costs 8 values
            edges[1:1] = work.searchsorted(work[-1] // blocks * np.arange(1, blocks, dtype=np.uint64)).tolist()
        self._blocks = list(pairwise(edges))

    def in_all_columns(self, values: np.ndarray) -> np.ndarray:
        if self.by_rows:
            return values
        spread = np.zeros(self._table.shape[1])
        spread[self.used] = values
        return spread

    def along(self, kernel: Kernel, arguments: tuple[Any, ...], *shape: int) -> np.ndarray:
        """Run a kernel that gives a result for each line."""
        out = np.empty((self._count, *shape))
        self.accesses += 1
        list(map_in_order(lambda block: kernel(self.lines, *block, *arguments, out), self._blocks, self.n_threads))
        return out

    def _across(self, kernel: Kernel, arguments: tuple[Any, ...], *shape: int) -> np.ndarray:
        def on_block(block: tuple[int, int]) -> np.ndarray:
            out = np.zeros((self._width, *shape))
            kernel(self.lines, *block, *arguments, out)
            return out

        self.accesses += 1
        parts = map_in_order(on_block, self._blocks, self.n_threads)
        total = next(parts)
        for part in parts:
            total += part
        return total

    def times(self, w: np.ndarray) -> np.ndarray:
        """Xw"""
        return self.along(gather, (w,)) if self.by_rows else self._across(scatter, (w,))

    def pulls(self, u: np.ndarray) -> np.ndarray:
        """Xᵀu"""
        return self._across(scatter, (u,)) if self.by_rows else self.along(gather, (u,))

    def moments(self, weights: np.ndarray) -> np.ndarray:
        """Each column's Σ weight·x, and its Σ weight·x²."""
        if self.by_rows:
            return self._across(scatter_moments, (weights,), 2).T
        return self.along(gather_moments, (weights,), 2).T

    def some_moments(self, picked: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`moments` of a few columns, where X is held by them."""
        out = np.empty((2, picked.size))
        column_moments(self.lines, picked, weights, out)
        self.accesses += self.share(picked)
        return out

    def some_times(self, picked: np.ndarray, w: np.ndarray) -> np.ndarray:
        """X[:, picked] @ w, where X is held by columns."""
        out = np.zeros(self.n)
        add_columns(self.lines, picked, w, out)
        self.accesses += self.share(picked)
        return out

    def some_columns(self, picked: np.ndarray) -> Any:
        return sparse.csc_array(self._table.csc[:, np.arange(self._table.shape[1])[self.used][picked]])

    def some_rows(self, picked: np.ndarray) -> Any:
        return self._table.csr[picked]

    def share(self, picked: np.ndarray) -> float:
        """Of the stored values, in these lines."""
        starts = self.lines.starts
        return float((starts[picked + 1] - starts[picked]).sum()) / max(self.lines.values.size, 1)

    def survey(self, shares: np.ndarray, names: Sequence[Any] | None) -> np.ndarray:
        """The moments under weights that sum to 1, from an uncounted read that checks X."""
        with np.errstate(invalid="ignore", over="ignore"):
            moments = self.moments(shares)
            if not moments[1].max(initial=0.0) < LARGEST_SPREAD**2:
                check_range(self._table._replace(names=names), self.in_all_columns(np.sqrt(moments[1])))
        self.accesses -= 1
        return moments

    def std(self, moments: np.ndarray) -> np.ndarray:
        """Of all the columns, from their survey."""
        variances = np.square(moments[0])
        np.subtract(moments[1], variances, out=variances)
        return self.in_all_columns(np.sqrt(np.abs(variances, out=variances), out=variances))

    def bend(self, weights: np.ndarray, vector: np.ndarray, shift: float) -> np.ndarray:
        """Xᵀ diag(weights) (X·vector − shift), where X is held by rows."""
        return self._across(bend, (weights, vector, shift))


def table_scores(table: Table, coef: np.ndarray, intercept: float, n_threads: int) -> np.ndarray:
    """X @ coef + intercept"""
    if not isinstance(table, SparseTable):
        return linear_scores(table, coef, intercept, n_threads)
    return Operator(table, True, n_threads).times(np.array(coef, dtype=float)) + intercept
