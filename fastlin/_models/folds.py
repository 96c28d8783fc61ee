"""Cross-validation splits of a least-squares problem. Folds that partition tall rows share one read of X."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from .._design.observations import Observations
from .._design.operator import Operator
from .._design.sparse_table import compress
from .._problem.squares import Covariances, mean_squared_errors
from .checks import require
from .large import needs_operator

_KEPT_VALUES = 1 << 25  # in the folds' moments, which are all held at once where they partition the rows


class Fold(NamedTuple):
    train: Observations | None  # None where `known` tells all about it
    known: Covariances | None
    test: Observations
    test_moments: np.ndarray | None

    def errors(self, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """Each model's weighted mean squared error on the held-out rows."""
        test = self.test
        if self.test_moments is not None:
            return mean_squared_errors(test, self.test_moments, coefs, intercepts)
        if needs_operator(test):
            X, (y, weights) = Operator(compress(test.table).only(test.rows), True, test.n_threads), test.targets()
            residuals = (X.times(w) + (b - test.y_centre) - y for w, b in zip(coefs, intercepts, strict=True))
            return np.array([np.average(r * r, weights=weights) for r in residuals])
        central_scores = intercepts + coefs @ test.centre - test.y_centre
        sums = test.map_blocks(lambda X, y, weights: weights @ (X @ coefs.T + central_scores - y[:, None]) ** 2)
        return np.sum(list(sums), axis=0) / test.total_weight()


def is_tall(data: Observations) -> bool:
    """Whether a d × d Gram matrix is the cheapest form of X."""
    return (data.d < data.n or data.d <= 100) and not needs_operator(data)


def _counting(part: Observations | None, role: str) -> Observations:
    if part is None:
        raise ValueError(
            f"A fold has no {role} row with a sample weight above 0. Shuffle the rows, or use fewer folds."
        )
    return part


class Folds:
    """`known` is the covariances of all rows, where X is tall."""

    def __init__(self, data: Observations, cv: Any, X: Any, groups: Any) -> None:
        self._data, n = data, data.all_rows
        self._splits: list[tuple[np.ndarray | None, slice | np.ndarray]]
        if cv is None or isinstance(cv, Integral):
            k = 5 if cv is None else int(cv)
            require("cv", k, 2 <= k <= n, f"from 2 to the number of rows (n_samples={n})")
            edges = [fold * (n // k) + min(fold, n % k) for fold in range(k + 1)]  # as KFold cuts them
            self._splits, is_partition = [(None, slice(*edges[at : at + 2])) for at in range(k)], True
        else:
            self._splits, is_partition = self._read(check_cv(cv).split(*data.split_arguments(X, groups)), n)
        self._tests = [_counting(data.part(test), "held-out") for _, test in self._splits]
        self._moments: list[np.ndarray] | None = None
        self.known: Covariances | None = None
        if is_tall(data):
            if is_partition and len(self) * data.d**2 <= _KEPT_VALUES:
                self._moments = data.moments_of(self._tests)
            self.known = Covariances.of(data, data.moments() if self._moments is None else np.sum(self._moments, 0))

    @staticmethod
    def _read(splits: Any, n: int) -> tuple[list[Any], bool]:
        """The splits, with None for training rows that are all the others, and whether they partition the rows."""
        kept, times_tested = [], np.zeros(n, dtype=np.int64)
        for pair in splits:
            train, test = (np.arange(n)[side] for side in pair)  # which also takes masks, and checks the range
            counts = np.bincount(test, minlength=n)
            times_tested += counts
            kept.append((None if (counts + np.bincount(train, minlength=n) == 1).all() else train, test))
        require("cv", kept, bool(kept), "at least one split")
        return kept, bool((times_tested == 1).all()) and all(train is None for train, _ in kept) and len(kept) > 1

    def __len__(self) -> int:
        return len(self._splits)

    def train(self, k: int) -> Observations:
        train, test = self._splits[k]
        return _counting(self._data.without(test) if train is None else self._data.part(train), "training")

    def __iter__(self) -> Iterator[Fold]:
        for k, test in enumerate(self._tests):
            if self._moments is not None:
                # A sum of the others, not a difference, so that a column constant in them stays exactly so.
                others = np.sum(self._moments[:k] + self._moments[k + 1 :], axis=0)
                yield Fold(None, Covariances.of(self._data, others), test, self._moments[k])
            else:
                train = self.train(k)
                yield Fold(train, Covariances.of(train, train.moments()) if is_tall(train) else None, test, None)
