"""A way to the optimum from a model whose scores are huge, as a constraint that rules out w = 0 can make them.

There a loss such as the logistic is piecewise linear but for a few rows, and Newton's steps see none of the bends
ahead. The loss T·L(θ/T) has bends that are T times as wide. At a temperature T as large as the scores every row is
curved, and the optimum is then followed as T falls to 1.
"""

import math

import numpy as np

from ..._kernels.sweep import GRADIENT, SCALARS
from ..._penalties.regulariser import Step
from ..line_search import SHORTER, backtrack
from ..newton import HessianDescent
from ..problem import Problem
from ..result import Progress
from .passes import losses_at
from .separation import separating_direction

_FALL = 10.0  # of the temperature in each stage. The path is almost straight, so a stage takes two or three steps
_MOST_STEPS = 30  # in a stage, which has no minimum to reach if the classes are separated
_LEAST_CURVATURE = 1e-12  # of the loss: where no row is curved a step is then too long, which a line search can mend
_WHOLE_OR_SHORTER = np.append(1.0, SHORTER[:-1])


def first_temperature(problem: Problem) -> float:
    """No score of the first model's w is larger, in units within which the curvature changes little."""
    d = problem.design.d
    return problem.loss.growth * float(np.abs(problem.first_model[:d]).dot(problem.columns.reach[:d]))


def stage_count(temperature: float) -> int:
    return math.ceil(math.log(max(temperature, 1.0), _FALL))


class Cooling(HessianDescent):
    """A descent that proves nothing, and ends with a start for the true loss in `theta`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._temperature, self._steps = first_temperature(problem), 0
        self.theta = problem.first_model.copy()
        self.theta[problem.design.d :] *= self._temperature
        # It is sought in the first stage: later ones leave the rows that it parts with no curvature to show it.
        self.separating_direction: np.ndarray | None = None
        self._may_be_separated = problem.regulariser.may_run_off

    def expansion(self) -> tuple[float, np.ndarray, np.ndarray]:
        problem, design, T = self.problem, self.problem.design, self._temperature
        sums = design.sweep(problem.loss.passes.sums, (self.theta[None] / T, 1), 1.0)
        loss = float(sums[SCALARS, 0])
        self._objective = T * loss + problem.regulariser.penalty(self.theta)
        self._gradient, self._curvature = sums[GRADIENT, : design.p], design.gram(sums, 1.0)
        self._floor = np.diag(_LEAST_CURVATURE * loss * problem.columns.mean_square)
        return self._objective if T == 1 else math.inf, self._gradient, (self._curvature + self._floor) / T

    def minorant(self, step: Step, progress: Progress) -> None:
        return None

    def advance(self, step: Step, progress: Progress) -> bool:
        self._steps += 1
        if self._steps <= _MOST_STEPS:  # a stage is solved to rounding, or its light rows would be left far behind
            lower = backtrack(self._objectives_at, self.theta, self._objective, step, _WHOLE_OR_SHORTER)
            if lower is not None:
                self.theta = lower
                return True
        if (T := self._temperature) == 1:
            return False
        if self._may_be_separated:
            self.separating_direction = separating_direction(self.problem, self.theta / T, step.direction / T)
            self._may_be_separated = False
        self._cool()
        return True

    def _objectives_at(self, points: np.ndarray) -> np.ndarray:
        T = self._temperature
        return T * losses_at(self.problem, points / T) + np.array([*map(self.problem.regulariser.penalty, points)])

    def _cool(self) -> None:
        """The colder loss has these slopes at θ·cold/warm, so step by its expansion there."""
        warm = self._temperature
        cold = self._temperature = max(warm / _FALL, 1.0)
        gradient = self._gradient + self._curvature.dot(self.theta) * (1 / cold - 1 / warm)
        step = self.problem.regulariser.newton_step(self.theta, gradient, (self._curvature + self._floor) / cold)
        points = self.theta + np.append(_WHOLE_OR_SHORTER[:-1], 0.0)[:, None] * step.direction
        self.theta, self._steps = points[self._objectives_at(points).argmin()], 0
