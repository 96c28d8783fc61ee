"""The hard margin from the rows' inner products, for X with far more columns than rows.

Rows with the same inner products have the same multipliers, and a Cholesky factor gives such rows in at most n
columns. That squares the condition number, so the model and its bound are worked out afresh from X.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpstrf

from ..._design.survey import LARGEST_SPREAD, SMALLEST_SPREAD
from ..._solvers.result import Progress
from . import active_set
from .widest import Multipliers, balanced, new_progress, record_plane
from .working_set import of_columns, rounds

Product = Callable[[np.ndarray], np.ndarray]


def multipliers(gram: np.ndarray, signs: np.ndarray, has_intercept: bool) -> tuple[np.ndarray, bool]:
    """Each row's yᵢαᵢ, and whether they show a conflict instead of a plane."""
    factor, pivots, rank, _ = dpstrf(gram, lower=1)
    n, reduced = signs.size, np.zeros((signs.size, max(rank, 1)))
    reduced[pivots - 1, :rank] = np.tril(factor[:, :rank])
    columns = active_set.signed_columns(reduced.__getitem__, signs, reduced.shape[1])
    *_, last = rounds(of_columns(columns, np.ones(n), has_intercept, np.inf, np.ones(len(columns))), np.arange(n))
    own = signs[last.support]
    return np.bincount(last.support, balanced(last.alpha, own, has_intercept) * own, n), last.is_conflict


def certify(
    signed: np.ndarray, pulls: Product, times: Product, signs: np.ndarray, has_intercept: bool, progress: Progress
) -> None:
    """Move to the plane of the multipliers yᵢαᵢ. The products are Xᵀu and Xw."""
    w = pulls(signed)
    scores = times(w)
    progress.raise_bound(float(np.abs(signed).sum() - w @ w / 2))
    b = -float(scores[signs > 0].min() + scores[signs < 0].max()) / 2 * has_intercept
    record_plane(progress, np.append(w, b), float((signs * (scores + b)).min()))


def solve(X: np.ndarray, signs: np.ndarray, has_intercept: bool, tol: float, max_iter: int) -> Multipliers:
    """For a dense X. Where the classes overlap, or X is not finite, the answer is simply not certified."""
    progress = new_progress(X.shape[1], tol, max_iter, lambda: 3.0)
    gram, signed = X @ X.T, np.zeros(len(X))
    if SMALLEST_SPREAD**2 < gram.trace() < LARGEST_SPREAD**2:
        signed, _ = multipliers(gram, signs, has_intercept)
        certify(signed, X.T.dot, X.dot, signs, has_intercept, progress)
    return Multipliers(np.arange(len(X)), np.abs(signed), progress)
