"""Minimise loss(Xw + b) + Σ l1·|w| + ½·ridge·w², where X is only an operator, and prove it by weak duality.

For dual values a with Σℓa = 0, the optimum is at least dual(a) − Σ (|z| − l1)₊²/(2·ridge), with z = Xᵀℓa.
Where there is no ridge term, a is first shrunk until no |z| passes l1.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._design.compressed import Operator
from ..._design.exact import round_intercept
from ..._penalties.penalty import Penalty
from ..._runtime.lazy import Lazy
from ..line_search import descends_enough
from ..result import Progress

_ROUNDING = 2e-15  # of the terms that make up a pull


class RowLoss:
    """A loss on the rows of one fit, whose weights ℓ sum to 1."""

    def __init__(self, kind: Any, targets: np.ndarray, weights: np.ndarray) -> None:
        """`kind` is a `Loss`. Only a smooth one has `derivatives`."""
        self.kind, self.targets, self.weights = kind, targets, weights

    @Lazy
    def box(self) -> tuple[Any, Any]:
        return self.kind.box(self.targets)

    @property
    def is_quadratic(self) -> bool:
        return not self.kind.growth

    def value(self, scores: np.ndarray) -> float:
        return float(self.weights @ self.kind.values(self.targets, scores))

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The dual values, and the curvatures."""
        _, slopes, curvatures = self.kind.derivatives(self.targets, scores)
        return np.negative(slopes, out=slopes), curvatures

    def dual(self, duals: np.ndarray) -> float:
        return float(self.weights @ self.kind.duals(self.targets, duals))

    def boxed(self, duals: np.ndarray) -> np.ndarray:
        return np.clip(duals, *self.box)

    def takes_whole_step(self, scores: np.ndarray, moved: np.ndarray, rise: float, slope: float) -> bool:
        """`rise` is that of the penalty."""
        return self.is_quadratic or descends_enough(self.value(scores + moved) + rise, self.value(scores), slope)


class Iterate(NamedTuple):
    w: np.ndarray
    b: float
    scores: np.ndarray


class OperatorProblem(NamedTuple):
    """X is held by rows exactly where the penalty is one ridge term and nothing else."""

    X: Operator
    loss: RowLoss
    intercept: bool
    penalty: Penalty  # on the columns that X uses
    # Given w, takes out of dual values all that would pull an unpenalised column that is free to move.
    without_free_pulls: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    # The columns of X that were centred, and their means. Models are offered for the columns as they were.
    shifts: tuple[np.ndarray, np.ndarray] = (np.zeros(0, dtype=int), np.zeros(0))

    def objective(self, at: Iterate) -> float:
        return self.loss.value(at.scores) + self.penalty.value(at.w)

    def balanced(self, duals: np.ndarray) -> np.ndarray:
        """Σℓa = 0, by shrinking the heavier sign: every loss's box holds 0."""
        if not self.intercept:
            return duals
        ups = np.maximum(duals, 0.0)
        downs = duals - ups
        up, down = float(self.loss.weights @ ups), -float(self.loss.weights @ downs)
        if up == down:
            return duals
        return ups * (down / up) + downs if up > down else ups + downs * (up / down)

    def _bound(self, duals: np.ndarray, pulls: np.ndarray, w: np.ndarray) -> float:
        """`pulls` is Xᵀℓa, for balanced dual values."""
        if self.X.by_rows:
            return self.loss.dual(duals) - float(np.einsum("j,j", pulls, pulls) / (2 * self.penalty.ridge))
        sizes = self.penalty.pulls(pulls)
        over = np.flatnonzero(sizes > self.penalty.l1)
        l1, ridge = self.penalty.strengths(over)
        sizes, is_curved = sizes[over], ridge > 0
        is_balanced = (l1 + ridge == 0) & ((w[over] != 0) | (not self.penalty.positive))
        bounds = []
        for shrunk in (~is_curved & ~is_balanced, ~is_balanced)[: 1 + bool(is_curved.any())]:
            shrink = float((l1[shrunk] / sizes[shrunk]).min(initial=1.0))
            excess = np.maximum(shrink * sizes[is_curved] - l1[is_curved], 0.0)
            bounds.append(self.loss.dual(shrink * duals) - float(excess @ (excess / ridge[is_curved])) / 2)
        return max(bounds)

    def _dual_point(self, duals: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        duals = self.balanced(duals) if self.without_free_pulls is None else self.without_free_pulls(duals, w)
        return duals, self.X.pulls(self.loss.weights * duals)

    def offer(self, at: Iterate, progress: Progress) -> None:
        (far, means), b, scores = self.shifts, at.b, at.scores
        if far.size:
            b, error = round_intercept(at.w[far], means, at.b)
            scores = scores + error
        progress.offer(np.append(at.w, b), self.objective(at._replace(scores=scores)))

    def certify(self, at: Iterate, duals: np.ndarray, progress: Progress) -> np.ndarray:
        """Offer the model and the bound. Return the pulls on the columns."""
        duals, pulls = self._dual_point(duals, at.w)
        self.offer(at, progress)
        progress.raise_bound(self._bound(duals, pulls, at.w))
        return pulls

    def fine_bound(self, duals: np.ndarray, w: np.ndarray) -> float:
        """For columns in units so large that the rounding of a pull outweighs its penalty. It is charged at w."""
        duals, pulls = self._dual_point(duals, w)
        u = self.loss.weights * np.abs(duals)
        noise = _ROUNDING * np.sqrt(self.X.moments(u)[1] * u.sum())
        excused = np.minimum(np.maximum(np.abs(pulls) - self.penalty.l1, 0.0), noise)
        return self._bound(duals, pulls - np.copysign(excused, pulls), w) - float(excused @ np.abs(w))
