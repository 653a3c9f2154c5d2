"""Kernels for the first layer of an MLP, and for activations."""

import numpy as np

from permview._base.types import Floats, Indices
from permview._predict.jit.compiler import kernel, step
from permview._predict.jit.vectors import dot, exp, step_with

ACTIVATIONS = ("identity", "relu", "logistic", "tanh")
IDENTITY, RELU, LOGISTIC, TANH = range(4)


@kernel
def own_sums(values: Floats, rows: Indices, weights: Floats, biases: Floats) -> Floats:
    """Rows x units. Unlike BLAS, it rounds a row the same way in any company."""
    sums = np.empty((len(rows), len(biases)))
    for at in range(len(rows)):
        for unit in range(len(biases)):
            sums[at, unit] = biases[unit]
        for column in range(len(weights)):
            value = values[rows[at], column]
            if value:
                for unit in range(len(biases)):
                    sums[at, unit] += value * weights[column, unit]
    return sums


@kernel
def first_layer(
    values: Floats,
    weights: Floats,
    activation: int,
    sums: Floats,
    rows: Indices,
    starts: Indices,
    donors: Indices,
    columns: Indices,
    last: Floats,
    out: Floats,
) -> None:
    """The units of one feature's new rows, as ``out[new_row - starts[0]]``.

    If `last` has rows, it is the output layer, and ``out[output, new_row]`` gets the margins.
    """
    size = sums.shape[1]
    units = np.empty((3, size))  # the row's own sums, those part of the way, and the result
    for at in range(len(rows)):
        for unit in range(size):
            units[0, unit] = sums[at, unit]
        for new_row in range(starts[at], starts[at + 1]):
            # The last column that changes is held back, to be added on the way out.
            source, change, changed = 0, 0.0, 0
            for number in range(len(columns)):
                column = columns[number]
                difference = values[donors[new_row], column] - values[rows[at], column]
                if difference and change:
                    for unit in range(size):
                        units[1, unit] = units[source, unit] + change * weights[changed, unit]
                    source = 1
                if difference:
                    change, changed = difference, column
            if not len(last):
                to = new_row - starts[0]
                for unit in range(size):
                    out[to, unit] = units[source, unit] + change * weights[changed, unit]
                _activate(out, to, activation)
            elif activation == RELU:
                for output in range(len(last)):
                    out[output, new_row] = _relu_dot(
                        units, source, change, weights, changed, last, output
                    )
            else:
                for unit in range(size):
                    units[2, unit] = units[source, unit] + change * weights[changed, unit]
                _activate(units, 2, activation)
                for output in range(len(last)):
                    out[output, new_row] = dot(units, 2, last, output, size)


@step_with("contract", "reassoc")
def _relu_dot(
    sums: Floats, at: int, change: float, weights: Floats, column: int, last: Floats, output: int
) -> float:
    """The usual case in one pass, which stores no units."""
    total = 0.0
    for unit in range(sums.shape[1]):
        value = sums[at, unit] + change * weights[column, unit]
        total += (value if value > 0 else 0.0) * last[output, unit]
    return total


@kernel
def activate(sums: Floats, biases: Floats, activation: int) -> None:
    """Turn a later layer's `sums` into its units."""
    for at in range(len(sums)):
        for unit in range(len(biases)):
            sums[at, unit] += biases[unit]
        _activate(sums, at, activation)


@step
def _activate(units: Floats, at: int, activation: int) -> None:
    if activation == RELU:
        for unit in range(units.shape[1]):
            units[at, unit] = max(units[at, unit], 0.0)
    elif activation == LOGISTIC:
        for unit in range(units.shape[1]):
            units[at, unit] = 1 / (1 + exp(-units[at, unit]))
    elif activation == TANH:
        for unit in range(units.shape[1]):
            units[at, unit] = 2 / (1 + exp(-2 * units[at, unit])) - 1
