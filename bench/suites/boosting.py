"""AdaBoost, against scikit-learn's and against gradient boosting at depth 1."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble

import fastlin
import loans
from fastlin._runtime.threads import thread_count

from .. import datasets
from ..case import Case

ROUNDS = 200


def ours(**settings: Any) -> Any:
    return fastlin.AdaBoostClassifier(n_estimators=ROUNDS, **settings)


def scikit_learn() -> Any:
    return ensemble.AdaBoostClassifier(n_estimators=ROUNDS, random_state=0)


def xgboost() -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(n_estimators=ROUNDS, max_depth=1, tree_method="hist", n_jobs=thread_count(None))


def lightgbm(**settings: Any) -> Any:
    from lightgbm import LGBMClassifier

    stumps = {"num_leaves": 2, "max_depth": 1, "n_jobs": thread_count(None), "verbose": -1}
    return LGBMClassifier(n_estimators=ROUNDS, **stumps, **settings)


def _fit(make: Callable[[], Any], data: datasets.Data) -> Callable[[], Any]:
    return partial(make().fit, *data)


def _predict(make: Callable[[], Any], data: datasets.Data) -> Callable[[], Any]:
    X, y = data
    return partial(make().fit(X[:200_000], y[:200_000]).predict, X)


@cache
def all_of_give_me_some_credit() -> datasets.Data:
    X, y = loans.read_kaggle(datasets.kaggle_path())
    return np.ascontiguousarray(X), y.to_numpy()


def pool_votes(n: int = 100_000, members: int = 1000) -> datasets.Data:
    """The float32 votes of weak linear rules on generated data."""
    X, y = datasets.generated_classes(n, 20)
    directions = np.random.default_rng(0).standard_normal((X.shape[1], members), np.float32)
    votes = datasets.standardised(X).astype(np.float32) @ directions
    return np.copysign(np.float32(1), votes, out=votes), y


def _products(data: datasets.Data) -> Callable[[], Any]:
    """All that a plain AdaBoost must do to find its members' errors, and nothing else."""
    votes, weights = data[0], np.full(len(data[1]), 1 / len(data[1]), np.float32)
    return lambda: [weights @ votes for _ in range(ROUNDS)]


_BINNED = {"XGBoost": partial(_fit, xgboost), "LightGBM": partial(_fit, lightgbm)}
_LARGE = partial(datasets.generated_classes, 200_000, 20)


def _fit_case(name: str, data: Callable[[], datasets.Data], target: float = 2, peers: Any = _BINNED) -> Case:
    return Case(f"{ROUNDS} rounds, {name}", data, partial(_fit, ours), peers, None, target)


def _float32_frame() -> Any:
    X, y = _LARGE()
    return pd.DataFrame(X.astype(np.float32)), y


CASES = [
    _fit_case("200,000 x 20, against scikit-learn", _LARGE, 300, {"scikit-learn": partial(_fit, scikit_learn)}),
    _fit_case("200,000 x 20", _LARGE, 3),
    _fit_case("all of Give Me Some Credit", all_of_give_me_some_credit, 3),
    _fit_case("200,000 x 20, float32 frame", _float32_frame),
    _fit_case("10,000 x 300", partial(datasets.generated_classes, 10_000, 300)),
    *(_fit_case(name, partial(datasets.classification, name)) for name in ("Taiwan credit", "German credit", "a9a")),
    Case(
        f"{ROUNDS} rounds, a pool of 1,000 on 100,000 rows",
        pool_votes,
        partial(_fit, partial(ours, pool="precomputed")),
        {"float32 products": _products},
        None,
        5,
    ),
    Case(
        f"predict, 1,000,000 x 20, {ROUNDS} stumps",
        partial(datasets.generated_classes, 1_000_000, 20),
        partial(_predict, ours),
        {"XGBoost": partial(_predict, xgboost)},
        None,
        3,
    ),
]
