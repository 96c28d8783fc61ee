"""AdaBoost over every decision stump, or over a pool of classifiers."""

import copy
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._input.reading import as_table, refuse_dask
from .._input.table import ALL_ROWS
from .._models.base import (
    BinaryClassifier,
    by_partition,
    fitted_table,
    keep_columns,
    measure,
    probabilities,
    require_same_columns,
)
from .._models.checks import check_rows, encode_labels, is_number, require, weigh_classes
from .._models.classifiers import ClassWeight
from .._reports.pipeline import feature_names, title
from .._runtime.memory import require_memory
from .._runtime.threads import thread_count
from .columns import DenseColumns
from .distribution import Distribution
from .kernels.votes import BYTE
from .pool import PRECOMPUTED, ask_pool, check_pool, count_rows
from .rounds import BestMember, Record, boost, pool_search
from .sparse_columns import if_sparse
from .sparse_stumps import SparseStumpSearch
from .steps import Steps, as_scorecard, merge_stumps
from .stumps import StumpSearch
from .votes import get_votes, step_scores, table_votes, weighted_votes

_MAX_RATE = 1e6
_ROUND_BYTES = 400
_EARLY_STOPS = {
    "no_better_than_chance": "no member has a weighted error below 50%. More rounds need other features or members.",
    "overflow": "the next round's weights would overflow. Use a learning_rate of at most 1, or fewer rounds.",
}


class AdaBoostClassifier(BinaryClassifier, BaseEstimator):
    """Binary AdaBoost. Each round adds the member of least weighted error ε, with α = rate·½ ln((1 − ε)/ε).

    Parameters
    ----------
    n_estimators : the most rounds.
    learning_rate : the rate in α. Above 2 the rounds diverge.
    pool : None for every decision stump, which accepts NaN; a list of fitted classifiers or callables; or
        "precomputed", where the columns of X are the members' votes of ±1.
    class_weight : "balanced", or a dict by class. A row starts with its sample weight times its class weight.
    verbose : True shows a progress bar.
    n_jobs : the number of threads; None is all cores. It never changes the result.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_ : as in scikit-learn.
    estimator_errors_, estimator_weights_, normalizers_ : each round's ε, α and Z.
    training_errors_, product_bounds_, exponential_bounds_ : after each round, the error under the first weights,
        ΠZ and exp(−2Σ(½ − ε)²). Each is at most the next (the last at a rate of 1).
    members_ : each round's position in the pool, or its stump's column.
    feature_importances_ : each column's or member's share of Σα. Stumps that always vote alike do not count.
    stop_reason_ : "n_estimators", "perfect_member", "no_better_than_chance" or "overflow".
    thresholds_, signs_, missing_votes_ : a stump votes its sign above its threshold, and the opposite elsewhere.
    step_starts_, step_uppers_, step_points_, missing_points_ : the stumps' sum, which `scorecard` lays out.
    pool_, pool_gives_labels_ : the pool as it was in fit, and which members of a list answer in labels.
    """

    def __init__(
        self,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        pool: str | Sequence[Any] | None = None,
        class_weight: ClassWeight = None,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.pool = pool
        self.class_weight = class_weight
        self.verbose = verbose
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to two classes. A sample weight of k counts as k copies of the row."""
        self._check_parameters()
        pool, n_threads = check_pool(self.pool), thread_count(self.n_jobs)
        refuse_dask(X)
        table = None if isinstance(pool, list) else as_table(X)
        n = count_rows(X) if table is None else table.n
        y, rows, weights = check_rows(X, y, sample_weight, n)
        classes, positive = encode_labels(y, rows)
        factors = weigh_classes(self.class_weight, classes, positive, weights).factors
        start = partial(Distribution, positive, weights, factors, n_threads=n_threads)

        search: BestMember
        gives_labels = np.zeros(0, bool)
        if table is not None and pool is None:
            table.require_exact(rows)
            columns = DenseColumns(table, rows)
            stored = if_sparse(columns)
            stumps = StumpSearch(columns, n_threads) if stored is None else SparseStumpSearch(stored, n_threads)
            size, distribution = table.shape[1], start(stumps.codes, stumps.n_codes)
            search = partial(stumps.best, distribution)
        else:
            if table is not None:
                size, codes = table.shape[1], table_votes(table, rows, n_threads)
            else:
                members = list(pool or ())
                size = len(members)
                codes, gives_labels = ask_pool(members, self._progress(size, "member"), X, rows, classes)
            distribution = start(codes, 1 << BYTE)
            search = pool_search(distribution, size)
        rounds = boost(distribution, search, self._progress(self.n_estimators, "round"), float(self.learning_rate))

        for name in [name for name in vars(self) if name.endswith("_")]:  # left by a fit to another kind of pool
            delattr(self, name)
        keep_columns(self, X)
        self.classes_, self.pool_, self.pool_gives_labels_ = classes, pool, gives_labels
        self._keep(rounds, size)
        if reason := _EARLY_STOPS.get(rounds.stop_reason):
            message = f"Boosting stopped after {len(rounds.members)} of {self.n_estimators} rounds: {reason}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _check_parameters(self) -> None:
        rounds, rate = self.n_estimators, self.learning_rate
        require("n_estimators", rounds, isinstance(rounds, Integral) and is_number(rounds, 1), "a whole number above 0")
        require("learning_rate", rate, is_number(rate, math.ulp(0), _MAX_RATE), f"above 0 and at most {_MAX_RATE:g}")
        require("verbose", self.verbose, isinstance(self.verbose, Integral | np.bool_), "True or False")
        require_memory(_ROUND_BYTES * int(rounds), f"A record of {rounds:,} rounds", "Lower n_estimators.")

    def _progress(self, count: int, unit: str) -> Iterable[int]:
        if not self.verbose:
            return range(count)
        from tqdm.auto import trange

        return trange(count, desc="AdaBoost", unit=unit)

    def _keep(self, rounds: Record, size: int) -> None:
        alphas = importances = rounds.alphas
        self.estimator_errors_, self.estimator_weights_, self.normalizers_ = rounds.errors, alphas, rounds.normalizers
        self.training_errors_, self.stop_reason_ = rounds.training_errors, rounds.stop_reason
        with np.errstate(under="ignore"):
            self.product_bounds_ = rounds.normalizers.cumprod()
            self.exponential_bounds_ = np.exp(-2 * np.cumsum((0.5 - rounds.errors) ** 2))
        if self.pool_ is None:
            features, thresholds, signs, missing_votes = np.reshape(rounds.members, (-1, 4)).T.copy()
            self.members_, self.thresholds_ = features.astype(np.int64), thresholds
            self.signs_, self.missing_votes_ = signs.astype(np.int64), missing_votes.astype(np.int64)
            steps = merge_stumps(size, self.members_, thresholds, alphas * signs, alphas * missing_votes)
            self.step_starts_, self.step_uppers_, self.step_points_, self.missing_points_ = steps
            importances = alphas * ((thresholds > -np.inf) | (signs != missing_votes))
        else:
            self.members_ = np.array(rounds.members, np.int64)
        self.feature_importances_ = np.bincount(self.members_, importances, size) / (importances.sum() or 1.0)

    def _steps(self) -> Steps:
        return Steps(self.step_starts_, self.step_uppers_, self.step_points_, self.missing_points_)

    def _pool_votes(self, X: Any) -> tuple[np.ndarray, int]:
        """The packed votes, at least of the members that were chosen, and the number of rows."""
        if self.pool_ == PRECOMPUTED:
            table = fitted_table(self, X)
            return table_votes(table, ALL_ROWS, thread_count(self.n_jobs)), table.n
        require_same_columns(self, X)
        chosen = np.unique(self.members_).tolist()
        return ask_pool(self.pool_ or (), chosen, X, ALL_ROWS, self.classes_, self.pool_gives_labels_)[0], count_rows(X)

    def _has_stumps(self) -> bool:
        check_is_fitted(self)
        return self.pool_ is None

    def _scores(self, X: Any) -> np.ndarray:
        if self._has_stumps():
            return step_scores(fitted_table(self, X), self._steps(), thread_count(self.n_jobs))
        codes, n = self._pool_votes(X)
        return weighted_votes(codes, np.bincount(self.members_, self.estimator_weights_))[:n]

    def _round_votes(self, X: Any) -> Iterator[np.ndarray]:
        """Where each round's member says +1."""
        if not self._has_stumps():
            codes, n = self._pool_votes(X)
            yield from (get_votes(codes, member)[:n] for member in self.members_.tolist())
            return
        table = fitted_table(self, X)
        step_scores(table, self._steps(), thread_count(self.n_jobs))  # refuses what decision_function does
        stumps = zip(self.members_, self.thresholds_, self.signs_, self.missing_votes_, strict=True)
        for j, threshold, sign, missing_vote in stumps:
            x = table.column(j).astype(float)
            yield np.where(np.isnan(x), missing_vote > 0, (x > threshold) == (sign > 0))

    @by_partition
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, in the order of `classes_`. The score estimates half the log-odds."""
        return probabilities(2 * self._scores(X))

    @by_partition
    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_expit(np.multiply.outer(self._scores(X), (-2.0, 2.0)))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """The scores after each round."""
        scores: Any = 0.0
        for position, votes in enumerate(self._round_votes(X)):
            alpha = self.estimator_weights_[position]
            scores = scores + np.where(votes, alpha, -alpha)
            yield scores.copy()

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return map(self._labels, self.staged_decision_function(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        return (probabilities(2 * scores) for scores in self.staged_decision_function(X))

    def staged_score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Iterator[float]:
        """The accuracy after each round."""
        return (measure(accuracy_score, X, y, labels, sample_weight) for labels in self.staged_predict(X))

    def scorecard(self) -> pd.DataFrame:
        """The stumps as a table of `feature`, `interval` and `points`.

        An interval is a pandas Interval, closed on the right, or "missing". Each row of X falls in one for every
        feature listed, and their points add up to its `decision_function`. The columns' title is the positive class.
        """
        if not self._has_stumps():
            raise ValueError("scorecard needs a model of stumps (pool=None). See feature_importances_ for a pool.")
        card = as_scorecard(self._steps(), self.members_, feature_names(self))
        return card.rename_axis(columns=title(self))

    def __sklearn_clone__(self) -> Self:
        # Clones of the pool's members would be unfitted.
        without_pool = copy.copy(self)
        without_pool.pool = None
        twin = BaseEstimator.__sklearn_clone__(without_pool)
        twin.pool = self.pool
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "members_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = self.pool is None
        # One of scikit-learn's checks wants a class weight of 1e7 to flip 87% of some test rows. The exact stump,
        # like scikit-learn's own AdaBoost, flips 82%, and this tag is the only way to waive that figure.
        tags.classifier_tags.poor_score = True
        return tags
