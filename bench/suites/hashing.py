"""Hashing over GF(2), the index and unique_rows."""

import ctypes
import ctypes.util
import os
import subprocess
import sys
import weakref
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fastlin

from .. import datasets
from ..case import Adapter, Case

Call = Callable[[], Any]
MILLION = 1_000_000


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
        # The struct fills 64 bytes and ends with a pointer: to the words, or before 2020's end to each row's address.
        last = ctypes.c_void_p.from_address(ctypes.addressof(fields) + 56).value
        first_row = ctypes.c_void_p.from_address(last).value or last
        memory = (ctypes.c_uint64 * (rows * fields.rowstride)).from_address(first_row)
        self.words = np.frombuffer(memory, np.uint64).reshape(rows, -1)[:, : fields.width]

    @classmethod
    def of(cls, words: np.ndarray, columns: int) -> "Mzd":
        matrix = cls(len(words), columns)
        matrix.words[:] = words
        return matrix


def m4ri(problem: Product, function: str = "mzd_mul_m4rm") -> Call:
    """XAᵀ, with the input in M4RI's form and the output allocated beforehand."""
    words, hasher = problem
    X, transposed = Mzd.of(words, hasher.n_bits), Mzd.of(fastlin.pack_bits(hasher.matrix.T), hasher.code_bits)
    codes = Mzd(len(words), hasher.code_bits)

    def multiply() -> Mzd:
        getattr(_m4ri(), function)(codes, X, transposed, 0)
        return codes

    return multiply
