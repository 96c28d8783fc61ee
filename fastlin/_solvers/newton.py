"""Minimise loss(θ) + regulariser(θ) by constrained Newton steps, until the duality gap closes."""

from typing import Protocol

import numpy as np

from .._penalties.penalty import Step
from .certificate import Minorant, lower_bound
from .problem import Problem
from .result import Progress


class Descent(Protocol):
    """A loss, expanded to second order at a feasible point that it knows how to move."""

    @property
    def theta(self) -> np.ndarray: ...

    def expansion(self) -> tuple[float, np.ndarray, np.ndarray]:
        """The objective at theta (infinity if it is not known), and the loss's gradient and Hessian."""

    def minorant(self, step: Step, progress: Progress) -> Minorant | None:
        """An affine function below the loss, if one is at hand."""

    def duals(self, minorant: Minorant) -> np.ndarray:
        """The rows' values u for which the minorant's slope is Aᵀu."""

    def advance(self, step: Step, progress: Progress) -> bool:
        """Move along the step and expand again; or return False, if there is nothing left to gain."""


def minimise(problem: Problem, descent: Descent, progress: Progress) -> None:
    regulariser = problem.regulariser
    while True:
        objective, gradient, hessian = descent.expansion()
        progress.offer(descent.theta, objective)
        step = regulariser.newton_step(descent.theta, gradient, hessian)
        if (minorant := descent.minorant(step, progress)) is not None:
            bound = lower_bound(problem, minorant, progress.objective, step)
            if problem.keeps_duals and bound >= progress.bound:
                progress.duals = descent.duals(minorant)
            progress.raise_bound(bound)
        progress.record()
        if progress.iterations_left == 0 or progress.bound >= problem.cutoff or not descent.advance(step, progress):
            return


def start(problem: Problem, tol: float, max_iter: int) -> Progress:
    design = problem.design
    return Progress(
        problem.first_model, problem.first_objective, problem.constant_objective, tol, max_iter, lambda: design.accesses
    )
