"""A hash table of row numbers, in buckets of one cache line that are searched with one vector comparison.

A slot holds 1 + a row's number in its low bits and a tag from the row's code in the rest, or 0 if it is free. A full
bucket overflows into the next. A matching tag only nominates a row: the keys themselves decide.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .jit import fused, kernel
from .loading import prefetch
from .packing import Source
from .row_jobs import row_job
from .simd import INT32, INT64, broadcast
from .words import address_of, low_bits, lowest_set_bit, on_integers, read, read_word, write

SLOTS = 16
_BUCKET_BYTES = 4 * SLOTS
_BUCKET_LEAD, _KEY_LEAD = 48, 24  # rows by which prefetches run ahead
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio


@on_integers(3, types.UniTuple(types.intp, 2))
def _home(builder: ir.IRBuilder, code: ir.Value, buckets: ir.Value, row_mask: ir.Value) -> ir.Value:
    """A code's bucket, as a byte offset, and its tag."""
    # Counters fill a subspace, and so do their codes: without a nonlinear step they could crowd into a few buckets.
    for _ in range(2):
        code = builder.mul(builder.xor(code, builder.lshr(code, INT64(32))), INT64(_ODD_MULTIPLIER))
    bucket = builder.lshr(builder.mul(builder.lshr(code, INT64(32)), buckets), INT64(32))
    pair = builder.insert_value(ir.ArrayType(INT64, 2)(None), builder.mul(bucket, INT64(_BUCKET_BYTES)), 0)
    return builder.insert_value(pair, builder.and_(code, builder.xor(row_mask, INT64(0xFFFFFFFF))), 1)


@on_integers(3)
def _slots_below(builder: ir.IRBuilder, bucket: ir.Value, base: ir.Value, span: ir.Value) -> ir.Value:
    """A bit for each slot that holds at least `base` and less than `base + span`."""
    slots = read(builder, bucket, ir.VectorType(INT32, SLOTS))
    bases, spans = (broadcast(builder, builder.trunc(value, INT32), SLOTS) for value in (base, span))
    flags = builder.icmp_unsigned("<", builder.sub(slots, bases), spans)
    return builder.zext(builder.bitcast(flags, ir.IntType(SLOTS)), INT64)


@on_integers(1)
def _read_slot(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return builder.zext(read(builder, address, INT32), INT64)


@on_integers(2, types.void)
def _write_slot(builder: ir.IRBuilder, address: ir.Value, entry: ir.Value) -> None:
    write(builder, address, builder.trunc(entry, INT32))


@fused
def _search(
    table: np.ndarray, row_mask: int, keys: Source, queries: Source, codes: np.ndarray, i: int, stop: int
) -> tuple[int, int, int]:
    """The row equal to query i or −1, then the free slot and the tag that it would take."""
    slots, buckets = address_of(table), table.shape[0]
    if i + _BUCKET_LEAD < stop:
        prefetch(slots + _home(codes[i + _BUCKET_LEAD], buckets, row_mask)[0])
        offset, tag = _home(codes[i + _KEY_LEAD], buckets, row_mask)
        nominees = _slots_below(slots + offset, tag + 1, row_mask)
        row = _read_slot(slots + offset + 4 * (lowest_set_bit(nominees) % SLOTS)) - tag - 1
        upcoming = keys[0] + (row if nominees else 0) * keys[2]
        prefetch(upcoming)
        prefetch(upcoming + keys[2] - 1)

    last_word = (keys[5] - 1) >> 6
    query, wanted = queries[0] + i * queries[2], low_bits(keys[5] - 64 * last_word)
    offset, tag = _home(codes[i], buckets, row_mask)
    while True:
        nominees = _slots_below(slots + offset, tag + 1, row_mask)
        while nominees:
            row = _read_slot(slots + offset + 4 * lowest_set_bit(nominees)) - tag - 1
            key, w = keys[0] + row * keys[2], 0
            while w < last_word and read_word(key + w * keys[3]) == read_word(query + w * queries[3]):
                w += 1
            if w == last_word and not (read_word(key + w * keys[3]) ^ read_word(query + w * queries[3])) & wanted:
                return row, 0, 0
            nominees &= nominees - 1
        free = _slots_below(slots + offset, 0, 1)
        if free:
            return -1, slots + offset + 4 * lowest_set_bit(free), tag
        offset = offset + _BUCKET_BYTES if offset + _BUCKET_BYTES < table.nbytes else 0


@kernel
def insert_rows(table: np.ndarray, row_mask: int, keys: Source, codes: np.ndarray, start: int, stop: int) -> None:
    """Enter the rows that are new, and replace each row's code with the first row equal to it."""
    for i in range(start, stop):
        row, free, tag = _search(table, row_mask, keys, keys, codes, i, stop)
        if row < 0:
            _write_slot(free, tag + i + 1)
            row = i
        codes[i] = row


@row_job
def find_rows(start: int, stop: int, arguments: Any) -> bool:
    """Replace each query's code with the first row equal to it, or −1."""
    table, row_mask, keys, queries, codes = arguments
    for i in range(start, stop):
        codes[i] = _search(table, row_mask, keys, queries, codes, i, stop)[0]
    return False


@kernel
def number_rows(first_equal: np.ndarray, firsts: np.ndarray) -> int:
    """List the rows that are their own first, replace each entry with its position in that list, and count them."""
    count = 0
    for i in range(first_equal.size):
        first = first_equal[i]
        firsts[count], first_equal[i] = i, count
        first_equal[i] = first_equal[first]
        count += first == i
    return count
