"""Minimise loss(Xw + b) + Σ l1·|w| + ½·ridge·w², where X is only an operator, and prove it by weak duality.

For dual values a with Σℓa = 0, the optimum is at least dual(a) − Σ (|z| − l1)₊²/(2·ridge), with z = Xᵀℓa.
Where there is no ridge term, a is first shrunk until no |z| passes l1.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._design.compressed import Operator
from ..._design.exact import round_intercept
from ..._losses.row_losses import Loss
from ..result import Progress

_ROUNDING = 2e-15  # of the terms that make up a pull

Strength = float | np.ndarray  # one for all columns, or one for each


class Iterate(NamedTuple):
    w: np.ndarray
    b: float
    scores: np.ndarray


class LargeProblem(NamedTuple):
    """X is held by rows exactly where the penalty is one ridge term and nothing else."""

    X: Operator
    loss: Loss
    intercept: bool
    l1: Strength
    ridge: Strength
    positive: bool = False
    # Given w, takes out of dual values all that would pull an unpenalised column that is free to move.
    without_free_pulls: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None
    # The columns of X that were centred, and their means. Models are offered for the columns as they were.
    shifts: tuple[np.ndarray, np.ndarray] = (np.zeros(0, dtype=int), np.zeros(0))

    def strengths(self, picked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """l1 and ridge, for some columns."""
        l1, ridge = (s[picked] if isinstance(s, np.ndarray) else np.full(picked.size, s) for s in (self.l1, self.ridge))
        return l1, ridge

    def penalty(self, w: np.ndarray) -> float:
        if self.X.by_rows:
            return float(self.ridge * np.einsum("j,j", w, w)) / 2
        support = np.flatnonzero(w != 0)
        sizes, (l1, ridge) = np.abs(w[support]), self.strengths(support)
        return float(sizes @ (l1 + ridge / 2 * sizes))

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
            return self.loss.dual(duals) - float(np.einsum("j,j", pulls, pulls) / (2 * self.ridge))
        sizes = pulls if self.positive else np.abs(pulls)
        over = np.flatnonzero(sizes > self.l1)
        l1, ridge = self.strengths(over)
        sizes, is_curved = sizes[over], ridge > 0
        is_balanced = (l1 + ridge == 0) & ((w[over] != 0) | (not self.positive))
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
        progress.offer(np.append(at.w, b), self.loss.value(scores) + self.penalty(at.w))

    def certify(self, at: Iterate, duals: np.ndarray, progress: Progress) -> np.ndarray:
        """Offer the model and the bound as one iteration. Return the pulls on the columns."""
        duals, pulls = self._dual_point(duals, at.w)
        self.offer(at, progress)
        progress.raise_bound(self._bound(duals, pulls, at.w))
        progress.record()
        return pulls

    def fine_bound(self, duals: np.ndarray, w: np.ndarray) -> float:
        """For columns in units so large that the rounding of a pull outweighs its penalty. It is charged at w."""
        duals, pulls = self._dual_point(duals, w)
        u = self.loss.weights * np.abs(duals)
        noise = _ROUNDING * np.sqrt(self.X.moments(u)[1] * u.sum())
        excused = np.minimum(np.maximum(np.abs(pulls) - self.l1, 0.0), noise)
        return self._bound(duals, pulls - np.copysign(excused, pulls), w) - float(excused @ np.abs(w))
