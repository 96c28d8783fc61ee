"""Weak duality: an affine function below the loss gives a lower bound on the optimum.

Every loss here has such functions, one for each choice of the rows' dual values u, with slope Aᵀu. Adding the
penalty and μ·c(θ) for each constraint leaves a quadratic whose minimum is at most the optimum.
"""

import math
from typing import NamedTuple

import numpy as np

from .._penalties.regulariser import Step
from .problem import Problem
from .result import Progress

# A slope within this share of |A|ᵀ|u| of its aim is on it, for an X that differs from ours by rounding alone.
_ROUNDING = 2e-14
_IDLE = 1e-15  # of a column's usual |A|ᵀ|u|
_EPSILON = np.finfo(float).eps
_MOST_OFFSET = 1e3
_MOST_ALLOWED = 1e-10  # of a typical residual: huge coefficients must not excuse themselves
_MOST_EXCESS = 1e-4  # of the objective, likewise


class Minorant(NamedTuple):
    """loss(θ′) ≥ value + slopeᵀ(θ′ − theta) for every θ′."""

    theta: np.ndarray
    value: float
    slope: np.ndarray
    magnitude: np.ndarray  # |A|ᵀ|u|


def lower_bound(problem: Problem, minorant: Minorant, reached: float, step: Step | None = None) -> float:
    """True for any step's multipliers, and tight for the optimal ones. It is 0 if nothing better follows.

    `reached` is the objective of any feasible model, which limits the length of the optimal w.
    """
    regulariser, polyhedron, d = problem.regulariser, problem.regulariser.polyhedron, problem.design.d
    theta, bound, residual, magnitude = minorant
    curvature = 0.0  # that the quadrics add to every coefficient's ridge term
    if regulariser.has_ridge:
        bound += regulariser.ridge_term(theta)
        residual = residual + regulariser.curvature * theta
    for quadric, mu in zip(regulariser.quadrics, step.multipliers if step else (), strict=False):
        if mu > 0:
            excess, normal = quadric.excess(theta)
            bound += mu * excess
            residual = residual + mu * normal
            curvature += 2 * mu / quadric.longest_axis**2
    if polyhedron is not None and step and step.row_multipliers is not None and step.row_multipliers.any():
        limits = np.where(step.row_multipliers > 0, polyhedron.row_upper, polyhedron.row_lower)
        # A multiplier that is only rounding would still leave a slope on a constant column, where nothing offsets it.
        pulls = np.abs(step.row_multipliers) * (np.abs(polyhedron.rows) * problem.columns.inverse_size).max(axis=1)
        used = np.isfinite(limits) & ~((pulls > 0) & (pulls < _IDLE * problem.columns.mean_dual(magnitude)))
        nu, rows = step.row_multipliers[used], polyhedron.rows[used]
        bound += float(nu.dot(rows.dot(theta) - limits[used]))
        residual, magnitude = residual + nu.dot(rows), magnitude + np.abs(nu).dot(np.abs(rows))
    if regulariser.has_l1:  # l1·|w| ≥ ξ·w for any |ξ| ≤ l1
        tilt = np.minimum(np.maximum(-residual, -regulariser.sharpness), regulariser.sharpness)
        if polyhedron is not None:  # where the bounds fix a sign, the term is linear
            tilt = np.where(
                polyhedron.lower > 0,
                regulariser.sharpness,
                np.where(polyhedron.upper < 0, -regulariser.sharpness, tilt),
            )
        bound += float(tilt.dot(theta))
        residual = residual + tilt
    residual = np.where(np.abs(residual) <= _rounding(problem, magnitude), 0.0, residual)

    if polyhedron is not None:  # a slope towards a bound can fall only as far as that
        room = np.where(residual > 0, theta - polyhedron.lower, polyhedron.upper - theta)
        is_stopped = room < np.inf
        if curvature or regulariser.has_ridge:
            is_stopped &= 2 * np.where(is_stopped, room, 0.0) * (regulariser.curvature + curvature) <= np.abs(residual)
        bound -= float(np.abs(residual[is_stopped]).dot(room[is_stopped]))
        residual[is_stopped] = 0.0
    if problem.design.intercept and residual[d]:
        # The best b for any w is within the largest |x·w| of the constant model's.
        reach = problem.columns.reach[:d]
        width = math.sqrt(reach.dot(reach))
        shift = width * regulariser.norm_limit(reached) if width else 0.0
        bound += residual[d] * (problem.constant_intercept - theta[d]) - abs(residual[d]) * shift
        residual[d] = 0.0
    if (left := residual.nonzero()[0]).size:
        falls = [math.inf, *(float(residual.dot(theta - q.lowest_point(residual))) for q in regulariser.quadrics)]
        slopes = residual[left]
        if regulariser.least_l1 or (regulariser.has_l1 and regulariser.sharpness[left].all()):
            falls.append(float(residual.dot(theta) + (np.abs(slopes) / regulariser.sharpness[left]).max() * reached))
        if curvature or regulariser.least_ridge or (regulariser.has_ridge and regulariser.curvature[left].all()):
            falls.append(float(slopes.dot(slopes / (regulariser.curvature[left] + curvature))) / 2)
        bound -= min(falls)
    return float(bound) if bound > 0 else 0.0


def allow_for_rounding(problem: Problem, progress: Progress, far_terms: float = 0.0) -> None:
    """Close a gap that is only the rounding of the scores, as that of an exact fit is.

    A kinked loss changes as fast as the scores, even near 0. `far_terms` is the size of what centring took out of them.
    """
    if not progress.is_certified:
        rounding = min(2 * _EPSILON * _terms(problem, progress, far_terms), _MOST_ALLOWED * problem.unit)
        if progress.gap_at(progress.bound + rounding) <= progress.tol:
            progress.raise_bound(min(progress.bound + rounding, progress.objective))


def allow_for_excess(problem: Problem, progress: Progress, far_terms: float) -> None:
    """The bound holds for an X that differs from ours by rounding, whose optimum may be a little higher."""
    if progress.bound > progress.objective:
        most = _MOST_EXCESS * progress.scale + _MOST_ALLOWED * problem.unit
        progress.rounding = min(_MOST_OFFSET * _ROUNDING * _terms(problem, progress, far_terms), most)


def _terms(problem: Problem, progress: Progress, far_terms: float) -> float:
    """The size of those that make up a score."""
    return float(np.abs(progress.theta).dot(problem.columns.size)) + far_terms + problem.unit


def _rounding(problem: Problem, magnitude: np.ndarray) -> np.ndarray:
    design, columns, share = problem.design, problem.columns, _ROUNDING
    if design.intercept:
        # X was rounded before it was centred, so columns that sum to another may miss it by that much.
        share += min(columns.offset_ratio * _EPSILON, _MOST_OFFSET * _ROUNDING)
    # A row that has a column to itself needs u = 0, which steps only approach.
    is_idle = magnitude <= (_IDLE * columns.mean_dual(magnitude)) * columns.size
    return np.where(is_idle, 2.0, share) * magnitude
