"""The kernel for symmetric trees.

The splits stand in one list, by column and then by border. A value's code is its place in that
list, so going from one value to another flips the bits of the splits between their codes.
"""

from typing import NamedTuple

import numpy as np

from permview._base.types import Array, Floats
from permview._predict.jit import kernel, step
from permview._predict.pairs.tiles import Tile


class Splits(NamedTuple):
    """Indices are unsigned, which spares the kernel a test for negative ones."""

    trees: Array
    bits: Array
    edges: Array
    """Column c has the splits from ``edges[c]`` up to ``edges[c + 1]``."""
    firsts: Array
    """Where each tree's leaves start."""
    leaves: Floats
    """Outputs x leaves."""


@kernel
def add_leaves(splits: Splits, codes: Array, tile: Tile, indices: Array, margins: Floats) -> None:
    """Write each pair's sum of leaves. `indices` has the bits that categories set, for each row."""
    trees, bits, edges, firsts, all_leaves = splits
    sums = np.empty(len(trees) + 1)
    for output in range(len(all_leaves)):
        leaves = all_leaves[output]
        for at in range(len(tile.rows)):
            row, index, own = tile.rows[at], indices[at], 0.0
            for column in range(codes.shape[1] if output == 0 else 0):
                for split in range(edges[column], codes[row, column]):
                    index[trees[split]] |= bits[split]
            for tree in range(len(firsts)):
                own += leaves[firsts[tree] + index[tree]]

            for feature in range(len(tile.starts)):
                first, last = tile.starts[feature, at], tile.starts[feature, at + 1]
                columns = tile.columns[tile.edges[feature] : tile.edges[feature + 1]]
                if len(columns) == 1:  # one walk each way passes the codes of all donors
                    column = columns[0]
                    start = low = high = codes[row, column]
                    for pair in range(first, last):
                        code = codes[tile.donors[pair], column]
                        low, high = min(low, code), max(high, code)
                    for stop in (low, high):
                        _walk(splits, leaves, index, start, stop, sums)
                        _undo(splits, index, start, stop)
                    for pair in range(first, last):
                        margins[output, pair] = own + sums[codes[tile.donors[pair], column]]
                    continue
                for pair in range(first, last):
                    donor, change = tile.donors[pair], 0.0
                    for column in columns:
                        _walk(splits, leaves, index, codes[row, column], codes[donor, column], sums)
                        change += sums[codes[donor, column]]
                    for column in columns:
                        _undo(splits, index, codes[row, column], codes[donor, column])
                    margins[output, pair] = own + change


@step
def _walk(
    splits: Splits, leaves: Floats, index: Array, start: int, stop: int, sums: Floats
) -> None:
    """Flip the bits from code `start` to `stop`. `sums` gets the change at each code on the way."""
    change, one = 0.0, np.uint32(1)
    sums[start] = 0.0
    for split in range(start, stop):
        change += _flip(splits, leaves, index, split)
        sums[split + one] = change
    for steps in range(start - min(start, stop)):
        split = start - one - steps
        change += _flip(splits, leaves, index, split)
        sums[split] = change


@step
def _flip(splits: Splits, leaves: Floats, index: Array, split: int) -> float:
    tree = splits.trees[split]
    old, first = index[tree], splits.firsts[tree]
    index[tree] = new = old ^ splits.bits[split]
    change: float = leaves[first + new] - leaves[first + old]
    return change


@step
def _undo(splits: Splits, index: Array, start: int, stop: int) -> None:
    for split in range(min(start, stop), max(start, stop)):
        index[splits.trees[split]] ^= splits.bits[split]
