"""First-order methods for the logistic objective f over one ball or ellipsoid, as textbooks give them.

All start at θ = 0, read X once in each iteration and return their last iterate. With η the step size:

    pgd          θ ← project(θ − η∇f(θ))
    fista        the same from an extrapolated point (Beck and Teboulle)
    frank-wolfe  w ← w + 2/(k + 2)·(v − w), where v minimises ∇f·v over the set;  b ← b − η·∂f/∂b

The default η is 1/L, where L bounds f's curvature. The loss is most curved at θ = 0, so one read gives L.
"""

import math
from collections.abc import Callable, Generator

import numpy as np

from ..._kernels.smooth import NO_HESSIAN
from ..._kernels.sweep import GRADIENT, MAGNITUDE, SCALARS
from ..._penalties.steps.quadrics import nearest_point
from ..._runtime.long_calls import interruptible
from ..certificate import Minorant, lower_bound
from ..problem import Problem
from ..result import Limits, Progress
from .descent import SmoothDescent

# A method is sent ∇f. It yields its iterate, then the point at which it wants the next gradient if that differs.
Method = Generator[np.ndarray, np.ndarray, None]


def _projected_gradient(problem: Problem, step_size: float) -> Method:
    (quadric,), multiplier = problem.regulariser.quadrics, [0.0]
    theta = np.zeros(problem.design.p)
    while True:
        gradient = yield theta[None]
        theta = nearest_point(theta - step_size * gradient, quadric, multiplier)


def _fista(problem: Problem, step_size: float) -> Method:
    (quadric,), multiplier = problem.regulariser.quadrics, [0.0]
    theta = ahead = np.zeros(problem.design.p)
    t = 1.0
    while True:
        gradient = yield np.array([theta, ahead])
        last, theta = theta, nearest_point(ahead - step_size * gradient, quadric, multiplier)
        last_t, t = t, (1 + math.sqrt(1 + 4 * t * t)) / 2
        ahead = theta + (last_t - 1) / t * (theta - last)


def _frank_wolfe(problem: Problem, step_size: float) -> Method:
    (quadric,), d = problem.regulariser.quadrics, problem.design.d
    theta, k = np.zeros(problem.design.p), 0
    while True:
        gradient = yield theta[None]
        intercept = theta[d:] - step_size * gradient[d:]
        theta = theta + 2 / (k + 2) * (quadric.lowest_point(gradient) - theta)
        theta[d:], k = intercept, k + 1


METHODS: dict[str, Callable[[Problem, float], Method]] = {
    "pgd": _projected_gradient,
    "fista": _fista,
    "frank-wolfe": _frank_wolfe,
}


def solve(name: str, step_size: float | None, problem: Problem, limits: Limits) -> Progress:
    design, regulariser, p = problem.design, problem.regulariser, problem.design.p
    progress = problem.new_progress(limits)
    points = np.zeros((1, p))
    needs_curvature = step_size is None and name != "frank-wolfe"
    sums = design.sweep(problem.loss.passes.sums, (points, int(needs_curvature)), float(needs_curvature))
    if needs_curvature:
        curvature = interruptible(4.0 * p**3, np.linalg.eigvalsh, design.gram(sums, 1.0))[-1]
        curvature += regulariser.curvature.max()
        step_size = 1 / curvature if curvature > 0 else 1.0
    method = METHODS[name](problem, step_size or 4.0)  # the curvature in b alone is at most ¼
    next(method)

    while True:
        theta, ahead, losses, gradient = points[0], points[-1], sums[SCALARS], sums[GRADIENT, :p]
        progress.move_to(theta, float(losses[0]) + regulariser.penalty(theta))
        tangent = Minorant(ahead, losses[len(points) - 1], gradient, sums[MAGNITUDE, :p])
        progress.raise_bound(lower_bound(problem, tangent, progress.objective))
        progress.record()
        if limits.tol > 0 and progress.is_certified:
            return progress
        points = method.send(gradient + regulariser.curvature * ahead)
        if progress.iterations_left == 1:
            break
        sums = design.sweep(problem.loss.passes.sums, (points, NO_HESSIAN))

    # The last iterate needs no gradient step, so its read buys Newton's tighter bound instead.
    last = SmoothDescent(problem, points[0], 1)
    progress.move_to(last.theta, last.objective)
    step = regulariser.newton_step(last.theta, last.gradient, last.hessian)
    if (minorant := last.minorant(step, progress)) is not None:
        progress.raise_bound(lower_bound(problem, minorant, progress.objective, step))
    progress.record()
    return progress
