"""What a fit does about the rounding in X: before it, to fit none, and after it, to report on X as it was given."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._design.exact import exact_dot
from .._design.observations import Observations
from .._design.opening import impose, ties_of
from .._design.partitioned_observations import PartitionedObservations
from .._input.numbers import EPSILON
from .._input.tie_search import Resistance
from .._input.ties import Ties
from .._solvers.result import SCALE_FLOOR, direct_result, revised
from .._solvers.squares.reduction import Solution
from .fit import Fit

Objective = Callable[[np.ndarray, float], float]

_MOST_EXCUSED = 1e-4  # of the objective: what the rounding of tied columns may add before their weight is to blame
MOST_CANCELLED = 10.0  # times the terms that the scores need
# Of the residuals: rounding this small moves the objective by under 1e-10. That of the intercept counts only squared.
_UNSEEN_IN_TERMS, _UNSEEN_IN_LEVEL = 1e-10, 1e-6


def untied(
    fit: Fit, ties: Ties, on_given: Objective, on_tied: Objective, floor: float, tol: float, is_free: bool
) -> Fit:
    """A fit of the tied columns' rules as one of the columns. Its gap is the one that is proven for the rules."""
    if not (tied := fit.coef[ties.columns]).any():
        return fit
    most = _MOST_EXCUSED * max(fit.result.objective, floor)

    def moved_to(coef: np.ndarray, intercept: float) -> Fit:
        reached = on_given(coef, intercept)
        shift = reached - on_tied(coef, exact_dot(coef[ties.columns], ties.levels, intercept))
        result = revised(fit.result, reached, fit.result.bound and fit.result.bound + min(shift, most), floor, tol)
        is_spoiled = abs(shift) > most or result.status != fit.result.status
        return fit._replace(coef=coef, intercept=intercept, result=result, needs_rounding=is_spoiled)

    shortest = moved_to(fit.coef, -exact_dot(tied, ties.levels, -fit.intercept))
    if is_free:  # the shortest of equal fits may rest on the small difference between large columns
        folded = ties.folded(fit.coef, fit.intercept)
        if shortest.needs_rounding or (np.abs(fit.coef) - MOST_CANCELLED * np.abs(folded[0])) @ fit.column_std > 0:
            return moved_to(*folded)
    return shortest


def with_ties(data: Observations, resistance: Resistance) -> Observations:
    """For least squares, whose `resistance` is that to the slopes of Σℓr²/2S."""
    state = data.shards if isinstance(data, PartitionedObservations) else None
    is_constant = data.constant_columns if data.n > data.d else None
    ties = ties_of(data.table, data.rows, state, data.few, data.intercept, resistance, is_constant)
    return data if ties is None else data.tied(ties, *impose(ties, data.table, state))


class SquaresObjective(NamedTuple):
    """factor·Σℓr² + Σ l1·|w| + ½·ridge·w²"""

    factor: float
    l1: float | np.ndarray
    ridge: float | np.ndarray
    positive: bool = False

    def at(self, data: Observations, coef: np.ndarray, intercept: float) -> float:
        level, sizes = exact_dot(coef, data.centre, intercept, -data.y_centre), np.abs(coef)
        return self.factor * data.sum_of_squares(coef, level) + float(sizes @ (self.l1 + self.ridge / 2 * sizes))


def squares_fit(
    data: Observations, solution: Solution, objective: SquaresObjective, tol: float, sweeps: int = 1, max_iter: int = 2
) -> Fit:
    """Solvers work about a centre and on small matrices. Where that has cost digits, X itself gives the objective."""
    coef, intercept, reached, bound, constant, std = solution
    floor, sizes = SCALE_FLOOR * constant, np.abs(coef)
    near = sizes.dot(std if data.intercept else np.abs(data.few).max(axis=0) + std)
    doubt = EPSILON * float(
        near / _UNSEEN_IN_TERMS + (sizes.dot(np.abs(data.centre)) + abs(intercept)) / _UNSEEN_IN_LEVEL
    )
    if doubt * doubt * objective.factor * data.total_weight() > max(reached, floor) and coef.any():
        measured = objective.at(data, coef, intercept)
        reached, bound = measured, max(bound - max(reached - measured, 0.0), 0.0)
    result = direct_result(reached, bound, constant, tol, data.accesses, sweeps >= max_iter)
    fit = Fit(coef, intercept, result, max(sweeps, 1), std)
    if data.untied is None:
        return fit
    given, ties = data.untied
    is_free = not (np.any(objective.l1) or np.any(objective.ridge) or objective.positive)
    return untied(fit, ties, partial(objective.at, given), partial(objective.at, data), floor, tol, is_free)
