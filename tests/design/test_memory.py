import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse

from fastlin import Ball, HingeClassifier, LogisticRegression, QuantileRegressor


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (LogisticRegression(constraints=Ball(1)), (6000, 4000)),
        (QuantileRegressor(), (6000, 4000)),
        (HingeClassifier(C=np.inf), (4000, 5000)),
    ],
)
def test_a_fit_that_cannot_fit_in_memory_is_refused_before_it_allocates(model, shape, monkeypatch):
    X = sparse.random_array(shape, density=1e-3, format="csr", random_state=0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e8))
    tracemalloc.start()
    with pytest.raises(MemoryError, match=r"needs [\d.]+ GB of memory, but 0.20 GB is free"):
        model.fit(X, np.arange(shape[0]) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e7
