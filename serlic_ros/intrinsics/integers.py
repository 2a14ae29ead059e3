"""Vectors of integers, for the preview's network."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from serlic_ros.intrinsics.vectors import (
    I32,
    Vector,
    address_of,
    convert,
    elementwise,
    like,
    shuffle,
)

# The preview's network works on vectors of 64 bytes: SHORTS int16s, or INTS int32s. Sums wrap.
SHORTS, INTS = 32, 16
Integers = Any
_INTEGERS_OF = {types.int16: Vector(types.int16, SHORTS), types.int32: Vector(types.int32, INTS)}


def _integer_pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    vector = _INTEGERS_OF[kind.dtype]
    address = address_of(context, builder, kind, array, offset, vector.count)
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


@intrinsic
def load_integers(_: Any, array: Any, offset: Any) -> Any:
    """A vector from a contiguous int16 or int32 array, from element `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_integer_pointer(context, builder, array, *values), align=2)

    return _INTEGERS_OF[array.dtype](array, types.intp), emit


@intrinsic
def store_integers(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """The vector's bytes, even where the array has the other type of integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _integer_pointer(context, builder, array, *values[:2])
        kind = context.get_value_type(_INTEGERS_OF[array.dtype])
        builder.store(builder.bitcast(values[2], kind), pointer, align=2)

    return types.void(array, types.intp, vector), emit


add_integers = intrinsic(lambda _, a, b: elementwise(ir.IRBuilder.add, a, b))
shift_integers = intrinsic(lambda _, a, count: elementwise(ir.IRBuilder.ashr, a, count))


@intrinsic
def rectify_integers(_: Any, a: Any) -> Any:
    return elementwise(
        lambda b, x: b.select(b.icmp_signed(">", x, x.type(None)), x, x.type(None)), a
    )


@intrinsic
def pair_products(_: Any, shorts: Any, others: Any) -> Any:
    """INTS sums, each of two neighbouring products. `others` may be one pair, as an int32."""
    result = _INTEGERS_OF[types.int32]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = convert(context, builder, values[1], others, result)
        factors = values[0], builder.bitcast(pairs, values[0].type)
        products = builder.mul(*(builder.sext(x, like(x, I32)) for x in factors))
        return builder.add(*(shuffle(builder, products, [*range(i, SHORTS, 2)]) for i in (0, 1)))

    return result(shorts, others), emit


@intrinsic
def to_shorts(_: Any, first: Any, second: Any) -> Any:
    """The low halves of two vectors of int32s."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        both = builder.shuffle_vector(a, b, ir.VectorType(I32, SHORTS)([*range(SHORTS)]))
        return builder.trunc(both, like(both, ir.IntType(16)))

    return elementwise(build, first, second, result=_INTEGERS_OF[types.int16])
