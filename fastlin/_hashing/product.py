"""A bit matrix A, held packed, and its products Ax mod 2."""

import hashlib
import itertools

import numpy as np

from .._runtime.blocks import row_chunks
from .._runtime.memory import aligned_zeros, require_memory
from .checks import BYTE, WORD, refuse_other_values, word_count
from .kernels.gf2 import count_entries, hash_rows, hash_vector, make_tables
from .rows import bit_patterns, describe, new_rows, run_job

MAX_ENTRIES = 1 << 32  # of A, with both sides rounded up to whole words: 512 MiB packed

_SMALLER = "Use fewer bits."
_REVERSED = np.packbits(np.unpackbits(np.arange(256, dtype=BYTE)), bitorder="little")  # each byte, bit for bit


def check_size(n_bits: int, code_bits: int) -> None:
    if 64 * word_count(n_bits) * 64 * word_count(code_bits) > MAX_ENTRIES:
        raise ValueError(
            f"A matrix of {code_bits:,} × {n_bits:,} bits is too large: with both sides rounded up to multiples of "
            f"64, it may have {MAX_ENTRIES:,} entries."
        )


class BitMatrix:
    """`rows` holds A as words, with padding bits 0."""

    def __init__(self, rows: np.ndarray, n_bits: int) -> None:
        self.rows, self.n_bits = rows, n_bits
        self._tables: dict[str, np.ndarray] = {}

    def __reduce__(self) -> tuple[type, tuple[np.ndarray, int]]:
        return BitMatrix, (self.rows, self.n_bits)  # tables suit only the processor that they were made for

    @classmethod
    def drawn(cls, n_bits: int, code_bits: int, seed: int) -> "BitMatrix":
        """Coin tosses from SHAKE-128, whose output a standard fixes. NumPy's generators may change theirs."""
        check_size(n_bits, code_bits)
        require_memory(16 * code_bits * word_count(n_bits), "Drawing the matrix", _SMALLER)
        stream = hashlib.shake_128(f"fastlin gf2 {seed:x}".encode()).digest(8 * code_bits * word_count(n_bits))
        rows = np.frombuffer(stream, "<u8").astype(WORD).reshape(code_bits, -1)
        rows[:, -1] &= WORD.type((1 << 64 - -n_bits % 64) - 1)
        return cls(rows, n_bits)

    def _make_tables(self, bitorder: str) -> np.ndarray:
        code_words, words = word_count(len(self.rows)), self.rows.shape[1]
        entries = count_entries(8 * 64 * code_words * words)
        require_memory(8 * code_words * words * entries, "Making the matrix's tables", _SMALLER)
        tables = aligned_zeros(code_words * words, entries, np.int64).reshape(code_words, words, entries)
        for band, run in itertools.product(row_chunks(64 * code_words, words), row_chunks(words, 64)):
            part = np.zeros((band.stop - band.start, run.stop - run.start), WORD)
            part[: len(self.rows) - band.start] = self.rows[band, run]
            if bitorder == "big":  # reversing A's bytes once spares reversing those of every x
                part = _REVERSED[part.view(BYTE)].view(WORD)
            tables[band.start // 64 : band.stop // 64, run] = make_tables(part, entries)
        self._tables[bitorder] = tables
        return tables

    def times(self, x: np.ndarray, n_jobs: int | None, is_packed: bool = True, bitorder: str = "little") -> np.ndarray:
        """The packed product with a checked vector, or with each row of a checked table."""
        tables = self._tables.get(bitorder)
        if tables is None:
            tables = self._make_tables(bitorder)
        code_words = len(tables)
        codes = np.empty(code_words, WORD) if x.ndim == 1 else new_rows(len(x), code_words, WORD)
        if codes.size == code_words and n_jobs is None:
            one, sign = (0, 0) if is_packed else bit_patterns(x.dtype)
            faulty = hash_vector(x.tobytes(), x.itemsize, one, sign, tables, codes)
        else:
            table, row_bytes = np.atleast_2d(x), x.shape[-1] * x.itemsize
            source = describe(table, 8 * row_bytes if is_packed else self.n_bits, is_packed)
            row_work = row_bytes + code_words * (32 + self.n_bits // 8)
            faulty = np.zeros(1, bool)
            run_job(hash_rows, table, row_work, n_jobs, source, tables, codes.reshape(-1), faulty)
        if faulty:
            refuse_other_values(x, "X")
        return codes
