"""A fit as every method receives it, and the answer in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._design.design import Design, RowState
from .._design.exact import exact_dot
from .._design.survey import Columns
from .._design.tiles import TileDesign
from .._losses.loss import Loss
from .._penalties.constraints import Constraint
from .._penalties.penalty import Penalty
from .._runtime.lazy import Lazy
from .problem import mean_loss
from .result import Limits, Result

Start = tuple[np.ndarray, float]  # w and b


@dataclass
class Task:
    """Minimise the rows' weighted mean loss, plus the penalty. What it takes a pass to know is found once, if asked."""

    design: Design
    loss: Loss
    penalty: Penalty
    limits: Limits
    start: Start | None = None

    @Lazy
    def rows(self) -> RowState:
        return self.design.row_state(self.loss)

    @Lazy
    def constant_fit(self) -> tuple[float, float]:
        """The intercept, for the shifted targets, and the objective of the best model with w = 0."""
        return self.loss.constant_fit(self.rows.sums, self.design.intercept)

    @Lazy
    def tiles(self) -> tuple[TileDesign, Columns]:
        return self.design.tiles(self.rows)

    def objective(self, coef: np.ndarray, intercept: float) -> float:
        tiles = self.tiles[0]
        theta = np.append(coef, exact_dot(coef, tiles.centre, intercept, -self.rows.shift))[: tiles.p]
        return mean_loss(tiles, self.loss, theta) + self.penalty.value(coef)


class Fit(NamedTuple):
    coef: np.ndarray
    intercept: float
    result: Result
    iterations: int
    column_std: np.ndarray
    binding: tuple[Constraint, ...] = ()
    separating_columns: np.ndarray = np.zeros(0, dtype=int)
    sign_bounds: np.ndarray = np.zeros(0, dtype=bool)  # for each bound at 0, whether it binds
    kept_rounding: bool = False  # X was fitted as it is after all, since the fit needs the last digits of tied columns


class Method(NamedTuple):
    run: Callable[[Task], Fit]
    # Tells from a read that `run` needs anyway which columns are constant. Without it, X is fitted with its rounding.
    constant_columns: Callable[[Task], np.ndarray] | None = None
