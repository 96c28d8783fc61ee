"""What a solver's answer comes to, in the user's units."""

from typing import NamedTuple

import numpy as np

from .._penalties.constraints import Constraint
from .._solvers.result import Result


class Fit(NamedTuple):
    coef: np.ndarray
    intercept: float
    result: Result
    iterations: int
    column_std: np.ndarray
    binding: tuple[Constraint, ...] = ()
    separating_columns: np.ndarray = np.zeros(0, dtype=int)
    sign_bounds: np.ndarray = np.zeros(0, dtype=bool)  # for each bound at 0, whether it binds
    needs_rounding: bool = False  # it rests on digits of a tied column that the tie does not give
