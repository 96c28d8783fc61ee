"""Requests that memory cannot hold are refused before anything of that size is allocated."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy import sparse

from fastlin import AdaBoostClassifier, GF2Hash, HashIndex, MinErrorClassifier, pack_bits, unique_rows, unpack_bits
from fastlin._margins.plane import active_set

_FREE = 1 << 26


def repeated(value, *shape):
    return np.broadcast_to(value, shape)


def labels(n):
    return np.arange(n) % 2


def thin(n, d):
    return sparse.csr_array((np.arange(1.0, n + 1), np.arange(n) % d, np.arange(n + 1)), (n, d))


REQUESTS = {
    "Drawing the matrix": lambda: GF2Hash(1 << 16, 1 << 16),
    "matrix's tables": lambda: GF2Hash(1 << 24, 1).hash_words(np.zeros(1 << 18, np.uint64)),
    "result: codes": lambda: GF2Hash(64, 1 << 14).hash_words(np.zeros((100_000, 1), np.uint64)),
    "result: bits": lambda: unpack_bits(np.zeros((100_000, 16), np.uint64), 1024),
    "result: words": lambda: pack_bits(repeated(True, 10**9, 64)),
    "result: keys": lambda: HashIndex(repeated(np.uint64(1), 10**9, 1), 64),
    "table of these rows": lambda: unique_rows(repeated(np.uint64(1), 10**9, 1)),
    "rounds": lambda: AdaBoostClassifier(n_estimators=10**12).fit([[0], [1]], [0, 1]),
    "pool's votes": lambda: AdaBoostClassifier(pool=[np.ravel] * 10_000).fit(np.ones((10**5, 1)), labels(10**5)),
    "Ranking the columns": lambda: AdaBoostClassifier().fit(repeated(1.0, 10**5, 1000), labels(10**5)),
    "dense copy": lambda: MinErrorClassifier().fit(thin(100_000, 400), labels(100_000)),
    "active set": lambda: active_set.empty_set(1000, 10**6, True),
    "copy of 1,000 rows": lambda: active_set.new_columns(10**6, 1000),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_too_large_is_refused_before_it_allocates(monkeypatch, name):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=_FREE))
    with pytest.raises(MemoryError, match=name.split(":")[0]):  # untraced, since it may compile
        REQUESTS[name]()
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError):
            REQUESTS[name]()
        assert tracemalloc.get_traced_memory()[1] < _FREE
    finally:
        tracemalloc.stop()
