"""Each of the Lanes fetches from a place of its own."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from serlic_ros.intrinsics.vectors import I32, I64, LANES, address_of, like


def _lane_integers(builder: Any, numbers: Any, factor: int) -> Iterator[Any]:
    """Each of some whole Lanes, times `factor`, as an int64 that is loaded when it is asked for."""
    vector = builder.fptosi(numbers, like(numbers, I32))
    slot = cgutils.alloca_once(builder, vector.type)
    builder.store(builder.mul(vector, like(numbers, I32, factor)), slot)
    first = builder.bitcast(slot, I32.as_pointer())
    # An empty instruction that might change them; or LLVM would extract them, which is slower.
    builder.asm(ir.FunctionType(ir.VoidType(), [first.type]), "", "r,~{memory}", [first], True)
    for lane in range(LANES):
        yield builder.zext(builder.load(builder.gep(first, [I32(lane)])), I64)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        count = 2 * parts[0].type.count
        mask = ir.VectorType(I32, count)(list(range(count)))
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [builder.shuffle_vector(a, b, mask) for a, b in pairs]
    return parts[0]


def _transpose_quads(builder: Any, quads: list[Any]) -> list[Any]:
    """Eight vectors of four to four of eight, by shuffles that stay within halves of a register."""

    def mix(a: Any, b: Any, picks: tuple[int, ...]) -> Any:
        both = [pick + half for half in (0, 4) for pick in picks]
        return builder.shuffle_vector(a, b, ir.VectorType(I32, 8)(both))

    a, b, c, d = (_join(builder, [quads[i], quads[i + 4]]) for i in range(4))
    pairs = [(mix(a, b, picks), mix(c, d, picks)) for picks in ((0, 8, 1, 9), (2, 10, 3, 11))]
    return [mix(*pair, picks) for pair in pairs for picks in ((0, 1, 8, 9), (2, 3, 10, 11))]


def _define_quads(ahead: int) -> Any:
    """Four Lanes, from four adjacent float32s for each lane; and a prefetch `ahead` of those."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        groups, offsets = [], _lane_integers(builder, values[1], 4)
        for _ in range(LANES // 8):
            quads = []
            for offset in islice(offsets, 8):
                address = address_of(context, builder, signature.args[0], values[0], offset, 4)
                pointer = builder.bitcast(address, ir.VectorType(ir.FloatType(), 4).as_pointer())
                quads.append(builder.load(pointer, align=4))
                if ahead:
                    _prefetch(builder, builder.gep(address, [I64(ahead)]))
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
        for lane, row in enumerate(_lane_integers(builder, values[1], LANES)):
            offset = builder.add(row, I64(lane))
            number = builder.load(address_of(context, builder, rows, values[0], offset))
            result = builder.insert_element(result, number, I32(lane))
        return result

    return choices(rows, choices), emit


def _prefetch(builder: Any, address: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), I32(0), I32(3), I32(1)])
