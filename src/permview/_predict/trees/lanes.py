"""Two operations on many repeats at once. numba does not vectorise such short loops itself.

They are written in LLVM's portable vector types, which become AVX, NEON or plain instructions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.jit import step

LANES = 32
FEW_LANES = 8
"""A pass with so few repeats uses vectors of this length."""


def _above(n_lanes: int) -> Any:
    def above(_: Any, codes: Any, start: Any, cut: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = builder.load(
                _address(context, builder, signature, arguments, n_lanes), align=4
            )
            flags = builder.icmp_signed(">", vector, _repeat(builder, arguments[2], n_lanes))
            return builder.zext(builder.bitcast(flags, ir.IntType(n_lanes)), ir.IntType(64))

        return types.uint64(codes, types.uint64, types.int32), build

    return intrinsic(above)


def _add(n_lanes: int) -> Any:
    def add(_: Any, sums: Any, start: Any, bits: Any, amount: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            address = _address(context, builder, signature, arguments, n_lanes)
            bits, amount = (_repeat(builder, argument, n_lanes) for argument in arguments[2:])
            single = bits.type([1 << k for k in range(n_lanes)])
            chosen = builder.icmp_unsigned("==", builder.and_(bits, single), single)
            plus = builder.fadd if isinstance(sums.dtype, types.Float) else builder.add
            added = builder.select(chosen, amount, amount.type(None))
            builder.store(plus(builder.load(address, align=4), added), address, align=4)

        same_width = types.Integer.from_bitwidth(sums.dtype.bitwidth)
        return types.void(sums, types.uint64, same_width, sums.dtype), build

    return intrinsic(add)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, n_lanes: int) -> Any:
    """Of the lanes that start at the second argument, in the array that is the first."""
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), n_lanes)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _repeat(builder: Any, value: Any, n_lanes: int) -> Any:
    empty = ir.VectorType(value.type, n_lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), n_lanes)(None))


_all_above, _few_above = _above(LANES), _above(FEW_LANES)
_add_to_all, _add_to_few = _add(LANES), _add(FEW_LANES)


@step
def lanes_above(codes: Array, lanes: u, at: int, cut: int) -> u:
    """A number whose bit k says whether ``codes[at * lanes + k] > cut``. The codes are int32."""
    if lanes == FEW_LANES:
        return u(_few_above(codes, u(at) * u(FEW_LANES), cut))
    return u(_all_above(codes, u(at) * u(LANES), cut))


@step
def add_to_lanes(sums: Array, lanes: u, at: int, bits: u, amount: Any) -> None:
    """Add `amount` to ``sums[at * lanes + k]`` where bit k of `bits` is set."""
    if lanes == FEW_LANES:
        _add_to_few(sums, u(at) * u(FEW_LANES), bits, amount)
    else:
        _add_to_all(sums, u(at) * u(LANES), bits, amount)
