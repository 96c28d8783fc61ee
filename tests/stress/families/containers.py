"""The same rows and arguments in every container, and with one value that must be refused."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.base import clone, is_classifier

import fastlin

from ...helpers import random_ellipsoid
from ..verdict import SOLVED, WRONG, Verdict, fit_quietly

_DTYPES = ["float64", "float32", "int64", "int16", "Int32", "Float64", "double[pyarrow]"]


def _table(rng):
    n, d = int(rng.choice([30, 200, 200, 9000])), int(rng.choice([2, 5, 12]))
    values = np.round(rng.standard_normal((n, d)) * 10 ** rng.uniform(0.5, 3, d))
    frame = pd.DataFrame({f"c{j}": pd.array(values[:, j]).astype(rng.choice(_DTYPES)) for j in range(d)})
    targets = values / values.std(axis=0) @ rng.standard_normal(d) + rng.standard_normal(n)
    return frame, values, targets, rng.integers(4, size=n) + (np.arange(n) < 20)


def _models(rng, names):
    """One whose arguments are labelled in another order, and its twin by position."""
    turned = rng.permutation(names)
    if rng.random() < 0.4:
        factors = pd.Series(rng.choice([0, 1, 50], len(names)), names)
        return (fastlin.ElasticNet(penalty_factor=given) for given in (factors[turned], list(factors)))
    kind = [fastlin.LogisticRegression, fastlin.HingeClassifier, fastlin.QuantileRegressor][rng.integers(3)]
    plain = random_ellipsoid(rng, len(names))
    sigma, c = pd.DataFrame(1e4 * plain.sigma, names, names), pd.Series(100 * plain.c, names)
    labelled = fastlin.Ellipsoid(sigma.loc[turned, turned], c[rng.permutation(names)])
    return kind(constraints=labelled), kind(constraints=fastlin.Ellipsoid(sigma.to_numpy(), c.to_numpy()))


def _after_a_join(rng, frame, y, weights):
    rows = frame.assign(y=y, weight=weights, key=rng.integers(7, size=len(y)))
    keys = dd.from_pandas(pd.DataFrame({"key": range(7)}), npartitions=2)
    joined = dd.from_pandas(rows, npartitions=3).merge(keys, on="key")
    joined = joined.persist() if rng.random() < 0.8 else joined
    return joined[list(frame)], joined.y, joined.weight


def _spoiled(rng, frame, y, weights):
    name, hidden = rng.choice(frame.columns), np.arange(len(y)) == rng.integers(20)
    return [
        lambda: (frame.assign(**{name: frame[name].astype("category")}), y, weights),
        lambda: (pl.from_pandas(frame).with_columns(pl.struct(name)), y, weights),
        lambda: (frame.assign(**{name: 2**60 + np.arange(len(y))}), y, weights),
        lambda: (frame.rename(columns={name: "other"}), y, weights),
        lambda: (frame, np.ma.array(y, mask=hidden), weights),
        lambda: (frame, y, np.ma.array(weights, mask=hidden)),
    ][rng.integers(6)]()


def container_trial(rng):
    frame, values, targets, weights = _table(rng)
    labelled, plain = _models(rng, list(frame))
    y = targets > np.median(targets[:20]) if is_classifier(plain) else targets
    stores = {
        "pandas": lambda: (frame, pd.Series(y), pd.Series(weights)),
        "polars": lambda: (pl.from_pandas(frame), pl.Series(y), pl.Series(weights)),
        "Arrow": lambda: (pa.Table.from_pandas(frame), pa.chunked_array([y]), list(weights)),
        "Dask": lambda: _after_a_join(rng, frame, y, weights),
    }
    store = rng.choice(list(stores), p=[0.31, 0.31, 0.31, 0.07])
    got, expected = fit_quietly(labelled, *stores[store]()).result_, fit_quietly(plain, values, y, weights).result_
    details = f"{values.shape} in {store}: {type(plain).__name__} {got}, against {expected}"
    if got.status != "optimal" or not np.isclose(got.objective, expected.objective, rtol=1e-7, atol=1e-12):
        return Verdict(WRONG, details)
    try:
        fit_quietly(clone(labelled), *_spoiled(rng, frame, y, weights))
    except ValueError:
        return Verdict(SOLVED, details)
    return Verdict(WRONG, f"{details}, and spoiled input was fitted")


TRIALS = {"containers": container_trial}
