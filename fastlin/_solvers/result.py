"""What a fit proves, and the record that a solver keeps on the way there."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

_HISTORY = np.dtype([("accesses", float), ("objective", float), ("gap", float)])
SCALE_FLOOR = 1e-6  # of the constant model's objective: an optimum of 0 has no relative gap
ROUNDING = 1e-14  # objectives this close, relatively, are equal
_MOST_EXCESS = 1e-9  # of the objective: the most by which the rounding of many terms lifts a bound above it


class Limits(NamedTuple):
    tol: float
    max_iter: int
    cutoff: float = math.inf  # a solver may stop once its bound is this high

    def after(self, iterations: int) -> "Limits":
        return self._replace(max_iter=self.max_iter - iterations)


class ProofError(ArithmeticError):
    """A bound lies above an objective that was reached, so one of them is false."""


@dataclass(frozen=True, eq=False)
class Result:
    """The evidence for a fitted model.

    Attributes
    ----------
    objective : the objective at the returned model.
    bound : a proven lower bound on the optimum, up to rounding; 0 if nothing better is known.
    gap : (objective − bound) / max(objective, 1e-6 × the constant model's objective).
    status : "optimal" when gap ≤ tol; else "iteration_limit", "time_limit", "stalled" or "separated".
    accesses : rows read by the kernels, divided by the number of rows.
    history : a structured array of "accesses", "objective" and "gap", at the start and after each iteration.
    """

    objective: float
    bound: float
    gap: float
    status: str
    accesses: float
    history: np.ndarray = field(repr=False)


def direct_result(
    objective: float, bound: float, constant_objective: float, tol: float, accesses: float, is_exhausted: bool = False
) -> Result:
    """The result of a solver that has no iterates to show."""
    progress = Progress(
        np.zeros(0), float(objective), float(constant_objective), Limits(tol, int(not is_exhausted)), lambda: accesses
    )
    progress.raise_bound(float(bound))
    return progress.result()


def revised(result: Result, objective: float, bound: float, floor: float, tol: float) -> Result:
    """With another objective and bound. `floor` is the least scale of the gap."""
    gap = max(objective - bound, 0.0) / (max(objective, floor) or 1.0)
    status = "stalled" if result.status == "optimal" and gap > tol else result.status
    history = np.array([*result.history[:-1].tolist(), (result.accesses, objective, gap)], _HISTORY)
    return Result(objective, min(max(bound, 0.0), objective), gap, status, result.accesses, history)


def scaled(result: Result, factor: float) -> Result:
    """For an objective that is this multiple of the one that was solved. The history is changed in place."""
    result.history["objective"] *= factor
    objective, bound = result.objective * factor, result.bound * factor
    return Result(objective, bound, result.gap, result.status, result.accesses, result.history)


class Progress:
    """The best model and the best bound so far."""

    def __init__(
        self,
        theta: np.ndarray,
        objective: float,
        constant_objective: float,
        limits: Limits,
        accesses: Callable[[], float],
    ) -> None:
        self.theta, self.objective, self.bound = theta, objective, 0.0
        self.tol, self.max_iter, self.cutoff = limits
        self.duals: np.ndarray | None = None  # the u behind the bound, where the problem asks for it
        self.separating_direction: np.ndarray | None = None
        self.floor = SCALE_FLOOR * constant_objective
        self.rounding = 0.0  # of the scores, by which a true bound may exceed the objective
        self._accesses = accesses
        self._history: list[tuple[float, float, float]] = []

    @property
    def scale(self) -> float:
        return max(self.objective, self.floor)

    @property
    def allowed_gap(self) -> float:
        return self.tol * self.scale

    @property
    def gap(self) -> float:
        return self.gap_at(self.bound)

    def gap_at(self, bound: float) -> float:
        return max(self.objective - bound, 0.0) / self.scale if self.scale else 0.0

    @property
    def is_certified(self) -> bool:
        return self.gap <= self.tol

    @property
    def iterations(self) -> int:
        return max(len(self._history) - 1, 0)

    @property
    def iterations_left(self) -> int:
        return self.max_iter - self.iterations

    @property
    def is_stopped(self) -> bool:
        """By its limits."""
        return self.iterations_left <= 0 or self.bound >= self.cutoff

    def offer(self, theta: np.ndarray, objective: float) -> None:
        """Keep a feasible model if it is the best. Of two equally good, the later has more correct digits."""
        if objective <= self.objective * (1 + ROUNDING):
            self.theta, self.objective = theta, objective

    def move_to(self, theta: np.ndarray, objective: float) -> None:
        self.theta, self.objective = theta, objective

    def raise_bound(self, bound: float) -> None:
        self.bound = max(self.bound, bound)

    def record(self) -> None:
        self._history.append((self._accesses(), self.objective, self.gap))

    def record_steps(self, objectives: list[float], reads: float) -> None:
        """Of a kernel that kept no bound, and made `reads` accesses in each."""
        first, lowest = self._accesses(), accumulate(objectives, min)
        self._history += [(first + k * reads, min(value, self.objective), 1.0) for k, value in enumerate(lowest)]

    def follow(self, earlier: "Progress") -> None:
        """Count the iterations of a fit on fewer columns, whose bounds do not hold for these."""
        steps = [(accesses, objective, 1.0) for accesses, objective, _ in earlier._history[:-1]]
        self._history, self.max_iter = steps + self._history, earlier.max_iter

    def conclude(self, bound: float, history: list[tuple[float, float, float]], is_cut_short: bool) -> None:
        """Stand for a whole search that found this model, with each of its fits as an iteration."""
        self.bound, self._history = bound, [history[0], *history]
        self.max_iter = self.iterations + (not is_cut_short)

    def result(self) -> Result:
        if self.bound - self.objective > _MOST_EXCESS * self.scale + self.rounding:
            raise ProofError(
                f"The fit's lower bound, {self.bound!r}, is above its objective, {self.objective!r}. That is a fault "
                "in fastlin, so no model is returned. Centring and rescaling the columns may avoid it."
            )
        if self.separating_direction is not None:
            status = "separated"
        elif self.is_certified:
            status = "optimal"
        else:
            status = "stalled" if self.iterations_left > 0 else "iteration_limit"
        history = np.array([*self._history[:-1], (self._accesses(), self.objective, self.gap)], _HISTORY)
        return Result(self.objective, min(self.bound, self.objective), self.gap, status, self._accesses(), history)
