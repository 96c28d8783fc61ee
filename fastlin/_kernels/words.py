"""64-bit words at raw addresses, so that one compiled kernel serves every stride, alignment and read-only flag.

Words are int64 inside kernels: Numba turns uint64 mixed with a signed number into float64.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import INT64, call_llvm

BYTE = ir.IntType(8)


def read(builder: ir.IRBuilder, address: ir.Value, kind: ir.Type, offset: int = 0) -> ir.Value:
    return builder.load(builder.inttoptr(builder.add(address, INT64(offset)), kind.as_pointer()), align=1)


def write(builder: ir.IRBuilder, address: ir.Value, value: ir.Value, offset: int = 0) -> None:
    builder.store(value, builder.inttoptr(builder.add(address, INT64(offset)), value.type.as_pointer()), align=1)


def on_integers(count: int, result: Any = types.intp) -> Any:
    """Make an intrinsic of `emit(builder, *integers)`, which takes `count` of them."""

    def define(emit: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
            return emit(builder, *cgutils.unpack_tuple(builder, arguments[0]))

        @intrinsic
        def call(typing: Any, *integers: Any) -> Any:
            return result(types.StarArgTuple((types.intp,) * count)), lower

        return call

    return define


@on_integers(1)
def read_word(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return read(builder, address, INT64)


@on_integers(1)
def read_byte(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return builder.zext(read(builder, address, BYTE), INT64)


@on_integers(2, types.void)
def write_word(builder: ir.IRBuilder, address: ir.Value, word: ir.Value) -> None:
    write(builder, address, word)


@on_integers(1)
def low_bits(builder: ir.IRBuilder, count: ir.Value) -> ir.Value:
    """A word whose lowest `count` bits are set, for any positive count."""
    spare = builder.sub(INT64(64), call_llvm(builder, "llvm.smin.i64", INT64, count, INT64(64)))
    return builder.lshr(INT64(-1), spare)


@on_integers(1)
def lowest_set_bit(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return call_llvm(builder, "llvm.cttz.i64", INT64, word, cgutils.false_bit)


@on_integers(1)
def count_set_bits(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return builder.ctpop(word)


@intrinsic
def address_of(typing: Any, array: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.ptrtoint(context.make_array(array)(context, builder, arguments[0]).data, INT64)

    return types.intp(array), lower


def stack_buffer(words: int) -> Any:
    """An intrinsic that gives the address of this many words on its caller's stack."""

    @intrinsic
    def reserve(typing: Any) -> Any:
        def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
            buffer = cgutils.alloca_once(builder, INT64, size=words)
            buffer.align = 64
            return builder.ptrtoint(buffer, INT64)

        return types.intp(), lower

    return reserve
