"""A cell is a model, a storage and a shape. Its data comes from its seed."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from .. import datasets

ROWS, COLUMNS = (100, 1_000_000), (3, 300)
_DTYPES = (np.float64, np.float32, bool, np.int64)  # of a frame's columns, in turn
_DENSITY = 0.1


def _mixed_columns(X: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j}": column.astype(_DTYPES[j % 4]) for j, column in enumerate(X.T)}


STORAGES: dict[str, Callable[[np.ndarray], Any]] = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "pandas": lambda X: pd.DataFrame(_mixed_columns(X)),
    "polars": lambda X: pl.DataFrame(_mixed_columns(X)),
    "sparse": sparse.csr_matrix,
}


class Data(NamedTuple):
    X: Any  # as the user stores it
    y: np.ndarray
    values: np.ndarray  # the same X as a plain array

    def scores(self, model: Any) -> np.ndarray:
        return self.values @ np.ravel(model.coef_).astype(float) + float(np.ravel(model.intercept_)[0])


Call = Callable[[], Any]
# Given the data, a peer gives the calls to try, from its loosest tolerance to its tightest.
Peer = Callable[[Data], Sequence[Call]]


class Entry(NamedTuple):
    """How one model is measured."""

    make: Callable[[Data], Any]  # our estimator
    targets: Callable[[np.ndarray, np.random.Generator], np.ndarray]  # y, from a linear score
    objective: Callable[[Data, Any], float] | None  # of what a fit returned
    peers: Mapping[str, Peer]
    predictors: Mapping[str, Callable[[Data, Any], Any]]  # fitted peers, given the data and our fitted model


class Cell(NamedTuple):
    model: str
    storage: str
    n: int
    d: int
    seed: int

    def data(self, entry: Entry) -> Data:
        """Columns of about unit spread, which suits the peers' first-order methods, with values that float32 holds."""
        rng = np.random.default_rng([self.seed, 1])
        X, _ = datasets.generated(self.n, self.d, self.seed)
        X /= np.maximum(X[:10_000].std(axis=0), 1e-3)
        X[:, 2::4] = X[:, 2::4] > 0
        X[:, 3::4] = X[:, 3::4].round()
        X[:] = X.astype(np.float32)
        if self.storage == "sparse":
            X *= rng.random(X.shape, np.float32) < max(_DENSITY, 1.5 / self.d)
        score = X @ (rng.standard_normal(self.d) * ((np.arange(self.d) < 3) | (rng.random(self.d) < 0.5)))
        return Data(STORAGES[self.storage](X), entry.targets(2 * (score - score.mean()) / score.std(), rng), X)


def draw(count: int, seed: int, models: Sequence[str], storages: Sequence[str]) -> list[Cell]:
    """No pair of model and storage comes twice before all have come. Sizes are uniform on a log scale."""
    rng = np.random.default_rng(seed)
    pairs = [(model, storage) for model in models for storage in storages]
    order = np.resize(rng.permutation(len(pairs)), count)

    def size(limits: tuple[int, int]) -> int:
        return round(float(f"{np.exp(rng.uniform(*np.log(limits))):.2g}"))

    return [Cell(*pairs[k], size(ROWS), size(COLUMNS), int(rng.integers(1000))) for k in np.sort(order)]


def noisy_classes(score: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (score - 0.5 + rng.logistic(size=score.size) > 0).astype(int)


def noisy_targets(score: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 10 + score + 2 * rng.standard_t(4, score.size)
