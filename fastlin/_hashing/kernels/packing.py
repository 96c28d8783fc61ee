"""Read rows of bits, in any layout, as packed words.

A source is the tuple (address, end, row_stride, item_stride, item_size, n_bits, one, sign). Nothing at or past `end` is
read. Where `one` is 0 the items are packed already, as bytes or words. Otherwise each item is a bit: `one` is the
pattern of 1 in its dtype, and `sign` that of −0. Comparing patterns makes one kernel serve every dtype and byte order.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..._kernels.jit import helper, inlined
from ..._kernels.loading import prefetch
from ..._kernels.simd import INT64, broadcast, call_llvm, shuffle
from ..._kernels.tasks import task_loop
from ..._kernels.words import (
    BYTE,
    address_of,
    low_bits,
    on_integers,
    read,
    read_byte,
    read_word,
    stack_buffer,
    write,
    write_word,
)

Source = tuple[int, int, int, int, int, int, int, int]
Span = tuple[int, int]  # the rows in a block, and in all

COLUMN_RUN = 2048  # rows of one column that are read together, where columns are contiguous
PACKED_RUN = 512  # the same for words and bytes
_LEAD = 2048  # bytes by which prefetches run ahead along a row
_PAIR = types.UniTuple(types.intp, 2)
_squares = stack_buffer(COLUMN_RUN)


def _bit_reader(count: int) -> Any:
    @on_integers(4, _PAIR)
    def read_bits(builder: ir.IRBuilder, address: ir.Value, size: ir.Value, one: ir.Value, sign: ir.Value) -> ir.Value:
        """Of `count` adjacent items, a bit each: which are 1, and which are not 0."""
        results = [cgutils.alloca_once_value(builder, INT64(0)) for _ in range(2)]
        for item_size in (1, 2, 4, 8):
            with builder.if_then(builder.icmp_signed("==", size, INT64(item_size))):
                item = ir.IntType(8 * item_size)
                items = read(builder, address, ir.VectorType(item, count))
                ones, magnitude = (broadcast(builder, builder.trunc(v, item), count) for v in (one, builder.not_(sign)))
                is_one = builder.icmp_signed("==", items, ones)
                is_set = builder.icmp_signed("!=", builder.and_(items, magnitude), items.type(None))
                for flags, result in zip((is_one, is_set), results, strict=True):
                    builder.store(builder.zext(builder.bitcast(flags, ir.IntType(count)), INT64), result)
        return cgutils.pack_array(builder, [builder.load(result) for result in results])

    return read_bits


_read_bit, _read_64_bits = _bit_reader(1), _bit_reader(64)


@on_integers(1, types.void)
def _transpose_square(builder: ir.IRBuilder, address: ir.Value) -> None:
    """Transpose 64 × 64 bits in place, by swapping off-diagonal blocks of size 1, 2, 4 and so on."""
    square = read(builder, address, ir.VectorType(INT64, 64))
    half = ir.VectorType(INT64, 32)
    for size in (1, 2, 4, 8, 16, 32):
        firsts = [row for row in range(64) if not row & size]
        seconds = [row + size for row in firsts]
        upper, lower = (shuffle(builder, square, square, rows) for rows in (firsts, seconds))
        shift, mask = half([size] * 32), half([sum(1 << bit for bit in firsts)] * 32)
        change = builder.and_(builder.xor(builder.lshr(upper, shift), lower), mask)
        swapped = builder.xor(upper, builder.shl(change, shift)), builder.xor(lower, change)
        square = shuffle(builder, *swapped, [(firsts + seconds).index(row) for row in range(64)])
    write(builder, address, square)


@helper
def _pack_run(source: Source, at: int, step: int, count: int, out: int, out_step: int) -> int:
    """Pack `count` items that lie `step` apart. The result is 0 if all of them are bits."""
    _, end, _, _, size, _, one, sign = source
    faults = 0
    for first in range(0, count, 64):
        if step == size and at + 64 * size <= end:
            prefetch(at + _LEAD)
            ones, nonzero = _read_64_bits(at, size, one, sign)
        else:
            ones = nonzero = 0
            for j in range(min(64, count - first)):
                is_one, is_set = _read_bit(at + j * step, size, one, sign)
                ones |= is_one << j
                nonzero |= is_set << j
        wanted = low_bits(count - first)
        faults |= (ones ^ nonzero) & wanted
        write_word(out, ones & wanted)
        at += 64 * step
        out += out_step
    return faults


@inlined
def _pack_columns(source: Source, at: int, count: int, bits: int, out: int, out_stride: int) -> int:
    """Pack down the columns, then transpose."""
    row_stride, item_stride = source[2], source[3]
    squares, faults = _squares(), 0
    for first_row in range(0, count, COLUMN_RUN):
        rows = min(COLUMN_RUN, count - first_row)
        for first in range(0, bits, 64):
            for j in range(min(64, bits - first)):
                column = at + first_row * row_stride + (first + j) * item_stride
                for ahead in range(0, min(rows * row_stride, _LEAD), 64):
                    prefetch(column + 2 * item_stride + ahead)
                faults |= _pack_run(source, column, row_stride, rows, squares + 8 * j, 8 * 64)
            for i in range(0, rows, 64):
                _transpose_square(squares + 8 * i)
            target, wanted = out + first_row * out_stride + first // 8, low_bits(bits - first)
            for i in range(rows):
                write_word(target + i * out_stride, read_word(squares + 8 * i) & wanted)
    return faults


@on_integers(4, types.void)
def _join_bytes(builder: ir.IRBuilder, at: ir.Value, step: ir.Value, last: ir.Value, out: ir.Value) -> None:
    """Make 64 rows' words of eight columns of bytes. Column `last` stands in for those after it."""
    parts = []
    for column in range(8):
        place = builder.mul(step, call_llvm(builder, "llvm.smin.i64", INT64, INT64(column), last))
        parts.append(read(builder, builder.add(at, place), ir.VectorType(BYTE, 64)))
    for size in (8, 16, 32):
        parts = [builder.bitcast(part, ir.VectorType(ir.IntType(size), 64)) for part in parts]
        turns = [row + 64 * side for row in range(64) for side in (0, 1)]
        parts = [shuffle(builder, *pair, turns) for pair in zip(parts[::2], parts[1::2], strict=True)]
    write(builder, out, parts[0])


@inlined
def _copy_columns(source: Source, at: int, count: int, bits: int, out: int, out_stride: int) -> None:
    """Copy a multiple of 64 packed rows down their contiguous columns."""
    item_stride, size = source[3], source[4]
    for first_row in range(0, count, PACKED_RUN):
        rows = min(PACKED_RUN, count - first_row)
        for w in range((bits + 63) >> 6):
            column, left = at + first_row * size + w * item_stride * (8 // size), bits - 64 * w
            words, target, wanted = column, out + first_row * out_stride + 8 * w, low_bits(left)
            for i in range(0, rows, 64):
                for line in range(8):
                    prefetch(column + (i + PACKED_RUN) * size + line * (item_stride if size == 1 else 64))
                if size == 1:
                    words = _squares()
                    _join_bytes(column + i, item_stride, (left - 1) >> 3, words + 8 * i)
            for i in range(rows):
                write_word(target + i * out_stride, read_word(words + 8 * i) & wanted)


@inlined
def _copy_packed(source: Source, at: int, count: int, bits: int, out: int, out_stride: int) -> None:
    _, end, row_stride, item_stride, size, _, _, _ = source
    word_step = item_stride * (8 // size)
    whole_words = size == 8 or item_stride == 1
    for i in range(count):
        for w in range((bits + 63) >> 6):
            here, left = at + i * row_stride + w * word_step, bits - 64 * w
            word = 0
            if whole_words and here + 8 <= end:
                word = read_word(here)
            else:
                for j in range(min(8, (left + 7) >> 3)):
                    word |= read_byte(here + j * item_stride) << 8 * j
            write_word(out + i * out_stride + 8 * w, word & low_bits(left))


@inlined
def is_column_major(source: Source) -> bool:
    return abs(source[2]) < abs(source[3])


@helper
def load_words(source: Source, start: int, count: int, first_word: int, width: int, out: int) -> bool:
    """Write `width` words of `count` rows side by side, with padding bits 0. Say whether an item was not a bit."""
    address, _, row_stride, item_stride, size, n_bits, one, _ = source
    at = address + start * row_stride + first_word * item_stride * (64 if one else 8 // size)
    bits, faults = min(64 * width, n_bits - 64 * first_word), 0
    if not one:
        done = count & -64 if row_stride == size else 0
        _copy_columns(source, at, done, bits, out, 8 * width)
        _copy_packed(source, at + done * row_stride, count - done, bits, out + 8 * width * done, 8 * width)
    elif is_column_major(source) and count >= 8:
        faults = _pack_columns(source, at, count, bits, out, 8 * width)
    else:
        for i in range(count):
            faults |= _pack_run(source, at + i * row_stride, item_stride, bits, out + 8 * width * i, 8)
    return faults != 0


@inlined
def rows_of(span: Span, block: int) -> tuple[int, int]:
    return block * span[0], min((block + 1) * span[0], span[1])


@task_loop
def pack_rows(span: Span, block: int, shared: Any) -> None:
    source, words, faulty = shared
    (start, stop), width = rows_of(span, block), words.shape[1]
    if load_words(source, start, stop - start, 0, width, address_of(words) + 8 * width * start):
        faulty[0] = True
