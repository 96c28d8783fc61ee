"""What is particular to Dask collections and memory-mapped arrays, with a real cluster of two processes."""

import itertools
import os
import pickle
import signal
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from sklearn.base import clone, is_classifier

import fastlin
from bench.datasets import generated_classes
from cluster import write_loans
from fastlin._design import partitioned as remote
from fastlin._input.dask import partitions

from ..helpers import quiet_fit
from .problems import dask_arrays, dask_frames, labels, mostly_zeros


@pytest.fixture
def rounds(monkeypatch):
    """The bytes that each round brought back."""
    sizes, compute = [], partitions._compute

    def counted(*tasks):
        results = compute(*tasks)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(partitions, "_compute", counted)
    return sizes


@pytest.mark.parametrize(
    "model",
    [
        fastlin.LogisticRegression(constraints=fastlin.Ball(1)),
        fastlin.QuantileRegressor(quantile=0.7),
        fastlin.RidgeCV(),
        fastlin.Ridge(alpha=0),
        fastlin.LassoCV(),
    ],
    ids=str,
)
def test_a_cluster_gives_the_bits_of_the_local_scheduler(client, model):
    X, y, weights = mostly_zeros(240, 8, 0.4)
    data = dask_frames(X, labels(y) if is_classifier(model) else y, weights)
    with dask.config.set(scheduler="synchronous"):
        local = clone(model).fit(*data)
    assert clone(model).fit(*data).coef_.tobytes() == local.coef_.tobytes()
    np.testing.assert_array_equal(local.predict(data[0]).compute(), local.predict(data[0].compute(scheduler="sync")))


def test_fits_inside_tasks_free_their_threads_for_their_own_tasks(client):
    X, y = generated_classes(600, 4)

    def fit(model):
        lazy = da.from_array(X, (200, -1))
        return model.fit(lazy, y).coef_, model.score(lazy, y)

    models = [fastlin.LogisticRegression(), fastlin.HingeClassifier(), fastlin.LassoCV(), fastlin.Ridge()]
    for model, future in zip(models, client.map(fit, models), strict=True):  # twice as many as there are threads
        coef, score = future.result(timeout=300)
        np.testing.assert_allclose(coef, model.fit(X, y).coef_, atol=1e-3)
        assert score == pytest.approx(model.score(X, y))


def test_a_fit_outlives_a_worker(client, monkeypatch):
    X, y = generated_classes(3000, 5)
    compute, count, lost = partitions._compute, itertools.count(), []

    def end_a_worker_once(*tasks):
        if next(count) == 8:  # by now the workers hold residuals and multipliers
            worker, keys = max(client.has_what().items(), key=lambda item: len(item[1]))
            lost.extend(key for key in keys if "getitem" in str(key))
            os.kill(client.run(os.getpid)[worker], signal.SIGKILL)
        return compute(*tasks)

    data = da.from_array(X, (500, -1)), da.from_array(y, 500)
    undisturbed = fastlin.HingeClassifier().fit(*data)
    monkeypatch.setattr(partitions, "_compute", end_a_worker_once)
    model = fastlin.HingeClassifier().fit(*data)
    assert lost
    assert model.coef_.tobytes() == undisturbed.coef_.tobytes()
    assert model.result_.objective == pytest.approx(fastlin.HingeClassifier().fit(X, y).result_.objective, rel=1e-8)


@pytest.mark.parametrize("gathered", [1 << 20, 1 << 12])
@pytest.mark.parametrize(
    "model", [fastlin.LogisticRegression(), fastlin.HingeClassifier(), fastlin.QuantileRegressor()]
)
def test_samples_and_parked_rows_give_the_dense_optimum(model, gathered, monkeypatch):
    monkeypatch.setattr(remote, "_GATHERED", gathered)
    X, y = generated_classes(60_000, 10)
    X, y = (X, y) if is_classifier(model) else (X[:, 1:], X[:, 0])
    result = clone(model).fit(da.from_array(X, (17_000, -1)), y).result_
    assert result.objective == pytest.approx(clone(model).fit(X, y).result_.objective, rel=1e-8)


@pytest.mark.parametrize("model", [fastlin.Ridge(), fastlin.BayesianRidge(), fastlin.LassoCV(), fastlin.RidgeCV(cv=4)])
def test_least_squares_takes_two_rounds_of_small_sums(model, rounds):
    X, _ = generated_classes(60_000, 10)
    model.fit(da.from_array(X[:, 1:], (3000, -1)), da.from_array(X[:, 0], 7000))
    assert len(rounds) == 2
    assert sum(rounds) < X.nbytes / 100


def test_predictions_are_lazy_and_outlive_a_new_fit(rounds):
    X, y, _ = mostly_zeros(240, 8, 0.4)
    (lazy,), model, bayes = dask_arrays(X), fastlin.LogisticRegression(), fastlin.BayesianRidge().fit(X, y)
    methods = [getattr(model.fit(X, labels(y)), name) for name in ("predict", "predict_proba", "predict_log_proba")]
    wanted = [*(method(X) for method in methods), *bayes.predict(X, return_std=True)]
    found = [*(method(lazy) for method in methods), *bayes.predict(lazy, return_std=True)]
    assert model.score(lazy, *dask_arrays(labels(y))) == model.score(X, labels(y))
    model.fit(X, labels(-y))
    for answer, expected in zip(found, wanted, strict=True):
        assert (answer.shape, answer.dtype) == (expected.shape, expected.dtype)
        assert answer.compute().ravel().tolist() == pytest.approx(expected.ravel().tolist())


def test_vectors_in_memory_are_cut_to_fit_a_frame():
    X, y, weights = mostly_zeros(240, 8, 0.4)
    model = fastlin.Ridge().fit(*dask_frames(X), y, weights)
    np.testing.assert_allclose(model.coef_, fastlin.Ridge().fit(X, y, weights).coef_, atol=1e-9)
    assert list(model.feature_names_in_) == [f"x{j}" for j in range(8)]


def test_columns_of_parquet_files_stay_aligned_when_they_are_not_persisted(tmp_path):
    write_loans(tmp_path, 3000, files=12)
    frame = dd.read_parquet(tmp_path)
    frame = frame[frame.age > 30]
    model, whole = fastlin.LogisticRegression(), frame.compute()
    lazy, dense = (clone(model).fit(f.drop(columns="default"), f["default"], f.age / 50) for f in (frame, whole))
    np.testing.assert_allclose(lazy.coef_, dense.coef_, rtol=1e-6)


def test_a_model_of_one_class_warns():
    X, _, _ = mostly_zeros(240, 8, 0.4)
    with pytest.warns(UserWarning, match="one class"):
        fastlin.HingeClassifier(C=1e-3).fit(*dask_arrays(X, np.arange(240) % 9 == 0))


@pytest.mark.parametrize("kind", [fastlin.LogisticRegression, fastlin.QuantileRegressor, fastlin.Ridge])
def test_bad_input_names_its_cause(kind):
    X, _, weights = mostly_zeros(240, 8, 0.4)
    y, holed = np.arange(240.0) % 2, np.where(np.arange(8) == 5, np.nan, X)
    frame = dask_frames(X)[0]
    for data, message in [
        (dask_frames(holed, y), "NaN or infinity in column 'x5'"),
        (dask_arrays(X, np.where(weights > 3, np.nan, y)), "y holds missing"),
        (dask_arrays(X, y, 0 * y), "Every sample weight is zero"),
        (dask_arrays(X, y, y - 1), "must not be negative"),
        ((*dask_arrays(X), y[1:]), "240 and 239"),
        ((frame, dask_frames(X, y)[1].repartition(npartitions=2)), "7 partitions but y has 2"),
        ((frame[frame.x0 > 1e9], frame.x0[frame.x0 > 1e9]), "0 sample"),
        ((da.zeros((9, 6000)), y[:9]), "at most 5000"),
        ((da.zeros(240), y), "2D array"),
        ((frame, None), "y is None"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind().fit(*data)


@pytest.mark.parametrize(("y", "message"), [(np.ones(240), "one class"), (np.arange(240) // 100, "3 classes")])
def test_classes_are_counted_over_all_partitions(y, message):
    with pytest.raises(ValueError, match=message):
        fastlin.LogisticRegression().fit(*dask_arrays(mostly_zeros(240, 8, 0.4)[0], y))


@pytest.mark.parametrize(
    "model",
    [
        fastlin.AdaBoostClassifier(),
        fastlin.AdaBoostClassifier(pool=[np.sum]),
        fastlin.HardMarginClassifier(),
        fastlin.MinErrorClassifier(),
    ],
)
def test_models_that_need_all_rows_say_so(model):
    X, y, _ = mostly_zeros(240, 8, 0.4)
    with pytest.raises(TypeError, match="all rows of X in memory"):
        model.fit(*dask_arrays(X, y > 0))


@pytest.mark.parametrize("model", [fastlin.LogisticRegression(), fastlin.HingeClassifier(), fastlin.RidgeCV()])
def test_a_memory_mapped_array_is_never_copied(model, tmp_path):
    X, y = generated_classes(100_000, 100)
    np.save(tmp_path / "X.npy", X.astype(np.float32))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    quiet_fit(model, mapped[:5000], y[:5000])
    tracemalloc.start()
    model.fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
