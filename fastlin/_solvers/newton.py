"""The loop of Newton's method, for every loss and storage: prove what this point allows, then move."""

from abc import ABC, abstractmethod
from typing import Protocol, TypeVar

import numpy as np

from .._penalties.regulariser import Step
from .certificate import Minorant, lower_bound
from .problem import Problem
from .result import Progress

Finding = TypeVar("Finding")


class Descent(Protocol[Finding]):
    def examine(self, progress: Progress) -> Finding:
        """Offer the present model and bound, and return what the next move needs."""

    def advance(self, found: Finding, progress: Progress, /) -> bool:
        """Move, or return False if there is nothing left to gain."""


def minimise(descent: Descent[Finding], progress: Progress) -> Finding:
    """Return what was found at the last point."""
    while True:
        found = descent.examine(progress)
        progress.record()
        if progress.is_stopped or not descent.advance(found, progress):
            return found


class HessianDescent(ABC):
    """A loss that is expanded to second order at a feasible point, and moves by exact constrained steps."""

    problem: Problem
    theta: np.ndarray

    @abstractmethod
    def expansion(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The objective at theta (infinity if it is not known), and the loss's gradient and Hessian."""

    @abstractmethod
    def minorant(self, step: Step, progress: Progress) -> Minorant | None:
        """An affine function below the loss, if one is at hand."""

    def duals(self, minorant: Minorant) -> np.ndarray:
        """The rows' values u for which the minorant's slope is Aᵀu."""
        raise NotImplementedError

    def examine(self, progress: Progress) -> Step:
        problem, (objective, gradient, hessian) = self.problem, self.expansion()
        progress.offer(self.theta, objective)
        step = problem.regulariser.newton_step(self.theta, gradient, hessian)
        if (minorant := self.minorant(step, progress)) is not None:
            bound = lower_bound(problem, minorant, progress.objective, step)
            if problem.keeps_duals and bound >= progress.bound:
                progress.duals = self.duals(minorant)
            progress.raise_bound(bound)
        return step
