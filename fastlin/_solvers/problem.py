"""Minimise a loss of the scores Aθ, weighted to sum to 1 over the rows, plus a regulariser."""

from typing import Any, NamedTuple

import numpy as np

from .._design.survey import Columns
from .._design.tiles import TileDesign
from .._kernels.sweep import SCALARS
from .._losses.loss import Loss
from .._penalties.regulariser import Regulariser
from .result import Limits, Progress

MAX_DIMENSION = 5000  # of the square matrices that a solver factors: 200 MB and about a second each


def mean_loss(design: TileDesign, loss: Loss, theta: np.ndarray) -> float:
    return float(design.sweep(*loss.mean_pass(theta))[SCALARS, 0])


class Problem(NamedTuple):
    design: TileDesign
    columns: Columns
    loss: Any  # a `Loss` of the kind that its solver takes
    regulariser: Regulariser
    constant_intercept: float  # b of the best model with w = 0
    constant_objective: float
    first_model: np.ndarray  # a feasible θ: that model, where the constraints allow it
    first_objective: float
    unit: float = 0.0  # for a kinked loss, the size of a typical residual of the constant model
    keeps_duals: bool = False  # the solver must leave the rows' dual values with its bound
    start: np.ndarray | None = None  # a feasible θ that is thought to be near the optimum

    def objective_at(self, theta: np.ndarray) -> float:
        return mean_loss(self.design, self.loss, theta) + self.regulariser.penalty(theta)

    def new_progress(self, limits: Limits) -> Progress:
        design = self.design
        return Progress(
            self.first_model, self.first_objective, self.constant_objective, limits, lambda: design.accesses
        )
