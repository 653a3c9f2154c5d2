"""What both kernels do with single nodes and leaves. Indices are unsigned throughout, to spare
numba's test for negative ones."""

from typing import Any

import numpy as np
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.jit import kernel, step
from permview._predict.trees.layout import Trees

COARSE = 32
"""Bounds drop this many bits of a leaf."""


@step
def goes_right(sides: Array, split: Any, code: int) -> u:
    return u(sides[u(~split.cut + code)]) if split.cut < 0 else u(code > split.cut)


@step
def add_own_leaves(trees: Trees, place: Array, totals: Array) -> None:
    totals[:] = 0
    for tree in range(len(place)):
        leaf = place[tree] - u(len(trees.splits))
        for k in range(trees.leaves.shape[1]):
            totals[trees.outputs[tree] + u(k)] += trees.leaves[leaf, k]


@kernel
def extremes(trees: Trees) -> Array:
    """For each node, bounds on the highest leaf below it, and on the lowest negated."""
    n_splits = len(trees.splits)
    bounds = np.empty((n_splits + len(trees.leaves), 2), np.int32)
    for leaf in range(len(trees.leaves)):
        coarse = trees.leaves[leaf, 0] >> COARSE
        bounds[n_splits + leaf, 0], bounds[n_splits + leaf, 1] = coarse + 1, -coarse
    for node in range(n_splits - 1, -1, -1):
        left, right = trees.splits[node].children
        for way in range(2):
            bounds[node, way] = max(bounds[left, way], bounds[right, way])
    return bounds
