"""Operations on the bits of one number."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from serlic_ros.intrinsics.vectors import I64


@intrinsic
def swap_bytes(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.bswap(values[0])


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    """The number of bits in `value`, read as a uint64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(I64(64), builder.ctlz(values[0], ir.IntType(1)(0)))

    return types.int64(types.int64), emit


@intrinsic
def shift_right(_: Any, value: Any, count: Any) -> Any:
    """An int64 shifted with zeros coming in; `count` is 0 to 63."""
    signature = types.int64(types.int64, types.int64)
    return signature, lambda context, builder, _, values: builder.lshr(*values)


def _define_bit_cast(source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), emit))


bits_of_double = _define_bit_cast(types.float64, types.int64)
double_of_bits = _define_bit_cast(types.int64, types.float64)
bits_of_single = _define_bit_cast(types.float32, types.int32)
single_of_bits = _define_bit_cast(types.int32, types.float32)


@intrinsic
def count_ones(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])
