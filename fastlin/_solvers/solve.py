"""The one way in for every penalised linear fit.

Tied columns are fitted as the exact sums that they stand for, and the answer is then reported for X as it was given.
"""

from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

import numpy as np

from .._design.design import Design
from .._design.exact import exact_dot
from .._input.tie_search import Resistance
from .._input.ties import Ties
from .._losses.loss import Loss
from .._penalties.penalty import Penalty, least
from .choose import choose
from .result import SCALE_FLOOR, Limits, revised
from .task import Fit, Method, Start, Task

AnyDesign = TypeVar("AnyDesign", bound=Design)

_MOST_EXCUSED = 1e-4  # of the objective: what the rounding of tied columns may add before their weight is to blame
_MOST_CANCELLED = 10.0  # times the terms that the scores need


def solve(
    design: Design,
    loss: Loss,
    penalty: Penalty,
    limits: Limits,
    start: Start | None = None,
    method: Method | None = None,
) -> Fit:
    """Minimise the weighted mean loss plus the penalty. `method` overrules the choice of one."""
    task = Task(design, loss, penalty, limits, start)
    method = method or choose(task)
    if (tied := _without_rounding(task, method)).untied is None:
        return method.run(task)
    on_tied, on_given = (task if own is design else replace(task, design=own) for own in (tied, tied.untied[0]))
    fit, needs_rounding = _untied(method.run(on_tied), tied.untied[1], on_given, on_tied)
    if not needs_rounding or _is_free(penalty):
        return fit
    # A penalty keeps the coefficients finite on X as it is, and constraints may.
    refit = method.run(on_given)._replace(kept_rounding=True)
    return fit if penalty.has_free_columns and _outgrows(refit.coef, fit.coef, fit.column_std) else refit


def without_rounding(design: AnyDesign, loss: Loss, weakest: Penalty) -> AnyDesign:
    """With its ties imposed, for a caller that will fit many penalties to it and to its parts."""
    task = Task(design, loss, weakest, Limits(0.0, 0))
    return cast(AnyDesign, _without_rounding(task, choose(task)))


def _without_rounding(task: Task, method: Method) -> Design:
    design, penalty, degree = task.design, task.penalty, task.loss.degree
    if method.constant_columns is None:
        return design
    # Scores have the size of the targets where the loss has a degree, and so do its slopes where that is 2.
    spread = design.target_spread()
    l1, ridge = least(penalty.l1) / (spread or np.inf) ** (degree == 2), least(penalty.ridge) * spread ** (degree == 1)
    return design.without_rounding(Resistance(l1, ridge, penalty.has_l1), partial(method.constant_columns, task))


def _is_free(penalty: Penalty) -> bool:
    return penalty.is_plain_ridge and not penalty.has_ridge


def _outgrows(coef: np.ndarray, modest: np.ndarray, std: np.ndarray) -> bool:
    return bool((np.abs(coef) - _MOST_CANCELLED * np.abs(modest)) @ std > 0)


def _untied(fit: Fit, ties: Ties, given: Task, tied: Task) -> tuple[Fit, bool]:
    """A fit of the tied columns' rules as one of the columns, and whether it rests on digits that the rules lack.

    Its gap is the one that is proven for the rules.
    """
    if not (weights := fit.coef[ties.columns]).any():
        return fit, False
    floor = SCALE_FLOOR * tied.constant_fit[1]
    most = _MOST_EXCUSED * max(fit.result.objective, floor)

    def moved_to(coef: np.ndarray, intercept: float) -> tuple[Fit, bool]:
        reached = given.objective(coef, intercept)
        shift = reached - tied.objective(coef, exact_dot(coef[ties.columns], ties.levels, intercept))
        bound = fit.result.bound and fit.result.bound + min(shift, most)
        result = revised(fit.result, reached, bound, floor, given.limits.tol)
        is_spoiled = abs(shift) > most or result.status != fit.result.status
        return fit._replace(coef=coef, intercept=intercept, result=result), is_spoiled

    shortest, needs_rounding = moved_to(fit.coef, -exact_dot(weights, ties.levels, -fit.intercept))
    if _is_free(given.penalty):  # the shortest of equal fits may rest on the small difference between large columns
        folded = ties.folded(fit.coef, fit.intercept)
        if needs_rounding or _outgrows(fit.coef, folded[0], fit.column_std):
            return moved_to(*folded)
    return shortest, needs_rounding
