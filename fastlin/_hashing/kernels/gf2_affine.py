"""Ax over GF(2) with the GFNI instruction that multiplies bytes by 8 × 8 bit matrices.

Eight rows are transposed so that each 64-bit lane of a slice holds one byte position of all eight. Each lane meets its
own block of A, once for each byte of the code, and the lanes are added up at the end.
"""

from functools import reduce

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..._kernels.jit import CPU_FEATURES, inlined
from ..._kernels.loading import prefetch, transpose
from ..._kernels.simd import INT64, LANES, call_llvm, shuffle
from ..._kernels.words import BYTE, address_of, on_integers, read, read_word, stack_buffer, write, write_word

HAS_GFNI = {"+gfni", "+avx512bw" if LANES == 8 else "+avx2"} <= CPU_FEATURES
MAX_WIDTH = 128  # words of a row in one call

_GROUPS = LANES // 4  # of eight rows, which share each load of a block. Their sums must fit in the registers
_ROWS = 8 * _GROUPS
_SLICE = ir.VectorType(INT64, 8)
_LEAD = 4096  # bytes by which prefetches run ahead
_slices, _codes = stack_buffer(_ROWS * MAX_WIDTH), stack_buffer(_ROWS)


def block_entries(matrix_bytes: int) -> int:
    """For each word of x and word of the code."""
    return 64


def affine_blocks(rows: np.ndarray, entries: int) -> np.ndarray:
    """A's packed rows as blocks[code word, input word, code byte, input byte], each with its rows reversed."""
    octets = rows.view(np.uint8).reshape(len(rows) // 64, 8, 8, -1, 8)
    blocks = np.ascontiguousarray(octets[:, :, ::-1].transpose(0, 3, 1, 4, 2))
    return blocks.view(np.int64).reshape(len(blocks), -1, entries)


def _join(builder: ir.IRBuilder, parts: list[ir.Value]) -> ir.Value:
    return reduce(lambda low, high: shuffle(builder, low, high, range(8)), parts)


def _transpose_bytes(builder: ir.IRBuilder, words: ir.Value) -> ir.Value:
    octets = builder.bitcast(words, ir.VectorType(BYTE, 64))
    return builder.bitcast(shuffle(builder, octets, octets, [at % 8 * 8 + at // 8 for at in range(64)]), _SLICE)


def _affine(builder: ir.IRBuilder, data: ir.Value, blocks: ir.Value) -> ir.Value:
    name, register, parts = f"llvm.x86.vgf2p8affineqb.{64 * LANES}", ir.VectorType(BYTE, 8 * LANES), []
    for at in range(0, 8, LANES):
        pair = [builder.bitcast(shuffle(builder, v, v, range(at, at + LANES)), register) for v in (data, blocks)]
        parts.append(builder.bitcast(call_llvm(builder, name, register, *pair, BYTE(0)), ir.VectorType(INT64, LANES)))
    return _join(builder, parts)


def _add_lanes(builder: ir.IRBuilder, sums: list[ir.Value]) -> ir.Value:
    """Lane k of the result is the XOR of the lanes of sums[k]."""
    for size in (1, 2, 4):
        lower = [8 + lane - size if lane & size else lane for lane in range(8)]
        picks = lower, [lane + size for lane in lower]
        pairs = zip(sums[::2], sums[1::2], strict=True)
        sums = [builder.xor(*(shuffle(builder, *pair, lanes) for lanes in picks)) for pair in pairs]
    return sums[0]


@on_integers(3, types.void)
def _slice_rows(builder: ir.IRBuilder, at: ir.Value, stride: ir.Value, out: ir.Value) -> None:
    """Make a slice of each of LANES words of eight rows."""
    starts = [builder.add(at, builder.mul(stride, INT64(row))) for row in range(8)]
    rows = [read(builder, start, ir.VectorType(INT64, LANES)) for start in starts]
    squares = [transpose(builder, rows[first : first + LANES]) for first in range(0, 8, LANES)]
    for word, parts in enumerate(zip(*squares, strict=True)):
        write(builder, out, _transpose_bytes(builder, _join(builder, list(parts))), 64 * _GROUPS * word)


@on_integers(2, types.void)
def _slice_adjacent_words(builder: ir.IRBuilder, at: ir.Value, out: ir.Value) -> None:
    write(builder, out, _transpose_bytes(builder, read(builder, at, _SLICE)))


@on_integers(4, types.void)
def _multiply(builder: ir.IRBuilder, slices: ir.Value, width: ir.Value, blocks: ir.Value, out: ir.Value) -> None:
    """Write one word of the code of each sliced row."""
    sums = [[cgutils.alloca_once_value(builder, _SLICE(None)) for _ in range(8)] for _ in range(_GROUPS)]
    with cgutils.for_range(builder, width) as word:
        data_at = builder.add(slices, builder.mul(word.index, INT64(64 * _GROUPS)))
        blocks_at = builder.add(blocks, builder.mul(word.index, INT64(64 * 8)))
        data = [read(builder, data_at, _SLICE, 64 * group) for group in range(_GROUPS)]
        for code_byte, totals in enumerate(zip(*sums, strict=True)):
            block = read(builder, blocks_at, _SLICE, 64 * code_byte)
            for octets, total in zip(data, totals, strict=True):
                builder.store(builder.xor(builder.load(total), _affine(builder, octets, block)), total)
    for group, group_sums in enumerate(sums):
        code_bytes = _add_lanes(builder, [builder.load(total) for total in group_sums])
        write(builder, out, _transpose_bytes(builder, code_bytes), 64 * group)


@inlined
def multiply_by_blocks(
    at: int, stride: int, count: int, first_word: int, width: int, blocks: np.ndarray, out: int
) -> None:
    """Set the codes at `out` to the product with these words of the rows, or add it where `first_word` is not 0.

    It reads on to a multiple of 16 rows and of 8 words.
    """
    slices, codes, code_words = _slices(), _codes(), blocks.shape[0]
    lead = stride * max(_ROWS, _LEAD // max(abs(stride), 1))
    for i in range(0, count, _ROWS):
        for group in range(_GROUPS):
            rows = at + (i + 8 * group) * stride
            if stride == 8 and width == 1:
                _slice_adjacent_words(rows, slices + 64 * group)
                continue
            for w in range(0, width, LANES):
                for row in range(8):
                    prefetch(rows + lead + row * stride + 8 * w)
                _slice_rows(rows + 8 * w, stride, slices + 64 * (_GROUPS * w + group))
        in_place = code_words == 1 and first_word == 0 and i + _ROWS <= count
        for c in range(code_words):
            target = out + 8 * (i * code_words + c)
            own_blocks = address_of(blocks) + 8 * 64 * (c * blocks.shape[1] + first_word)
            _multiply(slices, width, own_blocks, target if in_place else codes)
            for row in range(0 if in_place else min(_ROWS, count - i)):
                write_word(target, read_word(codes + 8 * row) ^ (read_word(target) if first_word else 0))
                target += 8 * code_words
