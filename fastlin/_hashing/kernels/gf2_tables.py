"""Ax over GF(2) on any processor: each byte of x picks the sum of its columns of A from a table."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir

from ..._kernels.jit import inlined
from ..._kernels.loading import prefetch
from ..._kernels.simd import INT64
from ..._kernels.words import address_of, on_integers, read, read_word, write_word

_BYTE_TABLES, _HALF_BYTE_TABLES = 8 * 256, 16 * 16
_MOST_BYTES = 1 << 24  # past this, tables for half a byte: twice the look-ups in an eighth of the room


def table_entries(matrix_bytes: int) -> int:
    """For each word of x and word of the code."""
    return _BYTE_TABLES if 32 * matrix_bytes <= _MOST_BYTES else _HALF_BYTE_TABLES


def column_sums(rows: np.ndarray, entries: int) -> np.ndarray:
    """A's packed rows as tables[code word, input word, (piece of that word, its value)]."""
    piece_bits = 8 if entries == _BYTE_TABLES else 4
    tables = np.zeros((len(rows) // 64, rows.shape[1] * 64 // piece_bits, 1 << piece_bits), np.int64)
    for table, band in zip(tables, rows.view(np.uint8).reshape(len(tables), 64, -1), strict=True):
        transposed = np.ascontiguousarray(np.unpackbits(band, axis=1, bitorder="little").T)
        columns = np.packbits(transposed, bitorder="little").view(np.int64).reshape(-1, piece_bits)
        for bit in range(piece_bits):
            np.bitwise_xor(table[:, : 1 << bit], columns[:, bit, None], out=table[:, 1 << bit : 2 << bit])
    return tables.reshape(len(tables), rows.shape[1], -1)


def _look_up(piece_bits: int) -> Any:
    @on_integers(2)
    def product(builder: ir.IRBuilder, word: ir.Value, tables: ir.Value) -> ir.Value:
        entries = []
        for piece in range(64 // piece_bits):
            value = builder.and_(builder.lshr(word, INT64(piece * piece_bits)), INT64((1 << piece_bits) - 1))
            entry = builder.add(tables, builder.mul(value, INT64(8)))
            entries.append(read(builder, entry, INT64, 8 * piece << piece_bits))
        return reduce(builder.xor, entries)

    return product


_by_bytes, _by_half_bytes = _look_up(8), _look_up(4)


@inlined
def multiply_by_tables(
    at: int, stride: int, count: int, first_word: int, width: int, tables: np.ndarray, out: int
) -> None:
    """Set the codes at `out` to the product with these words of the rows, or add it where `first_word` is not 0."""
    code_words, words, entries = tables.shape
    for i in range(0 if first_word else count * code_words):
        write_word(out + 8 * i, 0)
    # One word of every row at a time, so that its tables stay in the first-level cache.
    for w in range(width):
        for c in range(code_words):
            table = address_of(tables) + 8 * entries * (c * words + first_word + w)
            here, target, upcoming = at + 8 * w, out + 8 * c, at + count * (stride + 8 * w)
            for i in range(count):
                prefetch(upcoming + 8 * i)
                word = read_word(here)
                term = _by_bytes(word, table) if entries == _BYTE_TABLES else _by_half_bytes(word, table)
                write_word(target, read_word(target) ^ term)
                here += stride
                target += 8 * code_words
