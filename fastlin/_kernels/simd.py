"""Strips: runs of float64 values that kernels treat as one number.

A strip fills four vector registers, so each operation gives the processor four independent instructions.
Arithmetic and comparisons work on strips, and broadcast scalars. Explicit vectors compile faster than loops
left to the auto-vectoriser, and fix the order of every sum.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import CPU_FEATURES

LANES = 8 if "+avx512f" in CPU_FEATURES else 4
STRIP = 4 * LANES

DOUBLE, INT32, INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
FUSABLE = ("contract",)

Strip = Any  # for annotations: strips exist only inside kernels
Emitter = Callable[..., ir.Value]


class _VectorType(types.Type):
    def __init__(self, name: str, element: ir.Type) -> None:
        self.vector = ir.VectorType(element, STRIP)
        super().__init__(name)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, numba_type.vector)


_STRIP = _VectorType("fastlin_strip", DOUBLE)
MASK = _VectorType("fastlin_mask", ir.IntType(1))


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, picks: Sequence[int]) -> ir.Value:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(INT32, len(picks)), list(picks)))


def broadcast(builder: ir.IRBuilder, scalar: ir.Value, count: int) -> ir.Value:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, INT32(0))
    return shuffle(builder, single, single, [0] * count)


def vector_pointer(
    context: Any, builder: ir.IRBuilder, array_type: Any, array: ir.Value, index: list[ir.Value], count: int
) -> ir.Value:
    """Point at `count` adjacent elements of an array, checked under NUMBA_BOUNDSCHECK."""
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        last = [*index[:-1], builder.add(index[-1], INT64(count - 1))]
        cgutils.get_item_pointer(context, builder, array_type, view, last, boundscheck=True)
    first = cgutils.get_item_pointer(context, builder, array_type, view, index)
    return builder.bitcast(first, ir.VectorType(DOUBLE, count).as_pointer())


def _lowering(emit: Emitter) -> Emitter:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        vectors = [
            value
            if isinstance(kind, _VectorType)
            else broadcast(builder, context.cast(builder, value, kind, types.float64), STRIP)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _define_operator(operation: Any, result: _VectorType, emit: Emitter) -> None:
    @type_callable(operation)
    def infer(context: Any) -> Any:
        return lambda left, right: result if _STRIP in (left, right) else None

    for operands in ((_STRIP, _STRIP), (_STRIP, types.Number), (types.Number, _STRIP)):
        lower_builtin(operation, *operands)(_lowering(emit))


def _arithmetic(instruction: str) -> Emitter:
    return lambda builder, left, right: getattr(builder, instruction)(left, right, flags=FUSABLE)


def _comparison(symbol: str) -> Emitter:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


def _extreme(symbol: str) -> Emitter:
    return lambda builder, left, right: builder.select(builder.fcmp_ordered(symbol, left, right), left, right)


def _elementwise(name: str) -> Emitter:
    return lambda builder, strip: call_llvm(builder, f"llvm.{name}.v{STRIP}f64", strip.type, strip)


def _reduction(combine: Emitter) -> Emitter:
    def emit(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        while (half := vector.type.count // 2) > 0:
            halves = (shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, INT32(0))

    return emit


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define_operator(getattr(operator, _name), _STRIP, _arithmetic(_instruction))
    _define_operator(getattr(operator, f"i{_name}"), _STRIP, _arithmetic(_instruction))
for _name, _symbol in (("lt", "<"), ("gt", ">"), ("eq", "==")):
    _define_operator(getattr(operator, _name), MASK, _comparison(_symbol))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    return _STRIP(value), _lowering(lambda builder, strip: strip)


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _STRIP(mask, chosen, otherwise), _lowering(ir.IRBuilder.select)


@intrinsic
def minimum(typing: Any, left: Any, right: Any) -> Any:
    return _STRIP(left, right), _lowering(_extreme("<"))


@intrinsic
def maximum(typing: Any, left: Any, right: Any) -> Any:
    return _STRIP(left, right), _lowering(_extreme(">"))


@intrinsic
def absolute(typing: Any, strip: Any) -> Any:
    return _STRIP(strip), _lowering(_elementwise("fabs"))


@intrinsic
def square_root(typing: Any, strip: Any) -> Any:
    return _STRIP(strip), _lowering(_elementwise("sqrt"))


@intrinsic
def total(typing: Any, strip: Any) -> Any:
    return types.float64(strip), _lowering(_reduction(ir.IRBuilder.fadd))


@intrinsic
def largest(typing: Any, strip: Any) -> Any:
    return types.float64(strip), _lowering(_reduction(_extreme(">")))


@intrinsic
def as_exponent(typing: Any, strip: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of `strip`."""

    def emit(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
        words = ir.VectorType(INT64, STRIP)
        return builder.bitcast(builder.shl(builder.bitcast(vector, words), words([52] * STRIP)), vector.type)

    return _STRIP(strip), _lowering(emit)


@intrinsic
def polynomial(typing: Any, strip: Any, coefficients: Any) -> Any:
    """Horner's rule on a tuple of coefficients, the constant term first."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        *rest, value = (broadcast(builder, c, STRIP) for c in cgutils.unpack_tuple(builder, arguments[1]))
        for term in reversed(rest):
            value = builder.fadd(builder.fmul(value, arguments[0], flags=FUSABLE), term, flags=FUSABLE)
        return value

    return _STRIP(strip, coefficients), lower


@intrinsic
def load(typing: Any, array: Any, row: Any, start: Any) -> Any:
    """array[row, start : start + STRIP]"""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        pointer = vector_pointer(context, builder, array, arguments[0], list(arguments[1:]), STRIP)
        return builder.load(pointer, align=8)

    return _STRIP(array, types.intp, types.intp), lower


@intrinsic
def store(typing: Any, array: Any, row: Any, start: Any, strip: Any) -> Any:
    """array[row, start : start + STRIP] = strip"""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        pointer = vector_pointer(context, builder, array, arguments[0], list(arguments[1:3]), STRIP)
        builder.store(arguments[3], pointer, align=8)

    return types.void(array, types.intp, types.intp, strip), lower
