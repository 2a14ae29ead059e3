"""The vector types, and what the other modules build their instructions from."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, register_model

# Part of the frame format, and no tunables: they decide which points are coded side by side.
LANES = 32
DOUBLE_LANES = 8

# For annotations: these types exist only inside kernels.
Lanes = Any
Doubles = Any  # DOUBLE_LANES float64s, or one
Mask = Any  # as many booleans

# Whether the registers hold more than four Lanes. It decides blocking, and no result.
WIDE_REGISTERS = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"{element}x{count}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


VECTOR_OF = {
    types.float32: Vector(types.float32, LANES),
    types.float64: Vector(types.float64, DOUBLE_LANES),
}
DOUBLES = VECTOR_OF[types.float64]
MASK = Vector(types.boolean, DOUBLE_LANES)


def shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(picks))(picks))


def convert(context: Any, builder: Any, value: Any, kind: Any, target: Any) -> Any:
    if isinstance(kind, Vector):
        return value
    if not isinstance(target, Vector):
        return context.cast(builder, value, kind, target)
    number = context.cast(builder, value, kind, target.element)
    first = builder.insert_element(context.get_value_type(target)(None), number, I32(0))
    return shuffle(builder, first, [0] * target.count)


def elementwise(build: Callable[..., Any], *kinds: Any, result: Any = None) -> Any:
    common = next((kind for kind in kinds if isinstance(kind, Vector)), types.float64)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(convert(context, builder, *pair, common) for pair in pairs))

    return (result or common)(*kinds), emit


def like(value: Any, element: Any, constant: Any = None) -> Any:
    """A type with as many elements as `value` has, or a constant of that type."""
    if not isinstance(value.type, ir.VectorType):
        return element if constant is None else element(constant)
    kind = ir.VectorType(element, value.type.count)
    return kind if constant is None else kind([constant] * kind.count)


def address_of(
    context: Any, builder: Any, kind: Any, value: Any, offset: Any, count: int = 1
) -> Any:
    """Of `count` elements of a contiguous array. Numba's bounds checks do not reach here."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        first = builder.sext(offset, I64)
        for index in (first, builder.add(first, I64(count - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [offset])


def call(name: str) -> Callable[..., Any]:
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
