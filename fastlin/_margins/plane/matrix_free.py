"""The hard margin with X as an operator.

It is the hinge problem at a C that no multiplier reaches, so the dual ascent solves it. Where that crawls, as it does
if the classes overlap, the active-set method takes the rows of greatest multiplier, in a basis of their own span.
"""

import math
from typing import Any

import numpy as np

from ..._design.compressed import Operator
from ..._losses.piecewise_linear import Hinge
from ..._penalties.penalty import Penalty
from ..._runtime.blocks import row_chunks
from ..._solvers.matrix_free.dual_ascent import KINK_REVIEW, Ascent
from ..._solvers.matrix_free.problem import OperatorProblem, RowLoss
from ..._solvers.problem import MAX_DIMENSION
from . import row_span
from .widest import Multipliers, new_progress

_UNREACHED = 1e15  # C, times a typical row's squared length
_PATIENCE = 10  # times as many iterations, before the rows of greatest multiplier are tried again


def solve(X: Operator, signs: np.ndarray, intercept: bool, tol: float, max_iter: int) -> Multipliers:
    ridge = (float(X.lines.values @ X.lines.values) / X.n or 1.0) / (_UNREACHED * X.n)
    problem = OperatorProblem(X, RowLoss(Hinge(), signs, np.full(X.n, 1 / X.n)), intercept, Penalty(ridge=ridge))
    progress = new_progress(X.d, tol, max_iter, lambda: X.accesses)
    ascent, last_misfit, next_try = Ascent(problem, 0.0), math.inf, 0
    while True:
        ascent.sweep()
        is_due = ascent.work >= 2 * KINK_REVIEW
        if not (is_due or ascent.misfit <= tol / 10):
            continue
        ascent.review()
        signed = problem.balanced(ascent.duals) / (ridge * X.n)
        row_span.certify(signed, X.pulls, X.times, signs, intercept, progress)
        if progress.is_certified or not progress.iterations_left:
            break
        if is_due and not ascent.misfit < last_misfit / 3 and progress.iterations >= next_try:
            if X.d <= min(X.n, MAX_DIMENSION):  # the active-set method does better on X's own columns
                break
            picked = np.sort(np.argsort(-np.abs(ascent.duals), kind="stable")[:MAX_DIMENSION])
            rows, next_try = X.some_rows(picked), _PATIENCE * progress.iterations
            exact, is_conflict = row_span.multipliers(_gram(rows), signs[picked], intercept)
            if is_conflict:
                return Multipliers(picked, np.abs(exact), None, exact / np.abs(exact).sum() @ rows)
            if picked.size == X.n:
                row_span.certify(signed := exact, X.pulls, X.times, signs, intercept, progress)
                break
        if is_due:
            ascent.work, last_misfit = 0.0, ascent.misfit
    return Multipliers(np.arange(X.n), np.abs(signed), progress)


def _gram(rows: Any) -> np.ndarray:
    transposed, n = rows.T.tocsr(), rows.shape[0]
    return np.vstack([(rows[run] @ transposed).toarray() for run in row_chunks(n, n)])
