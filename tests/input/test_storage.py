"""However X is stored, the fit is that of the same values in float64, and X is neither changed nor copied."""

import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from bench.datasets import generated_classes

from ..helpers import CLASSIFIERS, noisy_classes

pytestmark = pytest.mark.parametrize("kind", CLASSIFIERS)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def mixed_frame(X, *dtypes):
    return pd.DataFrame(X, columns=list("abcd")).astype(dict(zip("abcd", dtypes, strict=True)))


FORMS = {
    "read-only": read_only,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "Fortran": np.asfortranarray,
    "float32": np.float32,
    "integer": np.int16,
    "object": lambda X: X.astype(object),
    "lists": np.ndarray.tolist,
    "frame": lambda X: mixed_frame(X, "float32", "int64", "float64", "bool"),
    "nullable": lambda X: mixed_frame(X, "Float64", "Int64", "int8[pyarrow]", "boolean"),
    "decimals": lambda X: pd.DataFrame(X).map(Decimal),
    "polars": lambda X: pl.from_pandas(mixed_frame(X, "float32", "int64", "float64", "bool")),
}


@pytest.mark.parametrize("n", [300, 20_000])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_float64_fit(kind, form, n):
    X, y = noisy_classes(n)
    X = np.c_[np.round(3 * X[:, :3]), X[:, 3] > 0]
    stored, weights = FORMS[form](X), read_only(np.linspace(1, 2, n))
    expected, model = kind().fit(X, y, weights), kind().fit(stored, read_only(y), weights)
    np.testing.assert_array_equal(model.coef_, expected.coef_)
    np.testing.assert_array_equal(model.decision_function(stored), expected.decision_function(X))
    np.testing.assert_array_equal(np.asarray(stored, dtype=float), X)


def test_memory_mapped_single_column(kind, tmp_path):
    X, y = noisy_classes(d=1)
    np.save(tmp_path / "X.npy", X)
    assert kind().fit(np.load(tmp_path / "X.npy", mmap_mode="r"), y).coef_ == kind().fit(X, y).coef_


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, np.float32, pd.DataFrame])
def test_a_large_fit_needs_at_most_ten_vectors(kind, form):
    X, y = generated_classes(300_000, 40)
    X, model, weights = form(X), kind(class_weight="balanced"), np.linspace(0, 2, len(y))
    model.fit(X, y, weights)
    tracemalloc.start()
    model.fit(X, y, weights)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 8 * len(y) + 2e6


@pytest.mark.parametrize("n", [50, 20_000])
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda n: [np.nan] + [1.0] * (n - 1), "NaN or infinity in column 'income'.*SimpleImputer"),
        (lambda n: [1] * (n - 1) + [None], "NaN or infinity in column 'income'"),
        (lambda n: [True] * (n - 1) + [None], "NaN or infinity in column 'income'"),
        (lambda n: [-np.inf] * n, "NaN or infinity in column 'income'"),
        (lambda n: ["1,200"] * n, "not numbers in column 'income'.*OneHotEncoder"),
        (lambda n: np.full(n, np.datetime64("2020-01-01", "ns")), "not numbers in column 'income'"),
    ],
)
def test_bad_values_are_refused_by_column_name(kind, library, n, bad, message):
    X, y = noisy_classes(n, 2)
    model = kind().fit(library({"age": X[:, 0], "income": X[:, 1]}), y)
    frame, coef = library({"age": X[:, 0], "income": bad(n)}), model.coef_
    for call in (lambda: model.fit(frame, y), lambda: model.predict(frame)):
        with pytest.raises(ValueError, match=message):
            call()
    assert model.coef_ is coef


@pytest.mark.parametrize("n", [50, 20_000])
def test_nullable_missing_values_and_categories_are_refused(kind, n):
    y = np.arange(n) % 2
    with pytest.raises(ValueError, match="NaN or infinity in column 'a'"):
        kind().fit(pd.DataFrame({"a": pd.array([None, *y[1:]], "Int64"), "b": y}), y)
    with pytest.raises(ValueError, match="not numbers in column 'a'"):
        kind().fit(pd.DataFrame({"a": pd.Categorical(["x"] * n), "b": y}), y)


def test_reordered_columns_are_refused_at_predict(kind):
    X, y = noisy_classes()
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="same order"):
        kind().fit(frame, y).predict(frame[list("bacd")])


def test_what_cannot_be_read_is_refused(kind):
    X, y = noisy_classes()
    with pytest.raises(ValueError, match="masked"):
        kind().fit(np.ma.masked_greater(X, 2), y)
    with pytest.raises(ValueError, match="at most 5000 columns"):
        kind().fit(np.broadcast_to(0.0, (6000, 100_000)), np.arange(6000) % 2)
