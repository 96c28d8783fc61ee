"""The augmented Lagrangian's rounds: Newton steps on the smoothed loss, then new multipliers and a new width.

A narrower band converges in fewer rounds, but each takes more steps, since fewer rows give it curvature. So the rows
that a narrowing throws out keep some of theirs, until the steps have made up a whole one.
"""

import math

import numpy as np

from ..._kernels.kink import CARRY, RESET, UPDATE
from ..._penalties.regulariser import Step
from ..line_search import exact_length
from ..problem import Problem
from ..result import ROUNDING
from .band import Band

_SOLVED = 0.15  # a round ends when a step gains less than this share of the slack
_CAUTIOUS, _GENTLE, _BOLD = 3.0, 4.0, 10.0  # factors on the width
_EASY_ROUND, _HARD_ROUND = 2, 4  # steps
_CROWD = 8  # band rows per column that leave the Hessian well conditioned
_BLOCKED = 1e-4  # a step this short met a row that the band should have held
_GROWTH = 10.0  # of the scores, in one step
_NARROWEST, _WIDEST = 1e-10, 1e12  # of a typical residual
_MOST_DAMPING, _LEAST_DAMPING = 1e-8, 1e-18


class Rounds:
    """`unit` is the size of a typical residual, and `metric` about Aᵀ diag(ℓ) A."""

    def __init__(self, problem: Problem, band: Band, unit: float, metric: np.ndarray) -> None:
        self.problem, self.band, self.unit, self.metric = problem, band, unit, metric

    def restart(self, theta: np.ndarray, h: float, memory: float = 0.0) -> None:
        """Begin at theta, with centred multipliers."""
        self.band.memory = memory
        self._damping, self._steps, self._last_slack = _MOST_DAMPING, 0, 0.0
        self._expand(theta, 0.0, RESET, h)

    def _expand(self, theta: np.ndarray, length: float, mode: int, h: float) -> None:
        band, problem = self.band, self.problem
        # The multipliers are sums of r/h, so small ones drown in the rounding of r unless the band is wide.
        duals = 1.0 if mode == RESET else max(problem.columns.mean_dual(band.magnitude), 1 / _WIDEST)
        h = min(max(h, _NARROWEST * self.unit / duals), _WIDEST * self.unit)
        band.expand(theta, length, mode, h)
        self.objective = band.loss + problem.regulariser.penalty(theta)
        # Directions that no band row spans get a little curvature, less as the objective nears 0.
        level = min(1.0, max(1e-9, self.objective / problem.first_objective))
        self.hessian = band.gram(1 / h)
        self.hessian += (level * self._damping / self.unit) * self.metric

    def distance(self, change: np.ndarray) -> float:
        """About the root mean square of the scores of `change`."""
        return math.sqrt(abs(change.dot(self.metric.dot(change))))

    def search(self, step: Step, reach: float = math.inf) -> tuple[float, bool]:
        """The best length for the step, and whether it was cut short to move the scores by `reach`."""
        band, regulariser = self.band, self.problem.regulariser
        # A flat direction would otherwise be followed until the coefficients drown in rounding.
        reach = min(reach, _GROWTH * (self.unit + self.distance(band.theta)))
        limit = reach / max(self.distance(step.direction), 1e-3 * reach)
        rise, bend = band.start_line(step.direction, first := min(1.0, limit))
        if step.slope >= 0:  # rounding hides the descent, but the step still refines the dual values
            return first * (rise <= ROUNDING * self.problem.first_objective), False
        ridge = 2 * regulariser.ridge_term(step.direction)

        def derivatives(length: float) -> tuple[float, float]:
            rise_there, bend_there = (rise, bend) if length == first else band.along_line(length)
            return step.slope + rise_there + length * ridge, bend_there + ridge

        # Going past the full step throws rows out of the band, so it pays only where little curvature is left.
        longest = limit if regulariser.is_smooth and bend + ridge <= 0.2 * -step.slope else first
        length = exact_length(step.slope, derivatives, first, longest)
        return length, length == limit

    def is_solved(self, step: Step, length: float) -> bool:
        return length > 0.5 and -step.slope * length <= _SOLVED * self.band.slack

    def move(self, step: Step, length: float, ends_round: bool) -> None:
        band = self.band
        theta = band.theta + length * step.direction
        if length > 0.9:
            self._damping = max(self._damping / 10, _LEAST_DAMPING)
        elif length < 0.01:
            self._damping = min(self._damping * 10, _MOST_DAMPING)
        self._steps += 1
        band.memory *= 0.0 if length > 0.9 else math.sqrt(1 - length)
        if ends_round:
            band.memory = float(self._steps > _HARD_ROUND or band.band_rows < 2 * _BOLD * _CROWD * band.design.p)
            self._expand(theta, length, UPDATE, band.h / self._narrowing())
        else:
            is_blocked = length < _BLOCKED and self._steps % 3 == 0
            self._expand(theta, length, CARRY, band.h * (_BOLD if is_blocked else 1.0))

    def _narrowing(self) -> float:
        band = self.band
        crowding = band.band_rows / (_CROWD * band.design.p)
        is_converging, steps = band.slack < 0.01 * self._last_slack, self._steps
        self._steps, self._last_slack = 0, band.slack
        if is_converging and crowding < 1:
            return 1.0
        if steps > _HARD_ROUND:  # copies of a few rows can crowd the band and still span little
            return _CAUTIOUS
        return _BOLD if steps <= _EASY_ROUND else min(max(crowding, _GENTLE), _BOLD)
