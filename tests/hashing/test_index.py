import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastlin import HashIndex, unique_rows
from fastlin._hashing import index as index_module
from fastlin._hashing.product import BitMatrix
from fastlin._runtime import blocks as tasks

from ..helpers import quick
from .plain import LAYOUTS, first_equal_rows, plain_pack, random_bits


def assert_unique_rows_is_right(words, **options):
    first, position = unique_rows(words, **options)
    expected = first_equal_rows(words, words)
    assert first.tolist() == sorted(set(expected))
    assert first[position].tolist() == expected


def repeated_rows(m, n):
    return plain_pack(random_bits(m, n))[np.random.default_rng(0).integers(0, m, m)]


@quick
@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**63, 2**64 - 1])] * 3), max_size=150), st.integers(0, 150))
def test_rows_that_differ_in_little_are_told_apart(vectors, split):
    words = np.array(vectors, np.uint64).reshape(-1, 3)
    assert_unique_rows_is_right(words)
    assert HashIndex(words[:split], 192).lookup(words).tolist() == first_equal_rows(words[:split], words)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unique_rows_reads_every_layout(layout):
    assert_unique_rows_is_right(LAYOUTS[layout](repeated_rows(500, 130)))


@pytest.mark.parametrize("rank", [0, 1, 3])
@pytest.mark.parametrize("n", [130, 1100])
@pytest.mark.parametrize("store", [np.ascontiguousarray, np.asfortranarray])
def test_colliding_codes_never_give_a_wrong_hit(monkeypatch, rank, n, store):
    A = plain_pack(random_bits(64, n) * (np.arange(64) < rank)[:, None])
    monkeypatch.setattr(index_module, "_reused_matrix", partial(BitMatrix, A))
    words = store(plain_pack(np.eye(n, dtype=np.uint8)[np.random.default_rng(0).integers(0, n, 1200)]))
    assert_unique_rows_is_right(words)
    assert HashIndex(words[:600], n).lookup(words).tolist() == first_equal_rows(words[:600], words)


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_threads_and_bursts_do_not_change_the_answers(monkeypatch, n_jobs):
    monkeypatch.setattr(tasks, "_BURST_WORK", 1 << 17)
    words = repeated_rows(60_000, 256)
    assert_unique_rows_is_right(words, n_jobs=n_jobs)
    found = HashIndex(words[:40_000], 256, n_jobs=n_jobs).lookup(words, n_jobs=n_jobs)
    assert found.tolist() == first_equal_rows(words[:40_000], words)


COUNTERS = np.arange(1 << 15, dtype=np.uint64)[:, None]
STRUCTURED = {
    "counters": COUNTERS,
    "high counters": COUNTERS << np.uint64(49),
    "a shared prefix": np.pad(COUNTERS, ((0, 0), (3, 0)), constant_values=12345),
    "single bits": plain_pack(np.eye(2048, dtype=np.uint8)),
    "one row repeated": np.zeros_like(COUNTERS),
}


@pytest.mark.parametrize("name", STRUCTURED)
def test_structured_keys_fill_few_buckets_to_the_brim(monkeypatch, name):
    words = STRUCTURED[name]
    for seed in range(10):
        monkeypatch.setattr(index_module, "_reused_matrix", partial(BitMatrix.drawn, code_bits=64, seed=seed))
        slots = HashIndex(words, 64 * words.shape[1])._table.buckets.view(np.uint32)
        assert slots.all(axis=1).mean() < 0.04  # random keys fill 0.008


def test_an_index_takes_at_most_24_bytes_a_row_beyond_its_keys():
    words = np.arange(800_000, dtype=np.uint64).reshape(-1, 4)
    HashIndex(words, 256)
    tracemalloc.start()
    HashIndex(words, 256)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= words.nbytes + 24 * len(words)


def test_an_index_owns_its_keys_and_pickles():
    words = repeated_rows(100, 70)
    queries, index = words.copy(), HashIndex(words, 70)
    words[:] = 0
    with pytest.raises(ValueError, match="read-only"):
        index.words[0] = 0
    for same in (index, pickle.loads(pickle.dumps(index)), HashIndex(index.words, index.n_bits)):
        assert_array_equal(same.words, queries)
        assert same.lookup(queries).tolist() == first_equal_rows(queries, queries)
        assert (len(same), same.lookup(queries[0]), same.lookup([0, 0])) == (100, 0, -1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: HashIndex([[1]], 65), "must be 2 uint64"),
        (lambda: HashIndex([[1, 2]], 65).lookup([[1]]), "must be 2 uint64"),
        (lambda: HashIndex([[1]], 8).lookup([[1]], n_jobs=0), "n_jobs"),
        (lambda: unique_rows([1, 2, 3]), r"reshape\(-1, 1\)"),
        (lambda: unique_rows(np.broadcast_to(np.uint64(0), (2**31, 1))), "the limit is 2,147,483,647"),
        (lambda: HashIndex(np.zeros((0, 2**21), np.uint64), 2**27), "too large"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call()
