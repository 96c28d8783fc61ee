"""Newton's step without a Hessian: minimise −uᵀAs + ½(As)ᵀ diag(W) As + penalty(w + s), for the rows' pulls u.

The intercept is kept at its best throughout, which centres the columns at their means under W without touching X.
A smooth penalty takes conjugate gradients. An L1 term takes coordinate descent with Anderson's extrapolation.
Both crawl on correlated or unevenly scaled columns. The work that they waste pays for a dense block of the Hessian.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import daxpy
from scipy.linalg.lapack import dposv, dpotrs

from ..._design.compressed import Operator
from ..._kernels import box_quadratic as box
from ..._kernels.coordinates import CURVATURE, L1, RIDGE, SUM, descend_columns
from ..._penalties.steps.box_quadratic import BoxQuadratic
from ..._penalties.steps.quadrics import cholesky
from ..._runtime.memory import require_memory
from ..problem import MAX_DIMENSION
from .problem import OperatorProblem

_FAIR_PRODUCTS = 40  # for one step: any more are waste
_MOST_PRODUCTS = 500
_MOST_BATCHES = 50
_CYCLES = 12  # between two extrapolations
_CONSTANT = 1e-14  # of a column's mean square: a variance this small is what rounding leaves of 0
# The ridge term alone bunches the eigenvalues of rare columns, and the full diagonal would spread them again.
_DIAGONAL_SHARE = 0.02
_CALL_COST = 30_000  # of the Python around a pass, in stored values read
_FINE = 1e-5  # an accuracy that costs little, once the preconditioner is almost the Hessian
_EXACT_SWEEPS = 100

Preconditioner = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of a vector, and room for the answer


class Budget:
    """What a step may spend on a dense block, in stored values read."""

    def __init__(self, X: Operator) -> None:
        self.value, self.pass_cost = 0.0, X.lines.values.size + X.n + X.d + _CALL_COST

    def columns(self) -> int:
        """Forming and factoring k of them costs about 10k² + k³/100."""
        return int(min((self.value / 20) ** 0.5, (50 * self.value) ** (1 / 3), MAX_DIMENSION))


def softness(problem: OperatorProblem, weights: np.ndarray) -> float:
    """How far the intercept moves for a unit of pull."""
    total = float(weights.sum())
    return 1 / total if problem.intercept and total else 0.0


def _centred(moments: np.ndarray, soft: float) -> np.ndarray:
    sums, squares = moments
    central = squares - sums * sums * soft
    return np.where(central > _CONSTANT * squares, central, 0.0)


def dense_block(columns: Operator, weights: np.ndarray, soft: float) -> np.ndarray:
    """The loss's Hessian in some columns, with the intercept at its best, and lifted above its rounding."""
    k = columns.d
    require_memory(8 * 5 * k**2, f"An exact step in {k:,} columns", "Use a stronger penalty, or rescale the columns.")
    gram = columns.gram(np.zeros(columns.n), weights)
    sums, block = gram[k, :k], gram[:k, :k]
    varies = _centred(np.array([sums, block.diagonal()]), soft) > 0
    block[np.diag_indices(k)] *= 1 + _CONSTANT
    block -= np.outer(sums, soft * sums)
    block[~varies], block[:, ~varies] = 0.0, 0.0
    return block


def _preconditioner(
    problem: OperatorProblem, weights: np.ndarray, moments: np.ndarray, budget: Budget
) -> tuple[Preconditioner, bool]:
    """The stiffest columns get their block, and the rest a diagonal. Also tell whether it holds all stiff ones."""
    soft, noise = softness(problem, weights), _CONSTANT * moments[1]
    curvatures = _centred(moments, soft)
    scales, room = 1 / (problem.penalty.ridge + _DIAGONAL_SHARE * curvatures + noise), budget.columns()
    stiff = np.flatnonzero(curvatures > _DIAGONAL_SHARE * problem.penalty.ridge) if room else np.zeros(0, dtype=int)
    is_whole = stiff.size <= room
    if not is_whole:  # many products will still be needed, and the block must not outweigh them
        room = min(room, math.isqrt(budget.pass_cost))
        stiff = np.sort(stiff[np.argpartition(-curvatures[stiff], room)[:room]])
    if not stiff.size:
        return lambda vector, out: np.multiply(vector, scales, out=out), False
    block = dense_block(problem.X.some_columns(stiff), weights, soft)
    block[np.diag_indices(stiff.size)] += problem.penalty.ridge + noise[stiff]
    factor, scales = cholesky(block), 1 / (problem.penalty.ridge + curvatures + noise)

    def apply(vector: np.ndarray, out: np.ndarray) -> np.ndarray:
        np.multiply(vector, scales, out=out)
        out[stiff] = dpotrs(factor, vector[stiff], 1)[0]
        return out

    return apply, is_whole


def conjugate_gradients(
    problem: OperatorProblem, w: np.ndarray, u: np.ndarray, weights: np.ndarray, accuracy: float, budget: Budget
) -> np.ndarray:
    """It ends when the model's gradient has shrunk by `accuracy`."""
    X, soft = problem.X, softness(problem, weights)
    moments = X.moments(weights)
    means, (precondition, is_whole) = moments[0] * soft, _preconditioner(problem, weights, moments, budget)
    residual = X.pulls(u - u.sum() * soft * weights) - problem.penalty.ridge * w

    def curve(vector: np.ndarray) -> np.ndarray:
        return daxpy(vector, X.bend(weights, vector, float(means @ vector)), a=problem.penalty.ridge)

    accuracy = min(accuracy, _FINE) if is_whole else accuracy
    step, products = solve_by_products(curve, residual, precondition, accuracy, _MOST_PRODUCTS)
    budget.value = max(budget.value, (products - _FAIR_PRODUCTS) * budget.pass_cost)
    return step


def solve_by_products(
    times: Callable[[np.ndarray], np.ndarray],
    residual: np.ndarray,
    precondition: Preconditioner,
    accuracy: float,
    most: int,
) -> tuple[np.ndarray, int]:
    """Conjugate gradients for times(step) = residual, which is overwritten. Also return the count of products."""
    step, scaled = np.zeros(residual.size), np.empty(residual.size)
    direction = precondition(residual, np.empty(residual.size))
    size = first_size = float(residual @ direction)
    for products in range(most):
        if size <= accuracy**2 * first_size or not (curvature := float(direction @ (image := times(direction)))) > 0:
            return step, products
        daxpy(direction, step, a=size / curvature)
        daxpy(image, residual, a=-size / curvature)
        last_size, size = size, float(residual @ precondition(residual, scaled))
        direction, scaled = daxpy(direction, scaled, a=size / last_size), direction
    return step, most


def exact_step(
    problem: OperatorProblem, picked: np.ndarray, start: np.ndarray, u: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The change in the picked columns' coefficients, by the active-set method."""
    columns, soft, active = problem.X.some_columns(picked), softness(problem, weights), BoxQuadratic(picked.size)
    block = dense_block(columns, weights, soft)
    pulls = columns.pulls(u - u.sum() * soft * weights) * (block.diagonal() > 0)
    active.linear_size = float(np.abs(u).sum() / weights.sum() ** 0.5)
    active.replace(-pulls, block, np.zeros(picked.size))
    terms = active.terms
    terms[box.KINK], terms[box.LOWER] = -start, -start if problem.penalty.positive else -np.inf
    terms[box.L1], terms[box.RIDGE] = problem.penalty.strengths(picked)
    active.restart()
    active.solve(_EXACT_SWEEPS)
    return terms[box.STEP]


def coordinate_descent(
    problem: OperatorProblem,
    picked: np.ndarray,
    start: np.ndarray,
    u: np.ndarray,
    weights: np.ndarray,
    moments: np.ndarray,
    accuracy: float,
) -> np.ndarray:
    """The change in the picked columns' coefficients, once no cycle changes a slope by more than `accuracy`."""
    X, soft, terms = problem.X, softness(problem, weights), np.empty((picked.size, 4))
    terms[:, L1], terms[:, RIDGE] = problem.penalty.strengths(picked)
    terms[:, SUM], terms[:, CURVATURE] = moments[0], _centred(moments, soft)
    share = X.share(picked)
    lowest, trail = 0.0 if problem.penalty.positive else -np.inf, np.empty((_CYCLES + 1, picked.size))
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
    return w - start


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
