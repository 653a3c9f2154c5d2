"""What the kernels do with single nodes and leaves. Indices are unsigned throughout, to spare
numba's test for negative ones."""

from typing import Any

import numpy as np
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.families.trees.layout import Trees
from permview._predict.families.trees.leaf_cache import NO_ANCESTOR
from permview._predict.jit.compiler import kernel, part, step

COARSE = 32
"""Bounds drop this many bits of a leaf."""


@step
def goes_right(sides: Array, split: Any, code: int) -> u:
    return u(sides[u(~split.cut + code)]) if split.cut < 0 else u(code > split.cut)


@step
def values_of(trees: Trees, node: int) -> tuple[u, u]:
    """Where a leaf's values start and stop."""
    leaf = u(node) - u(len(trees.splits))
    if not len(trees.firsts):
        return leaf, leaf + u(1)
    return u(trees.firsts[leaf]), u(trees.firsts[leaf + u(1)])


@step
def are_alike(trees: Trees, one: int, other: int) -> bool:
    """Whether two leaves have the same values."""
    (start, stop), (at, end) = values_of(trees, one), values_of(trees, other)
    if stop - start != end - at:
        return False
    for own in range(start, stop):
        if trees.leaves[own] != trees.leaves[at] or trees.outputs[own] != trees.outputs[at]:
            return False
        at += u(1)
    return True


@part
def add_own_leaves(trees: Trees, place: Array, totals: Array) -> None:
    leaves, n_splits, total = trees.leaves, u(len(trees.splits)), 0
    if len(totals) == 1:
        for node in place:
            total += leaves[node - n_splits]
        totals[0] = total
        return
    totals[:] = 0
    for node in place:
        for at in range(*values_of(trees, node)):
            totals[trees.outputs[at]] += leaves[at]


@kernel
def extremes(trees: Trees) -> Array:
    """For each node, bounds on the highest leaf below it, and on the lowest negated."""
    n_splits = len(trees.splits)
    bounds = np.empty((n_splits + len(trees.leaves), 2), np.int32)
    for leaf in range(len(trees.leaves)):
        coarse = trees.leaves[leaf] >> COARSE
        bounds[n_splits + leaf, 0], bounds[n_splits + leaf, 1] = coarse + 1, -coarse
    for node in range(n_splits - 1, -1, -1):
        left, right = trees.splits[node].children
        for way in range(2):
            bounds[node, way] = max(bounds[left, way], bounds[right, way])
    return bounds


@kernel
def shuffled_ancestors(trees: Trees, is_shuffled: Array) -> Array:
    """`LeafCache.turns`, given whether each channel is shuffled."""
    n_leaves = len(trees.firsts) - 1 if len(trees.firsts) else len(trees.leaves)
    ancestors = np.full(len(trees.splits) + n_leaves, NO_ANCESTOR, np.uint32)
    for node in range(len(trees.splits)):
        split = trees.splits[node]
        for side in range(2):
            ancestor = 2 * node + side if is_shuffled[split.channel] else ancestors[node]
            ancestors[split.children[side]] = ancestor
    return ancestors
