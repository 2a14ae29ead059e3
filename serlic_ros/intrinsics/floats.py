"""Arithmetic on vectors of floats, or on one float64."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from serlic_ros.intrinsics.vectors import (
    DOUBLE_LANES,
    I32,
    I64,
    MASK,
    VECTOR_OF,
    Vector,
    call,
    convert,
    elementwise,
    like,
    shuffle,
)


def _define_splat(element: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return convert(context, builder, values[0], element, VECTOR_OF[element])

    return intrinsic(lambda _, value: (VECTOR_OF[element](element), emit))


splat = _define_splat(types.float32)
splat_doubles = _define_splat(types.float64)
fma = intrinsic(lambda _, a, b, c: elementwise(call("fma"), a, b, c))  # rounded once
sqrt = intrinsic(lambda _, a: elementwise(call("sqrt"), a))
floor = intrinsic(lambda _, a: elementwise(call("floor"), a))
rint = intrinsic(lambda _, a: elementwise(call("rint"), a))
absolute = intrinsic(lambda _, a: elementwise(call("fabs"), a))
copysign = intrinsic(lambda _, size, sign: elementwise(call("copysign"), size, sign))


@intrinsic
def lane_numbers(_: Any) -> Any:
    numbers = ir.VectorType(ir.DoubleType(), DOUBLE_LANES)([float(i) for i in range(DOUBLE_LANES)])
    return VECTOR_OF[types.float64](), lambda *_: numbers


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, number: Any) -> Any:
    """A vector with one element replaced. That is fast only in a loop that gets unrolled."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, vector.element), emit


@intrinsic
def at_least(_: Any, a: Any, limit: Any) -> Any:
    """The larger of the two; `limit` where `a` is NaN."""
    return elementwise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), a, limit)


@intrinsic
def at_most(_: Any, a: Any, limit: Any) -> Any:
    """The smaller of the two; `limit` where `a` is NaN."""
    return elementwise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), a, limit)


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    result = VECTOR_OF[types.float64] if mask == MASK else types.float64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = zip(values[1:], (yes, no), strict=True)
        return builder.select(values[0], *(convert(context, builder, *o, result) for o in options))

    return result(mask, yes, no), emit


@intrinsic
def any_of(_: Any, mask: Any) -> Any:
    def build(builder: Any, bits: Any) -> Any:
        number = builder.bitcast(bits, ir.IntType(DOUBLE_LANES))
        return builder.icmp_unsigned("!=", number, number.type(0))

    return elementwise(build, mask, result=types.boolean)


@intrinsic
def add_to_exponent(_: Any, a: Any, shifted: Any) -> Any:
    """Lanes a * 2**n, for the integer n that stands in the low mantissa bits of `shifted`."""

    def build(builder: Any, x: Any, n: Any) -> Any:
        exponent = builder.shl(builder.bitcast(n, like(n, I32)), like(n, I32, 23))
        return builder.bitcast(builder.add(builder.bitcast(x, like(x, I32)), exponent), x.type)

    return elementwise(build, a, shifted)


@intrinsic
def bits_as_number(_: Any, a: Any) -> Any:
    """The bits of each of the Lanes read as an int32, then rounded to a float."""
    return elementwise(lambda b, x: b.sitofp(b.bitcast(x, like(x, I32)), x.type), a)


@intrinsic
def top_bits(_: Any, a: Any) -> Any:
    """The sign, exponent and first mantissa bit of Doubles, read as a whole number."""

    def build(builder: Any, x: Any) -> Any:
        top = builder.lshr(builder.bitcast(x, like(x, I64)), like(x, I64, 51))
        return builder.sitofp(builder.trunc(top, like(x, I32)), x.type)

    return elementwise(build, a)


@intrinsic
def power_of_two_below(_: Any, a: Any) -> Any:
    """Doubles with their sign and mantissa cleared."""

    def build(builder: Any, x: Any) -> Any:
        bits = builder.and_(builder.bitcast(x, like(x, I64)), like(x, I64, 0x7FF << 52))
        return builder.bitcast(bits, x.type)

    return elementwise(build, a)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of a vector: the upper half is added to the lower until one element is left."""

    add = ir.IRBuilder.add if isinstance(a.element, types.Integer) else ir.IRBuilder.fadd

    def build(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            lower = shuffle(builder, vector, list(range(half)))
            vector = add(builder, lower, shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, I32(0))

    return elementwise(build, a, result=a.element)


def _define_operator(symbol: Any, build: Callable[..., Any], result: Any = None) -> None:
    apply = intrinsic(lambda _, a, b: elementwise(build, a, b, result=result))

    @overload(symbol, jit_options={"forceinline": True})
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        has_vector = isinstance(a, Vector) or isinstance(b, Vector)
        return (lambda a, b: apply(a, b)) if has_vector else None  # noqa: PLW0108


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.gt, lambda b, x, y: b.fcmp_ordered(">", x, y), MASK)
_define_operator(operator.lt, lambda b, x, y: b.fcmp_ordered("<", x, y), MASK)
