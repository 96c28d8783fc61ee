"""A compressed X as an operator, for problems too wide for any d × d matrix."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from .._input.sparse_table import SparseTable
from .._kernels.compressed import Lines, bend, gather, gather_moments, outer_products, scatter, scatter_moments
from .._kernels.coordinates import add_columns, column_moments
from .._kernels.jit import Kernel
from .._runtime.memory import require_memory
from .._runtime.threads import map_in_order
from .survey import LARGEST_SPREAD, check_range

_BLOCK_VALUES = 1 << 18  # the fewest that are worth waking a thread for
_VALUES_PER_SUM = 4  # a block that scatters must read more than it takes to clear and add its sums
_MOST_BLOCKS = 16
_FAR = 1e-3  # of a column's mean square: the most that its variance is, if it lies far from 0
_MOST_PAIRS = 1 << 27  # products in a block of a Gram matrix: Ctrl-C is answered between blocks
_PAIR_COST, _LOAD_COST = 14, 30  # of a scattered product and of expanding a value, in a dense tile's products


def _pairs(lines: Lines) -> float:
    """Σ length², which is twice the products in a Gram matrix."""
    lengths: np.ndarray = np.diff(lines.starts.view(np.int64))
    return float(lengths @ lengths)


def is_thin(table: SparseTable) -> bool:
    """Whether a Gram matrix comes sooner from the stored values than from dense tiles."""
    n, d = table.shape
    return _PAIR_COST * _pairs(table.by_rows) < n * d * (d + _LOAD_COST)


class Operator:
    """Held by rows or by columns. Columns with no stored value are then left out, and `used` lists the others."""

    def __init__(
        self, table: SparseTable, by_rows: bool, n_threads: int, used: np.ndarray | slice | None = None
    ) -> None:
        self.by_rows, self.n_threads = by_rows, n_threads
        self.lines = lines = table.by_rows if by_rows else table.by_columns
        self.n, self.d = table.shape
        self._table = table
        self.used: np.ndarray | slice = slice(None)
        if not by_rows:
            self.used = used = (
                used if isinstance(used, np.ndarray) else np.flatnonzero(lines.starts[1:] > lines.starts[:-1])
            )
            starts = np.append(lines.starts[used], lines.starts[-1])
            starts.flags.writeable = False
            self.lines, self.d = Lines(starts, *lines[1:]), used.size
        self._count, self._width = (self.n, self.d) if by_rows else (self.d, self.n)
        self.accesses, self.surveyed = 0.0, np.zeros((2, 0))
        # By the size of the job alone, so that no sum depends on the threads.
        size = lines.values.size
        blocks = min(_MOST_BLOCKS, size // _BLOCK_VALUES, max(2, size // (_VALUES_PER_SUM * max(self._width, 1))))
        self._blocks = self._cut(blocks)

    def _cut(self, blocks: int) -> list[tuple[int, int]]:
        """An even number of runs of lines, or one, with about the same work in each."""
        edges, blocks = [0, self._count], blocks - blocks % 2
        if blocks:
            work = self.lines.starts + np.arange(0, 8 * self._count + 1, 8, dtype=np.uint64)  # a line costs 8 values
            edges[1:1] = work.searchsorted(work[-1] // blocks * np.arange(1, blocks, dtype=np.uint64)).tolist()
        return list(pairwise(edges))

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
        """Run a kernel that gives a result for each place."""
        return self._add_up(kernel, arguments, self._blocks, (self._width, *shape))

    def _add_up(
        self, kernel: Kernel, arguments: tuple[Any, ...], blocks: list[tuple[int, int]], shape: tuple[int, ...]
    ) -> np.ndarray:
        def on_block(block: tuple[int, int]) -> np.ndarray:
            out = np.zeros(shape)
            kernel(self.lines, *block, *arguments, out)
            return out

        self.accesses += 1
        parts = map_in_order(on_block, blocks, self.n_threads)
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

    def gram(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weighted Gram matrix of [X, 1, targets], where X is held by rows."""
        pairs, side = _pairs(self.lines) / 2 + 8 * self.n, self.d + 2
        blocks = max(2 * (pairs > _BLOCK_VALUES + side**2), int(pairs // _MOST_PAIRS))
        lower = self._add_up(outer_products, (np.array(weights), np.array(targets)), self._cut(blocks), (side, side))
        gram = lower + lower.T
        np.fill_diagonal(gram, lower.diagonal())
        return gram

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

    def some_columns(self, picked: np.ndarray) -> "Operator":
        """A copy of them, held by rows."""
        matrix = self._table.csr if self.by_rows else self._table.csc
        part = matrix[:, self._in_table(picked)].tocsr()
        part.sort_indices()
        self.accesses += self.by_rows or self.share(picked)
        return Operator(SparseTable.of(part), True, self.n_threads)

    def only(self, rows: np.ndarray) -> "Operator":
        """A copy of some rows."""
        return Operator(SparseTable.of(self.some_rows(rows)), True, self.n_threads)

    def some_rows(self, picked: np.ndarray) -> Any:
        return self._table.csr[picked]

    def share(self, picked: np.ndarray) -> float:
        """Of the stored values, in these lines."""
        starts = self.lines.starts
        return float((starts[picked + 1] - starts[picked]).sum()) / max(self.lines.values.size, 1)

    def survey(self, shares: np.ndarray, names: Sequence[Any] | None) -> np.ndarray:
        """The moments under weights that sum to 1, from an uncounted read that checks X."""
        with np.errstate(invalid="ignore", over="ignore"):
            self.surveyed = moments = self.moments(shares)
            if not moments[1].max(initial=0.0) < LARGEST_SPREAD**2:
                check_range(self._table._replace(names=names), self.in_all_columns(np.sqrt(moments[1])))
        self.accesses -= 1
        return moments

    def centred(self) -> tuple["Operator", np.ndarray, np.ndarray]:
        """X less the means of the columns that its survey found far from 0, which those are, and their means.

        Such columns are as good as full, and centring them only implicitly would cost their digits.
        """
        moments = self.surveyed
        far = np.flatnonzero(np.square(moments[0]) > (1 - _FAR) * moments[1])
        if not 0 < far.size * self.n <= 2 * self.lines.values.size + _BLOCK_VALUES:
            return self, far[:0], np.zeros(0)
        require_memory(48 * self.lines.values.size, "Centring a copy of X", "Centre its full columns first.")
        means, places = moments[0, far], self._in_table(far)
        entries = np.tile(means, self.n), np.tile(places, self.n), np.arange(self.n + 1) * far.size
        shifted = self._table.csr - sparse.csr_array(entries, self._table.shape)
        X = Operator(SparseTable.of(shifted), self.by_rows, self.n_threads, self.used)
        X.accesses = self.accesses + 1
        return X, far, means

    def _in_table(self, picked: np.ndarray) -> np.ndarray:
        return picked if isinstance(self.used, slice) else self.used[picked]

    def std(self, moments: np.ndarray) -> np.ndarray:
        """Of all the columns, from their survey."""
        variances = np.square(moments[0])
        np.subtract(moments[1], variances, out=variances)
        return self.in_all_columns(np.sqrt(np.abs(variances, out=variances), out=variances))

    def bend(self, weights: np.ndarray, vector: np.ndarray, shift: float) -> np.ndarray:
        """Xᵀ diag(weights) (X·vector − shift), where X is held by rows."""
        return self._across(bend, (weights, vector, shift))
