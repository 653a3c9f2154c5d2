"""Kernels for the first layer of an MLP, and for activations."""

import numpy as np

from permview._base.types import Floats, Indices
from permview._predict.jit import kernel, step
from permview._predict.pairs.vectors import dot, exp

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
    """The units of one feature's pairs, as ``out[pair - starts[0]]``.

    If `last` has rows, it is the output layer, and ``out[output, pair]`` gets the margins instead.
    """
    size = sums.shape[1]
    units = np.empty((1, size)) if len(last) else out
    for at in range(len(rows)):
        for pair in range(starts[at], starts[at + 1]):
            to, n_changed = 0 if len(last) else pair - starts[0], 0
            for number in range(len(columns)):
                column = columns[number]
                change = values[donors[pair], column] - values[rows[at], column]
                if change and n_changed:
                    for unit in range(size):
                        units[to, unit] += change * weights[column, unit]
                elif change:
                    for unit in range(size):
                        units[to, unit] = sums[at, unit] + change * weights[column, unit]
                    n_changed = 1
            if not n_changed:
                for unit in range(size):
                    units[to, unit] = sums[at, unit]
            _activate(units, to, activation)
            for output in range(len(last)):
                out[output, pair] = dot(units, 0, last, output, size)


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
