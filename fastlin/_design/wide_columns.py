"""A wide X by its columns: Z = √(ℓ/S)·(X − mean), never formed whole unless it is asked for."""

from functools import partial

import numpy as np

from .._runtime.long_calls import interruptible
from .._runtime.memory import require_memory
from .._runtime.threads import map_in_order
from .observations import Observations

_CHUNKS = 4
_SMALL = 1 << 20  # values of X that one thread multiplies sooner than two can start
_VALUE_COST = 1000  # of copying and centring a value, in a matrix product's operations


class WideColumns:
    """`z` is the targets in the same form, so that the weighted mean squared residual is ‖z − Zw‖²."""

    def __init__(self, data: Observations) -> None:
        self.data, self.n, self.d = data, data.n, data.d
        owner = data.table.owner
        is_in_place = not data.rows.size and isinstance(owner, np.ndarray) and owner.dtype == float and owner.flags.forc
        if not is_in_place:
            self._require_copy(self.d)
        read = partial(data.table.take, data.rows) if data.rows.size else data.table.matrix
        self._X = read() if is_in_place else interruptible(_VALUE_COST * self.n * self.d, read)
        y, weights = data.targets()
        self.total = float(weights.sum())
        self._shares = weights / self.total
        self._roots = np.sqrt(self._shares)
        self._y_shift = float(self._shares @ y) * data.intercept
        self.z = self._roots * (y - self._y_shift)
        with np.errstate(invalid="ignore", over="ignore"):
            self._rough_mean = self._product(self._shares[None])[0]
            if not (np.abs(self._rough_mean) < 1e90).all():
                data.check_spreads(np.sqrt(self._shares @ self._centred(slice(None)) ** 2))

    def _require_copy(self, columns: int) -> None:
        require_memory(8 * self.n * columns, f"A float64 copy of {columns:,} columns of X", "Use fewer columns.")

    def _product(self, vectors: np.ndarray) -> np.ndarray:
        self.data.reads.append(self.n)
        if self._X.size < _SMALL:
            return vectors @ self._X
        out, width = np.empty((len(vectors), self.d)), -(-self.d // _CHUNKS)
        chunks = [slice(start, start + width) for start in range(0, self.d, width)]
        for _ in map_in_order(lambda c: np.matmul(vectors, self._X[:, c], out=out[:, c]), chunks, self.data.n_threads):
            pass
        return out

    def _centred(self, picked: np.ndarray | slice) -> np.ndarray:
        X = self._X[:, picked] - self.data.centre[picked]
        if self.data.intercept:
            X -= self._shares @ X
        return X

    def take(self, picked: np.ndarray | slice) -> np.ndarray:
        """Z[:, picked]"""
        width = self.data.centre[picked].size
        self._require_copy(width)
        Z = interruptible(_VALUE_COST * self.n * width, self._centred, picked)
        Z *= self._roots[:, None]
        return Z

    def correlations(self, residuals: np.ndarray) -> np.ndarray:
        """residuals @ Z, for a row of residuals to each model."""
        vectors = residuals * self._roots
        if self.data.intercept:
            vectors -= vectors.sum(axis=1, keepdims=True) * self._shares
        return self._product(vectors)

    def doubts(self, first_correlations: np.ndarray) -> np.ndarray:
        """More than the rounding in each column's correlations. Those with z stand in for the columns' lengths."""
        return 1e-11 * np.abs(first_correlations) + 1e-14 * np.abs(self._rough_mean) * float(self.z @ self.z) ** 0.5

    def means(self) -> tuple[np.ndarray, float]:
        """Of X and y, or 0 without an intercept."""
        return self._rough_mean * self.data.intercept, self.data.y_centre + self._y_shift

    def std(self) -> np.ndarray:
        width = max(1, (1 << 16) // self.n)
        blocks = (self._X[:, at : at + width] - self._rough_mean[at : at + width] for at in range(0, self.d, width))
        return np.sqrt(np.concatenate([self._shares @ np.square(block, out=block) for block in blocks]))
