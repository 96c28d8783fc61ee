"""Compile every kernel ahead of time, by fitting small problems that between them take every path."""

import warnings

import numpy as np
from scipy import sparse

import fastlin


def warm_up() -> None:
    """Fill the kernel cache, so that no later call compiles anything, in this process or another.

    Run it once where an image is built. It takes about half a minute, or a second or two if the cache is full.
    """
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):  # only the paths matter here, not the answers
        for n, d in ((60, 3), (20, 200)):
            _fit_each_model(rng.standard_normal((n, d)))
        _fit_sparse(sparse.random_array((40, 600), density=0.1, format="csr", random_state=rng))
        _fit_rare_paths(rng)
        _hash(rng.integers(2, size=(8, 70)))


def _fit_each_model(X: np.ndarray) -> None:
    y = X[:, 0] + X[:, 1] ** 3
    for l1_ratio in (0, 1):
        fastlin.LogisticRegression(l1_ratio=l1_ratio).fit(X, y > 0).predict_proba(X)
        fastlin.HingeClassifier(l1_ratio=l1_ratio).fit(X, y > 0)
    fastlin.AdaBoostClassifier().fit(X, y > 0).predict(X)
    fastlin.AdaBoostClassifier(pool="precomputed").fit(np.sign(X), y > 0)
    fastlin.HardMarginClassifier().fit(X, X[:, 0] > 0)
    fastlin.MinErrorClassifier().fit(X, X[:, 0] * X[:, 1] > 0)
    fastlin.QuantileRegressor().fit(X, y)
    fastlin.RidgeCV().fit(X, y)
    fastlin.BayesianRidge().fit(X, y)
    fastlin.LassoCV(alphas=5).fit(X, y)


def _fit_sparse(X: sparse.csr_array) -> None:
    y = X @ np.cos(np.arange(X.shape[1]))
    for l1_ratio in (0, 1):
        fastlin.LogisticRegression(C=1e4, l1_ratio=l1_ratio).fit(X, y > 0).predict(X)
        fastlin.HingeClassifier(l1_ratio=l1_ratio).fit(X, y > 0)
    fastlin.AdaBoostClassifier().fit(X, y > 0)
    fastlin.HardMarginClassifier().fit(X, y > 0)
    fastlin.Ridge().fit(X, y)
    fastlin.Lasso(alpha=0.01).fit(X, y)
    fastlin.Lasso(alpha=1e-6).fit(X[:, :100], y)  # a Gram matrix of stored values, and coordinate descent on it


def _fit_rare_paths(rng: np.random.Generator) -> None:
    X = rng.standard_normal((60_000, 3))
    y = X[:, 0] + rng.logistic(size=len(X))
    fastlin.HingeClassifier().fit(X, y > 0)  # parks the rows far from the kink
    fastlin.AdaBoostClassifier().fit(X, y > 0)
    fastlin.Ridge(constraints=fastlin.Ball()).fit(X[:20], y[:20])
    fastlin.Ridge().fit(X, X[:, 0])  # refines an exact fit against X
    fastlin.LogisticRegression(C=np.inf).fit(X[:20], X[:20, 0] > 0)  # finds the classes separated


def _hash(bits: np.ndarray) -> None:
    words, hasher = fastlin.pack_bits(bits), fastlin.GF2Hash(bits.shape[1], 8, seed=0)
    for one_row in (words[0], words[:1]):
        hasher.hash_words(one_row)
    fastlin.unique_rows(hasher.hash_words(words))
