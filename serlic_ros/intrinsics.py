"""The LLVM intrinsics behind the kernels: short vectors, and a few bit operations.

There are two vectors: LANES float32s for the network, and DOUBLE_LANES float64s for the geometry.
Each element goes through the same IEEE operations in the same order, whatever registers the CPU
has, so results are the same everywhere. A number beside a vector is copied to all its elements;
with no vector among its arguments, a function works on one float64.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

# Part of the frame format, and no tunables: they decide which points are coded side by side.
LANES = 32
DOUBLE_LANES = 8

# For annotations: these types exist only inside kernels.
Lanes = Any
Doubles = Any  # DOUBLE_LANES float64s, or one
Mask = Any  # as many booleans

# Whether the registers hold more than four Lanes. It decides blocking, and no result.
WIDE_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

_I32, _I64 = ir.IntType(32), ir.IntType(64)


class _Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"{element}x{count}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


_VECTOR_OF = {
    types.float32: _Vector(types.float32, LANES),
    types.float64: _Vector(types.float64, DOUBLE_LANES),
}
_DOUBLES = _VECTOR_OF[types.float64]
_MASK = _Vector(types.boolean, DOUBLE_LANES)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(picks))(picks))


def _convert(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    if not isinstance(target, _Vector):
        return context.cast(builder, value, kind, target)
    number = context.cast(builder, value, kind, target.element)
    first = builder.insert_element(context.get_value_type(target)(None), number, _I32(0))
    return _shuffle(builder, first, [0] * target.count)


def _elementwise(build: Callable[..., Any], *kinds: Any, result: Any = None) -> Any:
    common = next((kind for kind in kinds if isinstance(kind, _Vector)), types.float64)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(_convert(context, builder, *pair, common) for pair in pairs))

    return (result or common)(*kinds), emit


def _call(name: str) -> Callable[..., Any]:
    def build(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        is_vector = isinstance(kind, ir.VectorType)
        suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else "f64"
        signature = ir.FunctionType(kind, [kind] * len(operands))
        function = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.{name}.{suffix}"
        )
        return builder.call(function, operands)

    return build


def _like(value: Any, element: Any, constant: Any = None) -> Any:
    """A type with as many elements as `value` has, or a constant of that type."""
    if not isinstance(value.type, ir.VectorType):
        return element if constant is None else element(constant)
    kind = ir.VectorType(element, value.type.count)
    return kind if constant is None else kind([constant] * kind.count)


def _address(context: Any, builder: Any, kind: Any, value: Any, offset: Any, count: int = 1) -> Any:
    """Of `count` elements of a contiguous array. Numba's bounds checks do not reach here."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        first = builder.sext(offset, _I64)
        for index in (first, builder.add(first, _I64(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [offset])


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = _VECTOR_OF[signature.args[0].dtype]
    address = _address(context, builder, signature.args[0], values[0], values[1], vector.count)
    return builder.bitcast(address, context.get_value_type(vector).as_pointer())


@intrinsic
def load_at(_: Any, array: Any, offset: Any) -> Any:
    """A vector from a contiguous float32 or float64 array, from element `offset` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    return _VECTOR_OF[array.dtype](array, types.intp), emit


@intrinsic
def element(_: Any, array: Any, offset: Any) -> Any:
    """One number of a contiguous array, with none of the arithmetic of an index."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values))

    return array.dtype(array, types.intp), emit


@intrinsic
def store_at(_: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = _convert(context, builder, values[2], value, _VECTOR_OF[array.dtype])
        builder.store(vector, _pointer(context, builder, signature, values), align=4)

    return types.void(array, types.intp, value), emit


def _define_splat(element: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _convert(context, builder, values[0], element, _VECTOR_OF[element])

    return intrinsic(lambda _, value: (_VECTOR_OF[element](element), emit))


splat = _define_splat(types.float32)
splat_doubles = _define_splat(types.float64)
fma = intrinsic(lambda _, a, b, c: _elementwise(_call("fma"), a, b, c))  # rounded once
sqrt = intrinsic(lambda _, a: _elementwise(_call("sqrt"), a))
floor = intrinsic(lambda _, a: _elementwise(_call("floor"), a))
rint = intrinsic(lambda _, a: _elementwise(_call("rint"), a))
absolute = intrinsic(lambda _, a: _elementwise(_call("fabs"), a))
copysign = intrinsic(lambda _, size, sign: _elementwise(_call("copysign"), size, sign))


@intrinsic
def lane_numbers(_: Any) -> Any:
    numbers = ir.VectorType(ir.DoubleType(), DOUBLE_LANES)([float(i) for i in range(DOUBLE_LANES)])
    return _VECTOR_OF[types.float64](), lambda *_: numbers


@intrinsic
def gather(_: Any, array: Any, offsets: Any) -> Any:
    """Doubles from any contiguous array, at `offsets` that are rounded down."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[1]
        if context.enable_boundscheck:  # NaN, or more than an int32 holds, converts to anything
            size = _call("fabs")(builder, result)
            fits = builder.fcmp_ordered("<", size, _like(size, ir.DoubleType(), 2.0**31))
            result = builder.select(fits, result, _like(size, ir.DoubleType(), -1.0))
        places = builder.fptosi(result, _like(result, _I32))
        for lane in map(_I32, range(DOUBLE_LANES)):
            place = builder.extract_element(places, lane)
            number = builder.load(_address(context, builder, array, values[0], place))
            number = context.cast(builder, number, array.dtype, types.float64)
            result = builder.insert_element(result, number, lane)
        return result

    return offsets(array, offsets), emit


def _define_strided(is_store: bool) -> Any:
    """Moves Doubles from or to elements of any contiguous array that lie `stride` apart."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, (array, offset, stride, *stored) = signature.args[0], values
        vector = stored[0] if is_store else context.get_value_type(_DOUBLES)(None)
        for lane in map(_I32, range(DOUBLE_LANES)):
            address = _address(context, builder, kind, array, offset)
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
        lambda _, array, offset, stride: (_DOUBLES(array, types.intp, types.intp), emit)
    )


load_strided, store_strided = _define_strided(False), _define_strided(True)


@intrinsic
def store_whole(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Doubles that an int32 holds, into a contiguous array of int32s or of narrower integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        numbers = builder.fptosi(values[2], _like(values[2], _I32))
        numbers = builder.trunc(numbers, _like(numbers, ir.IntType(array.dtype.bitwidth)))
        address = _address(context, builder, array, values[0], values[1], DOUBLE_LANES)
        builder.store(numbers, builder.bitcast(address, numbers.type.as_pointer()), align=1)

    return types.void(array, types.intp, value), emit


@intrinsic
def with_lane(_: Any, vector: Any, lane: Any, number: Any) -> Any:
    """A vector with one element replaced. That is fast only in a loop that gets unrolled."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.insert_element(values[0], values[2], values[1])

    return vector(vector, types.intp, vector.element), emit


def _byte_pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, values[0])
    size = signature.args[2].literal_value
    if context.enable_boundscheck:
        for index in (values[1], builder.add(values[1], _I64(size - 1))):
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
        return builder.zext(builder.load(pointer, align=1), _I64)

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
def swap_bytes(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.bswap(values[0])


def _lane_integers(builder: Any, numbers: Any) -> list[Any]:
    """Each of some whole Lanes as an int64; through memory, which beats extracting them."""
    vector = builder.fptosi(numbers, _like(numbers, _I32))
    slot = cgutils.alloca_once(builder, vector.type)
    builder.store(vector, slot)
    first = builder.bitcast(slot, _I32.as_pointer())
    places = (builder.gep(first, [_I32(lane)]) for lane in range(LANES))
    return [builder.zext(builder.load_atomic(place, "monotonic", 4), _I64) for place in places]


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        count = 2 * parts[0].type.count
        mask = ir.VectorType(_I32, count)(list(range(count)))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [builder.shuffle_vector(a, b, mask) for a, b in pairs]
    return parts[0]


def _transpose_quads(builder: Any, quads: list[Any]) -> list[Any]:
    """Eight vectors of four to four of eight, by shuffles that stay within halves of a register."""

    def mix(a: Any, b: Any, picks: tuple[int, ...]) -> Any:
        both = [pick + half for half in (0, 4) for pick in picks]
        return builder.shuffle_vector(a, b, ir.VectorType(_I32, 8)(both))

    a, b, c, d = (_join(builder, [quads[i], quads[i + 4]]) for i in range(4))
    pairs = [(mix(a, b, picks), mix(c, d, picks)) for picks in ((0, 8, 1, 9), (2, 10, 3, 11))]
    return [mix(*pair, picks) for pair in pairs for picks in ((0, 1, 8, 9), (2, 3, 10, 11))]


def _define_quads(ahead: int) -> Any:
    """Four Lanes, from four adjacent float32s for each lane; and a prefetch `ahead` of those."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        groups, entries = [], _lane_integers(builder, values[1])
        for first in range(0, LANES, 8):
            quads = []
            for entry in entries[first : first + 8]:
                offset = builder.shl(entry, _I64(2))
                address = _address(context, builder, signature.args[0], values[0], offset, 4)
                pointer = builder.bitcast(address, ir.VectorType(ir.FloatType(), 4).as_pointer())
                quads.append(builder.load(pointer, align=4))
                if ahead:
                    _prefetch(builder, builder.gep(address, [_I64(ahead)]))
            groups.append(_transpose_quads(builder, quads))
        columns = [_join(builder, list(column)) for column in zip(*groups, strict=True)]
        return context.make_tuple(builder, signature.return_type, columns)

    return intrinsic(lambda _, table, entries: (types.UniTuple(entries, 4)(table, entries), emit))


gather_quads, prefetch_quads = _define_quads(0), _define_quads(32)


@intrinsic
def gather_rows(_: Any, rows: Any, choices: Any) -> Any:
    """rows[choices[lane], lane], of a float32 array [rows, LANES]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = values[1]
        for lane, row in enumerate(_lane_integers(builder, values[1])):
            offset = builder.add(builder.mul(row, _I64(LANES)), _I64(lane))
            number = builder.load(_address(context, builder, rows, values[0], offset))
            result = builder.insert_element(result, number, _I32(lane))
        return result

    return choices(rows, choices), emit


def _prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), _I32(0), _I32(3), _I32(1)])


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for an element of a contiguous array to be cached. It may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        _prefetch(builder, builder.gep(data, [values[1]]))

    return types.void(array, types.intp), emit


@intrinsic
def at_least(_: Any, a: Any, limit: Any) -> Any:
    """The larger of the two; `limit` where `a` is NaN."""
    return _elementwise(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y), a, limit)


@intrinsic
def at_most(_: Any, a: Any, limit: Any) -> Any:
    """The smaller of the two; `limit` where `a` is NaN."""
    return _elementwise(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y), a, limit)


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    result = _VECTOR_OF[types.float64] if mask == _MASK else types.float64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        options = zip(values[1:], (yes, no), strict=True)
        return builder.select(values[0], *(_convert(context, builder, *o, result) for o in options))

    return result(mask, yes, no), emit


@intrinsic
def any_of(_: Any, mask: Any) -> Any:
    def build(builder: Any, bits: Any) -> Any:
        number = builder.bitcast(bits, ir.IntType(DOUBLE_LANES))
        return builder.icmp_unsigned("!=", number, number.type(0))

    return _elementwise(build, mask, result=types.boolean)


@intrinsic
def add_to_exponent(_: Any, a: Any, shifted: Any) -> Any:
    """Lanes a * 2**n, for the integer n that stands in the low mantissa bits of `shifted`."""

    def build(builder: Any, x: Any, n: Any) -> Any:
        exponent = builder.shl(builder.bitcast(n, _like(n, _I32)), _like(n, _I32, 23))
        return builder.bitcast(builder.add(builder.bitcast(x, _like(x, _I32)), exponent), x.type)

    return _elementwise(build, a, shifted)


@intrinsic
def bits_as_number(_: Any, a: Any) -> Any:
    """The bits of each of the Lanes read as an int32, then rounded to a float."""
    return _elementwise(lambda b, x: b.sitofp(b.bitcast(x, _like(x, _I32)), x.type), a)


@intrinsic
def top_bits(_: Any, a: Any) -> Any:
    """The sign, exponent and first mantissa bit of Doubles, read as a whole number."""

    def build(builder: Any, x: Any) -> Any:
        top = builder.lshr(builder.bitcast(x, _like(x, _I64)), _like(x, _I64, 51))
        return builder.sitofp(builder.trunc(top, _like(x, _I32)), x.type)

    return _elementwise(build, a)


@intrinsic
def power_of_two_below(_: Any, a: Any) -> Any:
    """Doubles with their sign and mantissa cleared."""

    def build(builder: Any, x: Any) -> Any:
        bits = builder.and_(builder.bitcast(x, _like(x, _I64)), _like(x, _I64, 0x7FF << 52))
        return builder.bitcast(bits, x.type)

    return _elementwise(build, a)


@intrinsic
def total(_: Any, a: Any) -> Any:
    """The sum of a vector: the upper half is added to the lower until one element is left."""

    def build(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            lower = _shuffle(builder, vector, list(range(half)))
            vector = builder.fadd(lower, _shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _I32(0))

    return _elementwise(build, a, result=a.element)


def _define_operator(symbol: Any, build: Callable[..., Any], result: Any = None) -> None:
    apply = intrinsic(lambda _, a, b: _elementwise(build, a, b, result=result))

    @overload(symbol, jit_options={"forceinline": True})
    def choose(a, b):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        has_vector = isinstance(a, _Vector) or isinstance(b, _Vector)
        return (lambda a, b: apply(a, b)) if has_vector else None  # noqa: PLW0108


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.gt, lambda b, x, y: b.fcmp_ordered(">", x, y), _MASK)
_define_operator(operator.lt, lambda b, x, y: b.fcmp_ordered("<", x, y), _MASK)


@intrinsic
def bit_length(_: Any, value: Any) -> Any:
    """The number of bits in `value`, read as a uint64."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sub(_I64(64), builder.ctlz(values[0], ir.IntType(1)(0)))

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


# The preview's network works on vectors of 64 bytes: SHORTS int16s, or INTS int32s. Sums wrap.
SHORTS, INTS = 32, 16
Integers = Any
_INTEGERS_OF = {types.int16: _Vector(types.int16, SHORTS), types.int32: _Vector(types.int32, INTS)}


def _integer_pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    vector = _INTEGERS_OF[kind.dtype]
    address = _address(context, builder, kind, array, offset, vector.count)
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


add_integers = intrinsic(lambda _, a, b: _elementwise(ir.IRBuilder.add, a, b))
shift_integers = intrinsic(lambda _, a, count: _elementwise(ir.IRBuilder.ashr, a, count))


@intrinsic
def rectify_integers(_: Any, a: Any) -> Any:
    return _elementwise(
        lambda b, x: b.select(b.icmp_signed(">", x, x.type(None)), x, x.type(None)), a
    )


@intrinsic
def pair_products(_: Any, shorts: Any, others: Any) -> Any:
    """INTS sums, each of two neighbouring products. `others` may be one pair, as an int32."""
    result = _INTEGERS_OF[types.int32]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = _convert(context, builder, values[1], others, result)
        factors = values[0], builder.bitcast(pairs, values[0].type)
        products = builder.mul(*(builder.sext(x, _like(x, _I32)) for x in factors))
        return builder.add(*(_shuffle(builder, products, [*range(i, SHORTS, 2)]) for i in (0, 1)))

    return result(shorts, others), emit


@intrinsic
def to_shorts(_: Any, first: Any, second: Any) -> Any:
    """The low halves of two vectors of int32s."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        both = builder.shuffle_vector(a, b, ir.VectorType(_I32, SHORTS)([*range(SHORTS)]))
        return builder.trunc(both, _like(both, ir.IntType(16)))

    return _elementwise(build, first, second, result=_INTEGERS_OF[types.int16])


@intrinsic
def integer_total(_: Any, a: Any) -> Any:
    def build(builder: Any, vector: Any) -> Any:
        while (half := vector.type.count // 2) > 0:
            lower = _shuffle(builder, vector, list(range(half)))
            vector = builder.add(lower, _shuffle(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, _I32(0))

    return _elementwise(build, a, result=a.element)


@intrinsic
def count_ones(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@intrinsic
def set_element(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """The counterpart of `element`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]))

    return types.void(array, types.intp, array.dtype), emit
