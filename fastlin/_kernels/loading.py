"""Copy rows of X into a tile: centred float64 values, with column j of X in tile[j].

X arrives as a table with the address, byte stride and dtype of each column. One compiled loader therefore
serves every order, stride and dtype, and frames whose columns lie apart. For CSR the dtype is COMPRESSED, and the
other three fields are the addresses of its arrays.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .jit import helper, inlined, kernel
from .simd import DOUBLE, INT32, INT64, LANES, STRIP, broadcast, call_llvm, shuffle, splat, store, vector_pointer

DTYPES = tuple(np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1"))
ADDRESS, STRIDE, DTYPE, ITEMSIZE = range(4)  # the fields of the table
COMPRESSED = -1

_LINE = 64  # bytes in a cache line
_LEAD = 4096  # bytes by which prefetches run ahead of a row-major read
_BYTES = ir.IntType(8).as_pointer()


@kernel
def describe_columns(
    address: int, row_stride: int, column_stride: int, code: int, size: int, table: np.ndarray
) -> None:
    """Fill in the table of a matrix."""
    for j in range(table.shape[0]):
        table[j, ADDRESS], table[j, STRIDE] = address + j * column_stride, row_stride
        table[j, DTYPE], table[j, ITEMSIZE] = code, size


def _element(dtype: np.dtype) -> tuple[ir.Type, str]:
    bits = 8 * dtype.itemsize
    if dtype.kind == "f":
        return (DOUBLE if bits == 64 else ir.FloatType()), f"f{bits}"
    return ir.IntType(bits), f"i{bits}"


def _widen(builder: ir.IRBuilder, raw: ir.Value, dtype: np.dtype) -> ir.Value:
    convert = {"f": builder.fpext, "i": builder.sitofp, "u": builder.uitofp}[dtype.kind]
    return convert(raw, ir.VectorType(DOUBLE, raw.type.count))


def _read(builder: ir.IRBuilder, address: ir.Value, dtype: np.dtype, count: int) -> ir.Value:
    pointer = builder.inttoptr(address, ir.VectorType(_element(dtype)[0], count).as_pointer())
    return _widen(builder, builder.load(pointer, align=1), dtype)


def _read_masked(builder: ir.IRBuilder, address: ir.Value, dtype: np.dtype, mask: ir.Value) -> ir.Value:
    element, suffix = _element(dtype)
    vector = ir.VectorType(element, LANES)
    pointer = builder.inttoptr(address, vector.as_pointer())
    name = f"llvm.masked.load.v{LANES}{suffix}.p0"
    return _widen(builder, call_llvm(builder, name, vector, pointer, INT32(1), mask, vector(None)), dtype)


def _for_dtype(builder: ir.IRBuilder, code: ir.Value, emit: Callable[[np.dtype], None]) -> None:
    """Branch on the dtype, and emit one copy of the code for each."""
    done = builder.append_basic_block()
    switch = builder.switch(code, done)
    for position, dtype in enumerate(DTYPES):
        case = builder.append_basic_block()
        switch.add_case(INT64(position), case)
        builder.position_at_end(case)
        emit(dtype)
        builder.branch(done)
    builder.position_at_end(done)


def transpose(builder: ir.IRBuilder, vectors: list[ir.Value]) -> list[ir.Value]:
    """Transpose LANES vectors, by swapping off-diagonal blocks of size 1, 2, 4."""
    vectors = list(vectors)
    for size in (1 << power for power in range(LANES.bit_length() - 1)):
        lower = [LANES + lane - size if lane & size else lane for lane in range(LANES)]
        upper = [lane + size for lane in lower]
        for first in (at for at in range(LANES) if not at & size):
            pair = vectors[first], vectors[first + size]
            vectors[first], vectors[first + size] = (shuffle(builder, *pair, p) for p in (lower, upper))
    return vectors


def _copier(count: int) -> Any:
    @intrinsic
    def copy(typing: Any, tile: Any, column: Any, at: Any, address: Any, code: Any, centre: Any) -> Any:
        """tile[column, at : at + count] = the adjacent values at `address`, less `centre`."""

        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            array, row, start, source, dtype_code, shift = arguments
            target = vector_pointer(context, builder, tile, array, [row, start], count)
            shifts = broadcast(builder, shift, count)

            def emit(dtype: np.dtype) -> None:
                builder.store(builder.fsub(_read(builder, source, dtype, count), shifts), target, align=8)

            _for_dtype(builder, dtype_code, emit)

        return types.void(tile, *[types.intp] * 4, centre), lower

    return copy


_copy_value, _copy_strip = _copier(1), _copier(STRIP)


@intrinsic
def _copy_square(
    typing: Any, tile: Any, column: Any, at: Any, addresses: Any, offset: Any, code: Any, centre: Any, d: Any
) -> Any:
    """Transpose LANES rows, each at its address plus `offset`, into tile[column : column + LANES, at:]."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array, first, start, starts, skip, dtype_code, centres, width = arguments
        lanes = ir.VectorType(INT64, LANES)(list(range(LANES)))
        mask = builder.icmp_signed("<", lanes, broadcast(builder, builder.sub(width, first), LANES))
        shifts = builder.load(vector_pointer(context, builder, centre, centres, [first], LANES), align=8)
        sources = [builder.add(address, skip) for address in cgutils.unpack_tuple(builder, starts)]
        rows = [cgutils.alloca_once(builder, shifts.type) for _ in sources]

        def emit(dtype: np.dtype) -> None:
            for source, row in zip(sources, rows, strict=True):
                builder.store(_read_masked(builder, source, dtype, mask), row)

        _for_dtype(builder, dtype_code, emit)
        columns = transpose(builder, [builder.fsub(builder.load(row), shifts) for row in rows])
        for lane, values in enumerate(columns):
            index = [builder.add(first, INT64(lane)), start]
            builder.store(values, vector_pointer(context, builder, tile, array, index, LANES), align=8)

    return types.void(tile, types.intp, types.intp, addresses, types.intp, types.intp, centre, types.intp), lower


@intrinsic
def _row_addresses(typing: Any, base: Any, stride: Any, rows: Any, first: Any, last: Any) -> Any:
    """Where LANES rows begin, from position `first` of `rows` (or of X, if that is empty) up to `last`."""
    result = types.UniTuple(types.intp, LANES)

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        origin, step, array, start, end = arguments
        view = context.make_array(rows)(context, builder, array)
        slots = [cgutils.alloca_once(builder, INT64) for _ in range(LANES)]
        for lane, slot in enumerate(slots):
            builder.store(call_llvm(builder, "llvm.smin.i64", INT64, builder.add(start, INT64(lane)), end), slot)
        with builder.if_then(builder.icmp_signed(">", view.nitems, INT64(0))):
            for slot in slots:
                builder.store(builder.load(builder.gep(view.data, [builder.load(slot)])), slot)
        addresses = [builder.add(origin, builder.mul(builder.load(slot), step)) for slot in slots]
        return context.make_tuple(builder, result, addresses)

    return result(types.intp, types.intp, rows, types.intp, types.intp), lower


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start moving a cache line into the cache. Any address is allowed."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], _BYTES)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(3), INT32(1))

    return types.void(types.intp), lower


def _reader(kind: Any) -> Any:
    @intrinsic
    def read(typing: Any, address: Any, index: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            first = builder.inttoptr(arguments[0], context.get_value_type(kind).as_pointer())
            return builder.load(builder.gep(first, [arguments[1]]))

        return kind(types.intp, types.intp), lower

    return read


_start_at, _place_at, _value_at = _reader(types.intp), _reader(types.uint32), _reader(types.float64)


@inlined
def _load_compressed(source: Any, start: int, count: int, tile: np.ndarray) -> None:
    table, centre, rows, _ = source
    starts, places, values = table[0, ADDRESS], table[0, STRIDE], table[0, ITEMSIZE]
    for j in range(table.shape[0]):
        for i in range(0, count, STRIP):
            store(tile, j, i, splat(0.0 - centre[j]))
    for i in range(np.uint64(count)):
        row = rows[start + np.intp(i)] if rows.size else start + np.intp(i)
        for k in range(_start_at(starts, row), _start_at(starts, row + 1)):
            tile[_place_at(places, k), i] += _value_at(values, k)


@helper
def load_tile(source: Any, start: int, count: int, tile: np.ndarray, ahead: np.ndarray) -> None:
    """Load `count` rows from position `start`. Whatever follows them in the tile stays finite.

    `source` is (table, centre, rows, row_major). `rows` picks the rows of X, or is empty for all of them.
    `centre` and `tile` have room for a whole number of LANES columns.

    Memory would idle while the tile is worked on, so that work prefetches part of what comes next:
    ahead[k, j] + i * ahead[2, j], as it meets the strip at i of column j for the first (k = 0) or second time.
    """
    table, centre, rows, row_major = source
    d = table.shape[0]
    if table[0, DTYPE] == COMPRESSED:
        _load_compressed(source, start, count, tile)
        return
    if row_major:
        base, stride, code, size = table[0, ADDRESS], table[0, STRIDE], table[0, DTYPE], table[0, ITEMSIZE]
        lead = base + start * stride + STRIP * stride // 2 + _LEAD
        for i in range(0, count, LANES):
            addresses = _row_addresses(base, stride, rows, start + i, start + count - 1)
            upcoming = _row_addresses(base, stride, rows, start + i + LANES, rows.size - 1)
            for j in range(0, d, LANES):
                if rows.size:
                    for address in upcoming:
                        prefetch(address + j * size)
                else:
                    half = lead + (i - i % STRIP // 2) * stride + j * LANES * size // 2
                    for line in range(LANES * LANES // 16):
                        prefetch(half + line * _LINE)
                _copy_square(tile, j, i, addresses, j * size, code, centre, d)
        for j in range(d * (rows.size == 0)):
            ahead[0, j] = lead + STRIP * (2 * stride + j * size) // 4
            ahead[1, j] = lead + STRIP * (3 * stride + j * size) // 4
            ahead[2, j] = stride
        return
    for j in range(d):
        base, stride, code, shift = table[j, ADDRESS], table[j, STRIDE], table[j, DTYPE], centre[j]
        whole = count - count % STRIP if stride == table[j, ITEMSIZE] and rows.size == 0 else 0
        later = min(j + 2, d - 1)
        for i in range(0, whole, STRIP):
            for line in range(STRIP // 8):
                prefetch(table[later, ADDRESS] + (start + i) * table[later, STRIDE] + line * _LINE)
            _copy_strip(tile, j, i, base + (start + i) * stride, code, shift)
        for i in range(whole, count):
            row = rows[start + i] if rows.size else start + i
            _copy_value(tile, j, i, base + row * stride, code, shift)
        if whole:
            ahead[0, j] = base + (start + count) * stride
            ahead[1, j] = ahead[0, j] + count * stride // 4
            ahead[2, j] = stride // 4
