"""Exact look-up and de-duplication of packed rows. Codes say where to look, and the rows themselves decide."""

import secrets
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._runtime.blocks import paged_in
from .._runtime.memory import aligned_zeros, require_memory
from .bits import clean_copy
from .checks import WORD, as_packed, require_table, whole_number
from .kernels.buckets import SLOTS, find_rows, number_rows
from .product import BitMatrix
from .rows import describe, run_job

MAX_ROWS = (1 << 31) - 1  # a slot has 32 bits

_ROWS_PER_BUCKET = SLOTS // 2  # about one bucket in 300 overflows
_BYTES_PER_ROW = 24  # its share of a bucket, its code and its position
_MOST_REUSED_BITS = 1 << 14  # the tables of a wider matrix are too large to keep
_SEARCH_WORK = 256  # a search takes about as long as reading this many bytes


def as_keys(words: ArrayLike, n_bits: int | None) -> np.ndarray:
    keys = require_table(as_packed(words, "words", WORD, n_bits), "words")
    if len(keys) > MAX_ROWS:
        raise ValueError(f"words has {len(keys):,} rows, and the limit is {MAX_ROWS:,}.")
    return keys


def _secret_matrix(n_bits: int) -> BitMatrix:
    """No answer depends on the matrix, so it can be one that no data was chosen to defeat."""
    return BitMatrix.drawn(n_bits, 64, secrets.randbits(128))


_reused_matrix = lru_cache(maxsize=4)(_secret_matrix)  # drawing one takes as long as searching thousands of rows


class _RowTable:
    """The first of each distinct row of `keys`, which must not change while the table is in use."""

    def __init__(self, keys: np.ndarray, n_bits: int) -> None:
        require_memory(_BYTES_PER_ROW * len(keys), "A table of these rows", "Use fewer rows.")
        self.keys, self.source = keys, describe(keys, n_bits)
        self.matrix = _reused_matrix(n_bits) if n_bits <= _MOST_REUSED_BITS else _secret_matrix(n_bits)
        self.buckets = paged_in(aligned_zeros(1 + len(keys) // _ROWS_PER_BUCKET, SLOTS // 2, np.int64))
        self.row_mask = (1 << len(keys).bit_length()) - 1

    def find(self, queries: np.ndarray, n_jobs: int | None, inserts: bool = False) -> np.ndarray:
        rows = self.matrix.times(queries, n_jobs).view(np.int64).reshape(-1)
        arguments = self.buckets, self.row_mask, self.source, describe(queries, self.matrix.n_bits), rows, inserts
        row_work = _SEARCH_WORK + 2 * queries.shape[1] * queries.itemsize
        run_job(find_rows, queries, row_work, 1 if inserts else n_jobs, *arguments)
        return rows

    def fill(self, n_jobs: int | None) -> np.ndarray:
        """Enter the keys, and return the first row equal to each."""
        return self.find(self.keys, n_jobs, inserts=True)


class HashIndex:
    """Finds rows of `n_bits` bits among `words`, exactly. It keeps its own copy of them, and ignores padding bits."""

    def __init__(self, words: ArrayLike, n_bits: int, *, n_jobs: int | None = None) -> None:
        n_bits = whole_number(n_bits, "n_bits", 1)
        keys = clean_copy(as_keys(words, n_bits), n_bits, n_jobs).view()  # a late helper thread must not see it frozen
        keys.flags.writeable = False
        self._table = _RowTable(keys, n_bits)
        self._table.fill(n_jobs)

    @property
    def words(self) -> np.ndarray:
        """The keys, read-only and with padding bits 0."""
        return self._table.keys.view()

    @property
    def n_bits(self) -> int:
        return self._table.matrix.n_bits

    def lookup(self, words: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
        """Each query's first equal row, or −1, as int64. One vector gives one number."""
        queries = as_packed(words, "words", WORD, self.n_bits)
        return self._table.find(queries, n_jobs) if queries.ndim == 2 else self._table.find(queries[None], n_jobs)[0]

    def __len__(self) -> int:
        return len(self._table.keys)

    def __repr__(self) -> str:
        return f"<HashIndex of {len(self):,} rows of {self.n_bits:,} bits>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.words, self.n_bits)


def unique_rows(words: ArrayLike, *, n_jobs: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct vector in order of appearance, and each row's position in that list.

    So `words[first][position]` is `words`. Every bit counts, padding included.
    """
    keys = as_keys(words, None)
    position = _RowTable(keys, 64 * keys.shape[1]).fill(n_jobs)
    first = np.empty_like(position)
    count = number_rows(position, first)
    return (first if count == len(first) else first[:count].copy()), position
