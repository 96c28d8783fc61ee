"""Quantile regression, on the hinge's solver."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._design.tiles import new_state
from .._input.reading import as_table, is_dask
from .._input.table import ALL_ROWS, Table
from .._kernels.kink import FIELDS
from .._kernels.sweep import TARGET, WEIGHT
from .._losses.row_losses import Kink
from .._penalties.constraints import Constraint, as_constraints
from .._runtime.threads import thread_count
from .._solvers.kinked import descent as kink
from .base import LinearRegressor
from .checks import check_alpha, check_l1_ratio, check_limits, check_rows, is_number, numeric_target, require
from .distributed import open_targets
from .fitting import Method, Task, fit_linear


class QuantileRegressor(LinearRegressor):
    """Minimises Σℓᵢ·max(τrᵢ, (τ − 1)rᵢ)/Σℓᵢ + alpha·P(w). The default is the least mean absolute error.

    Parameters
    ----------
    quantile : τ, between 0 and 1.
    alpha : the strength of the penalty. Unlike scikit-learn's, it is 0 by default.
    l1_ratio : the mix in P(w) = l1_ratio·‖w‖₁ + ½(1 − l1_ratio)·‖w‖².
    constraints, fit_intercept, tol, max_iter, n_jobs : as in `LogisticRegression`, whose attributes it has too.
    """

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 0.0,
        l1_ratio: float = 1.0,
        constraints: Constraint | Sequence[Constraint] | None = None,
        fit_intercept: bool = True,
        tol: float = 1e-8,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.constraints = constraints
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """A sample weight of k counts as k copies of the row."""
        is_inside = is_number(self.quantile, 0, 1) and 0 < self.quantile < 1
        require("quantile", self.quantile, is_inside, "a number above 0 and below 1")
        check_l1_ratio(self.l1_ratio)
        check_limits(self.fit_intercept, self.tol, self.max_iter)
        tau, penalty = float(self.quantile), (check_alpha(self.alpha), float(self.l1_ratio))
        constraints, n_threads = as_constraints(self.constraints), thread_count(self.n_jobs)
        rows, level = ALL_ROWS, tau if self.fit_intercept else None
        table: Table
        if is_dask(X):
            table, state, offset, spread, mean = open_targets(X, y, sample_weight, level, FIELDS)
        else:
            table = as_table(X)
            y, rows, weights = check_rows(X, y, sample_weight, table.n)
            state, offset, spread, mean = _read_targets(y, rows, weights, level)
        constant_objective = max(spread / 2 + (tau - 0.5) * mean, 0.0)

        task = Task(
            table,
            rows,
            state,
            bool(self.fit_intercept),
            *penalty,
            constraints,
            (0.0, constant_objective),
            n_threads,
            offset=offset,
            unit=spread,
        )
        lows = tau - 1, tau - 1
        solve, loss_at = partial(kink.solve, lows=lows), partial(kink.loss_at, lows=lows)
        method = Method(solve, loss_at, partial(Kink, lows=lows), self.tol, self.max_iter)
        return self._keep(X, fit_linear(task, method))


def _read_targets(y: Any, rows: np.ndarray, weights: np.ndarray, tau: float | None) -> tuple[Any, float, float, float]:
    """The rows' state, the quantile τ that was taken off y (0 for None), and the mean of |t| and t."""
    targets = numeric_target(y, rows)
    targets = targets[rows] if rows.size else targets
    offset = 0.0 if tau is None else _quantile(targets, tau, weights)
    state = new_state(FIELDS, targets.size)
    t, shares = state[TARGET, : targets.size], state[WEIGHT, : targets.size]
    np.subtract(targets, offset, out=t)
    shares[:] = weights / weights.sum() if weights.size else 1 / t.size
    del targets
    return state, offset, float(np.einsum("i,i", shares, np.abs(t))), float(np.einsum("i,i", shares, t))


def _quantile(values: np.ndarray, tau: float, weights: np.ndarray) -> float:
    """A minimiser of the weighted loss among constants, found without sorting all the values."""
    if not weights.size:
        rank = min(int(tau * values.size), values.size - 1)
        return float(np.partition(values, rank)[rank])
    wanted = tau * weights.sum()
    while values.size > 1000:
        sample = np.sort(values[:: values.size // 200])
        pivot = sample[int(np.clip(wanted / weights.sum(), 0.1, 0.9) * sample.size)]
        below, above = values < pivot, values > pivot
        under, not_over = np.einsum("i,i", weights, below), np.einsum("i,i", weights, ~above)
        if (under <= wanted or not below.any()) and (wanted <= not_over or not above.any()):
            return float(pivot)
        side, wanted = (below, wanted) if wanted < under else (above, wanted - not_over)
        values, weights = values.compress(side), weights.compress(side)
    order = np.argsort(values)
    return float(values[order[min(np.searchsorted(weights[order].cumsum(), wanted), values.size - 1)]])
