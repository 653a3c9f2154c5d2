"""Two operations on 32 repeats at once. numba does not vectorise such short loops itself.

They are written in LLVM's portable vector types, which become AVX, NEON or plain instructions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LANES = 32


@intrinsic  # type: ignore[untyped-decorator]
def lanes_above(_: Any, codes: Any, start: Any, cut: Any) -> Any:
    """A number whose bit k says whether ``codes[start + k] > cut``. The codes are int32."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, arguments), align=4)
        above = builder.icmp_signed(">", vector, _repeat(builder, arguments[2]))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(codes, types.uint64, types.int32), build


@intrinsic  # type: ignore[untyped-decorator]
def add_to_lanes(_: Any, sums: Any, start: Any, bits: Any, amount: Any) -> Any:
    """Add `amount` to ``sums[start + k]`` where bit k of `bits` is set. The sums are integers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        bits, amount = (_repeat(builder, argument) for argument in arguments[2:])
        single, zero = bits.type([1 << k for k in range(LANES)]), bits.type([0] * LANES)
        chosen = builder.icmp_unsigned("==", builder.and_(bits, single), single)
        total = builder.add(builder.load(address, align=4), builder.select(chosen, amount, zero))
        builder.store(total, address, align=4)

    return types.void(sums, types.uint64, sums.dtype, sums.dtype), build


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the lanes that start at the second argument, in the array that is the first."""
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), LANES)([0] * LANES))
