"""The same bits, however a fit is scheduled."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

from bench.datasets import generated_classes
from fastlin import BayesianRidge, LogisticRegression

from ..helpers import CLASSIFIERS, run_python


def bits(model):
    return model.coef_.tobytes(), model.intercept_.tobytes(), model.result_.history.tobytes()


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("shape", [(120_000, 20), (4000, 150)])
def test_thread_counts_and_concurrent_fits_give_the_serial_bits(kind, shape):
    X, y = generated_classes(*shape)
    blas_threads = [library["num_threads"] for library in threadpool_info()]
    random_state = np.random.get_bit_generator().state["state"]
    with threadpool_limits(1):
        serial = bits(kind(n_jobs=1).fit(X, y))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda n_jobs: bits(kind(n_jobs=n_jobs).fit(X, y)), [None, 2, 3, 7, -2, -1])) == {serial}
    assert [library["num_threads"] for library in threadpool_info()] == blas_threads
    np.testing.assert_equal(np.random.get_bit_generator().state["state"], random_state)


@pytest.mark.parametrize("d", [34, 44, 60])
@pytest.mark.parametrize("spread", [1, 1e6])
def test_an_svd_of_few_columns_gives_the_same_bits_under_any_blas_limit(d, spread):
    X, y = generated_classes(300, d)

    def axes(count):
        with threadpool_limits(count):
            return BayesianRidge().fit(X * np.geomspace(1, spread, d), y).axes_.tobytes()

    assert axes(1) == axes(2)


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_grid_search_in_processes_gives_the_serial_bits(kind):
    X, y = generated_classes(120_000, 20)
    serial, parallel = (GridSearchCV(kind(), {"C": [1e-4, 1]}, cv=2, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"])
    assert bits(serial.best_estimator_) == bits(parallel.best_estimator_)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_a_forked_child_fits_on_threads_of_its_own():
    script = """
import multiprocessing, fastlin
from fastlin._runtime import threads
from tests.helpers import noisy_classes
def fit():
    model = fastlin.HingeClassifier(n_jobs=2).fit(*noisy_classes(30_000, 70))
    return model.coef_.tobytes(), len(threads._helpers.threads)
in_parent = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(fit).get(60) == in_parent)
"""
    assert run_python(script) == "True\n"


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_pass_cut_into_more_blocks_than_slots_gives_the_same_sums(n_jobs, monkeypatch):
    X, y = generated_classes(120_000, 20)
    whole = LogisticRegression().fit(X, y)
    monkeypatch.setattr("fastlin._design.tiles._BURST_WORK", 1 << 14)
    pieces = LogisticRegression(n_jobs=n_jobs).fit(X, y)
    assert bits(pieces) == bits(LogisticRegression(n_jobs=2).fit(X, y))
    np.testing.assert_allclose(pieces.coef_, whole.coef_, rtol=1e-9)
