"""Separation: a loss has no minimum if an unpenalised direction lowers it in some rows and raises it in none."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dpstrf, dtrtrs

from ..._design.survey import typical_sizes
from ..problem import Problem
from .passes import losses_at, score_extremes

_NOISE = 1e-6  # of the largest effect of a column on a score
_NO_FALL = 1e-9  # of a typical row's terms
_COLLINEAR = 1e-11  # of a column's variance, that the other columns leave unexplained
_FEW = 5  # columns, that are tried on their own: a warning shows no more


def separating_direction(problem: Problem, theta: np.ndarray, step: np.ndarray) -> np.ndarray | None:
    """The Newton step or theta itself, if it separates. Such a step raises the nearest margins by about 1."""
    # Typical sizes, not ranges: one huge value that is classed correctly must not pass for separation.
    sizes = typical_sizes(problem.design)
    for candidate in (step, theta):
        if _is_allowed(problem, direction := _without_noise(problem, candidate)):
            change, fall = score_extremes(problem, theta, direction)
            if change > 0.5 and fall <= _NO_FALL * np.abs(direction).dot(sizes):
                return direction
    return None


def in_fewest_columns(problem: Problem, direction: np.ndarray) -> np.ndarray:
    """A direction that parts the same rows as this one, with as few columns as a greedy search finds."""
    d = problem.design.d
    if np.count_nonzero(direction[:d]) <= 1:
        return direction
    # Such as a full set of dummies: the same amount may be added to each, and no margin changes.
    for idle in _idle_directions(problem):
        involved = np.flatnonzero(idle[:d])
        usual = np.sort(direction[involved] / idle[involved])[(involved.size - 1) // 2]
        shifted = _without_noise(problem, direction - usual * idle)
        if 0 < np.count_nonzero(shifted[:d]) < np.count_nonzero(direction[:d]) and _is_allowed(problem, shifted):
            direction = shifted
    # A direction that parts every row has room to spare, which all the other columns fill.
    ranked = np.argsort(-np.abs(direction[:d]) * problem.columns.std[:d], kind="stable")
    used = int(np.count_nonzero(direction[:d]))
    if used > 1 and _parting_all(problem, direction) is not None:
        for count in range(1, min(used, _FEW + 1)):
            leading = direction.copy()
            leading[ranked[count:]] = 0.0
            if _is_allowed(problem, leading) and (parting := _parting_all(problem, leading)) is not None:
                return parting
    return direction


def _without_noise(problem: Problem, direction: np.ndarray) -> np.ndarray:
    effects = np.abs(direction) * problem.columns.reach * problem.regulariser.is_unpenalised
    return np.where(effects > _NOISE * effects.max(), direction, 0.0)


def _is_allowed(problem: Problem, direction: np.ndarray) -> bool:
    polyhedron = problem.regulariser.polyhedron
    return polyhedron is None or polyhedron.cone().contains(direction, _NOISE)


def _idle_directions(problem: Problem) -> Iterator[np.ndarray]:
    """Those that change no score: one for each column that the others make up."""
    design, d = problem.design, problem.design.d
    gram = design.gram(design.sweep(problem.loss.passes.sums, (np.zeros((1, design.p)), 1), 1.0), 1.0)
    means = gram[-1, :d] / gram[-1, -1] if design.intercept else np.zeros(d)
    spread = gram[:d, :d] - np.outer(means, gram[-1, :d])
    scale = np.sqrt(np.where(spread.diagonal() > 0, spread.diagonal(), 1.0))
    factor, pivots, rank, _ = dpstrf(spread / scale / scale[:, None], _COLLINEAR)
    if not 0 < rank < d:
        return
    for column, recipe in zip(pivots[rank:] - 1, dtrtrs(factor[:rank, :rank], factor[:rank, rank:])[0].T, strict=True):
        w = np.zeros(d)
        w[pivots[:rank] - 1], w[column] = recipe, -1.0
        w = np.where(np.abs(w) > _NOISE, w / scale, 0.0)
        yield np.append(w, [-w.dot(means)] * design.intercept)


def _parting_all(problem: Problem, direction: np.ndarray) -> np.ndarray | None:
    """The same w with a b that raises every margin, if there is one."""
    design, d = problem.design, problem.design.d
    w, beyond = direction[:d], 2 * float(np.abs(direction[:d]).dot(problem.columns.reach[:d]))
    if not design.intercept:  # a steep enough plane has no loss at all
        steep = w[None] / (_NO_FALL * beyond)
        return None if losses_at(problem, steep)[0] else direction
    # With b beyond every score only one class falls, and its largest fall gives its score nearest the other class.
    negative, positive = (score_extremes(problem, direction, np.append(w, b))[1] - beyond for b in (beyond, -beyond))
    return np.append(w, (positive - negative) / 2) if negative + positive < -_NO_FALL * beyond else None
