"""Loads and stores, with none of the arithmetic of an index."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from serlic_ros.intrinsics.vectors import (
    DOUBLE_LANES,
    DOUBLES,
    I32,
    I64,
    VECTOR_OF,
    address_of,
    call,
    convert,
    like,
)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = VECTOR_OF[signature.args[0].dtype]
    address = address_of(context, builder, signature.args[0], values[0], values[1], vector.count)
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


@intrinsic
def load_at(_: Any, array: Any, offset: Any) -> Any:
    """A vector from a contiguous float32 or float64 array, from element `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return VECTOR_OF[array.dtype](array, types.intp), emit


@intrinsic
def element(_: Any, array: Any, offset: Any) -> Any:
    """One number of a contiguous array, with none of the arithmetic of an index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address_of(context, builder, array, *values))

    return array.dtype(array, types.intp), emit


@intrinsic
def store_at(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = convert(context, builder, values[2], value, VECTOR_OF[array.dtype])
        builder.store(vector, _pointer(context, builder, signature, values), align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def gather(_: Any, array: Any, offsets: Any) -> Any:
    """Doubles from any contiguous array, at `offsets` that are rounded down."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[1]
        if context.enable_boundscheck:  # NaN, or more than an int32 holds, converts to anything
            size = call("fabs")(builder, result)
            fits = builder.fcmp_ordered("<", size, like(size, ir.DoubleType(), 2.0**31))
            result = builder.select(fits, result, like(size, ir.DoubleType(), -1.0))
        places = builder.fptosi(result, like(result, I32))
        for lane in map(I32, range(DOUBLE_LANES)):
            place = builder.extract_element(places, lane)
            number = builder.load(address_of(context, builder, array, values[0], place))
            number = context.cast(builder, number, array.dtype, types.float64)
            result = builder.insert_element(result, number, lane)
        return result

    return offsets(array, offsets), emit


def _define_strided(is_store: bool) -> Any:
    """Moves Doubles from or to elements of any contiguous array that lie `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, (array, offset, stride, *stored) = signature.args[0], values
        vector = stored[0] if is_store else context.get_value_type(DOUBLES)(None)
        for lane in map(I32, range(DOUBLE_LANES)):
            address = address_of(context, builder, kind, array, offset)
            if is_store:
                number = builder.extract_element(vector, lane)
                builder.store(context.cast(builder, number, types.float64, kind.dtype), address)
            else:
                number = context.cast(builder, builder.load(address), kind.dtype, types.float64)
                vector = builder.insert_element(vector, number, lane)
            offset = builder.add(offset, stride)
        return vector

    if is_store:
        return intrinsic(
            lambda _, array, offset, stride, value: (
                value(array, types.intp, types.intp, value),
                emit,
            )
        )
    return intrinsic(
        lambda _, array, offset, stride: (DOUBLES(array, types.intp, types.intp), emit)
    )


load_strided, store_strided = _define_strided(False), _define_strided(True)


@intrinsic
def store_whole(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Doubles that an int32 holds, into a contiguous array of int32s or of narrower integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        numbers = builder.fptosi(values[2], like(values[2], I32))
        numbers = builder.trunc(numbers, like(numbers, ir.IntType(array.dtype.bitwidth)))
        address = address_of(context, builder, array, values[0], values[1], DOUBLE_LANES)
        builder.store(numbers, builder.bitcast(address, numbers.type.as_pointer()), align=1)

    return types.void(array, types.intp, value), emit


def _byte_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    size = signature.args[2].literal_value
    if context.enable_boundscheck:
        for index in (values[1], builder.add(values[1], I64(size - 1))):
            cgutils.do_boundscheck(
                context, builder, index, builder.mul(array.nitems, array.itemsize)
            )
    address = builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [values[1]])
    return builder.bitcast(address, ir.IntType(8 * size).as_pointer())


@intrinsic
def load_bytes(_: Any, array: Any, offset: Any, size: Any) -> Any:
    """The little-endian number in a constant `size`, from byte `offset` of a contiguous array."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _byte_pointer(context, builder, signature, values)
        return builder.zext(builder.load(pointer, align=1), I64)

    return types.int64(array, types.intp, size), emit


@intrinsic
def store_bytes(_: Any, array: Any, offset: Any, size: Any, value: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        number = builder.trunc(values[3], ir.IntType(8 * size.literal_value))
        builder.store(number, _byte_pointer(context, builder, signature, values), align=1)

    return types.void(array, types.intp, size, types.int64), emit


@intrinsic
def set_element(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """The counterpart of `element`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], address_of(context, builder, array, *values[:2]))

    return types.void(array, types.intp, array.dtype), emit
