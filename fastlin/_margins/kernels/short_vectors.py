"""Arithmetic on whole rows of a matrix whose width is a multiple of LANES. They may be far shorter than a strip."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ..._kernels.simd import DOUBLE, FUSABLE, INT32, INT64, LANES, broadcast, shuffle, vector_pointer


def _across(context: Any, builder: ir.IRBuilder, array_type: Any, array: ir.Value) -> Any:
    """A loop over the vectors of a row."""
    width = builder.extract_value(context.make_array(array_type)(context, builder, array).shape, 1)
    return cgutils.for_range_slice(builder, INT64(0), width, INT64(LANES))


@intrinsic
def dot(typing: Any, matrix: Any, i: Any, j: Any) -> Any:
    """matrix[i] @ matrix[j]"""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        array, *rows = arguments
        running = cgutils.alloca_once_value(builder, ir.VectorType(DOUBLE, LANES)(None))
        with _across(context, builder, matrix, array) as (at, _):
            pair = (
                builder.load(vector_pointer(context, builder, matrix, array, [r, at], LANES), align=8) for r in rows
            )
            builder.store(
                builder.fadd(builder.load(running), builder.fmul(*pair, flags=FUSABLE), flags=FUSABLE), running
            )
        sums = builder.load(running)
        while half := sums.type.count // 2:
            sums = builder.fadd(*(shuffle(builder, sums, sums, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(sums, INT32(0))

    return types.float64(matrix, types.intp, types.intp), lower


@intrinsic
def blend(typing: Any, matrix: Any, out: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """matrix[out] = a * matrix[i] + b * matrix[j]"""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array, target, *terms = arguments
        with _across(context, builder, matrix, array) as (at, _):
            products = (
                builder.fmul(
                    broadcast(builder, factor, LANES),
                    builder.load(vector_pointer(context, builder, matrix, array, [row, at], LANES), align=8),
                    flags=FUSABLE,
                )
                for factor, row in (terms[:2], terms[2:])
            )
            pointer = vector_pointer(context, builder, matrix, array, [target, at], LANES)
            builder.store(builder.fadd(*products, flags=FUSABLE), pointer, align=8)

    return types.void(matrix, types.intp, types.float64, types.intp, types.float64, types.intp), lower


@intrinsic
def copy_row(typing: Any, target: Any, i: Any, source: Any, j: Any) -> Any:
    """target[i] = source[j]"""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        out, out_row, array, row = arguments
        with _across(context, builder, target, out) as (at, _):
            values = builder.load(vector_pointer(context, builder, source, array, [row, at], LANES), align=8)
            builder.store(values, vector_pointer(context, builder, target, out, [out_row, at], LANES), align=8)

    return types.void(target, types.intp, source, types.intp), lower
