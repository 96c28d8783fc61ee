"""Newton's step without a Hessian: minimise −uᵀAs + ½(As)ᵀ diag(W) As + penalty(w + s), for the rows' pulls u.

The intercept is kept at its best throughout, which centres the columns at their means under W without touching X.
A smooth penalty takes conjugate gradients. An L1 term takes coordinate descent with Anderson's extrapolation.
"""

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.linalg.lapack import dposv

from .._kernels.coordinates import CURVATURE, L1, RIDGE, SUM, descend_columns
from .._problem.large import LargeProblem

_MOST_PRODUCTS = 500
_MOST_BATCHES = 50
_CYCLES = 12  # between two extrapolations
_CONSTANT = 1e-14  # of a column's mean square: a variance this small is what rounding leaves of 0
# The ridge term alone bunches the eigenvalues of rare columns, and the full diagonal would spread them again.
_DIAGONAL_SHARE = 0.02


def softness(problem: LargeProblem, weights: np.ndarray) -> float:
    """How far the intercept moves for a unit of pull."""
    total = float(weights.sum())
    return 1 / total if problem.intercept and total else 0.0


def _centred(moments: np.ndarray, soft: float) -> np.ndarray:
    sums, squares = moments
    central = squares - sums * sums * soft
    return np.where(central > _CONSTANT * squares, central, 0.0)


def conjugate_gradients(
    problem: LargeProblem, w: np.ndarray, pulls: np.ndarray, total_pull: float, weights: np.ndarray, accuracy: float
) -> np.ndarray:
    """`pulls` is Xᵀu and `total_pull` Σu. It ends when the model's gradient has shrunk by `accuracy`."""
    X, soft = problem.X, softness(problem, weights)
    moments = X.moments(weights)
    means = moments[0] * soft
    scales = 1 / (problem.ridge + _DIAGONAL_SHARE * _centred(moments, soft))
    residual = pulls - total_pull * means - problem.ridge * w
    step, direction, scaled = np.zeros(w.size), residual * scales, np.empty(w.size)
    size = first_size = float(residual @ direction)
    for _ in range(_MOST_PRODUCTS):
        if size <= accuracy**2 * first_size:
            break
        image = daxpy(direction, X.bend(weights, direction, float(means @ direction)), a=problem.ridge)
        if not (curvature := float(direction @ image)) > 0:
            break
        daxpy(direction, step, a=size / curvature)
        daxpy(image, residual, a=-size / curvature)
        last_size, size = size, float(residual @ np.multiply(residual, scales, out=scaled))
        direction, scaled = daxpy(direction, scaled, a=size / last_size), direction
    return step


def coordinate_descent(
    problem: LargeProblem,
    picked: np.ndarray,
    start: np.ndarray,
    u: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
    accuracy: float,
) -> np.ndarray:
    """The new coefficients of the picked columns, once no cycle changes a slope by more than `accuracy`."""
    X, soft, terms = problem.X, softness(problem, weights), np.empty((picked.size, 4))
    terms[:, L1], terms[:, RIDGE] = problem.strengths(picked)
    terms[:, SUM], terms[:, CURVATURE] = moments[0], _centred(moments, soft)
    share = X.share(picked)
    lowest, trail = 0.0 if problem.positive else -np.inf, np.empty((_CYCLES + 1, picked.size))
    w, pulls = start, u.copy()
    level = float(pulls.sum()) * soft
    if weights[0] == weights[-1] and not np.ptp(weights):
        weights = weights[:1]
    for _ in range(_MOST_BATCHES):
        trail[0] = w
        level, last = descend_columns(X.lines, picked, terms, lowest, weights, soft, pulls, level, accuracy, trail)
        X.accesses += (last or _CYCLES) * share
        w = trail[last or _CYCLES].copy()
        if last:
            break
        if (ahead := _extrapolate(trail)) is not None:
            moved = X.some_times(picked, ahead - w)
            pushes = weights * moved
            push = float(pushes.sum())
            rise = (pushes @ moved - push * push * soft) / 2 - pulls @ moved + level * push
            rise += terms[:, L1] @ (np.abs(ahead) - np.abs(w)) + terms[:, RIDGE] @ ((ahead - w) * (ahead + w)) / 2
            if rise < 0:
                w, level = ahead, level - push * soft
                pulls -= pushes
    return w


def _extrapolate(trail: np.ndarray) -> np.ndarray | None:
    """The mix of the iterates whose moves cancel best, with no sign changed."""
    moves = np.diff(trail, axis=0)
    products = moves @ moves.T
    products.reshape(-1)[:: len(moves) + 1] *= 1 + 1e-12
    _, mix, failed = dposv(products, np.ones(len(moves)))
    if failed or not 0 < (total := mix.sum()) < np.inf:
        return None
    ahead = trail[-1] + (mix / total) @ (trail[1:] - trail[-1])
    return np.where(ahead * trail[-1] > 0, ahead, 0.0)
