"""The kernel for symmetric trees.

The splits stand in one list, by column and then by border. A value's code is its place in that
list, so going from one value to another flips the bits of the splits between their codes.
"""

from typing import NamedTuple

import numpy as np

from permview._base.types import Array, Floats, Indices
from permview._predict.families.tiled.tiles import Tile
from permview._predict.jit.compiler import kernel, step

BLOCK_ROWS = 64


class Splits(NamedTuple):
    """Indices are unsigned, which spares the kernel a test for negative ones."""

    trees: Array
    bits: Array
    lower: Array
    """The bits of the splits before this one that have the same tree and column."""
    others: Array
    """The bits that other columns set in this split's tree."""
    edges: Array
    """Column c has the splits from ``edges[c]`` up to ``edges[c + 1]``."""
    firsts: Array
    """Where each tree's leaves start."""
    leaves: Floats
    """Outputs x leaves."""


@kernel
def add_leaves(splits: Splits, codes: Array, tile: Tile, preset: Array, margins: Floats) -> None:
    """Write each new row's sum of leaves. `preset` has the bits that categories set, if any do."""
    starts, donors = tile.starts, tile.donors
    index = np.empty((len(splits.firsts), BLOCK_ROWS), dtype=np.uint16)
    own, sums = np.empty(BLOCK_ROWS), np.empty((np.diff(splits.edges).max() + 1, BLOCK_ROWS))
    for start in range(0, len(tile.rows), BLOCK_ROWS):
        rows = tile.rows[start : start + BLOCK_ROWS]
        _find_leaves(splits, codes, rows, preset[start : start + BLOCK_ROWS], index)
        for output in range(len(margins)):
            leaves = splits.leaves[output]
            own[:] = 0.0
            for tree in range(len(index)):
                first = splits.firsts[tree]
                for at in range(len(rows)):
                    own[at] += leaves[first + index[tree, at]]

            for feature in range(len(starts)):
                columns = tile.columns[tile.edges[feature] : tile.edges[feature + 1]]
                if len(columns) == 1:
                    _sweep(splits, leaves, index, len(rows), columns[0], sums)
                for at in range(len(rows)):
                    new_rows = range(starts[feature, start + at], starts[feature, start + at + 1])
                    if len(columns) == 1:
                        column, low = columns[0], splits.edges[columns[0]]
                        before = sums[codes[rows[at], column] - low, at]
                        for new_row in new_rows:
                            after = sums[codes[donors[new_row], column] - low, at]
                            margins[output, new_row] = own[at] + (after - before)
                        continue
                    for new_row in new_rows:
                        ends = (rows[at], donors[new_row])
                        change = _flip(splits, leaves, index, at, codes, columns, ends)
                        margins[output, new_row] = own[at] + change


@step
def _find_leaves(splits: Splits, codes: Array, rows: Indices, preset: Array, index: Array) -> None:
    """`index` gets trees x rows."""
    index[:] = 0
    for at in range(len(preset)):
        for tree in range(len(index)):
            index[tree, at] = preset[at, tree]
    given = np.zeros(BLOCK_ROWS, dtype=np.uint32)
    for column in range(codes.shape[1]):
        for at in range(len(rows)):
            given[at] = codes[rows[at], column]
        for split in range(splits.edges[column], splits.edges[column + 1]):
            tree, bit = splits.trees[split], splits.bits[split]
            for at in range(len(given)):
                index[tree, at] |= bit * (given[at] > np.uint32(split))


@step
def _sweep(
    splits: Splits, leaves: Floats, index: Array, n_rows: int, column: int, sums: Floats
) -> None:
    """`sums` gets codes x rows: the change in the margin since the column's lowest code."""
    sums[0] = 0.0
    for code in range(splits.edges[column + 1] - splits.edges[column]):
        split = splits.edges[column] + code
        tree, others = splits.trees[split], splits.others[split]
        below = splits.firsts[tree] + splits.lower[split]
        above = below + splits.bits[split]
        for at in range(n_rows):
            rest = index[tree, at] & others
            sums[code + 1, at] = sums[code, at] + (leaves[above + rest] - leaves[below + rest])


@step
def _flip(
    splits: Splits,
    leaves: Floats,
    index: Array,
    at: int,
    codes: Array,
    columns: Indices,
    ends: tuple[int, int],
) -> float:
    """The change in the margin as `columns` go from one row's codes to another's."""
    change = 0.0
    for is_undoing in (False, True):
        for number in range(len(columns)):
            start, stop = codes[ends[0], columns[number]], codes[ends[1], columns[number]]
            for split in range(min(start, stop), max(start, stop)):
                tree = splits.trees[split]
                old, first = index[tree, at], splits.firsts[tree]
                index[tree, at] = new = old ^ splits.bits[split]
                if not is_undoing:
                    change += leaves[first + new] - leaves[first + old]
    return change
