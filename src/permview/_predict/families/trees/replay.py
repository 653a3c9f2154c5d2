"""A kernel that adds up leaves in the model's own order, and so rounds exactly as it does.

Votes give many rows the same score, and single precision gives many nearly the same. If only the
model could tell their order, a metric that ranks the rows would send most of them back to it.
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
from permview._predict.families.trees.nodes import are_alike, values_of
from permview._predict.jit.compiler import kernel, part
from permview._predict.jit.simd import add_to_repeats

_END = 2**32 - 1


@kernel
def replay(
    values: Array,
    first_sums: Array,
    divisor: float,
    trees: Trees,
    codes: Array,
    shuffles: Shuffles,
    out: Out,
    work: Scratch,
    start: int,
    stop: int,
) -> None:
    """Fill `out` for the rows from `start` to `stop`."""
    margins, totals, vector_size = (
        out.margins,
        np.empty_like(first_sums),
        np.int64(work.vector_size),
    )
    sums = np.empty(
        len(margins) * len(totals) * vector_size, values.dtype
    )  # by feature, output and repeat
    heads, nexts = np.empty(len(work.place), np.uint32), np.empty(len(work.detours), np.uint32)
    touched = np.empty(len(margins), np.uint32)
    for at in range(start, stop):
        count = start_detours(trees, codes, shuffles, work, at)
        count = follow_detours(trees, codes[shuffles.rows[at]], shuffles.features, work, count)
        n_touched = _chain(trees, work, count, heads, nexts, out.moved[:, at], touched)
        for place in range(len(margins) * len(totals)):
            totals[place % len(totals)] = first_sums[place % len(totals)]
            sums[place * vector_size : (place + 1) * vector_size] = first_sums[place % len(totals)]
        _add_trees(trees, work, values, heads, nexts, touched[:n_touched], totals, sums)
        for feature in range(len(margins)):
            for output in range(len(totals)):
                first = u(feature * len(totals) + output) * work.vector_size
                for repeat in range(margins.shape[2]):
                    total = sums[first + u(repeat)] if out.moved[feature, at] else totals[output]
                    margins[feature, at, repeat, output] = total / divisor


@part
def _chain(
    trees: Trees, work: Scratch, count: u, heads: Array, nexts: Array, moved: Array, touched: Array
) -> int:
    """List, for each tree, the detours that change its values. Count the features that have any."""
    heads[:], n_touched = _END, 0
    for at in range(count):
        detour = work.detours[at]
        if not are_alike(trees, work.place[detour.tree], detour.node):
            nexts[at], heads[detour.tree] = heads[detour.tree], at
            moved[detour.feature] |= detour.mask
    for feature in range(len(moved)):
        touched[n_touched] = feature
        n_touched += moved[feature] != 0
    return n_touched


@part
def _add_trees(
    trees: Trees,
    work: Scratch,
    values: Floats,
    heads: Array,
    nexts: Array,
    touched: Array,
    totals: Floats,
    sums: Floats,
) -> None:
    """Add each tree's detours to their repeats, and the row's own leaf to all the others."""
    outputs, width, vector_size, gone = (
        trees.outputs,
        u(trees.n_outputs),
        work.vector_size,
        work.gone[0],
    )
    for tree in range(len(heads)):
        number = heads[tree]
        while number != _END:
            detour, number = work.detours[number], nexts[number]
            gone[detour.feature] |= detour.mask
            for at in range(*values_of(trees, detour.node)):
                place = detour.feature * width + outputs[at]
                add_to_repeats(sums, vector_size, place, detour.mask, values[at])
        for at in range(*values_of(trees, work.place[tree])):
            output, value = outputs[at], values[at]
            totals[output] += value
            for feature in touched:
                add_to_repeats(sums, vector_size, feature * width + output, ~gone[feature], value)
        if heads[tree] != _END:
            gone[:] = 0
