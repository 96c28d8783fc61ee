"""A hash table of row numbers, in buckets of one cache line that are searched with one vector comparison.

A slot holds 1 + a row's number in its low bits and a tag from the row's code in the rest, or 0 if it is free. A full
bucket overflows into the next. A matching tag only nominates a row: the keys themselves decide.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ..._kernels.jit import inlined, kernel
from ..._kernels.loading import prefetch
from ..._kernels.simd import INT32, INT64, broadcast
from ..._kernels.tasks import task_loop
from ..._kernels.words import (
    BYTE,
    address_of,
    low_bits,
    lowest_set_bit,
    on_integers,
    read,
    read_word,
    stack_buffer,
    write,
    write_word,
)
from .packing import Source, Span, rows_of

SLOTS = 16
_BUCKET_BYTES = 4 * SLOTS
_BATCH = 128  # rows
_LEAD = 64  # rows by which the prefetches of buckets run ahead
_LOW_HALF = 0xFFFFFFFF
_ODD_MULTIPLIER = 0x9E3779B97F4A7C15  # 2⁶⁴ over the golden ratio
_likely_hits, _others = stack_buffer(2 * _BATCH), stack_buffer(_BATCH)


@on_integers(3)
def _place(builder: ir.IRBuilder, code: ir.Value, buckets: ir.Value, row_mask: ir.Value) -> ir.Value:
    """A code's bucket in the high half of a word, and its tag in the low half."""
    # Counters fill a subspace, and so do their codes: without a nonlinear step they could crowd into a few buckets.
    for _ in range(2):
        code = builder.mul(builder.xor(code, builder.lshr(code, INT64(32))), INT64(_ODD_MULTIPLIER))
    bucket = builder.and_(builder.mul(builder.lshr(code, INT64(32)), buckets), INT64(~_LOW_HALF))
    return builder.or_(bucket, builder.and_(code, builder.xor(row_mask, INT64(_LOW_HALF))))


@on_integers(3)
def _slots_within(builder: ir.IRBuilder, bucket: ir.Value, base: ir.Value, span: ir.Value) -> ir.Value:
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


@on_integers(2)
def _lines_differ(builder: ir.IRBuilder, first: ir.Value, second: ir.Value) -> ir.Value:
    flags = builder.icmp_signed("!=", *(read(builder, at, ir.VectorType(INT64, 8)) for at in (first, second)))
    return builder.zext(builder.bitcast(flags, BYTE), INT64)


@inlined
def _home(table: np.ndarray, places: int, i: int) -> tuple[int, int]:
    """The address of row i's bucket, and the entry that row 0 would have with row i's tag."""
    place = read_word(places + 8 * i)
    return address_of(table) + _BUCKET_BYTES * (place >> 32), (place & _LOW_HALF) + 1


@inlined
def _are_equal(keys: Source, row: int, queries: Source, i: int) -> bool:
    key, query, n_bits = keys[0] + row * keys[2], queries[0] + i * queries[2], keys[5]
    while n_bits > 512 and keys[3] == 8 and queries[3] == 8 and not _lines_differ(key, query):
        key, query, n_bits = key + 64, query + 64, n_bits - 512
    while n_bits > 64 and read_word(key) == read_word(query):
        key, query, n_bits = key + keys[3], query + queries[3], n_bits - 64
    return (read_word(key) ^ read_word(query)) & low_bits(n_bits) == 0


@inlined
def _find(table: np.ndarray, row_mask: int, keys: Source, queries: Source, places: int, i: int, inserts: bool) -> int:
    bucket, base = _home(table, places, i)
    while True:
        nominees = _slots_within(bucket, base, row_mask)
        while nominees:
            row = _read_slot(bucket + 4 * lowest_set_bit(nominees)) - base
            if _are_equal(keys, row, queries, i):
                return row
            nominees &= nominees - 1
        free = _slots_within(bucket, 0, 1)
        if free and inserts:
            _write_slot(bucket + 4 * lowest_set_bit(free), base + i)
            return i
        if free:
            return -1
        bucket += _BUCKET_BYTES
        if bucket == address_of(table) + table.nbytes:
            bucket = address_of(table)


@task_loop
def find_rows(span: Span, block: int, shared: Any) -> None:
    """Replace each query's code with the first key equal to it, or −1.

    With `inserts`, the queries are the keys, one thread takes them in order, and those not found are entered.
    """
    table, row_mask, keys, queries, codes, inserts = shared
    (start, stop), places = rows_of(span, block), address_of(codes)
    for i in range(start, stop):
        write_word(places + 8 * i, _place(read_word(places + 8 * i), table.shape[0], row_mask))
    # Sorting a batch by its likely outcome, without a branch, makes the branches that follow predictable. Equal rows
    # fare alike at each step, so they stay in order.
    likely, others = _likely_hits(), _others()
    for first in range(start, stop, _BATCH):
        likely_end, others_end = likely, others
        for i in range(first, min(first + _BATCH, stop)):
            prefetch(_home(table, places, min(i + _LEAD, stop - 1))[0])
            bucket, base = _home(table, places, i)
            nominees = _slots_within(bucket, base, row_mask)
            is_likely = -nominees >> 63  # all ones, or 0
            row = _read_slot(bucket + 4 * (lowest_set_bit(nominees) & SLOTS - 1)) - base & is_likely
            prefetch(keys[0] + row * keys[2])
            prefetch(keys[0] + row * keys[2] + keys[2] - 1)
            write_word(likely_end, i)
            write_word(likely_end + 8, row)
            write_word(others_end, i)
            likely_end += 16 & is_likely
            others_end += 8 & ~is_likely
        for at in range(likely, likely_end, 16):
            i, row = read_word(at), read_word(at + 8)
            if _are_equal(keys, row, queries, i):
                write_word(places + 8 * i, row)
            else:
                write_word(others_end, i)
                others_end += 8
        for at in range(others, others_end, 8):
            i = read_word(at)
            write_word(places + 8 * i, _find(table, row_mask, keys, queries, places, i, inserts))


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
