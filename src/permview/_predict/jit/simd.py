"""Two operations on many repeats at once. numba does not vectorise such short loops itself.

They are written in LLVM's portable vector types, which become AVX, NEON or plain instructions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.jit.compiler import step

VECTOR_SIZE = 32
"""A vector has one slot for each repeat, so one pass serves this many repeats."""
SHORT_VECTOR_SIZE = 8
"""A pass with so few repeats uses vectors of this length."""


def _above(size: int) -> Any:
    def above(_: Any, codes: Any, start: Any, cut: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            vector = builder.load(_address(context, builder, signature, arguments, size), align=4)
            flags = builder.icmp_signed(">", vector, _repeat(builder, arguments[2], size))
            return builder.zext(builder.bitcast(flags, ir.IntType(size)), ir.IntType(64))

        return types.uint64(codes, types.uint64, types.int32), build

    return intrinsic(above)


def _add(size: int) -> Any:
    def add(_: Any, sums: Any, start: Any, bits: Any, amount: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            address = _address(context, builder, signature, arguments, size)
            bits, amount = (_repeat(builder, argument, size) for argument in arguments[2:])
            single = bits.type([1 << k for k in range(size)])
            chosen = builder.icmp_unsigned("==", builder.and_(bits, single), single)
            plus = builder.fadd if isinstance(sums.dtype, types.Float) else builder.add
            added = builder.select(chosen, amount, amount.type(None))
            builder.store(plus(builder.load(address, align=4), added), address, align=4)

        same_width = types.Integer.from_bitwidth(sums.dtype.bitwidth)
        return types.void(sums, types.uint64, same_width, sums.dtype), build

    return intrinsic(add)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, size: int) -> Any:
    """Of the vector that starts at the second argument, in the array that is the first."""
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, arguments[0]).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), size)
    return builder.bitcast(builder.gep(data, [arguments[1]]), vector.as_pointer())


def _repeat(builder: Any, value: Any, size: int) -> Any:
    empty = ir.VectorType(value.type, size)(ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(ir.IntType(32), size)(None))


_all_above, _few_above = _above(VECTOR_SIZE), _above(SHORT_VECTOR_SIZE)
_add_to_all, _add_to_few = _add(VECTOR_SIZE), _add(SHORT_VECTOR_SIZE)


@step
def repeats_above(codes: Array, vector_size: u, at: int, cut: int) -> u:
    """Bit k of the result says whether ``codes[at * vector_size + k] > cut``, for int32 codes."""
    if vector_size == SHORT_VECTOR_SIZE:
        return u(_few_above(codes, u(at) * u(SHORT_VECTOR_SIZE), cut))
    return u(_all_above(codes, u(at) * u(VECTOR_SIZE), cut))


@step
def add_to_repeats(sums: Array, vector_size: u, at: int, bits: u, amount: Any) -> None:
    """Add `amount` to ``sums[at * vector_size + k]`` where bit k of `bits` is set."""
    if vector_size == SHORT_VECTOR_SIZE:
        _add_to_few(sums, u(at) * u(SHORT_VECTOR_SIZE), bits, amount)
    else:
        _add_to_all(sums, u(at) * u(VECTOR_SIZE), bits, amount)
