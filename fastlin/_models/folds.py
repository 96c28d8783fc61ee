"""Cross-validation splits of a least-squares problem. Folds that partition tall rows share one read of X."""

from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from .._design.compressed import Operator
from .._design.covariances import Covariances, mean_squared_errors
from .._design.observations import Observations
from .._input.sparse_table import compress
from .._runtime.long_calls import product
from .._runtime.memory import require_memory
from .._runtime.threads import map_in_order
from .._solvers.choose import FEW_COLUMNS, is_tall, needs_operator
from .checks import check_groups, require

DECLINING = "If routing brought them here, set_fit_request(groups=False) declines them."

_KEPT_VALUES = 1 << 25  # in the folds' moments, which are all held at once where they partition the rows
_THREADED_COLUMNS = 60


class Fold(NamedTuple):
    train: Callable[[], Observations]  # seldom needed where `known` is there
    known: Covariances | None
    test: Observations
    test_moments: np.ndarray | None

    def errors(self, coefs: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
        """Each model's weighted mean squared error on the held-out rows."""
        test = self.test
        if self.test_moments is not None:
            return mean_squared_errors(test, self.test_moments, coefs, intercepts)
        if needs_operator(test):
            X, (y, weights) = Operator(compress(test.table, test.rows), True, test.n_threads), test.targets()
            residuals = (X.times(w) + (b - test.y_centre) - y for w, b in zip(coefs, intercepts, strict=True))
            return np.array([np.average(r * r, weights=weights) for r in residuals])
        central_scores = intercepts + coefs @ test.centre - test.y_centre
        sums = test.map_blocks(
            lambda X, y, weights: weights @ (product(X, coefs.T) + central_scores - y[:, None]) ** 2,
            test.block_rows(len(coefs)),
        )
        return reduce(np.add, sums) / test.total_weight()


def _counting(part: Observations | None, role: str) -> Observations:
    if part is None:
        raise ValueError(
            f"A fold has no {role} row with a sample weight above 0. Shuffle the rows, or use fewer folds."
        )
    return part


class RoutesGroups:
    """Under scikit-learn's metadata routing, `fit` asks for `groups` by default, as a group splitter does."""

    __metadata_request__fit: ClassVar = {"groups": True}


def _grouped_splits(cv: Any, X: Any, y: Any, groups: np.ndarray) -> Iterator[Any]:
    """Folds that cannot have looked at the groups must happen to keep them whole."""
    codes, distinct = pd.factorize(groups)
    if cv is None or isinstance(cv, Integral):
        k = 5 if cv is None else int(cv)
        require("cv", k, 2 <= k <= distinct.size, f"from 2 to the number of groups, {distinct.size}")
        yield from GroupKFold(k).split(X, y, codes)
        return
    splitter = check_cv(cv)
    is_stock = type(splitter).__module__.startswith("sklearn.")
    if not is_stock or get_routing_for_object(splitter).consumes("split", ["groups"]):
        yield from splitter.split(X, y, groups)
        return
    for train, test in splitter.split(X, y):
        if (shared := np.intersect1d(codes[train], codes[test])).size:
            raise ValueError(
                f"cv ignores the groups, and puts {distinct[shared].tolist()[0]!r} on both sides of a split. Give a "
                f"number of folds, or a splitter such as GroupKFold. {DECLINING}"
            )
        yield train, test


class Folds:
    """Where X is tall, it leaves the covariances of all rows with the data."""

    def __init__(self, data: Observations, cv: Any, X: Any, groups: Any) -> None:
        self._data, n = data, data.all_rows
        self._splits: list[tuple[np.ndarray | None, slice | np.ndarray]]
        if groups is not None:
            X_seen, y_seen, groups = data.split_arguments(X, groups)
            self._splits, is_partition = self._read(_grouped_splits(cv, X_seen, y_seen, check_groups(X, groups, n)), n)
        elif cv is None or isinstance(cv, Integral):
            k = 5 if cv is None else int(cv)
            require("cv", k, 2 <= k <= n, f"from 2 to the number of rows (n_samples={n})")
            edges = [fold * (n // k) + min(fold, n % k) for fold in range(k + 1)]  # as KFold cuts them
            self._splits, is_partition = [(None, slice(*edges[at : at + 2])) for at in range(k)], True
        else:
            self._splits, is_partition = self._read(check_cv(cv).split(*data.split_arguments(X, groups)), n)
        self._tests = [_counting(data.part(test), "held-out") for _, test in self._splits]
        self._moments: list[np.ndarray] | None = None
        if is_tall(data):
            if is_partition and len(self) * data.d**2 <= _KEPT_VALUES:
                self._moments = data.moments_of(self._tests)
            data.known["covariances"] = Covariances.of(
                data, data.moments() if self._moments is None else reduce(np.add, self._moments)
            )

    @staticmethod
    def _read(splits: Any, n: int) -> tuple[list[Any], bool]:
        """The splits, with None for training rows that are all the others, and whether they partition the rows."""
        kept, held, times_tested = [], 0, np.zeros(n, dtype=np.int64)
        for pair in splits:
            train, test = (np.arange(n)[side] for side in pair)  # which also takes masks, and checks the range
            counts = np.bincount(test, minlength=n)
            times_tested += counts
            kept.append((None if (counts + np.bincount(train, minlength=n) == 1).all() else train, test))
            held += sum(rows.nbytes for rows in kept[-1] if rows is not None)
            require_memory(held, f"A list of over {len(kept):,} splits", "Use fewer splits.")
        require("cv", kept, bool(kept), "at least one split")
        return kept, bool((times_tested == 1).all()) and all(train is None for train, _ in kept) and len(kept) > 1

    def __len__(self) -> int:
        return len(self._splits)

    def _train(self, k: int) -> Observations:
        train, test = self._splits[k]
        return _counting(self._data.without(test) if train is None else self._data.part(train), "training")

    def __iter__(self) -> Iterator[Fold]:
        return map(self._fold, range(len(self)))

    def _fold(self, k: int) -> Fold:
        test, train = self._tests[k], cache(partial(self._train, k))
        if self._moments is None:
            return Fold(train, Covariances.of(train(), train().moments()) if is_tall(train()) else None, test, None)
        # A sum of the others, not a difference, so that a column constant in them stays exactly so.
        others = np.zeros(self._moments[k].shape)
        for moments in self._moments[:k] + self._moments[k + 1 :]:
            others += moments
        return Fold(train, Covariances.of(self._data, others), test, self._moments[k])

    def map(self, function: Callable[[Fold], Any]) -> Iterator[Any]:
        """Folds run side by side where each is mostly kernels, yet short enough to outlast no Ctrl-C."""
        data = self._data
        is_shared = self._moments is not None and _THREADED_COLUMNS <= data.d <= FEW_COLUMNS
        return map_in_order(lambda k: function(self._fold(k)), range(len(self)), data.n_threads if is_shared else 1)
