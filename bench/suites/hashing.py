"""Hashing over GF(2), the index and unique_rows."""

import ctypes
import ctypes.util
import multiprocessing
import os
import weakref
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

import fastlin

from .. import datasets
from ..case import Adapter, Case

Call = Callable[[], Any]
MILLION = 1_000_000
_CHECKED_ROWS = 64


class Product(NamedTuple):
    words: np.ndarray
    hasher: Any

    @property
    def bits(self) -> np.ndarray:
        return fastlin.unpack_bits(self.words, self.hasher.n_bits)


def random_words(m: int, n_bits: int) -> np.ndarray:
    words = np.random.default_rng(0).integers(0, 2**64, (m, -(-n_bits // 64)), dtype=np.uint64)
    words[:, -1] >>= np.uint64(-n_bits % 64)
    return words


def real_words(name: str, m: int, n_bits: int) -> np.ndarray:
    """A real set, repeated to m rows."""
    with np.load(datasets.data_path(name)) as arrays:
        words = fastlin.pack_bits(np.unpackbits(arrays["bits"], axis=1, count=n_bits))
    return np.resize(words, (m, words.shape[1]))


class _MzdFields(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("nrows", "ncols", "width", "rowstride")]


@cache
def _m4ri() -> ctypes.CDLL:
    if not (path := ctypes.util.find_library("m4ri")):
        raise ImportError("M4RI is not installed.")
    library = ctypes.CDLL(path)
    library.mzd_init.restype = ctypes.POINTER(_MzdFields)
    return library


class Mzd:
    """An M4RI matrix, whose rows are words in the same bit order as ours."""

    def __init__(self, rows: int, columns: int) -> None:
        self._as_parameter_ = _m4ri().mzd_init(rows, columns)
        weakref.finalize(self, _m4ri().mzd_free, self._as_parameter_)
        fields = self._as_parameter_.contents
        # The struct's 64 bytes end with a pointer to each row's address or, in later releases, to the zeroed words.
        last = ctypes.c_void_p.from_address(ctypes.addressof(fields) + 56).value
        first_row = ctypes.c_void_p.from_address(last).value or last
        memory = (ctypes.c_uint64 * (rows * fields.rowstride)).from_address(first_row)
        self.words = np.frombuffer(memory, np.uint64).reshape(rows, -1)[:, : fields.width]

    @classmethod
    def of(cls, words: np.ndarray, columns: int) -> "Mzd":
        matrix = cls(len(words), columns)
        matrix.words[:] = words
        return matrix


def m4ri(problem: Product) -> Call:
    """XAᵀ, with the input in M4RI's form and the output allocated beforehand. mzd_mul takes the same time."""
    words, hasher = problem
    X, transposed = Mzd.of(words, hasher.n_bits), Mzd.of(fastlin.pack_bits(hasher.matrix.T), hasher.code_bits)
    codes = Mzd(len(words), hasher.code_bits)

    def multiply() -> Mzd:
        _m4ri().mzd_mul_m4rm(codes, X, transposed, 0)
        return codes

    return multiply


def galois_product(problem: Product) -> Call:
    import galois

    X, transposed = problem.bits.view(galois.GF2), galois.GF2(problem.hasher.matrix.T)
    X[:2] @ transposed  # compiles
    return lambda: fastlin.pack_bits(X @ transposed)


def numpy_popcount(problem: Product) -> Call:
    """It leaves the code's bits unpacked."""
    A, x = fastlin.pack_bits(problem.hasher.matrix), problem.words[0]
    if x.size == 1:
        column = A[:, 0]
        return lambda: np.bitwise_count(column & x) & 1
    return lambda: np.bitwise_count(np.bitwise_xor.reduce(A & x, axis=1)) & 1


def hash_words(problem: Product) -> Call:
    return partial(problem.hasher.hash_words, problem.words)


def hash_vector(problem: Product) -> Call:
    return partial(problem.hasher.hash_words, problem.words[0])


def hash_bytes(problem: Product) -> Call:
    return partial(problem.hasher.hash_bytes, np.packbits(problem.bits, axis=1))


def hash_bits(problem: Product, dtype: type, order: Any) -> Call:
    return partial(problem.hasher.hash_bits, np.asarray(problem.bits, dtype, order))


def read_bits(problem: Product, dtype: type, order: Any) -> Call:
    """As integers, since the maximum of booleans stops at the first True."""
    X = np.asarray(problem.bits, dtype, order)
    return X.view(f"u{X.itemsize}").max


@cache
def _headline() -> Product:
    problem = Product(random_words(MILLION, 1024), fastlin.GF2Hash(1024, 64, seed=0))
    # A first call that loads the kernels would earn just a few timed rounds, all of them on fresh pages.
    hash_words(problem)()
    return problem


def _hash_headline() -> np.ndarray:
    return hash_words(_headline())()[:_CHECKED_ROWS]


def portable(problem: Product) -> Call:
    """Ours in a process that compiles for a generic processor. The time includes the messages to and from it."""
    worker = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with mock.patch.dict(os.environ, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=""):
        worker.submit(_hash_headline).result()
    return lambda: worker.submit(_hash_headline).result()


def wrong_codes(problem: Product, answer: Any) -> float:
    words, hasher = problem
    codes = np.atleast_2d(answer.words if isinstance(answer, Mzd) else answer)[:_CHECKED_ROWS]
    bits = codes if codes.dtype == np.uint8 else fastlin.unpack_bits(codes, hasher.code_bits)
    expected = fastlin.unpack_bits(words[: len(bits)], hasher.n_bits) @ hasher.matrix.T % 2
    return np.count_nonzero((bits != expected).any(axis=1))


class Search(NamedTuple):
    keys: np.ndarray
    queries: np.ndarray
    n_bits: int
    answers: np.ndarray


def _search() -> Search:
    keys, order = random_words(MILLION, 256), np.random.default_rng(1).permutation(MILLION)
    return Search(keys, keys[order], 256, order)


def _as_bytes(words: np.ndarray) -> list[bytes]:
    return words.view(f"V{words[0].nbytes}").ravel().tolist()


def index_search(problem: Search) -> Call:
    return lambda: fastlin.HashIndex(problem.keys, problem.n_bits).lookup(problem.queries)


def dict_search(problem: Search) -> Call:
    """The bytes are made beforehand, so Python even remembers their hashes from one call to the next."""
    keys, queries = _as_bytes(problem.keys)[::-1], _as_bytes(problem.queries)
    return lambda: list(map(dict(zip(keys, range(len(keys) - 1, -1, -1), strict=True)).get, queries))


def wrong_rows(problem: Search, answer: Any) -> float:
    return np.count_nonzero(problem.answers != answer)


def pandas_unique(words: np.ndarray) -> Call:
    """The positions alone. Factorising an Arrow column of bytes is quicker than grouping by the words."""
    import pyarrow as pa

    column = pa.FixedSizeBinaryArray.from_buffers(pa.binary(words[0].nbytes), len(words), [None, pa.py_buffer(words)])
    series = pd.Series(pd.arrays.ArrowExtensionArray(column))
    return lambda: series.factorize()[0]


def polars_window(words: np.ndarray) -> Call:
    """Each row's first equal row, but not its position. The quickest way tried for short keys."""
    import polars as pl

    frame = pl.DataFrame(words, orient="row")
    return partial(frame.with_row_index().select, pl.col("index").first().over(frame.columns))


def polars_bytes(words: np.ndarray) -> Call:
    """The first rows alone. The quickest way tried for long keys."""
    import polars as pl

    return partial(pl.DataFrame({"key": _as_bytes(words)}).select, pl.col("key").arg_unique())


def _product(words: Callable[[int, int], np.ndarray], m: int, n_bits: int, code_bits: int) -> Callable[[], Product]:
    return lambda: Product(words(m, n_bits), fastlin.GF2Hash(n_bits, code_bits, seed=0))


def _bits_case(m: int, dtype: type, order: str) -> Case:
    name = f"hash_bits, {m:,} x 1,024 {np.dtype(dtype)}, {order} order"
    ours, peer = (partial(adapter, dtype=dtype, order=order) for adapter in (hash_bits, read_bits))
    return Case(name, _product(random_words, m, 1024, 64), ours, {"X.max()": peer}, None, 1 / 1.5)


def _unique_case(name: str, words: Callable[[], np.ndarray]) -> Case:
    peers = {"pandas": pandas_unique, "polars over": polars_window, "polars arg_unique": polars_bytes}
    return Case(f"unique_rows, {name}", words, lambda keys: partial(fastlin.unique_rows, keys), peers, None, 3)


def _with_repeats() -> np.ndarray:
    return random_words(MILLION, 256)[np.random.default_rng(1).integers(0, 300_000, MILLION)]


def _counters() -> np.ndarray:
    return np.pad(np.arange(MILLION, dtype=np.uint64)[:, None], ((0, 0), (3, 0)))


_M4RI: dict[str, Adapter] = {"M4RI": m4ri}
_FINGERPRINTS = partial(real_words, "caco_fingerprints/caco_fp.npz")
_SETS = [
    ("", random_words, MILLION, 64),
    ("", random_words, MILLION, 166),
    ("MNIST, ", partial(real_words, "mnist5k_binary/mnist5k.npz"), 100_000, 784),
    ("fingerprints, ", _FINGERPRINTS, 20_000, 5401),
]

CASES = [
    Case("1,000,000 x 1,024 bits to 64", _headline, hash_words, _M4RI | {"galois": galois_product}, wrong_codes, 30),
    Case("the same, portable kernel", _headline, portable, _M4RI, wrong_codes, 8),
    Case("the same, hash_bytes", _headline, hash_bytes, _M4RI, wrong_codes, 30),
    *(
        Case(f"{label}{m:,} x {n:,} bits to {p}", _product(words, m, n, p), hash_words, _M4RI, wrong_codes, 5)
        for label, words, m, n in _SETS
        for p in (20, 64, 256)
    ),
    _bits_case(200_000, bool, "C"),
    _bits_case(100_000, bool, "F"),
    _bits_case(25_000, float, "C"),
    *(
        Case(
            f"one vector of {n:,} bits to 64",
            _product(random_words, 1, n, 64),
            hash_vector,
            {"NumPy": numpy_popcount},
            wrong_codes,
            1,
        )
        for n in (64, 1024)
    ),
    Case("build and look up 1,000,000 keys of 256 bits", _search, index_search, {"dict": dict_search}, wrong_rows, 10),
    _unique_case("1,000,000 distinct keys of 256 bits", partial(random_words, MILLION, 256)),
    _unique_case("the same, 71% repeats", _with_repeats),
    _unique_case("the same, counters", _counters),
    _unique_case("3,796 fingerprints of 5,401 bits", partial(_FINGERPRINTS, 3796, 5401)),
]
