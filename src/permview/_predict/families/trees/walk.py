"""The usual kernel: a shuffled row's margins are its own, plus what its detours change."""

import numpy as np
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.families.trees.detours import (
    Out,
    Scratch,
    Shuffles,
    follow_detours,
    start_detours,
)
from permview._predict.families.trees.layout import Trees
from permview._predict.families.trees.nodes import COARSE, add_own_leaves, are_alike, values_of
from permview._predict.jit.compiler import kernel, part, step
from permview._predict.jit.simd import add_to_repeats, repeats_above


@kernel
def walk(
    trees: Trees, codes: Array, shuffles: Shuffles, out: Out, work: Scratch, start: int, stop: int
) -> None:
    """Fill `out` for the rows from `start` to `stop`."""
    totals, size = (
        np.empty(trees.n_outputs, np.int64),
        len(out.margins) * np.int64(work.vector_size),
    )
    # Features x outputs x repeats, flat: the changes in the sums of leaves.
    sums, push = np.zeros(size * len(totals), np.int64), np.zeros(size, np.int32)
    for at in range(start, stop):
        count = start_detours(trees, codes, shuffles, work, at)
        add_own_leaves(trees, work.place, totals)
        if len(trees.bounds):
            count = _drop_harmless(trees, totals[0], work, push, count)
        count = follow_detours(trees, codes[shuffles.rows[at]], shuffles.features, work, count)
        _swap_leaves(trees, work, count, sums, out.moved[:, at])
        _write(trees, totals, sums, work.vector_size, u(at), out.margins)


@part
def _drop_harmless(trees: Trees, total: int, work: Scratch, push: Array, count: u) -> u:
    """Keep only the repeats whose detours could, at their very worst, change the row's label.

    `push` is features x repeats, flat: how far the sum could move towards the other label.
    """
    bounds, detours, vector_size, way = (
        trees.bounds,
        work.detours,
        work.vector_size,
        u(total > trees.boundary),
    )
    room = min((abs(total - trees.boundary) - trees.tie_width) >> COARSE, 1 << 30)
    push[:] = 0
    for at in range(count):
        detour = detours[at]
        worst = bounds[detour.node, way] + bounds[work.place[detour.tree], u(1) - way]
        add_to_repeats(push, vector_size, detour.feature, detour.mask, worst)
    for feature in range(u(len(push)) // vector_size):
        push[feature * vector_size] = repeats_above(push, vector_size, feature, room - 1)
    kept = u(0)
    for at in range(count):
        mask = detours[at].mask & np.uint32(push[detours[at].feature * vector_size])
        detours[kept] = detours[at]
        detours[kept].mask = mask
        kept += u(mask != 0)
    return kept


@part
def _swap_leaves(trees: Trees, work: Scratch, count: u, sums: Array, moved: Array) -> None:
    n_splits, leaves, outputs = u(len(trees.splits)), trees.leaves, trees.outputs
    for detour in work.detours[:count]:
        own, new, mask = work.place[detour.tree], detour.node, detour.mask
        first = detour.feature * u(trees.n_outputs)
        if not len(trees.firsts):
            change = leaves[new - n_splits] - leaves[own - n_splits]
            moved[detour.feature] |= mask * u(change != 0)
            output = outputs[own - n_splits] if trees.n_outputs > 1 else u(0)
            add_to_repeats(sums, work.vector_size, first + output, mask, change)
        elif not are_alike(trees, own, new):
            moved[detour.feature] |= mask
            for node, sign in ((own, -1), (new, 1)):
                for at in range(*values_of(trees, node)):
                    add_to_repeats(
                        sums, work.vector_size, first + outputs[at], mask, sign * leaves[at]
                    )


@step
def _write(trees: Trees, totals: Array, sums: Array, vector_size: u, at: u, margins: Array) -> None:
    for feature in range(len(margins)):
        for output in range(len(totals)):
            first = u(feature * len(totals) + output) * vector_size
            total, offset = totals[output], trees.offset[output]
            for repeat in range(margins.shape[2]):
                margin = (total + sums[first + u(repeat)]) * trees.unit + offset
                margins[feature, at, repeat, output] = margin
    sums[:] = 0
