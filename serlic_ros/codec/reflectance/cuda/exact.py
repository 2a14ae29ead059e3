"""The Lanes of `intrinsics` for one GPU thread: a float32 whose operations are never fused.

A compiler may turn a plain `a * b + c` into one operation with one rounding. It leaves alone
instructions that name their rounding, so each operation here is one of those.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.cuda import types
from numba.cuda.extending import intrinsic, models, overload, register_model

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


class _LaneType(types.Type):
    pass


_LANE = _LaneType("lane")


@register_model(_LaneType)
class _LaneModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LaneType) -> None:
        super().__init__(manager, kind, _FLOAT)


def _on_floats(build: Callable[..., Any], *kinds: Any, result: Any = _LANE) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = [
            value if kind == _LANE else context.cast(builder, value, kind, types.float32)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return build(builder, *floats)

    return result(*kinds), emit


def _ptx(code: str) -> Callable[..., Any]:
    def build(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(_FLOAT, [_FLOAT] * len(operands))
        return builder.call(ir.InlineAsm(kind, code, "=f" + ",f" * len(operands)), operands)

    return build


def _select(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _add_to_exponent(builder: Any, a: Any, shifted: Any) -> Any:
    exponent = builder.shl(builder.bitcast(shifted, _INT), _INT(23))
    return builder.bitcast(builder.add(builder.bitcast(a, _INT), exponent), _FLOAT)


def _unary(build: Callable[..., Any], result: Any = _LANE) -> Any:
    return intrinsic(lambda _, a: _on_floats(build, a, result=result))


def _binary(build: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, a, b: _on_floats(build, a, b))


splat = _unary(lambda _, a: a)
to_float = _unary(lambda _, a: a, types.float32)
fma = intrinsic(lambda _, a, b, c: _on_floats(_ptx("fma.rn.f32 $0, $1, $2, $3;"), a, b, c))
sqrt = _unary(_ptx("sqrt.rn.f32 $0, $1;"))
floor = _unary(_ptx("cvt.rmi.f32.f32 $0, $1;"))
absolute = _unary(_ptx("abs.f32 $0, $1;"))
copysign = _binary(_ptx("copysign.f32 $0, $2, $1;"))  # PTX takes the sign first
at_least = _binary(_select(">"))
at_most = _binary(_select("<"))
add_to_exponent = _binary(_add_to_exponent)
bits_as_number = _unary(lambda builder, a: builder.sitofp(builder.bitcast(a, _INT), _FLOAT))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _binary(_ptx(f"{instruction}.rn.f32 $0, $1, $2;"))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if _LANE in (a, b) else None)  # noqa: PLW0108


_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.mul, "mul")
_define_operator(operator.truediv, "div")
