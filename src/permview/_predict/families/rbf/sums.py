"""The kernel for RBF margins.

A kernel value is a factor for the columns that stay, which depends on the row alone, times one for
the shuffled columns, which depends on the donor alone. So a new row costs one dot product.
"""

from typing import NamedTuple

import numpy as np

from permview._base.types import Floats, Indices
from permview._predict.families.tiled.tiles import Tile
from permview._predict.jit.compiler import kernel, step
from permview._predict.jit.vectors import dot, exp

_LARGEST_TERM = 16.0
"""Taking a larger term out of the exponent would cost more than the last digits."""


class Block(NamedTuple):
    """Some of the machine's vectors."""

    vectors: Floats
    """Columns x vectors."""
    weights: Floats
    """Terms x vectors."""
    outputs: Indices
    """The margin that each term adds to."""


class Levels(NamedTuple):
    """The distinct donors of a tile. Those of feature f are ``donors[edges[f] : edges[f + 1]]``."""

    codes: Indices
    """For each new row, its donor's place among those of its feature."""
    donors: Indices
    edges: Indices


@kernel
def add_block(
    block: Block,
    gamma: float,
    values: Floats,
    tile: Tile,
    levels: Levels,
    factors: Floats,
    margins: Floats,
) -> None:
    """Add the block's terms to `margins`. `factors` is scratch, with a row for each level."""
    vectors, weights, outputs = block
    rows, starts, codes = tile.rows, tile.starts, levels.codes
    width, size = vectors.shape
    distances, everything = np.empty((len(rows), size)), np.arange(width)
    for at in range(len(rows)):
        _distances(values, rows[at], everything, vectors, distances, at)
    rest, weighted = np.empty((1, size)), np.empty(weights.shape)

    for feature in range(len(starts)):
        columns = tile.columns[tile.edges[feature] : tile.edges[feature + 1]]
        stays = np.ones(width, dtype=np.bool_)
        for column in columns:
            stays[column] = False
        others = np.nonzero(stays)[0]
        donors = levels.donors[levels.edges[feature] : levels.edges[feature + 1]]
        for level in range(len(donors)):
            _distances(values, donors[level], columns, vectors, factors, level)
            for vector in range(size):
                factors[level, vector] = exp(-gamma * factors[level, vector])

        for at in range(len(rows)):
            first, last = starts[feature, at], starts[feature, at + 1]
            if first == last:
                continue
            _distances(values, rows[at], columns, vectors, rest, 0)
            n_large = 0
            for vector in range(size):
                n_large += gamma * rest[0, vector] > _LARGEST_TERM
                rest[0, vector] = distances[at, vector] - rest[0, vector]
            if n_large:
                _distances(values, rows[at], others, vectors, rest, 0)
            for vector in range(size):
                rest[0, vector] = exp(-gamma * rest[0, vector])
            for term in range(len(outputs)):
                for vector in range(size):
                    weighted[term, vector] = weights[term, vector] * rest[0, vector]
            for new_row in range(first, last):
                for term in range(len(outputs)):
                    margins[outputs[term], new_row] += dot(
                        weighted, term, factors, codes[new_row], size
                    )


@step
def _distances(
    values: Floats, row: int, columns: Indices, vectors: Floats, out: Floats, at: int
) -> None:
    """Into ``out[at]``: the squared distances of `row` from the vectors, in `columns` alone."""
    for vector in range(vectors.shape[1]):
        out[at, vector] = 0.0
    for number in range(len(columns)):
        column = columns[number]
        value = values[row, column]
        for vector in range(vectors.shape[1]):
            out[at, vector] += (value - vectors[column, vector]) ** 2
