"""Problems for the tests of storage, the forms that they can take, and objectives in plain NumPy."""

import numpy as np
import pandas as pd
from scipy import sparse

import fastlin


def mostly_zeros(n, d, density, seed=0):
    """X with an empty, a full and a duplicated column and an empty row; y; and uneven weights with a run of zeros."""
    rng = np.random.default_rng(seed)
    X = (rng.random((n, d)) < density) * rng.lognormal(0, 0.7, (n, d)) * rng.choice([-1, 1, 1], (n, d))
    X[:, 1], X[:, 2], X[:, 3], X[5] = 0, 3 + rng.standard_normal(n), X[:, 4], 0
    y = np.sort(score := X[:, :20] @ rng.standard_normal(min(d, 20)) + rng.standard_normal(n))
    weights = rng.integers(4, size=n) * rng.uniform(0.5, 1.5, n)
    weights[10:20] = 0
    return X[np.argsort(score)], y, weights  # sorted, so that the first and last partitions have one class


def labels(y):
    return np.where(y > np.quantile(y, 0.6), "yes", "no")


def untidy_csr(X):
    """With 64-bit indices that fall within each row, and every value stored as two halves."""
    flipped = sparse.csr_array(X[:, ::-1])
    parts = flipped.data.repeat(2) / 2, X.shape[1] - 1 - flipped.indices.repeat(2).astype(np.int64)
    return sparse.csr_array((*parts, 2 * flipped.indptr.astype(np.int64)), X.shape)


def uneven_cuts(n):
    """An empty partition, one of one row, and one whose weights are all 0."""
    return [0, 9, 10, 20, 20, n // 2, n - 30, n]


def dask_arrays(*arrays):
    import dask.array as da

    lengths = tuple(np.diff(uneven_cuts(len(arrays[0]))).tolist())
    return [da.from_array(array, (lengths, 3)[: array.ndim]) for array in arrays]


def dask_frames(X, *vectors):
    import dask.dataframe as dd

    frame, cuts = pd.DataFrame(X).add_prefix("x"), uneven_cuts(len(X))
    names = list(frame)
    frame = frame.assign(**{f"v{k}": vector for k, vector in enumerate(vectors)})
    lazy = dd.from_map(lambda k: frame[cuts[k] : cuts[k + 1]], range(len(cuts) - 1), meta=frame[:0])
    return [lazy[names], *(lazy[f"v{k}"] for k in range(len(vectors)))]


def objective(model, X, y, weights):
    w = np.ravel(model.coef_)
    scores = X @ w + np.ravel(model.intercept_)[0]
    if isinstance(model, fastlin.Ridge | fastlin.RidgeCV | fastlin.BayesianRidge):
        return weights @ (y - scores) ** 2 + getattr(model, "alpha_", getattr(model, "alpha", None)) * w @ w
    factors = np.ones(w.size) if getattr(model, "penalty_factor", None) is None else model.penalty_factor
    penalty = factors @ (model.l1_ratio * np.abs(w) + (1 - model.l1_ratio) * w * w / 2)
    if hasattr(model, "classes_"):
        positive = y == model.classes_[1]
        if model.class_weight:
            weights = weights * weights.sum() / 2 / np.where(positive, weights @ positive, weights @ ~positive)
        margins = np.where(positive, scores, -scores)
        losses = np.logaddexp(0, -margins) if hasattr(model, "predict_proba") else np.maximum(0, 1 - margins)
        return (weights @ losses + penalty / model.C) / weights.sum()
    r = y - scores
    losses = r * (model.quantile - (r < 0)) if hasattr(model, "quantile") else r * r / 2
    return np.average(losses, weights=weights) + getattr(model, "alpha_", getattr(model, "alpha", None)) * penalty
