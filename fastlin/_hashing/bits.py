"""Rows of 0 and 1, to and from rows of uint64 words. Bit j of a row is bit j % 64 of its word j // 64."""

import numpy as np
from numpy.typing import ArrayLike

from .._runtime.blocks import row_chunks
from .checks import BYTE, WORD, as_bits, as_packed, refuse_other_values, whole_number, word_count
from .kernels.packing import pack_rows
from .rows import describe, new_rows, run_job

_UNPACKED_WORDS = 1 << 12  # at once, so that their bits stay in the cache


def pack_bits(X: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
    """Pack m rows of n bits into uint64 words of shape (m, ⌈n/64⌉), with padding bits 0. A vector gives a vector."""
    return packed(as_bits(X, "X", None), "X", n_jobs)


def unpack_bits(words: ArrayLike, n_bits: int) -> np.ndarray:
    """The first `n_bits` bits of each row of words, as uint8 values 0 and 1. A vector gives a vector."""
    n_bits = whole_number(n_bits, "n_bits", 1)
    given = as_packed(words, "words", WORD, n_bits)
    table = np.atleast_2d(given)
    bits = new_rows(len(table), n_bits, BYTE)
    for run in row_chunks(len(table), table.shape[1], _UNPACKED_WORDS):
        bits[run] = np.unpackbits(np.ascontiguousarray(table[run]).view(BYTE), axis=1, count=n_bits, bitorder="little")
    return bits if given.ndim == 2 else bits[0]


def packed(bits: np.ndarray, name: str, n_jobs: int | None) -> np.ndarray:
    """`pack_bits` of an array that `as_bits` has checked."""
    table = np.atleast_2d(bits)
    m, n_bits = table.shape
    words, faulty = new_rows(m, word_count(n_bits), WORD), np.zeros(1, bool)
    run_job(pack_rows, table, n_bits * table.itemsize, n_jobs, describe(table, n_bits, is_packed=False), words, faulty)
    if faulty:
        refuse_other_values(table, name)
    return words if bits.ndim == 2 else words[0]


def clean_copy(words: np.ndarray, n_bits: int, n_jobs: int | None) -> np.ndarray:
    """A row-major copy of a table of words, with padding bits 0."""
    copy, faulty = new_rows(len(words), words.shape[1], WORD), np.zeros(1, bool)
    run_job(pack_rows, words, 2 * words.shape[1] * words.itemsize, n_jobs, describe(words, n_bits), copy, faulty)
    return copy
