import hashlib
import itertools
import json
import math
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from bench.datasets import data_path
from fastlin import GF2Hash, code_bits_needed, pack_bits, unpack_bits
from fastlin._runtime import blocks as tasks

from ..helpers import quick
from .plain import plain_codes, plain_pack, random_bits


def test_a_seed_fixes_the_matrix():
    A = GF2Hash(70, 2, seed=255).matrix
    assert plain_pack(A).tolist() == [[0x07646458A2531267, 0x24], [0xD89539367B08D5A5, 0x2F]]
    stream = np.frombuffer(hashlib.shake_128(b"fastlin gf2 ff").digest(32), np.uint8)
    assert_array_equal(A, np.unpackbits(stream, bitorder="little").reshape(2, 128)[:, :70])
    assert (GF2Hash(70, 2, seed=256).matrix != A).any()
    assert (GF2Hash(70, 2).matrix != GF2Hash(70, 2).matrix).any()


def test_the_published_toeplitz_vectors():
    published = json.loads(data_path("rss_toeplitz/vectors.json").read_text("utf-8"))
    key = np.unpackbits(np.frombuffer(bytes.fromhex(published["key_hex"]), np.uint8))
    assert len(published["vectors"]) == 16
    for vector in published["vectors"]:
        data = bytes.fromhex(vector["input_hex"])
        hasher = GF2Hash.from_matrix([key[i : i + 8 * len(data)] for i in reversed(range(32))])
        assert hasher.hash_bytes(data).tolist() == [int(vector["hash_hex"], 16)]


@pytest.mark.parametrize(("n", "p"), [(1, 1), (3, 2), (2, 4), (3, 3), (4, 2)])
def test_over_all_matrices_a_code_and_a_collision_have_probability_two_to_the_minus_p(n, p):
    X = np.array(list(itertools.product((0, 1), repeat=n)))
    matrices = np.reshape(list(itertools.product((0, 1), repeat=n * p)), (-1, p, n))
    codes = np.array([GF2Hash.from_matrix(A).hash_bits(X)[:, 0] for A in matrices])
    expected = len(matrices) // 2**p
    assert ((codes[:, 1:, None] == np.arange(2**p)).sum(axis=0) == expected).all()
    assert ((codes[:, :, None] == codes[:, None]).sum(axis=0)[~np.eye(len(X), dtype=bool)] == expected).all()


@pytest.mark.parametrize("X", [random_bits(128, 90), np.eye(100), np.unpackbits(np.arange(64, dtype="u1")[:, None], 1)])
def test_twice_log_m_bits_leave_no_collision_at_least_half_of_the_time(X):
    m, n = X.shape
    hashers = [GF2Hash(n, math.ceil(2 * math.log2(m)), seed) for seed in range(300)]
    assert 0.5 <= np.mean([np.unique(hasher.hash_bits(X)).size == m for hasher in hashers]) < 1


@quick
@given(st.integers(0, 10**30) | st.integers(0, 40), st.floats(0, 1, exclude_min=True) | st.just(0.5))
def test_code_bits_needed_is_the_least_that_meets_the_bound(m, probability):
    least = next(p for p in itertools.count(1) if Fraction(m * (m - 1), 2 ** (p + 1)) <= Fraction(probability))
    assert code_bits_needed(m, probability) == least


def test_collision_free_redraws_and_does_not_count_repeats_or_padding():
    X = random_bits(40, 70)
    words = np.vstack([plain_pack(X), plain_pack(X, padding=1)])
    assert GF2Hash.collision_free(words, 70, seed=0).code_bits == code_bits_needed(40)
    hashers = [GF2Hash.collision_free(words, 70, 9, seed) for seed in range(10)]
    assert all(np.unique(plain_codes(hasher.matrix, X)).size == 40 for hasher in hashers)
    assert any((hasher.matrix != GF2Hash(70, 9, seed).matrix).any() for seed, hasher in enumerate(hashers))
    assert [GF2Hash.collision_free(words[:m], 70).code_bits for m in (0, 1)] == [1, 1]


@pytest.mark.parametrize(("p", "message"), [(3, "None of 100 draws"), (2, "6 distinct rows cannot")])
def test_collision_free_gives_up_where_no_matrix_works(p, message):
    with pytest.raises(ValueError, match=message):
        GF2Hash.collision_free([[0], [1], [2], [4], [8], [15]], 4, p)


def test_threads_and_bursts_do_not_change_the_codes(monkeypatch):
    hasher, X = GF2Hash(200, 9, seed=0), random_bits(50_000, 200)
    expected = plain_codes(hasher.matrix, X)
    monkeypatch.setattr(tasks, "_BURST_WORK", 1 << 17)
    with ThreadPoolExecutor(4) as pool:
        for codes in pool.map(lambda n_jobs: hasher.hash_bits(X, n_jobs=n_jobs), [None, 1, 2, 5]):
            assert_array_equal(codes, expected)
    X[-2, 3] = 2
    with pytest.raises(ValueError, match="row 49998, column 3 is 2"):
        hasher.hash_bits(X, n_jobs=2)


@pytest.mark.parametrize("order", "CF")
def test_hashing_allocates_only_its_output(order):
    hasher, X = GF2Hash(256, 64, seed=0), np.ones((50_000, 256), bool, order)
    hasher.hash_bits(X)
    tracemalloc.start()
    codes = hasher.hash_bits(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < codes.nbytes + 50_000


def test_a_hash_pickles_without_its_tables_and_owns_its_matrix():
    A, X = random_bits(65, 1000), random_bits(5, 1000, seed=1)
    hasher, expected = GF2Hash.from_matrix(A), plain_codes(A, X)
    A[:], hasher.matrix[:] = 0, 0
    assert_array_equal(hasher.hash_bits(X), expected)
    pickled = pickle.dumps(hasher)
    assert len(pickled) < 9000
    assert_array_equal(pickle.loads(pickled).hash_bits(X), expected)


def test_lists_frames_signed_words_and_single_vectors():
    hasher, X = GF2Hash(100, 70, seed=0), random_bits(9, 100)
    words, expected = plain_pack(X), plain_codes(hasher.matrix, X)
    assert_array_equal(hasher.hash_words(words.tolist()), expected)
    assert_array_equal(hasher.hash_bits(pd.DataFrame(X).astype({0: "boolean", 1: float, 2: "Int8"})), expected)
    assert_array_equal(hasher.hash_words(words[0]), expected[0], strict=True)
    assert_array_equal(hasher.hash_words(words[0], n_jobs=2), expected[0], strict=True)
    assert_array_equal(unpack_bits(pack_bits(X[0]), 100), X[0], strict=True)
    assert_array_equal(unpack_bits(np.asfortranarray(plain_pack(X, padding=1)), 100), X, strict=True)
    assert unpack_bits(np.array([[5], [2]]), 3).tolist() == [[1, 0, 1], [0, 1, 0]]


HASH = GF2Hash(65, 8, seed=0)


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        (GF2Hash, (0, 8), "n_bits must be a whole number of at least 1"),
        (GF2Hash, (8, 2.0), "code_bits must be"),
        (GF2Hash, (8, 8, -1), "seed must be"),
        (GF2Hash, (10**9, 10**9), "too large"),
        (GF2Hash.from_matrix, ([0, 1],), "A must be a 2D array"),
        (GF2Hash.from_matrix, (np.ones((0, 3)),), "at least one row"),
        (GF2Hash.from_matrix, ([[0, 2]],), "A must hold only 0 and 1"),
        (HASH.hash_words, (np.ones((3, 1), np.uint64),), "must be 2 uint64"),
        (HASH.hash_words, (np.ones((3, 65), np.uint64),), "pack_bits makes words"),
        (HASH.hash_words, (np.ones((3, 2)),), "holds float64"),
        (HASH.hash_words, ([[1, 0.5]],), "whole numbers"),
        (HASH.hash_words, (-np.ones((3, 2), int),), "signed bit patterns"),
        (HASH.hash_words, (np.ones((1, 1, 2), np.uint64),), "a vector or a 2D array"),
        (HASH.hash_bytes, (b"12345678",), "must be 9 uint8"),
        (HASH.hash_bytes, ([256] * 9,), "from 0 to 255"),
        (HASH.hash_bytes, (bytes(9), "middle"), "bitorder"),
        (HASH.hash_bits, (np.ones((3, 64)),), "must have 65 bits"),
        (pack_bits, ([["0", "1"]],), "holds <U1"),
        (pack_bits, ([[1, pd.NA]],), "column 1 is <NA>"),
        (pack_bits, (np.ma.masked_equal([[0, 1]], 0),), "masked"),
        (pack_bits, (np.ones((3, 0)),), "at least one column"),
        (unpack_bits, ([[1]], 65), "must be 2 uint64"),
        (code_bits_needed, (-1,), "m must be"),
        (code_bits_needed, (5, 0), "failure_probability"),
        (code_bits_needed, (5, math.nan), "failure_probability"),
    ],
)
def test_bad_input_is_refused_by_name(call, arguments, message):
    with pytest.raises(ValueError, match=message):
        call(*arguments)


def test_sparse_bits_are_refused_with_the_remedy():
    with pytest.raises(TypeError, match="toarray"):
        pack_bits(sparse.eye_array(3))
