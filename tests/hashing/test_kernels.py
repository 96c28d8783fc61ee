"""The product and the packing against plain NumPy. `test_processors.py` runs this file again for other processors."""

import ctypes
import itertools
import mmap
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastlin import GF2Hash, HashIndex, pack_bits, unpack_bits

from .plain import LAYOUTS, SIZES, first_equal_rows, plain_codes, plain_pack, random_bits


def assert_every_form_is_right(hasher, X, store=np.asarray):
    expected = plain_codes(hasher.matrix, X)
    with_rubbish = np.pad(X, ((0, 0), (0, -X.shape[1] % 8)), constant_values=1)
    assert_array_equal(pack_bits(store(X)), plain_pack(X), strict=True)
    assert_array_equal(hasher.hash_bits(store(X)), expected, strict=True)
    assert_array_equal(hasher.hash_words(store(plain_pack(X, padding=1))), expected, strict=True)
    for order in ("big", "little"):
        assert_array_equal(hasher.hash_bytes(store(np.packbits(with_rubbish, 1, order)), order), expected, strict=True)


@pytest.mark.parametrize(("n", "p"), list(itertools.product(SIZES, SIZES)))
def test_words_bits_and_bytes_give_the_matrix_product(n, p):
    A = random_bits(p, n, seed=1)
    hasher = GF2Hash.from_matrix(A)
    assert_array_equal(hasher.matrix, A, strict=True)
    assert_array_equal(unpack_bits(hasher.hash_bits(np.eye(n)), p), A.T)
    for m in (0, 1, 2, 17, 100):
        assert_every_form_is_right(hasher, random_bits(m, n))
    x, y = np.split(plain_pack(random_bits(60, n)), 2)
    assert_array_equal(hasher.hash_words(x ^ y), hasher.hash_words(x) ^ hasher.hash_words(y))


@pytest.mark.parametrize(("n", "p"), list(itertools.product(SIZES, SIZES)))
def test_galois_agrees(n, p):
    field = pytest.importorskip("galois").GF2
    field.compile("python-calculate")
    hasher, X = GF2Hash(n, p, seed=2), random_bits(3, n)
    assert_array_equal(unpack_bits(hasher.hash_bits(X), p), np.asarray(field(X) @ field(hasher.matrix.T)))


@pytest.mark.parametrize(("n", "parity"), [(300, 0), (301, 1)])
def test_all_ones_give_the_parity_of_n(n, parity):
    assert GF2Hash.from_matrix(np.ones((1, n))).hash_bits(np.ones((2, n))).tolist() == [[parity]] * 2


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("m", "n", "p"), [(9000, 64, 20), (4200, 166, 70), (70, 8300, 65), (1, 200, 64)])
def test_every_layout_gives_the_same_codes(layout, m, n, p):
    assert_every_form_is_right(GF2Hash(n, p, seed=0), random_bits(m, n), LAYOUTS[layout])


def test_a_matrix_too_large_for_byte_tables():
    assert_every_form_is_right(GF2Hash(70_000, 3, seed=0), random_bits(3, 70_000))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "i4", "i8", "u8", "f2", "f4", "f8", ">f8", ">i2", "g", "O"])
def test_bits_may_have_any_real_dtype(dtype, order):
    hasher, X = GF2Hash(150, 64, seed=0), random_bits(140, 150)
    stored = np.where(X, 1.0, -0.0).astype(dtype, order)
    assert_array_equal(hasher.hash_bits(stored), plain_codes(hasher.matrix, X))
    assert_array_equal(hasher.hash_bits(stored[5]), plain_codes(hasher.matrix, X)[5])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("value", [2, -1, 256, 0.5, np.nan, -1.0, np.int8(-128), np.uint8(3), np.float32(1e-40)])
@pytest.mark.parametrize(("row", "column"), [(0, 0), (70, 64), (139, 149)])
def test_a_value_that_is_not_a_bit_is_named(value, order, row, column):
    hasher, X = GF2Hash(150, 64, seed=0), random_bits(140, 150).astype(type(value), order)
    X[row, column] = value
    for call in (pack_bits, hasher.hash_bits):
        with pytest.raises(ValueError, match=f"only 0 and 1, but row {row}, column {column} is"):
            call(X)
        with pytest.raises(ValueError, match=f"column {column} is"):
            call(X[row])


def test_seeded_random_shapes():
    rng = np.random.default_rng(0)
    for seed, (m, n, p) in enumerate(np.exp(rng.uniform(0, [7, 7.5, 6], (60, 3))).astype(int).tolist()):
        assert_every_form_is_right(GF2Hash(n, p, seed), random_bits(m, n, seed), rng.choice(list(LAYOUTS.values())))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("n", SIZES)
def test_the_index_agrees_with_a_dict(layout, n):
    rows = random_bits(900, n)[np.random.default_rng(0).integers(0, 900, 2000)]
    keys, queries = rows[:700], rows[500:]
    index = HashIndex(LAYOUTS[layout](plain_pack(keys, padding=1)), n)
    for padding in (0, 1):
        assert index.lookup(LAYOUTS[layout](plain_pack(queries, padding))).tolist() == first_equal_rows(keys, queries)


def before_a_locked_page(array):
    size = array.nbytes + -array.nbytes % mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + size), mmap.PAGESIZE, 0) == 0
    placed = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    placed[:] = array
    return placed


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize(("m", "n"), [(2, 7), (16, 64), (33, 65), (4096, 64), (4101, 9), (1360, 166), (32, 8200)])
def test_nothing_past_the_end_of_the_input_is_read(m, n):
    for store in (
        before_a_locked_page,
        lambda a: before_a_locked_page(a.T).T,
        lambda a: before_a_locked_page(a[::-1])[::-1],
    ):
        assert_every_form_is_right(GF2Hash(n, 64, seed=0), random_bits(m, n), store)
