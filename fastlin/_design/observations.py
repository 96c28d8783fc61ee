"""A design whose targets are numbers, and the passes that least squares needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from operator import iadd
from typing import Any, Self

import numpy as np

from .._input.sparse_table import SparseTable
from .._input.table import ALL_ROWS, Table
from .._input.ties import Ties
from .._kernels.linear import moment_sums
from .._kernels.residuals import SUMS_PER_ROW, left_out_sums, residual_sums
from .._kernels.sweep import GRADIENT, SCALARS, TARGET, WEIGHT
from .._losses.loss import Loss, TargetSums
from .._runtime.long_calls import interruptible
from .._runtime.memory import require_memory
from .._runtime.threads import map_in_order, serial_blas
from .compressed import Operator, is_thin
from .design import Design, RowState
from .quantiles import quantile
from .scores import table_scores
from .survey import LARGEST_SPREAD, SMALLEST_SPREAD, centre_of, check_range, sorted_few
from .tiles import NO_STATE, Crew, TileDesign, new_state

_BLOCK_VALUES = 1 << 17  # of X, in a block that NumPy works on
_LEAST_ROWS = 256  # and the fewest rows that keep BLAS busy
_MOST_TILED = 1000  # columns of a Gram matrix: past that BLAS is as fast, and its blocks are short enough for Ctrl-C
_SQUAT = 128  # columns, from which BLAS also takes an X with few rows
_GRAM_ROWS = 2048
_GRAM_COPIES = 8  # the blocks' own sums, and what a solver makes of their total

OnBlock = Callable[[np.ndarray, np.ndarray, np.ndarray], Any]


def _block_moments(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    def multiply() -> np.ndarray:
        with np.errstate(invalid="ignore", over="ignore"):
            A = np.vstack([X.T, np.ones(len(y)), y])
            A *= np.sqrt(weights)
            return A @ A.T

    return interruptible(X.size * X.shape[1], multiply)


def counted(y: np.ndarray, weights: np.ndarray | None, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    kept = rows if rows.size else slice(None)
    return y[kept], None if weights is None else weights[kept]


def target_state(
    y: np.ndarray, weights: np.ndarray | None, fields: int, shift: float, total: float
) -> tuple[np.ndarray, np.ndarray]:
    """The state of these rows, and their part of the sums above and below 0."""
    state = new_state(fields, y.size)
    t, shares = state[: WEIGHT + 1, : y.size]
    np.subtract(y, shift, out=t)
    np.divide(1.0 if weights is None else weights, total, out=shares)
    size, mean = np.einsum("i,i", shares, np.abs(t)), np.einsum("i,i", shares, t)
    return state, np.maximum([(size + mean) / 2, (size - mean) / 2], 0.0)


def state_mean(state: np.ndarray, n: int, function: Callable[[np.ndarray], np.ndarray]) -> float:
    return float(np.einsum("i,i", state[WEIGHT, :n], function(state[TARGET, :n])))


@dataclass
class Observations(Design):
    """`y` and `weights` have an entry for each row of the table, and `rows` lists those that count (empty: all).

    With an intercept, everything is computed about `centre` and `y_centre`, which lie within the data.
    """

    table: Table
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    intercept: bool
    centre: np.ndarray
    y_centre: float
    n_threads: int
    few: np.ndarray = field(default_factory=lambda: NO_STATE)
    few_y: np.ndarray = field(default_factory=lambda: NO_STATE)
    untied: "tuple[Observations, Ties] | None" = None
    known: dict[str, Any] = field(init=False, default_factory=dict)  # "total", "moments" and "covariances"
    reads: list[int] = field(default_factory=list)  # of rows, shared with the parts

    @classmethod
    def of(
        cls, table: Table, rows: np.ndarray, y: np.ndarray, weights: np.ndarray | None, intercept: bool, n_threads: int
    ) -> "Observations":
        few, few_y = (
            sorted_few(table, rows),
            np.sort((y[rows] if rows.size else y)[:: -(-(rows.size or table.n) // 31)]),
        )
        centres = centre_of(few, intercept), float(few_y[few_y.size // 2]) if intercept else 0.0
        return cls(table, rows, y, weights, intercept, *centres, n_threads, few, few_y)

    def tied(self, ties: Ties, table: Table, shards: Any) -> Self:
        few = sorted_few(table, self.rows)
        return replace(self, table=table, centre=centre_of(few, self.intercept), few=few, untied=(self, ties))

    def row_state(self, loss: Loss) -> RowState:
        shift = 0.0
        if loss.degree and self.intercept:
            shift = self.y_centre if loss.quantile is None else self._quantile(loss.quantile)
        state, sums, mean_of = self._target_state(loss.fields, shift)
        return RowState(state, TargetSums(float(sums[0]), float(sums[1]), mean_of), shift)

    def _quantile(self, tau: float) -> float:
        return quantile(*counted(self.y, self.weights, self.rows), tau)

    def _target_state(self, fields: int, shift: float) -> tuple[Any, np.ndarray, Callable[..., float]]:
        state, sums = target_state(*counted(self.y, self.weights, self.rows), fields, shift, self.total_weight())
        return state, sums, partial(state_mean, state, self.n)

    def target_spread(self) -> float:
        return max(self.few_y.item(-1) - self.y_centre, self.y_centre - self.few_y.item(0))

    @property
    def all_rows(self) -> int:
        """Of the table, whether they count or not."""
        return self.table.n

    @property
    def blas_dimension(self) -> int:
        """The side of a square as large as the blocks of X that BLAS will see."""
        return max(self.d, int((self.n * self.d) ** 0.5))

    @property
    def accesses(self) -> float:
        return sum(self.reads) / self.n

    def part(self, picked: slice | np.ndarray) -> "Observations | None":
        """Some rows of the table, or None if none of them counts."""
        if isinstance(picked, slice) and not self.rows.size:
            weights = None if self.weights is None else self.weights[picked]
            return replace(self, table=self.table.span(picked.start, picked.stop), y=self.y[picked], weights=weights)
        rows = np.arange(picked.start, picked.stop) if isinstance(picked, slice) else np.array(picked, np.int64)
        rows = rows if self.weights is None else rows[self.weights[rows] > 0]
        return replace(self, rows=rows) if rows.size else None

    def without(self, picked: slice | np.ndarray) -> "Observations | None":
        return self.part(np.delete(np.arange(self.table.n), picked))

    def split_arguments(self, X: Any, groups: Any) -> tuple[Any, ...]:
        """For a splitter of scikit-learn's."""
        return X, self.y, groups

    def targets(self) -> tuple[np.ndarray, np.ndarray]:
        """y − y_centre and the weights, of the rows that count."""
        y, weights = counted(self.y, self.weights, self.rows)
        return y - self.y_centre, np.ones(self.n) if weights is None else weights

    def total_weight(self) -> float:
        if "total" not in self.known:
            weights = counted(self.y, self.weights, self.rows)[1]
            self.known["total"] = float(self.n if weights is None else weights.sum())
        return self.known["total"]

    def target_variance(self) -> float:
        y, weights = self.targets()
        return float(np.average((y - np.average(y, weights=weights)) ** 2, weights=weights)) if np.ptp(y) else 0.0

    def moments(self) -> np.ndarray:
        """The weighted Gram matrix of [X − centre, 1, y − y_centre], from one read that also checks X."""
        if "moments" in self.known:
            return self.known.pop("moments")
        d, table = self.d, self.table
        require_memory(8 * _GRAM_COPIES * d**2, f"The Gram matrix of {d:,} columns", "Use fewer columns.")
        with np.errstate(invalid="ignore", over="ignore"):
            if isinstance(table, SparseTable) and not self.centre.any() and is_thin(table):
                moments = Operator(table.only(self.rows), True, self.n_threads).gram(*self.targets())
            elif _SQUAT <= d <= _MOST_TILED and self.n <= 2 * d:  # the tiles' buffers would outweigh X
                X = table.take(self.rows) if self.rows.size else table.matrix()
                with serial_blas(d):
                    moments = _block_moments(X - self.centre, *self.targets())
            elif d > _MOST_TILED:
                return self._checked(reduce(iadd, self.map_blocks(_block_moments, _GRAM_ROWS)))
            else:
                design = self._design()
                moments = design.gram(design.sweep(moment_sums, design.p, 1.0), 1.0, with_targets=True)
        self.reads.append(self.n)
        return self._checked(moments)

    def constant_columns(self) -> np.ndarray:
        """Those that are at the centre in every row. The moments that tell are kept for the fit."""
        if self.n <= self.d:  # the search for ties sees every row
            return np.zeros(self.d, bool)
        self.known["moments"] = moments = self.moments()
        return moments.diagonal()[: self.d] == 0

    def _checked(self, moments: np.ndarray) -> np.ndarray:
        self.check_spreads(np.sqrt(moments.diagonal()[: self.d] / moments[self.d, self.d]))
        return moments

    def residual_sums(self, w: np.ndarray, level: float) -> np.ndarray:
        """Σℓr times each column of [X − centre, 1, r], for r = y − y_centre − level − (X − centre)·w."""
        sums = self._design().sweep(residual_sums, np.append(w, level)[None])
        self.reads.append(self.n)
        return np.append(sums[GRADIENT, : self.d + 1], sums[SCALARS, 0])

    def sum_of_squares(self, w: np.ndarray, level: float) -> float:
        """The last of `residual_sums`, also where there are too many sparse columns for tiles."""
        if not isinstance(self.table, SparseTable) or self.d <= _MOST_TILED:
            return float(self.residual_sums(w, level)[-1])
        (y, weights), scores = self.targets(), table_scores(self.table, w, level - self.centre @ w, self.n_threads)
        self.reads.append(self.n)
        return float(weights @ np.square(y - (scores[self.rows] if self.rows.size else scores)))

    def left_out_errors(self, points: np.ndarray, *leverages: Any) -> np.ndarray:
        """For up to 32 points: see `left_out_sums`."""
        sums = self._design().sweep(left_out_sums, (points, *leverages), float(len(points)))
        self.reads.append(self.n)
        return sums[:, :SUMS_PER_ROW].ravel()[: len(points)]

    def _design(self) -> TileDesign:
        state, (y, weights) = new_state(2, self.n), counted(self.y, self.weights, self.rows)
        np.subtract(y, self.y_centre, out=state[TARGET, : self.n])
        state[WEIGHT, : self.n] = 1.0 if weights is None else weights
        return TileDesign(self.table, self.centre, self.rows, state, Crew(self.d + 1, self.n_threads))

    def moments_of(self, parts: Sequence["Observations"]) -> list[np.ndarray]:
        return [part.moments() for part in parts]

    def check_spreads(self, spreads: np.ndarray) -> None:
        """Refuse X unless the root mean squares of its columns are usable, or truly 0."""
        is_small = spreads < SMALLEST_SPREAD
        if not is_small.any() and spreads.max() <= LARGEST_SPREAD:
            return
        if isinstance(self.table, SparseTable):
            is_small &= np.bincount(self.table.csr.indices, minlength=self.d) > 0
        for j in np.flatnonzero(is_small).tolist():
            column = self.table.column(j)
            spreads[j] = np.ptp(np.append(column[self.rows] if self.rows.size else column, self.centre[j]))
        check_range(self.table, spreads)

    def block_rows(self, width: int = 0) -> int:
        """For `map_blocks`, with a function that makes `width` values of each row."""
        return max(_LEAST_ROWS, _BLOCK_VALUES // max(self.d, width))

    def map_blocks(
        self, function: OnBlock, size: int = 0, combine: Callable[[Any, Any], Any] = np.add
    ) -> Iterator[Any]:
        """`function(X − centre, y − y_centre, weights)` for each block of `size` rows. It may overwrite the first.

        On a cluster both functions travel to the workers, which `combine` neighbouring results into one.
        """
        size, (y, weights) = size or self.block_rows(), self.targets()

        def on_block(start: int) -> Any:
            block = slice(start, min(start + size, self.n))
            table = self.table if self.rows.size else self.table.span(block.start, block.stop)
            rows = self.rows[block] if self.rows.size else ALL_ROWS
            X = TileDesign(table, self.centre, rows, NO_STATE, Crew(self.d, 1)).centred()
            return function(X, y[block], weights[block])

        self.reads.append(self.n)
        with serial_blas(self.blas_dimension):
            yield from map_in_order(on_block, range(0, self.n, size), self.n_threads)
