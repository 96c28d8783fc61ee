"""Minimise gᵀs + ½sᵀHs over the steps s that keep θ + s inside some quadrics.

For multipliers μ the step solves (H + ΣμQ)s = −(g + Σμ∇c(θ)). Each μ is a scalar root, found by a bracketed
Newton iteration with the later quadrics solved inside it. Cholesky factors are used throughout, since their
accuracy does not depend on the units of the columns.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from ..quadric import Quadric

Solver = Callable[[np.ndarray], np.ndarray]
Inner = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, Solver]]

_JITTER = 2e-15  # of the diagonal: lifts a singular H just above its rounding error
_BOUNDARY = 1e-13  # how far outside its set, in c(θ), a step may end
_ROOT_ITERATIONS = 100


def constrained_step(
    gradient: np.ndarray,
    hessian: np.ndarray,
    theta: np.ndarray,
    quadrics: Sequence[Quadric],
    multipliers: list[float],
    inner: Inner | None = None,
) -> np.ndarray:
    """The step. `multipliers` is the first guess, and is updated in place; `hessian` is overwritten.

    `inner` minimises a quadratic together with any other terms and constraints.
    """
    diagonal = hessian.reshape(-1)[:: len(hessian) + 1]
    if not diagonal.all():  # a constant column: only the constraints can have a use for its coefficient
        softest = sum(quadric.hessian.diagonal() for quadric in quadrics) * _JITTER**2
        idle = np.where(gradient == 0, _JITTER * diagonal.min(where=diagonal > 0, initial=1.0), 1.0)
        np.copyto(diagonal, np.where(softest > 0, softest, idle), where=diagonal == 0)
    diagonal *= 1.0 + _JITTER
    return _solve(gradient, hessian, theta, quadrics, multipliers, 0, inner or _unconstrained)[0]


def nearest_point(point: np.ndarray, quadric: Quadric, multiplier: list[float]) -> np.ndarray:
    """The Euclidean projection on a quadric."""
    if quadric.ball_radius is not None or quadric.excess(point)[0] <= 0:
        return quadric.pull_inside(point)
    # A step from the origin loses no digits however far away the point is.
    origin = np.zeros(point.size)
    return quadric.pull_inside(constrained_step(-point, np.eye(point.size), origin, [quadric], multiplier))


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """The lower factor, of a matrix lifted as little as it takes to be positive definite."""
    lift = _JITTER
    factor, failed = dpotrf(matrix.T, 1)
    while failed:
        lift *= 10
        if lift > 1:
            raise FloatingPointError("The curvature overflowed. Rescale X, the weights or the constraints.")
        factor, failed = dpotrf(matrix + np.diag(lift * matrix.diagonal()), 1)
    return factor


def _unconstrained(gradient: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, Solver]:
    factor = cholesky(hessian)
    return dpotrs(factor, -gradient, 1)[0], lambda vector: dpotrs(factor, vector, 1)[0]


def _solve(
    gradient: np.ndarray,
    hessian: np.ndarray,
    theta: np.ndarray,
    quadrics: Sequence[Quadric],
    multipliers: list[float],
    level: int,
    inner: Inner,
) -> tuple[np.ndarray, Solver]:
    """The step under quadrics[level:], and how fast it falls as a given vector is added to the gradient."""
    if level == len(quadrics):
        return inner(gradient, hessian)

    quadric, mu = quadrics[level], multipliers[level]
    start_excess, start_normal = quadric.excess(theta)
    is_alone = inner is _unconstrained and level == len(quadrics) - 1
    low, high = -1.0, math.inf  # −1: μ = 0 has not been ruled out
    for _ in range(_ROOT_ITERATIONS):
        multipliers[level] = mu
        model = gradient + mu * start_normal, hessian + mu * quadric.hessian
        step, solve = _solve(*model, theta, quadrics, multipliers, level + 1, inner)
        normal = start_normal + quadric.hessian.dot(step)
        excess = start_excess + 0.5 * float(step.dot(start_normal + normal))
        if mu == 0 and excess <= _BOUNDARY:
            return step, solve
        low, high = (mu, high) if excess > 0 else (low, mu)
        response = solve(normal)
        rate = float(normal.dot(response))  # −d(excess)/dμ
        guess = -1.0
        if rate > 0:
            change = excess / rate
            # Near the root a linear correction lands on the boundary, and saves a factorisation.
            # It knows nothing of other limits, so with any it must be too small to cross one.
            if abs(excess) < (1e-5 if is_alone else 10 * _BOUNDARY) and mu + change >= 0:
                correction = change * response
                if 0.5 * correction.dot(quadric.hessian.dot(correction)) <= _BOUNDARY:
                    multipliers[level] = mu + change
                    return step - correction, _along_boundary(solve, response, rate)
            # The reciprocal of the distance from the centre is almost linear in μ.
            distance = math.sqrt(max(excess + quadric.radius**2, 0.0))
            guess = mu + 2 * change * distance**2 / (quadric.radius * (distance + quadric.radius))
        if low < 0:
            mu = guess if 0 < guess < high else 0.0
        elif low < guess < high:
            mu = guess
        elif high == math.inf:
            mu = max(4 * low, _JITTER)
        elif high - low > _JITTER * high:
            mu = math.sqrt(max(low, 1e-6 * high) * high)
        else:
            break
    if high == math.inf:
        return np.zeros(theta.size), solve
    multipliers[level] = high
    model = gradient + high * start_normal, hessian + high * quadric.hessian
    step, solve = _solve(*model, theta, quadrics, multipliers, level + 1, inner)
    return step * (quadric.excess(theta + step)[0] <= max(start_excess, 0.0) + _BOUNDARY), solve


def _along_boundary(solve: Solver, response: np.ndarray, rate: float) -> Solver:
    return lambda vector: solve(vector) - response * (response.dot(vector) / rate)
