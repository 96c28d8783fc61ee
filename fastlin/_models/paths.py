"""Elastic-net paths, and the identity that turns an elastic net into a lasso."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from tqdm.auto import tqdm

from .._design.covariances import Covariances
from .._design.observations import Observations
from .._design.wide_columns import WideColumns
from .._input.reading import as_table
from .._input.sparse_table import SparseTable
from .._input.table import ALL_ROWS
from .._input.tie_search import Resistance
from .._penalties.features import Features, is_labelled
from .._runtime.memory import require_memory
from .._runtime.threads import serial_blas
from .._solvers.matrix_free.path import LargePath
from .._solvers.problem import MAX_DIMENSION
from .._solvers.result import Result, direct_result
from .._solvers.squares import ridge
from .._solvers.squares.elastic_net import Net, TallPath
from .._solvers.squares.reduction import Solution
from .._solvers.squares.wide_net import WidePath
from .base import warn_unless_optimal
from .checks import check_l1_ratio, check_limits, check_numbers, check_rows, is_number, numeric_target, require
from .folds import is_tall
from .large import is_large, needs_operator
from .rounding import with_ties
from .training import observe

Path = TallPath | WidePath | LargePath
Factors = ArrayLike | Mapping[Any, float] | None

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


def check_factors(penalty_factor: Any, features: Features) -> np.ndarray:
    """One for each column. A dict may leave out those that are 1."""
    if penalty_factor is None:
        return np.ones(features.d)
    if isinstance(penalty_factor, Mapping):
        check_numbers("penalty_factor", [1.0, *penalty_factor.values()])
        return features.spread(penalty_factor, 1.0, "penalty_factor")
    labels = list(penalty_factor.keys()) if is_labelled(penalty_factor) else None
    factors = check_numbers("penalty_factor", penalty_factor)[features.order(labels, "penalty_factor")]
    expected = f"one number for each of the {features.d} features"
    require("penalty_factor", penalty_factor, factors.size == features.d, expected)
    return factors


def check_net(l1_ratio: Any, penalty_factor: Any, positive: Any, max_iter: int, tol: float, data: Observations) -> Net:
    check_l1_ratio(l1_ratio)
    require("positive", positive, isinstance(positive, bool | np.bool_), "True or False")
    factors = check_factors(penalty_factor, Features.named(data.table.names, data.d))
    return Net(float(l1_ratio), factors, bool(positive), int(max_iter), float(tol))


def net_ties(data: Observations, nets: Sequence[Net], alphas: Any) -> Observations:
    """`alphas` is one value, several, or a count of values that are yet to be chosen."""
    least = alphas if isinstance(alphas, float) else None if isinstance(alphas, Integral) else _least(alphas)
    if is_large(data.table, data.n, has_choice=least != 0):
        return data
    weakest, ratios = (least or 0.0) * float(nets[0].factors.min()), [net.l1_ratio for net in nets]
    spread = max(data.few_y.item(-1) - data.y_centre, data.y_centre - data.few_y.item(0)) or np.inf
    has_l1 = least != 0 and min(ratios) > 0
    return with_ties(data, Resistance(weakest * min(ratios) / spread, weakest * (1 - max(ratios)), has_l1))


def _least(alphas: Any) -> float:
    return float(check_numbers("alphas", alphas).min())


def open_path(data: Observations, net: Net, known: Covariances | None = None) -> Path:
    if needs_operator(data):
        return LargePath(data, net)
    if known is None and not is_tall(data):
        return WidePath(WideColumns(data), net)
    return TallPath(known or Covariances.of(data, data.moments()), net, lambda: data)


def alpha_grid(path: Path, net: Net, alphas: Any, eps: Any) -> np.ndarray:
    """The given alphas, largest first; or that many, from the first at which a coefficient moves to eps of it."""
    require_room(int(alphas) if isinstance(alphas, Integral) else np.size(alphas), net.factors.size)
    if not isinstance(alphas, Integral):
        return np.sort(check_numbers("alphas", alphas))[::-1]
    require("alphas", alphas, int(alphas) > 0, "a count above 0, or the values themselves")
    require("eps", eps, is_number(eps, 1e-100, 1), "a number above 0 and at most 1")
    require("alphas", alphas, net.l1_ratio > 0, "the values themselves when l1_ratio=0, which has no first alpha")
    first = path.first_alpha() or 1e-15  # where no coefficient can move, any alpha will do
    return first * float(eps) ** np.linspace(0, 1, int(alphas))


class Trace(NamedTuple):
    """A solved path."""

    coefs: np.ndarray  # a row for each alpha
    gaps: np.ndarray
    iterations: list[int]
    worst: Result


def trace(path: Path, net: Net, alphas: np.ndarray, advance: Callable[[int], object]) -> Trace:
    coefs, records = np.zeros((alphas.size, net.factors.size)), []
    for row, (coef, *record) in zip(coefs, path.points(alphas), strict=True):
        # Zeros are never written, so a million idle columns take no memory.
        used = slice(None) if row.size <= MAX_DIMENSION else np.flatnonzero(coef != 0)
        row[used] = coef[used]
        records.append(record)
        advance(1)
    objectives, bounds, iterations = np.array(records).T
    gaps = (objectives - bounds) / (net.allowed_gap(objectives, path.yy) + 1e-300)
    # The result of the least gap is made as well, since that raises an error if its bound is false.
    _, worst = (
        direct_result(objectives[k], bounds[k], path.yy / 2, net.tol, 0.0, iterations[k] >= net.max_iter)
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
    check_limits(fit_intercept, tol, max_iter)
    data = observe(X, y, sample_weight, fit_intercept, n_jobs)
    net = check_net(l1_ratio, penalty_factor, positive, max_iter, tol, data)
    data = net_ties(data, [net], alphas)
    with serial_blas(data.blas_dimension):
        path = open_path(data, net)
        grid = alpha_grid(path, net, alphas, eps)
        with progress_bar(verbose, grid.size, "alpha") as advance:
            coefs, gaps, iterations, worst = trace(path, net, grid, advance)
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


def as_ridge(data: Observations, net: Net, alpha: float) -> Solution | None:
    """Where the problem is a ridge regression: its solution, with the elastic net's objective."""
    if net.positive or not (alpha == 0 or (net.l1_ratio == 0 and (net.factors == 1).all())):
        return None
    if needs_operator(data, alpha):
        return None
    total = data.total_weight()
    coef, intercept, objective, bound, constant, std = ridge.solve(data, alpha * total)
    return Solution(coef, intercept, objective / (2 * total), bound / (2 * total), constant / (2 * total), std)
