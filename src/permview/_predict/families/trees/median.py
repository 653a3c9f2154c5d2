"""A kernel for the weighted median of the leaves, which is how AdaBoost predicts a number.

It goes through all the leaves that a row reaches, from the lowest up. A repeat's median is the leaf
at which its weights first add up to a half. It is NaN where rounding could decide that.
"""

import numpy as np
from numpy import uint64 as u

from permview._base.types import Array, Floats
from permview._predict.families.trees.detours import (
    Out,
    Scratch,
    Shuffles,
    follow_detours,
    start_detours,
)
from permview._predict.families.trees.layout import Trees
from permview._predict.jit.compiler import kernel, step
from permview._predict.jit.simd import add_to_repeats, repeats_above

_HALF = 1 << 29
"""Of the weights, which are rounded to whole numbers."""


def ranked(values: Floats, weights: Floats) -> tuple[Floats, Array, Array]:
    """The distinct leaves, each leaf's place among them, and the weights as whole numbers."""
    levels, ranks = np.unique(values, return_inverse=True)
    whole = np.rint(weights / weights.sum() * 2 * _HALF).astype(np.int32)
    return levels, ranks.astype(np.int64), whole


@kernel
def median(
    terms: tuple[Floats, Array, Array],
    trees: Trees,
    codes: Array,
    shuffles: Shuffles,
    out: Out,
    work: Scratch,
    start: int,
    stop: int,
) -> None:
    """Fill `out` for the rows from `start` to `stop`."""
    (levels, ranks, weights), n_splits = terms, u(len(trees.splits))
    sums = np.zeros(len(out.margins) * np.int64(work.vector_size), np.int32)  # the weights so far
    n_trees, detours, gone, vector_size = len(weights), work.detours, work.gone, work.vector_size
    keys, done = np.empty(n_trees + len(detours), np.int64), np.empty(len(out.margins), np.uint64)
    for at in range(start, stop):
        count = start_detours(trees, codes, shuffles, work, at)
        count = follow_detours(trees, codes[shuffles.rows[at]], shuffles.features, work, count)
        for tree in range(n_trees):
            keys[tree] = ranks[work.place[tree] - n_splits] << 32 | tree
        n_keys = n_trees
        for detour in detours[:count]:
            keys[n_keys] = ranks[detour.node - n_splits] << 32 | n_keys
            gone[detour.tree, detour.feature] |= detour.mask
            out.moved[detour.feature, at] |= detour.mask
            n_keys += 1
        keys[:n_keys].sort()
        sums[:], done[:] = 0, ~u(0) << u(out.margins.shape[2])
        for key in keys[:n_keys]:
            number, level = key & 0xFFFFFFFF, levels[key >> 32]
            if number < n_trees:
                for feature in range(len(done)):
                    add_to_repeats(
                        sums, vector_size, feature, ~gone[number, feature], weights[number]
                    )
                    _settle(sums, vector_size, feature, n_trees, done, level, out.margins, at)
            else:
                other = detours[number - n_trees]
                add_to_repeats(sums, vector_size, other.feature, other.mask, weights[other.tree])
                _settle(sums, vector_size, other.feature, n_trees, done, level, out.margins, at)
        for detour in detours[:count]:
            gone[detour.tree, detour.feature] = 0


@step
def _settle(
    sums: Array,
    vector_size: u,
    feature: int,
    tie_width: int,
    done: Array,
    level: float,
    out: Array,
    at: int,
) -> None:
    """Give `level` to the repeats whose weights have just reached a half."""
    reached = repeats_above(sums, vector_size, feature, _HALF - tie_width) & ~done[feature]
    if reached:
        done[feature] |= reached
        is_sure = repeats_above(sums, vector_size, feature, _HALF + tie_width)
        for repeat in range(u(out.shape[2])):
            if reached >> repeat & u(1):
                out[feature, at, repeat, 0] = level if is_sure >> repeat & u(1) else np.nan
