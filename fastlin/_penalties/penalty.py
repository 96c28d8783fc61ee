"""Σ l1ⱼ·|wⱼ| + ½·ridgeⱼ·wⱼ², and the constraints on w. The intercept is never penalised or constrained."""

from typing import NamedTuple

import numpy as np

from .constraints import Constraint

Strength = float | np.ndarray  # one for all columns, or one for each. Equal ones are always a float


def least(strength: Strength) -> float:
    return float(strength.min(initial=np.inf)) if isinstance(strength, np.ndarray) else strength


class Penalty(NamedTuple):
    l1: Strength = 0.0
    ridge: Strength = 0.0
    constraints: tuple[Constraint, ...] = ()
    positive: bool = False  # w ≥ 0, which more methods can keep than a general constraint

    @classmethod
    def of(
        cls,
        strength: float,
        l1_ratio: float = 0.0,
        factors: Strength = 1.0,
        constraints: tuple[Constraint, ...] = (),
        positive: bool = False,
    ) -> "Penalty":
        """strength·Σ factorⱼ·(l1_ratio·|wⱼ| + ½(1 − l1_ratio)·wⱼ²)"""
        if isinstance(factors, np.ndarray) and not np.ptp(factors):
            factors = float(factors[0])
        l1, ridge = strength * l1_ratio, strength * (1 - l1_ratio)
        return cls(l1 and l1 * factors, ridge and ridge * factors, constraints, positive)

    @property
    def has_l1(self) -> bool:
        return isinstance(self.l1, np.ndarray) or self.l1 > 0

    @property
    def has_ridge(self) -> bool:
        return isinstance(self.ridge, np.ndarray) or self.ridge > 0

    @property
    def has_terms(self) -> bool:
        return self.has_l1 or self.has_ridge

    @property
    def has_free_columns(self) -> bool:
        """Whether any is without a term."""
        return not (least(self.l1) or least(self.ridge))

    @property
    def is_even(self) -> bool:
        return not (isinstance(self.l1, np.ndarray) or isinstance(self.ridge, np.ndarray))

    @property
    def is_plain_ridge(self) -> bool:
        """One ridge strength for all columns, which may be 0, and nothing else."""
        return self.is_even and not (self.l1 or self.constraints or self.positive)

    def times(self, alpha: float) -> "Penalty":
        return Penalty(alpha and alpha * self.l1, alpha and alpha * self.ridge, self.constraints, self.positive)

    def only(self, columns: np.ndarray | slice) -> "Penalty":
        """Its terms on some columns. The only constraints that mean the same there are balls."""
        if self.is_even:
            return self
        l1, ridge = (s[columns] if isinstance(s, np.ndarray) else s for s in self[:2])
        return self._replace(l1=l1, ridge=ridge)

    def strengths(self, columns: np.ndarray) -> np.ndarray:
        """A row of l1 and a row of ridge."""
        pair = np.empty((2, columns.size))
        pair[0], pair[1] = self.only(columns)[:2]
        return pair

    def value(self, w: np.ndarray) -> float:
        if self.is_plain_ridge:
            return float(self.ridge * np.einsum("j,j", w, w)) / 2
        support = np.flatnonzero(w != 0)
        sizes, (l1, ridge) = np.abs(w[support]), self.only(support)[:2]
        return float(sizes @ (l1 + ridge / 2 * sizes))

    def pulls(self, slopes: np.ndarray) -> np.ndarray:
        """How hard the loss pulls each coefficient away from 0, given minus its slopes."""
        return slopes if self.positive else np.abs(slopes)

    def first_alpha(self, slopes: np.ndarray) -> float:
        """The least multiple of it that leaves every penalised coefficient at 0, given the fit without them."""
        l1 = np.broadcast_to(self.l1, slopes.shape)
        return float((self.pulls(slopes)[l1 > 0] / l1[l1 > 0]).max(initial=0))
