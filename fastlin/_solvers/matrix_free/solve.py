"""A penalised fit with X as an operator: dual ascent where the loss has a step for it, and then Newton's method."""

import math

import numpy as np

from ..._design.compressed import Operator
from ..._input.sparse_table import compress
from ..._losses.loss import SmoothLoss
from ..._runtime.threads import serial_blas
from ..newton import minimise
from ..result import Progress
from ..task import Fit, Task
from .dual_ascent import ascend
from .kinked import KinkedDescent
from .problem import Iterate, OperatorProblem, RowLoss
from .smooth import SmoothDescent


def solve(task: Task) -> Fit:
    design, rows = task.design, task.rows
    X = Operator(compress(design.table, design.rows), task.penalty.is_plain_ridge, design.n_threads)
    std = X.std(X.survey(rows.sample_shares(X.n), design.table.names))
    loss = RowLoss(task.loss, *rows.state[:2, : X.n])
    progress = _descend(task, OperatorProblem(X, loss, design.intercept, task.penalty.only(X.used)))
    intercept = float(progress.theta[-1] + rows.shift) if design.intercept else 0.0
    return Fit(X.in_all_columns(progress.theta[:-1]), intercept, progress.result(), progress.iterations, std)


def _descend(task: Task, problem: OperatorProblem) -> Progress:
    X, loss, (b, objective) = problem.X, problem.loss, task.constant_fit
    at = first = Iterate(np.zeros(X.d), b, np.full(X.n, b))
    progress = Progress(np.append(at.w, b), objective, objective, task.limits, lambda: problem.X.accesses)
    duals = np.zeros(X.n)
    if X.by_rows and objective and task.loss.dual_step:
        with serial_blas(math.isqrt(X.n)):  # it gives BLAS no vector of length d
            at, duals = ascend(problem, at, progress)
    if progress.is_certified or progress.is_stopped:
        return progress
    with serial_blas(max(X.n, X.d)):
        if progress.objective >= objective:
            at = first
        if task.start is not None:
            w, level = np.array(task.start[0][X.used]), (task.start[1] - task.rows.shift) * problem.intercept
            if problem.objective(given := Iterate(w, level, X.times(w) + level)) < progress.objective:
                at = given
        if problem.intercept:
            centred, far, means = X.centred()
            problem, at = problem._replace(X=centred, shifts=(far, means)), at._replace(b=at.b + means @ at.w[far])
        if isinstance(task.loss, SmoothLoss):
            minimise(SmoothDescent(problem, at), progress)
        else:
            misses = np.abs(loss.targets - b)
            unit = float(np.average(misses, weights=loss.weights * (misses > 0)))
            minimise(KinkedDescent(problem, at, duals, unit), progress)
    return progress
