"""Minimise a loss of the scores Aθ, weighted to sum to 1 over the rows, plus a regulariser."""

import math
from typing import NamedTuple

import numpy as np

from .._design.survey import Columns
from .._design.tiles import TileDesign
from .._penalties.penalty import Regulariser

MAX_DIMENSION = 5000  # of the square matrices that a solver factors: 200 MB and about a second each


class Problem(NamedTuple):
    design: TileDesign
    columns: Columns
    regulariser: Regulariser
    constant_intercept: float  # b of the best model with w = 0
    constant_objective: float
    first_model: np.ndarray  # a feasible θ: that model, where the constraints allow it
    first_objective: float
    unit: float = 0.0  # for a kinked loss, the size of a typical residual of the constant model
    keeps_duals: bool = False  # the solver must leave the rows' dual values with its bound
    cutoff: float = math.inf  # the solver may stop once its bound is this high
