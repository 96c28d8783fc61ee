"""The choice of method for a `LargeProblem`."""

import math

import numpy as np

from ..._losses.row_losses import Kink
from ..._runtime.threads import serial_blas
from ..result import Progress
from .dual_ascent import ascend
from .newton import minimise_kinked, minimise_smooth
from .problem import Iterate, LargeProblem


def solve_large(problem: LargeProblem, constant_fit: tuple[float, float], tol: float, max_iter: int) -> Progress:
    """`constant_fit` is the intercept and the objective of the best model with w = 0."""
    X, (b, objective) = problem.X, constant_fit
    at = first = Iterate(np.zeros(X.d), b, np.full(X.n, b))
    progress = Progress(np.append(at.w, b), objective, objective, tol, max_iter, lambda: problem.X.accesses)
    if X.by_rows and objective:
        with serial_blas(math.isqrt(X.n)):  # it gives BLAS no vector of length d
            at, duals = ascend(problem, at, progress)
    if progress.is_certified or progress.iterations_left <= 0:
        return progress
    if progress.objective >= objective:
        at = first
    with serial_blas(max(X.n, X.d)):
        if problem.intercept:
            centred, far, means = X.centred()
            problem, at = problem._replace(X=centred, shifts=(far, means)), at._replace(b=at.b + means @ at.w[far])
        if isinstance(problem.loss, Kink):
            misses = np.abs(problem.loss.targets - b)
            unit = float(np.average(misses, weights=problem.loss.weights * (misses > 0)))
            minimise_kinked(problem, at, duals, progress, unit)
        else:
            minimise_smooth(problem, at, progress)
    return progress
