"""h(x) = Ax mod 2, for a p × n matrix A of fair coin tosses.

For x ≠ 0 each bit of Ax is a fair toss of its own. So x lands on any code with probability 2⁻ᵖ and, as
h(x) ⊕ h(y) = h(x ⊕ y), two distinct vectors collide with that probability.
"""

import math
import secrets
from fractions import Fraction
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .bits import clean_copy, packed, unpack_bits
from .checks import BYTE, WORD, as_bits, as_packed, require_table, whole_number
from .index import as_keys, unique_rows
from .product import BitMatrix, check_size

MAX_DRAWS = 100  # at the default code length, all of them fail with probability at most 2⁻¹⁰⁰


def code_bits_needed(m: int, failure_probability: float = 0.5) -> int:
    """The least p ≥ 1 with m(m − 1)/2 · 2⁻ᵖ ≤ `failure_probability`, which bounds the chance of any collision."""
    m = whole_number(m, "m", 0)
    if not isinstance(failure_probability, Real) or not 0 < float(failure_probability) <= 1:
        raise ValueError(f"failure_probability must be above 0 and at most 1, not {failure_probability!r}.")
    codes = math.ceil(math.comb(m, 2) / Fraction(float(failure_probability)))
    return (max(codes, 2) - 1).bit_length()


def _seed_or_fresh(seed: int | None) -> int:
    return secrets.randbits(128) if seed is None else whole_number(seed, "seed", 0)


class GF2Hash:
    """A random linear map from `n_bits` bits to `code_bits` bits. It is no cryptographic hash.

    A given `seed` gives the same matrix everywhere, and None a fresh one. The codes of m rows are uint64 words of shape
    (m, ⌈code_bits/64⌉), laid out as `pack_bits` does it. One vector gives one vector of words.
    """

    def __init__(self, n_bits: int, code_bits: int, seed: int | None = None) -> None:
        sizes = whole_number(n_bits, "n_bits", 1), whole_number(code_bits, "code_bits", 1)
        self._matrix = BitMatrix.drawn(*sizes, _seed_or_fresh(seed))

    @classmethod
    def from_matrix(cls, A: ArrayLike) -> Self:
        """The hash with this p × n matrix of 0 and 1."""
        bits = require_table(as_bits(A, "A", None), "A")
        if not len(bits):
            raise ValueError("A must have at least one row.")
        check_size(bits.shape[1], len(bits))
        hasher = cls.__new__(cls)
        hasher._matrix = BitMatrix(packed(bits, "A", None), bits.shape[1])
        return hasher

    @classmethod
    def collision_free(
        cls,
        words: ArrayLike,
        n_bits: int,
        code_bits: int | None = None,
        seed: int | None = None,
        *,
        n_jobs: int | None = None,
    ) -> Self:
        """A hash that gives the distinct rows of `words` distinct codes. Raises ValueError after 100 failed draws.

        `code_bits` is by default `code_bits_needed` of the number of distinct rows. The draws use seed, seed + 1, ….
        """
        n_bits, seed = whole_number(n_bits, "n_bits", 1), _seed_or_fresh(seed)
        keys = clean_copy(as_keys(words, n_bits), n_bits, n_jobs)
        m = len(unique_rows(keys, n_jobs=n_jobs)[0])
        enough = code_bits_needed(m)
        code_bits = enough if code_bits is None else whole_number(code_bits, "code_bits", 1)
        advice = f"Use more bits: with code_bits={enough}, at least every second draw succeeds."
        if code_bits < max(m - 1, 0).bit_length():
            raise ValueError(f"{m:,} distinct rows cannot have distinct codes of {code_bits} bit(s). {advice}")
        for draw in range(MAX_DRAWS):
            hasher = cls(n_bits, code_bits, seed + draw)
            if len(unique_rows(hasher.hash_words(keys, n_jobs=n_jobs), n_jobs=n_jobs)[0]) == m:
                return hasher
        raise ValueError(
            f"None of {MAX_DRAWS} draws gave the {m:,} distinct rows distinct codes of {code_bits} bit(s). {advice}"
        )

    @property
    def n_bits(self) -> int:
        return self._matrix.n_bits

    @property
    def code_bits(self) -> int:
        return len(self._matrix.rows)

    @property
    def matrix(self) -> np.ndarray:
        """A copy of A, as uint8 values 0 and 1 of shape (code_bits, n_bits)."""
        return unpack_bits(self._matrix.rows, self.n_bits)

    def hash_words(self, words: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
        """The codes of rows as `pack_bits` writes them. Padding bits are ignored."""
        return self._matrix.times(as_packed(words, "words", WORD, self._matrix.n_bits), n_jobs)

    def hash_bits(self, X: ArrayLike, *, n_jobs: int | None = None) -> np.ndarray:
        """The codes of rows of 0 and 1, in any real dtype."""
        return self._matrix.times(as_bits(X, "X", self.n_bits), n_jobs, is_packed=False)

    def hash_bytes(self, B: ArrayLike, bitorder: str = "big", *, n_jobs: int | None = None) -> np.ndarray:
        """The codes of rows as `np.packbits(X, axis=1, bitorder=bitorder)` writes them. Padding bits are ignored."""
        if bitorder not in ("big", "little"):
            raise ValueError(f"bitorder must be 'big' or 'little', not {bitorder!r}.")
        return self._matrix.times(as_packed(B, "B", BYTE, self.n_bits), n_jobs, bitorder=bitorder)

    def __repr__(self) -> str:
        return f"<GF2Hash from {self.n_bits:,} bits to {self.code_bits:,}>"
