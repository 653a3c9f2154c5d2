"""Lays trees and rows out as integers, so that every library's split is the same comparison."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from permview._adapters.data import Table
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats, Indices
from permview._predict.base import Unsupported
from permview._predict.families.trees.ensemble import Ensemble, Nodes

EXTRA_BYTES = 256 << 20
"""How far the codes may outgrow X, as they do when X is sparse."""


_SPLIT = np.dtype([("channel", "u4"), ("cut", "i4"), ("children", "u4", 2)], align=True)


class Trees(NamedTuple):
    """What the kernels walk. Nodes are numbered with all splits before all leaves."""

    splits: Array
    """A code above the cut goes to the second child. A negative cut marks a split by category,
    which reads its side from ``sides[~cut + code]``."""
    sides: Array
    roots: Array
    leaves: Array
    """The leaves' values, as integers, so that their sums are exact in any order."""
    outputs: Array
    """The output that each value adds to."""
    firsts: Array
    """Where each leaf's values start; zeros are left out. Empty if each leaf has one value."""
    n_outputs: int
    unit: float
    offset: Floats
    """A margin is the sum of the leaves, times `unit`, plus its output's offset."""
    bounds: Array = np.empty((0, 2), np.int32)
    """Given where only a binary label is wanted: see `nodes.extremes`."""
    boundary: int = 0
    tie_width: int = 0
    """That label is sure where the sum is more than `tie_width` away from `boundary`."""

    @property
    def block_size(self) -> int:
        """The rows that take a few hundredths of a second."""
        return max(1, min(50_000 // len(self.roots), 2048))


class Layout(NamedTuple):
    trees: Trees
    codes: Array
    """Rows x channels. Values that no split tells apart share a code, and codes rise with values.

    A channel is a column that the trees test. One with missing values has two channels: they are
    coded lowest in the first, for the splits that send them left, and highest in the second.
    """
    columns: Indices
    """The column of X behind each channel."""
    categorical: Array
    """Whether each channel is split by category."""
    reach: float
    """No sum of leaves is larger in size."""
    values: Floats
    """`Trees.leaves` before they were rounded."""

    def channels(self, columns: Columns) -> Indices:
        return np.flatnonzero((self.columns[:, None] == np.array(columns, dtype=int)).any(axis=1))


def lay_out(ensemble: Ensemble, table: Table) -> Layout:
    nodes = ensemble.nodes
    inner = np.flatnonzero(nodes.left >= 0)
    splits, roots = _renumber(nodes, inner)
    channels: list[Array] = []
    columns, categorical, sides = [], [], bytearray()
    is_category = np.zeros(len(nodes.left), dtype=bool)
    is_category[list(nodes.categories)] = True
    for column, by_category, at in _by_column(nodes.column[inner], is_category[inner], table):
        checkpoint()
        with np.errstate(over="ignore"):  # to single precision, as in the model
            values, members = ensemble.read(column, table.column(column)), inner[at]
        splits["channel"][at] = len(channels)
        if by_category:
            new, splits["cut"][at] = _code_categories(values, nodes, members, sides)
        else:
            new, splits["cut"][at] = _code_numbers(values, nodes.threshold[members])
            splits["channel"][at] += ~nodes.missing_left[members] & (len(new) > 1)
        channels += [codes.astype(np.min_scalar_type(codes.max())) for codes in new]
        columns += [column] * len(new)
        categorical += [by_category] * len(new)
    values, outputs, firsts = _leaf_values(nodes)
    reach = _reach(nodes)
    unit = 2.0 ** max(int(np.frexp(reach)[1]) - 60, -1022)
    trees = Trees(
        splits=splits,
        sides=np.array(sides, np.uint8),
        roots=roots,
        leaves=np.rint(values / unit).astype(np.int64),
        outputs=outputs.astype(np.uint32),
        firsts=firsts.astype(np.uint32),
        n_outputs=nodes.n_outputs,
        unit=unit,
        offset=np.zeros(nodes.n_outputs),
    )
    # Nearly always 16 bits, so that the kernels are compiled for one type.
    width = np.result_type(np.uint16, *{each.dtype for each in channels})
    codes = np.stack(channels, axis=1, dtype=width)
    return Layout(trees, codes, np.array(columns), np.array(categorical), reach, values)


def _renumber(nodes: Nodes, inner: Indices) -> tuple[Array, Array]:
    """The splits with their children filled in, and the roots."""
    number = np.empty(len(nodes.left), dtype=np.int32)
    number[inner] = np.arange(len(inner))
    number[nodes.left < 0] = np.arange(len(inner), len(number))
    starts = np.cumsum(nodes.sizes) - nodes.sizes
    root = np.repeat(starts, nodes.sizes)[inner]
    splits = np.empty(len(inner), _SPLIT)
    splits["children"][:, 0] = number[nodes.left[inner] + root]
    splits["children"][:, 1] = number[nodes.right[inner] + root]
    if (splits["children"] <= np.arange(len(inner))[:, None]).any():
        raise Unsupported("a tree lists a node before its parent")
    return splits, number[starts].astype(np.uint32)


def _by_column(
    tested: Array, is_category: Array, table: Table
) -> Iterator[tuple[int, bool, Indices]]:
    """Each column and kind of split, with those splits. A column can have both kinds."""
    if not len(tested):
        raise Unsupported("the trees have no splits")
    if tested.max() >= table.width:
        raise Unsupported("the columns are not those that the model was fitted on", "other_columns")
    tested = 2 * tested.astype(np.intp) + is_category
    counts = np.bincount(tested)
    used = np.flatnonzero(counts)
    if (4 * len(used) - table.row_bytes) * table.n_rows > EXTRA_BYTES:
        raise Unsupported("X is too large to hold densely")
    order = np.argsort(tested.astype(np.min_scalar_type(used[-1])), kind="stable")
    splits = np.split(order, np.cumsum(counts[used])[:-1])
    return zip((used // 2).tolist(), (used % 2 == 1).tolist(), splits, strict=True)


def _code_numbers(values: Array, thresholds: Array) -> tuple[list[Array], Array]:
    """One or two channels, and the cuts. Values that are present are coded from 1 up."""
    missing = np.isnan(values)
    distinct, ranks = np.unique(values[~missing], return_inverse=True)
    below = np.searchsorted(distinct.astype(float), thresholds, side="right")
    starts_code = np.zeros(len(distinct) + 1, dtype=bool)
    starts_code[below] = starts_code[0] = True
    code_of_rank = np.cumsum(starts_code)
    codes = np.zeros(len(values), dtype=np.intp)
    codes[~missing] = code_of_rank[ranks]
    highest = [np.where(missing, code_of_rank[-1], codes)] if missing.any() else []
    return [codes, *highest], code_of_rank[below] - 1


def _code_categories(
    values: Array, nodes: Nodes, members: Indices, sides: bytearray
) -> tuple[list[Array], Array]:
    """One channel, and the cuts. Each split's side for each code is appended to `sides`."""
    levels, codes = np.unique(np.nan_to_num(np.trunc(values), nan=-np.inf), return_inverse=True)
    if len(sides) + len(members) * len(levels) > EXTRA_BYTES:  # also keeps the cuts in 32 bits
        raise Unsupported("a column has too many categories")
    listed = [nodes.categories[node] for node in members.tolist()]
    split = np.repeat(np.arange(len(listed)), [len(each) for each in listed])
    category = np.concatenate(listed)
    code = np.searchsorted(levels, category).clip(max=len(levels) - 1)
    right = np.ones((len(members), len(levels)), dtype=bool)
    right[split[levels[code] == category], code[levels[code] == category]] = False
    if np.isnan(values).any():
        right[:, 0] = ~nodes.missing_left[members]
    cuts = ~(len(sides) + np.arange(len(members)) * len(levels))
    sides += right.tobytes()
    return [codes], cuts


def _leaf_values(nodes: Nodes) -> tuple[Floats, Indices, Indices]:
    """As in `Trees`. With many classes, most of a leaf's values are zero."""
    n_leaves, width = nodes.values.shape
    outputs = np.repeat(nodes.outputs, nodes.leaf_counts)
    if width == 1:
        return nodes.values.ravel().astype(float), outputs, outputs[:0]
    leaf, output = np.divmod(np.flatnonzero(nodes.values != 0), width)
    firsts = np.concatenate([[0], np.bincount(leaf, minlength=n_leaves).cumsum()])
    return nodes.values[leaf, output], outputs[leaf] + output, firsts


def _reach(nodes: Nodes) -> float:
    """The largest that a sum of leaves can be."""
    counts, values = nodes.leaf_counts, nodes.values
    starts = (np.cumsum(counts) - counts) * values.shape[1]
    high, low = (each.reduceat(values.ravel(), starts) for each in (np.maximum, np.minimum))
    reach = float(np.bincount(nodes.outputs, np.maximum(high, -low)).max())
    if not np.isfinite(reach):
        raise Unsupported("a leaf is not finite")
    return reach
