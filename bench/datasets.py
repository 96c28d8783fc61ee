"""Data for the benchmarks and the tests: real sets from the folder that FASTLIN_DATA names, and generated ones."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer

import loans
import regression_data

Data = tuple[np.ndarray, np.ndarray]


def data_path(name: str) -> Path:
    if not os.environ.get("FASTLIN_DATA"):
        pytest.skip("FASTLIN_DATA is not set")
    return Path(os.environ["FASTLIN_DATA"]) / name


def kaggle_path() -> Path:
    return data_path("givemesomecredit/cs-training.csv.gz")


def _arrays(X: object, y: object) -> Data:
    return np.ascontiguousarray(X, dtype=float), np.asarray(y)


def _table(name: str, target: str, drop: tuple[str, ...] = ()) -> Data:
    table = pd.read_csv(data_path(name))
    return _arrays(table.drop(columns=[target, *drop]), table[target])


def _libsvm(name: str) -> Data:
    X, y = load_svmlight_file(data_path(name))
    return X.toarray(), y


def _npz(name: str) -> Data:
    with np.load(data_path(name)) as arrays:
        return _arrays(arrays["X"], arrays["y"])


def _bundled() -> Data:
    split = loans.bundled_loans()
    X = pd.get_dummies(pd.concat([split.X_train, split.X_test])).astype(float)
    return _arrays(X.fillna(X.median()), pd.concat([split.y_train, split.y_test]))


def _give_me_some_credit() -> Data:
    X, y = loans.read_kaggle(kaggle_path())
    complete = X.notna().all(axis=1)
    return _arrays(X[complete], y[complete])


def _german() -> Data:
    table = np.loadtxt(data_path("german_credit/german.data-numeric"))
    return _arrays(table[:, :-1], table[:, -1])


CLASSIFICATION: dict[str, Callable[[], Data]] = {
    "bundled loans": _bundled,
    "Give Me Some Credit": _give_me_some_credit,
    "Taiwan credit": lambda: _table("taiwan_credit/UCI_Credit_Card.csv.gz", "Y", ("ID",)),
    "German credit": _german,
    "spambase": lambda: _table("spambase/spam.csv.gz", "type"),
    "a9a": lambda: _libsvm("a9a/a9a.gz"),
    "mushrooms": lambda: _libsvm("mushrooms/mushrooms.gz"),
    "leukemia": lambda: _npz("golub_leukemia/golub.npz"),
}


@cache
def classification(name: str) -> Data:
    """A real set, raw and dense, with labels 0 and 1."""
    X, labels = CLASSIFICATION[name]()
    return X, np.unique(labels, return_inverse=True)[1]


REGRESSION: dict[str, Callable[[], Data]] = {
    "diamonds": lambda: _arrays(*regression_data.diamonds()),
    "CASP": lambda: _table("casp_protein/CASP.csv.gz", "y"),
    "King County": lambda: _table("kc_house/kc_house_data.csv.gz", "price"),
    "songs": lambda: regression_data.read_songs(data_path("yearpredictionmsd_head/head.csv.gz")),
    "riboflavin": lambda: _npz("riboflavin/riboflavin.npz"),
}


@cache
def regression(name: str) -> Data:
    X, y = REGRESSION[name]()
    return np.ascontiguousarray(X), y.astype(float)


@cache
def generated_targets(n: int, d: int, seed: int = 0) -> Data:
    """The noise has heavy tails."""
    X, score = generated(n, d, seed)
    return X, score + 2 * np.random.default_rng(seed + 1).standard_t(4, n)


@cache
def credit_task() -> Data:
    split = loans.credit_task(kaggle_path())
    return _arrays(split.X_train, split.y_train)


@cache
def sparse_classification(name: str) -> tuple[sparse.csr_matrix, np.ndarray]:
    path, d = {"a9a": ("a9a/a9a.gz", 123), "rcv1_small": ("rcv1_small/train.gz", 47_236)}[name]
    X, y = load_svmlight_file(data_path(path), n_features=d)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)  # as the peers require
    return X, (y > 0).astype(int)


@cache
def generated_text(n: int, d: int, words: int = 60, seed: int = 0) -> tuple[sparse.csr_matrix, np.ndarray]:
    """Documents of uneven length as tf-idf rows of length 1, and their labels.

    Words follow Zipf's law. A third of a document's come from its topic's own ranking, which correlates the columns.
    """
    rng = np.random.default_rng(seed)
    lengths = 3 + rng.gamma(2, words / 2, n).astype(int)
    rows = np.repeat(np.arange(n), lengths)
    ranks = (np.exp(rng.uniform(np.log(5), np.log(d + 5), rows.size)) - 5).astype(int)
    shifts = rng.integers(d // 20, size=50)[rng.integers(50, size=n)][rows] * (rng.random(rows.size) < 1 / 3)
    X = sparse.csr_matrix((np.ones(rows.size), (rows, rng.permutation(d)[(ranks + shifts) % d])), (n, d))
    X = TfidfTransformer(sublinear_tf=True).fit_transform(X)
    X.sort_indices()
    score = X @ (rng.standard_normal(d) * (rng.random(d) < 0.1))
    return X, (4 * (score - score.mean()) / score.std() + rng.logistic(size=n) > 0.5).astype(int)


def standardised(X: np.ndarray) -> np.ndarray:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1.0)


def generated(n: int, d: int, seed: int = 0) -> Data:
    """Correlated columns (normal, log-normal, flags and Student's t) in units from 0.1 to 1,000, and a linear
    score of them with a standard deviation near 2."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X += rng.standard_normal((n, 5)) @ (0.4 * rng.standard_normal((5, d)))
    X[:, 1::4] = np.exp(0.7 * X[:, 1::4])
    X[:, 2::4] = X[:, 2::4] > rng.uniform(0, 2.5, X[:, 2::4].shape[1])
    X[:, 3::4] /= np.sqrt(rng.chisquare(4, X[:, 3::4].shape) / 4)
    score = standardised(X) @ rng.standard_normal(d) * (2 / d**0.5)
    X *= 10 ** rng.uniform(-1, 3, d)
    return X, score


@cache
def generated_classes(n: int, d: int, seed: int = 0) -> Data:
    X, score = generated(n, d, seed)
    return X, (score - 0.5 + np.random.default_rng(seed + 1).logistic(size=n) > 0).astype(int)
