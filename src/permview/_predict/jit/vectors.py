"""Steps for kernels, written so that the compiler turns their loops into vector instructions."""

import math
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from permview._base.types import Floats
from permview._predict.jit.compiler import Function

_ROUNDER = 1.5 * 2.0**52
"""Adding it rounds a float to a whole number, which then stands in the lowest bits."""
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_LARGEST_EXPONENT = 300.0
"""The product of two such powers is still a normal float. Smaller floats are slow."""


def step_with(*freedoms: str) -> Callable[[Function], Function]:
    """A step in which the compiler may fuse products with sums, or add in another order."""
    compiler: Any = numba.njit(error_model="numpy", forceinline=True, fastmath=set(freedoms))
    return cast(Callable[[Function], Function], compiler)


@step_with("contract", "reassoc")
def dot(first: Floats, i: int, second: Floats, j: int, size: int) -> float:
    """Of ``first[i, :size]`` and ``second[j, :size]``. Slices would cost more than the sum."""
    total = 0.0
    for at in range(size):
        total += first[i, at] * second[j, at]
    return total


@step_with("contract")
def exp(x: float) -> float:
    """Good to the last digit or two, for `x` within 300 of zero. Any other is clipped to that."""
    x = min(max(x, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    shifted = x * (1 / math.log(2)) + _ROUNDER
    twos = shifted - _ROUNDER
    rest, series = x - twos * _LN2_HIGH - twos * _LN2_LOW, 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    power: float = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
    return series * power
