"""The set lower ≤ θ ≤ upper, row_lower ≤ rows·θ ≤ row_upper."""

from typing import NamedTuple

import numpy as np

_NONE = np.zeros(0)


class Polyhedron(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray
    rows: np.ndarray
    row_lower: np.ndarray
    row_upper: np.ndarray

    @classmethod
    def box(cls, lower: np.ndarray, upper: np.ndarray) -> "Polyhedron":
        return cls(lower, upper, np.zeros((0, lower.size)), _NONE, _NONE)

    @classmethod
    def everything(cls, size: int) -> "Polyhedron":
        return cls.box(np.full(size, -np.inf), np.full(size, np.inf))

    @classmethod
    def of_rows(cls, rows: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> "Polyhedron":
        """A row with one entry becomes a bound, which is cheaper and is met exactly."""
        box, is_single = cls.everything(rows.shape[1]), np.count_nonzero(rows, axis=1) == 1
        for i in np.flatnonzero(is_single):
            j = np.flatnonzero(rows[i])[0]
            low, high = (np.array([lower[i], upper[i]]) / rows[i, j] + 0.0)[:: 1 if rows[i, j] > 0 else -1]
            box.lower[j], box.upper[j] = max(box.lower[j], low), min(box.upper[j], high)
        return cls(box.lower, box.upper, rows[~is_single], lower[~is_single], upper[~is_single])

    def meet(self, *others: "Polyhedron") -> "Polyhedron":
        if not others:
            return self
        lower, upper, *by_row = zip(self, *others, strict=True)
        return Polyhedron(np.maximum.reduce(lower), np.minimum.reduce(upper), *map(np.concatenate, by_row))

    def padded(self, size: int) -> "Polyhedron":
        """With free variables added at the end."""
        free, rows, d = Polyhedron.everything(size), np.zeros((len(self.rows), size)), self.lower.size
        free.lower[:d], free.upper[:d], rows[:, :d] = self.lower, self.upper, self.rows
        return self._replace(lower=free.lower, upper=free.upper, rows=rows)

    def crossed_bounds(self) -> np.ndarray:
        return (self.lower > self.upper) | (self.lower == np.inf) | (self.upper == -np.inf)

    def contains(self, theta: np.ndarray, tolerance: float) -> bool:
        """The bounds hold exactly, and the rows to a share of their terms."""
        if not ((self.lower <= theta) & (theta <= self.upper)).all():
            return False
        values, room = self.rows.dot(theta), tolerance * np.abs(self.rows).dot(np.abs(theta))
        return bool(((self.row_lower <= values + room) & (values - room <= self.row_upper)).all())

    def cone(self) -> "Polyhedron":
        """The directions in which the set has no end."""
        limits = (
            np.where(np.isfinite(limit), 0.0, limit)
            for limit in (self.lower, self.upper, self.row_lower, self.row_upper)
        )
        lower, upper, row_lower, row_upper = limits
        return Polyhedron(lower, upper, self.rows, row_lower, row_upper)

    def snap(self, theta: np.ndarray) -> np.ndarray:
        """θ within the bounds, and on any that only rounding parts it from."""
        room = 1e-14 * np.abs(theta)
        return np.where(theta - room <= self.lower, self.lower, np.where(theta + room >= self.upper, self.upper, theta))
