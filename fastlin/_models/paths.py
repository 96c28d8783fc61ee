"""Elastic-net paths, and the identity that turns an elastic net into a lasso."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from tqdm.auto import tqdm

from .._design.observations import Observations
from .._input.reading import as_table
from .._input.sparse_table import SparseTable
from .._input.table import ALL_ROWS
from .._losses.squares import Squares
from .._penalties.penalty import Penalty, least
from .._runtime.memory import require_memory
from .._runtime.threads import serial_blas
from .._solvers.choose import Path, choose_path
from .._solvers.problem import MAX_DIMENSION
from .._solvers.result import Limits, Result, direct_result
from .._solvers.solve import without_rounding
from .._solvers.squares.elastic_net import allowed_gap
from .base import Factors, warn_unless_optimal
from .checks import (
    check_factors,
    check_flag,
    check_l1_ratio,
    check_limits,
    check_numbers,
    check_rows,
    is_number,
    numeric_target,
    require,
)
from .training import observe

_FAINT = 1e-100  # stands for a strength that is not known, or that only some columns have
_PATH_COPIES = 3  # of the coefficients, while they are scored
_POINT_BYTES = 4096  # for each alpha: its record, and its residuals on a block of rows


def require_room(count: int, d: int) -> None:
    copies = _PATH_COPIES if d <= MAX_DIMENSION else 1
    require_memory(count * (8 * copies * d + _POINT_BYTES), f"A path of {count:,} alphas", "Use fewer alphas.")


@contextmanager
def progress_bar(verbose: bool, total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Give the function that advances it. Even a disabled bar would slow a small fit."""
    if not verbose:
        yield lambda count: None
        return
    with tqdm(total=total, unit=unit) as bar:

        def advance(count: int) -> None:
            with bar.get_lock():
                bar.update(count)

        yield advance


def for_paths(data: Observations, penalties: Sequence[Penalty], alphas: Any) -> Observations:
    """With its ties imposed. `alphas` is the values, or a count of values that are yet to be chosen."""
    alpha = _FAINT if isinstance(alphas, Integral) else float(check_numbers("alphas", alphas).min())
    l1, ridge = (min(map(least, strengths)) for strengths in zip(*(penalty[:2] for penalty in penalties), strict=True))
    has_l1 = all(penalty.has_l1 for penalty in penalties)
    weakest = Penalty(l1 or _FAINT * has_l1, ridge or _FAINT).times(alpha)
    return without_rounding(data, Squares(), weakest)


def alpha_grid(path: Path, l1_ratio: float, d: int, alphas: Any, eps: Any) -> np.ndarray:
    """The given alphas, largest first; or that many, from the first at which a coefficient moves to eps of it."""
    require_room(int(alphas) if isinstance(alphas, Integral) else np.size(alphas), d)
    if not isinstance(alphas, Integral):
        return np.sort(check_numbers("alphas", alphas))[::-1]
    require("alphas", alphas, int(alphas) > 0, "a count above 0, or the values themselves")
    require("eps", eps, is_number(eps, 1e-100, 1), "a number above 0 and at most 1")
    require("alphas", alphas, l1_ratio > 0, "the values themselves when l1_ratio=0, which has no first alpha")
    first = path.first_alpha() or 1e-15  # where no coefficient can move, any alpha will do
    return first * float(eps) ** np.linspace(0, 1, int(alphas))


class Trace(NamedTuple):
    """A solved path."""

    coefs: np.ndarray  # a row for each alpha
    gaps: np.ndarray
    iterations: list[int]
    worst: Result


def trace(path: Path, limits: Limits, alphas: np.ndarray, d: int, advance: Callable[[int], object]) -> Trace:
    coefs, records = np.zeros((alphas.size, d)), []
    for row, (coef, *record) in zip(coefs, path.points(alphas), strict=True):
        # Zeros are never written, so a million idle columns take no memory.
        used = slice(None) if row.size <= MAX_DIMENSION else np.flatnonzero(coef != 0)
        row[used] = coef[used]
        records.append(record)
        advance(1)
    objectives, bounds, iterations = np.array(records).T
    gaps = (objectives - bounds) / (allowed_gap(limits.tol, objectives, path.yy) + 1e-300)
    # The result of the least gap is made as well, since that raises an error if its bound is false.
    _, worst = (
        direct_result(objectives[k], bounds[k], path.yy / 2, limits.tol, 0.0, iterations[k] >= limits.max_iter)
        for k in (gaps.argmin(), gaps.argmax())
    )
    return Trace(coefs, objectives - bounds, iterations.astype(int).tolist(), worst)


def enet_path(
    X: Any,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: int | ArrayLike = 100,
    sample_weight: ArrayLike | None = None,
    penalty_factor: Factors = None,
    positive: bool = False,
    fit_intercept: bool = False,
    return_n_iter: bool = False,
    tol: float = 1e-8,
    max_iter: int = 1000,
    verbose: bool = False,
    n_jobs: int | None = None,
) -> tuple[Any, ...]:
    """`ElasticNet` along a path: the alphas (largest first), the coefficients (features × alphas), the duality gaps.

    `alphas` is the values, or how many to space evenly in logarithm from the first at which a coefficient moves
    down to `eps` of it. As in scikit-learn there is no intercept unless asked for; with one, it is the weighted mean
    of the residuals.
    """
    limits = check_limits(fit_intercept, tol, max_iter)
    data = observe(X, y, sample_weight, fit_intercept, n_jobs)
    factors = check_factors(penalty_factor, data.table.names, data.d)
    penalty = Penalty.of(1.0, check_l1_ratio(l1_ratio), factors, positive=check_flag("positive", positive))
    data = for_paths(data, [penalty], alphas)
    with serial_blas(data.blas_dimension):
        path = choose_path(data, penalty, limits)
        grid = alpha_grid(path, l1_ratio, data.d, alphas, eps)
        with progress_bar(verbose, grid.size, "alpha") as advance:
            coefs, gaps, iterations, worst = trace(path, limits, grid, data.d, advance)
    warn_unless_optimal(worst, tol)
    return (grid, coefs.T, gaps, iterations) if return_n_iter else (grid, coefs.T, gaps)


def lasso_path(X: Any, y: ArrayLike, **options: Any) -> tuple[Any, ...]:
    """`enet_path` with `l1_ratio=1`."""
    return enet_path(X, y, l1_ratio=1.0, **options)


def augment_to_lasso(X: Any, y: ArrayLike, l2: float) -> tuple[np.ndarray, np.ndarray]:
    """X stacked on √l2·I, and y padded with zeros: the new ‖y − Xw‖² is the old one plus l2·‖w‖².

    Fit the result without an intercept, having centred X and y first if you want one.
    """
    require("l2", l2, is_number(l2, 0, 1e200), "a finite number of 0 or more")
    table = as_table(X)
    table.refuse_nonfinite()
    (n, d), y = table.shape, numeric_target(check_rows(X, y, None, table.n)[0], ALL_ROWS)
    if isinstance(table, SparseTable):
        return sparse.vstack([table.csr, l2**0.5 * sparse.eye_array(d)], format="csr"), np.append(y, np.zeros(d))
    require_memory(8 * (2 * n + d) * d, f"X stacked on a {d:,} × {d:,} matrix", "Pass a sparse X, or use ElasticNet.")
    stacked = np.zeros((n + d, d))
    stacked[:n] = table.matrix()
    np.fill_diagonal(stacked[n:], l2**0.5)
    return stacked, np.append(y, np.zeros(d))
