"""The hard margin with X as an operator.

It is the hinge problem at a C that no multiplier reaches, so the dual ascent solves it. Where that crawls, as it does
if the classes overlap, the active-set method takes the rows of greatest multiplier, in a basis of their own span.
Either way the model and the bound are worked out afresh from the multipliers and X.
"""

import math

import numpy as np
from scipy.linalg.lapack import dpstrf

from .._design.dense import ALL_ROWS, Crew, DenseDesign, new_state
from .._design.operator import Operator
from .._design.table import from_matrix
from .._kernels.sweep import TARGET
from .._problem.large import LargeProblem
from .._problem.problem import MAX_DIMENSION
from .._problem.result import Progress
from .._problem.row_losses import Kink
from . import hard_margin
from .dual_ascent import KINK_REVIEW, Ascent
from .hard_margin import Solution
from .kink import HINGE

_UNREACHED = 1e15  # C, times a typical row's squared length


def solve(X: Operator, signs: np.ndarray, intercept: bool, tol: float, max_iter: int) -> Solution:
    ridge = (float(X.lines.values @ X.lines.values) / X.n or 1.0) / (_UNREACHED * X.n)
    problem = LargeProblem(X, Kink(signs, np.full(X.n, 1 / X.n), HINGE), intercept, 0.0, ridge)
    progress = Progress(np.zeros(X.d + 1), 0.0, 0.0, tol, max_iter, lambda: X.accesses)
    progress.move_to(progress.theta, math.inf)
    progress.record()
    ascent, last_misfit = Ascent(problem, 0.0), math.inf
    while True:
        ascent.sweep()
        is_due = ascent.work >= 2 * KINK_REVIEW
        if not (is_due or ascent.misfit <= tol / 10):
            continue
        ascent.review()
        signed = problem.balanced(ascent.duals) / (ridge * X.n)
        _certify(problem, signed, progress)
        if progress.is_certified or not progress.iterations_left:
            return Solution(np.arange(X.n), np.abs(signed), progress)
        if is_due and not ascent.misfit < last_misfit / 3:
            break
        if is_due:
            ascent.work, last_misfit = 0.0, ascent.misfit

    picked = np.sort(np.argsort(-np.abs(ascent.duals), kind="stable")[:MAX_DIMENSION])
    rows, alpha, exact = hard_margin.solve(_in_own_span(problem, picked), tol, max_iter)
    if exact is None:
        return Solution(picked[rows], alpha, None)
    if picked.size == X.n:
        signed = np.bincount(rows, alpha * signs[rows], X.n)
        _certify(problem, signed, progress)
    return Solution(np.arange(X.n), np.abs(signed), progress)


def _certify(problem: LargeProblem, signed: np.ndarray, progress: Progress) -> None:
    """Move to the plane of these multipliers, made just steep enough for every row."""
    signs, w = problem.loss.targets, problem.X.pulls(signed)
    scores, square = problem.X.times(w), float(w @ w)
    progress.raise_bound(float(np.abs(signed).sum()) - square / 2)
    b = -float(scores[signs > 0].min() + scores[signs < 0].max()) / 2 * problem.intercept
    if (least := float((signs * (scores + b)).min())) > 0:
        progress.move_to(np.append(w, b) / least, square / (2 * least * least))
    else:
        progress.move_to(np.append(w, b), math.inf)
    progress.record()


def _in_own_span(problem: LargeProblem, picked: np.ndarray) -> DenseDesign:
    """Rows with the same inner products as the picked ones, in at most as many columns."""
    rows = problem.X.some_rows(picked)
    factor, pivots, rank, _ = dpstrf((rows @ rows.T).toarray(), lower=1)
    reduced, state = np.zeros((picked.size, max(rank, 1))), new_state(2, picked.size)
    reduced[pivots - 1, :rank], state[TARGET, : picked.size] = np.tril(factor[:, :rank]), problem.loss.targets[picked]
    crew = Crew(reduced.shape[1] + problem.intercept, problem.X.n_threads)
    return DenseDesign(from_matrix(reduced), np.zeros(reduced.shape[1]), ALL_ROWS, state, crew)
