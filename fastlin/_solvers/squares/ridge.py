"""Minimise Σℓr² + α‖w‖².

The normal equations, in the columns or in the rows, are used where their own estimate of their condition leaves
eight digits, at once or after one refinement against X. Otherwise an SVD decides.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from ..._design.covariances import Covariances
from ..._design.observations import Observations
from ..._runtime.long_calls import interruptible, product
from .reduction import WELL_CONDITIONED, Factor, Reduced, Solution, by_reflections, reduced
from .spectrum import RANK, Spectrum, svd

_REFINABLE = 1e-12  # the least health of a factor from which one refinement reaches eight digits
_TINY = 20_000  # n·d², below which reflections cost no more than the calls around them


def solve(data: Observations, alpha: float, known: Covariances | None = None) -> Solution:
    if data.d >= data.n:
        return RowProducts.of(data).solution(alpha) if alpha else _solve_scaled(reduced(data), 0.0)
    known = known or Covariances.of(data, data.moments())
    if data.n * data.d**2 > _TINY:
        factor = Factor.of(known.xx, alpha / known.total)
        if (solution := by_normal_equations(known, factor, alpha)) is not None:
            return solution
        if factor.health >= (_REFINABLE if alpha else WELL_CONDITIONED):
            return _refined(data, known, factor, alpha)
    return _solve_scaled(by_reflections(data, known), alpha)


def by_normal_equations(known: Covariances, factor: Factor, alpha: float) -> Solution | None:
    """None unless they have the digits for it."""
    if factor.health < WELL_CONDITIONED:
        return None
    S, w = known.total, factor.solve(known.xy)
    gradient = known.xx @ w + alpha / S * w - known.xy
    objective = S * (known.yy + float(w @ (gradient - known.xy)))
    if objective < S * known.resolution(w):
        return None
    bound = objective - S * float(gradient @ factor.solve(gradient))
    return Solution(w, known.y_mean - float(known.x_mean @ w), objective, bound, S * known.yy, known.x_std)


def _refined(data: Observations, known: Covariances, factor: Factor, alpha: float) -> Solution:
    """The normal equations, then one Newton step on the true residuals. It squares their relative error."""
    S, w = known.total, factor.solve(known.xy)
    pulls, squares = known.measure(data, w)
    descent = pulls - alpha / S * w
    step = factor.solve(descent)
    fall = S * float(descent @ step)
    objective, w = max(S * squares + alpha * float(w @ w) - fall, 0.0), w + step
    return Solution(w, known.y_mean - float(known.x_mean @ w), objective, objective - fall, S * known.yy, known.x_std)


class RowProducts(NamedTuple):
    """K = RRᵀ + lift·qqᵀ, for a wide X. Centring leaves RRᵀ and z with no part along the unit vector q."""

    problem: Reduced
    K: np.ndarray
    q: np.ndarray  # 0 without an intercept
    lift: float

    @classmethod
    def of(cls, data: Observations) -> "RowProducts":
        problem = reduced(data)
        K, q = product(problem.R, problem.R.T), np.sqrt(data.targets()[1] * (data.intercept / problem.total))
        lift = float(q**2 @ K.diagonal())
        return cls(problem, blas.dger(lift, q, q, a=K.T, overwrite_a=1).T, q, lift)

    def solution(self, alpha: float, factor: Factor | None = None) -> Solution:
        problem, factor = self.problem, factor or Factor.of(self.K, alpha)
        if factor.health < WELL_CONDITIONED:
            return Spectrum.of(problem).solution(alpha)
        dual = factor.solve(problem.z)
        w = dual @ problem.R
        mismatch = problem.z - problem.R @ w - alpha * dual  # its square is the duality gap
        return problem.solution(w, alpha, float(mismatch @ mismatch))


def _solve_scaled(problem: Reduced, alpha: float) -> Solution:
    """By the SVD of unit columns, so that their units do not decide the rank. Of equal fits, the shortest."""
    d = problem.R.shape[1]
    R = np.vstack([problem.R, alpha**0.5 * np.eye(d)]) if alpha else problem.R
    z = np.append(problem.z, np.zeros(len(R) - len(problem.z)))
    norms = np.linalg.norm(R, axis=0)
    scale = np.where(norms > 0, norms, 1.0)
    U, sizes, V = svd(R / scale)
    # X was rounded before it was centred, so a column that sums others may miss them by that much.
    offsets = np.abs(problem.x_mean) * problem.total**0.5 * (norms > 0) / scale
    kept = sizes > RANK * sizes.max(initial=0) + np.minimum(2e-16 * (np.abs(V) @ offsets), 1e-11)
    U, sizes, V = U[:, kept], sizes[kept], V[kept]
    w = np.zeros(d)
    for _ in range(2):  # the second refines
        w += (z - R @ w) @ U / sizes @ V / scale
    if alpha == 0 and 0 < sizes.size < np.count_nonzero(norms):
        span = interruptible(4.0 * V.size * len(V), np.linalg.qr, (V * norms).T)[0]
        shortest = span @ (w @ span)
        if np.linalg.norm(R @ (shortest - w)) <= 1e-9 * np.linalg.norm(z):
            w = shortest
    return problem.solution(w, alpha, float(np.square((z - R @ w) @ U).sum()))
