"""Minimise Σℓr² + α‖w‖².

The normal equations are fastest but square the condition number, so they are used only where their own estimate
of it leaves eight digits, at once or after one refinement against X.
Otherwise X is reduced to a triangle by Householder reflections, a block at a time.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._design.observations import Observations
from .._design.wide_columns import WideColumns
from .._problem.squares import Covariances

_WELL_CONDITIONED = 1e-8  # the least reciprocal condition number of a scaled Gram matrix
_REFINABLE = 1e-12  # and the least from which one refinement reaches as many digits
_CLOSE_FIT = 1e-6  # of y's variance: a smaller residual has lost digits in the Gram matrix
_TINY = 20_000  # n·d², below which reflections cost no more than the calls around them
_UNEVEN = 1e5  # a ratio of column lengths
_RANK = 1e-14  # of the largest singular value


class Reduced(NamedTuple):
    """Σℓr² = ‖z − Rw‖² + rest, at b = y_mean − x_meanᵀw."""

    R: np.ndarray
    z: np.ndarray
    rest: float
    x_mean: np.ndarray
    y_mean: float
    x_std: np.ndarray
    total: float

    def solution(self, w: np.ndarray, alpha: float, excess: float) -> "Solution":
        residual, constant = self.z - self.R @ w, float(self.z @ self.z) + self.rest
        objective = float(residual @ residual + alpha * (w @ w)) + self.rest
        return Solution(w, self.y_mean - float(self.x_mean @ w), objective, objective - excess, constant, self.x_std)


class Solution(NamedTuple):
    coef: np.ndarray
    intercept: float
    objective: float
    bound: float  # the objective less the exact fall of a Newton step
    constant_objective: float
    x_std: np.ndarray


def _safe_cholesky(gram: np.ndarray, alpha: float, least: float = _WELL_CONDITIONED) -> np.ndarray | None:
    """The upper factor of gram + αI, if that is well conditioned once it is scaled. A zero column counts as 1."""
    scale = np.sqrt(gram.diagonal() + alpha)
    scale[scale == 0] = 1.0
    scaled = gram / scale / scale[:, None]
    np.fill_diagonal(scaled, 1.0)
    factor, failed = lapack.dpotrf(scaled.T)
    if failed or lapack.dpocon(factor, np.abs(scaled).sum(axis=0).max())[0] < least:
        return None
    return factor * scale


def _triangle(matrix: np.ndarray) -> np.ndarray:
    return np.triu(lapack.dgeqrt(min(16, *matrix.shape), matrix, overwrite_a=True)[0][: matrix.shape[1]])


def _stacked(upper: np.ndarray, lower: np.ndarray) -> np.ndarray:
    return _triangle(np.vstack([upper, lower]))


def _by_reflections(data: Observations, known: Covariances) -> Reduced:
    first = int(not data.intercept)

    def reduce_block(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        block = np.empty((len(y), X.shape[1] + 2), order="F")
        block[:, 0], block[:, 1:-1], block[:, -1] = 1.0, X, y
        block *= np.sqrt(weights)[:, None]
        return _triangle(block[:, first:])

    triangle = reduce(_stacked, data.map_blocks(reduce_block, _stacked))
    triangle = triangle[int(data.intercept) :, int(data.intercept) :]
    R = triangle[: data.d, :-1] * (known.xx.diagonal() > 0)
    rest = float(np.square(triangle[data.d :, -1]).sum())
    return Reduced(R, triangle[: data.d, -1], rest, known.x_mean, known.y_mean, known.x_std, known.total)


def _wide(data: Observations) -> Reduced:
    columns = WideColumns(data)
    root, R = columns.total**0.5, columns.take(slice(None))
    with np.errstate(over="ignore"):
        spreads = np.sqrt(np.einsum("ij,ij->j", R, R))
    data.check_spreads(spreads.copy())
    R *= root
    std = spreads if data.intercept else columns.std()
    return Reduced(R, root * columns.z, 0.0, *columns.means(), std, columns.total)


def from_covariances(known: Covariances | None) -> Reduced | None:
    """The problem in d rows, if the covariances have the digits for it."""
    if known is None or (factor := _safe_cholesky(known.xx, 0.0)) is None:
        return None
    z = linalg.solve_triangular(factor, known.xy, trans="T", check_finite=False)
    if (rest := known.yy - z @ z) < _CLOSE_FIT * known.yy:
        return None
    root, R = known.total**0.5, factor * (known.xx.diagonal() > 0)
    return Reduced(root * R, root * z, known.total * rest, known.x_mean, known.y_mean, known.x_std, known.total)


def reduced(data: Observations, known: Covariances | None = None) -> Reduced:
    """The problem in at most min(n, d) rows."""
    if data.d >= data.n:
        return _wide(data)
    known = known or Covariances.of(data, data.moments())
    return from_covariances(known) or _by_reflections(data, known)


def solve(data: Observations, alpha: float) -> Solution:
    if data.d >= data.n:
        return _solve_wide(_wide(data), alpha)
    known = Covariances.of(data, data.moments())
    S = known.total
    is_tiny = data.n * data.d**2 <= _TINY
    if not is_tiny and (factor := _safe_cholesky(known.xx, alpha / S)) is not None:
        w = lapack.dpotrs(factor, known.xy)[0]
        gradient = known.xx @ w + alpha / S * w - known.xy
        objective = S * (known.yy + float(w @ (gradient - known.xy)))
        if objective >= _CLOSE_FIT * S * known.yy:
            excess = S * float(gradient @ lapack.dpotrs(factor, gradient)[0])
            intercept = known.y_mean - float(known.x_mean @ w)
            return Solution(w, intercept, objective, objective - excess, S * known.yy, known.x_std)
    elif alpha and not is_tiny and (factor := _safe_cholesky(known.xx, alpha / S, _REFINABLE)) is not None:
        return _refined(data, known, factor, alpha)
    return _solve_scaled(_by_reflections(data, known), alpha)


def _refined(data: Observations, known: Covariances, factor: np.ndarray, alpha: float) -> Solution:
    """The normal equations, then one Newton step on the true residuals. It squares their relative error."""
    S, w = known.total, lapack.dpotrs(factor, known.xy)[0]
    x_shift = known.x_mean - data.centre
    level = known.y_mean - data.y_centre - x_shift @ w

    def block_sums(X: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        residuals = y - X @ w - level
        weighted = weights * residuals
        return np.append(weighted @ X - weighted.sum() * x_shift, weighted @ residuals)

    sums = np.sum(list(data.map_blocks(block_sums)), axis=0)
    descent = sums[:-1] - alpha * w
    step = lapack.dpotrs(factor, descent / S)[0]
    fall = float(descent @ step)
    objective, w = float(sums[-1] + alpha * w @ w) - fall, w + step
    return Solution(w, known.y_mean - float(known.x_mean @ w), objective, objective - fall, S * known.yy, known.x_std)


def _solve_wide(problem: Reduced, alpha: float) -> Solution:
    if alpha == 0:
        return _solve_scaled(problem, 0.0)
    R, z = problem.R, problem.z
    if (factor := _safe_cholesky(R @ R.T, alpha)) is None:
        return Spectrum.of(problem).solution(alpha)
    dual = lapack.dpotrs(factor, z)[0]
    w = dual @ R
    mismatch = z - R @ w - alpha * dual  # its square is the duality gap
    return problem.solution(w, alpha, float(mismatch @ mismatch))


def _solve_scaled(problem: Reduced, alpha: float) -> Solution:
    """By the SVD of unit columns, so that their units do not decide the rank. Of equal fits, the shortest."""
    d = problem.R.shape[1]
    R = np.vstack([problem.R, alpha**0.5 * np.eye(d)]) if alpha else problem.R
    z = np.append(problem.z, np.zeros(len(R) - len(problem.z)))
    norms = np.linalg.norm(R, axis=0)
    scale = np.where(norms > 0, norms, 1.0)
    U, sizes, V = linalg.svd(R / scale, full_matrices=False, check_finite=False)
    # X was rounded before it was centred, so a column that sums others may miss them by that much.
    offsets = np.abs(problem.x_mean) * problem.total**0.5 * (norms > 0) / scale
    kept = sizes > _RANK * sizes.max(initial=0) + np.minimum(2e-16 * (np.abs(V) @ offsets), 1e-11)
    U, sizes, V = U[:, kept], sizes[kept], V[kept]
    w = np.zeros(d)
    for _ in range(2):  # the second refines
        w += (z - R @ w) @ U / sizes @ V / scale
    if alpha == 0 and 0 < sizes.size < np.count_nonzero(norms):
        span = linalg.qr((V * norms).T, mode="economic", check_finite=False)[0]
        shortest = span @ (w @ span)
        if np.linalg.norm(R @ (shortest - w)) <= 1e-9 * np.linalg.norm(z):
            w = shortest
    return problem.solution(w, alpha, float(np.square((z - R @ w) @ U).sum()))


def _svd(R: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Uᵀ, the singular values and V. Jacobi's method is slower, but keeps the digits of columns in small units."""
    if norms.max() <= _UNEVEN * norms.min(initial=np.inf, where=norms > 0):
        V, sizes, U = linalg.svd(R.T, full_matrices=False, check_finite=False)
        return U, sizes, V.T
    is_wide = len(R) < R.shape[1]
    sizes, left, right, scale, _, _ = lapack.dgejsv(R.T if is_wide else R, joba=2)
    U, V = (right, left) if is_wide else (left, right)
    return U.T, sizes * (scale[0] / scale[1]), V.T


class Spectrum(NamedTuple):
    """R = U·diag(sizes)·V, without the directions that only rounding made. It serves any number of α."""

    problem: Reduced
    sizes: np.ndarray
    V: np.ndarray
    loadings: np.ndarray  # Uᵀz
    rest: float  # Σℓr² of the least-squares fit

    @classmethod
    def of(cls, problem: Reduced) -> "Spectrum":
        norms = np.linalg.norm(problem.R, axis=0)
        U, sizes, V = _svd(problem.R, norms)
        kept = sizes > 10 * _RANK * (np.abs(V) @ norms) + 1e-22 * sizes.max(initial=0)
        kept &= np.abs(V) @ norms > 0
        loadings = U[kept] @ problem.z
        rest = problem.rest + float(np.square(problem.z - loadings @ U[kept]).sum())
        return cls(problem, sizes[kept], V[kept], loadings, rest)

    def coefs(self, alphas: np.ndarray) -> np.ndarray:
        """A row for each α."""
        return self.sizes * self.loadings / (self.sizes**2 + alphas[:, None]) @ self.V

    def solution(self, alpha: float) -> Solution:
        R, curvatures, w = self.problem.R, self.sizes**2 + alpha, self.coefs(np.array([alpha]))[0]
        w -= self.V @ ((R @ w - self.problem.z) @ R + alpha * w) / curvatures @ self.V
        slopes = self.V @ ((R @ w - self.problem.z) @ R + alpha * w)
        return self.problem.solution(w, alpha, float((slopes**2 / curvatures).sum()))
