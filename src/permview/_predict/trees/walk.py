"""The kernel: all features' shuffled margins from one walk down each tree for each row.

A shuffle can change a tree's answer only at the splits on the row's own path that test the shuffled
feature. There, the repeats whose donated value goes the other way leave on a *detour*, as a bit
mask. A detour follows the row's own values, and forks where its feature is tested again. Its
repeats then get its leaf in place of the row's own.

All of a row's trees, and then all of its detours, advance a step at a time through a queue. An
entry is always written, and is kept by adding 0 or 1 to a count, because a processor cannot guess
which way a row goes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.jit import kernel, step
from permview._predict.trees.lanes import LANES, add_to_lanes, lanes_above
from permview._predict.trees.layout import Trees
from permview._predict.trees.nodes import COARSE, add_own_leaves, goes_right

_DETOUR = np.dtype([("node", "u4"), ("tree", "u4"), ("feature", "u4"), ("mask", "u4")], align=True)


class Shuffles(NamedTuple):
    """Up to `LANES` repeats of features that share no column."""

    features: Array
    """The feature that each channel belongs to. Any will do for one that is not `shuffled`."""
    shuffled: Array
    rows: Array
    donors: Array
    """Sets x repeats x rows. There is one set for all features, or one for each."""


class Out(NamedTuple):
    margins: Array
    """Features x rows x outputs x repeats."""
    moved: Array
    """Features x rows: a mask of the repeats in which some leaf changed its value."""


class Scratch(NamedTuple):
    """Working memory for one row."""

    given: Array
    """Channels x lanes, flat: the donated codes."""
    place: Array
    """Where the row itself is in each tree."""
    gone: Array
    """Trees x features: the repeats that have left the row's path."""
    queue: Array
    detours: Array
    sums: Array
    """Features x outputs x lanes, flat: the changes in the sums of leaves."""
    push: Array
    """Features x lanes, flat: how far the sum could move towards the other label."""


def scratch_for(trees: Trees, n_channels: int, n_features: int) -> Scratch:
    # No two detours reach the same node, which bounds them and the queue.
    return Scratch(
        _aligned(n_channels * LANES, np.int32),
        np.empty(len(trees.roots), np.uint32),
        np.zeros((len(trees.roots), n_features), np.uint32),
        np.empty(len(trees.splits) + 2, np.uint32),
        np.empty(len(trees.leaves) + 1, _DETOUR),
        _aligned(n_features * trees.n_outputs * LANES, np.int64),
        _aligned(n_features * LANES, np.int32),
    )


def _aligned(size: int, dtype: type) -> Array:
    """Zeros that start on a cache line."""
    zeros: Array = np.zeros(size + 16, dtype)
    return zeros[-zeros.ctypes.data % 64 // zeros.itemsize :][:size]


@kernel
def walk(
    trees: Trees, codes: Array, shuffles: Shuffles, out: Out, work: Scratch, start: int, stop: int
) -> None:
    """Fill `out` for the rows from `start` to `stop`."""
    totals = np.empty(trees.n_outputs, np.int64)
    for at in range(start, stop):
        own = codes[shuffles.rows[at]]
        _donate(codes, shuffles, work.given, u(at))
        count = _follow_paths(trees, own, shuffles.features, work)
        add_own_leaves(trees, work.place, totals)
        if len(trees.bounds):
            count = _drop_harmless(trees, totals[0], work, count)
        count = _follow_detours(trees, own, shuffles.features, work, count)
        _swap_leaves(trees, work, count, out.moved[:, at])
        _write(trees, totals, work.sums, u(at), out.margins)


@step
def _donate(codes: Array, shuffles: Shuffles, given: Array, at: u) -> None:
    """Spare lanes, and channels that are not shuffled, get the row's own code."""
    features, shuffled, rows, donors = shuffles
    for channel in range(len(features)):
        first, which = u(channel * LANES), u(min(features[channel], len(donors) - 1))
        own = codes[u(rows[at]), channel]
        for lane in range(LANES):
            given[first + u(lane)] = own
        for lane in range(donors.shape[1] * shuffled[channel]):
            given[first + u(lane)] = codes[u(donors[which, lane, at]), channel]


@step
def _repeats_going_right(sides: Array, split: Any, given: Array) -> u:
    first, right = split.channel * u(LANES), u(0)
    if split.cut >= 0:
        return u(lanes_above(given, first, split.cut))
    for lane in range(LANES):
        right |= u(sides[u(~split.cut + given[first + u(lane)])]) << u(lane)
    return right


@kernel
def _follow_paths(trees: Trees, own: Array, features: Array, work: Scratch) -> u:
    """Take the row to its leaves, and count the detours that start on the way."""
    splits, sides, n_splits = trees.splits, trees.sides, u(len(trees.splits))
    given, place, gone, queue, detours = work[:5]
    waiting, count = u(0), u(0)
    for root in range(len(place)):
        place[root], queue[waiting] = trees.roots[root], root
        waiting += u(place[root] < n_splits)
    while waiting:
        ahead, waiting = waiting, u(0)
        for at in range(ahead):
            tree = queue[at]
            split = splits[place[tree]]
            feature, side = features[split.channel], goes_right(sides, split, own[split.channel])
            child, other = split.children[side], split.children[u(1) - side]
            differ = np.uint32(_repeats_going_right(sides, split, given) ^ (u(0) - side))
            leaving = differ & ~gone[tree, feature]
            gone[tree, feature] |= differ
            detour = detours[count]
            detour.node, detour.tree, detour.feature, detour.mask = other, tree, feature, leaving
            count += u(leaving != 0)
            place[tree], queue[waiting] = child, tree
            waiting += u(child < n_splits)
    for at in range(count):
        gone[detours[at].tree, detours[at].feature] = 0
    return count


@kernel
def _drop_harmless(trees: Trees, total: int, work: Scratch, count: u) -> u:
    """Keep only the repeats whose detours could, at their very worst, change the row's label."""
    bounds, detours, push, way = trees.bounds, work.detours, work.push, u(total > trees.boundary)
    room = min((abs(total - trees.boundary) - trees.doubt) >> COARSE, 1 << 30)
    push[:] = 0
    for at in range(count):
        detour = detours[at]
        worst = bounds[detour.node, way] + bounds[work.place[detour.tree], u(1) - way]
        add_to_lanes(push, detour.feature * u(LANES), detour.mask, worst)
    for first in range(0, len(push), LANES):
        push[first] = lanes_above(push, first, room - 1)
    kept = u(0)
    for at in range(count):
        mask = detours[at].mask & np.uint32(push[detours[at].feature * u(LANES)])
        detours[kept] = detours[at]
        detours[kept].mask = mask
        kept += u(mask != 0)
    return kept


@kernel
def _follow_detours(trees: Trees, own: Array, features: Array, work: Scratch, count: u) -> u:
    """Take each detour to a leaf, and count them again with their forks."""
    splits, sides, n_splits = trees.splits, trees.sides, u(len(trees.splits))
    given, queue, detours = work.given, work.queue, work.detours
    head, tail = u(0), u(0)
    for first in range(count):
        queue[tail] = first
        tail += u(detours[first].node < n_splits)
    while head < tail:
        at = queue[head]
        head += u(1)
        detour = detours[at]
        split = splits[detour.node]
        if features[split.channel] != detour.feature:
            side = goes_right(sides, split, own[split.channel])
        else:
            right = detour.mask & _repeats_going_right(sides, split, given)
            left = detour.mask ^ right
            side, forks = u(left == 0), u((left != 0) & (right != 0))
            detour.mask = left | (right * side)
            fork = detours[count]
            fork.tree, fork.feature = detour.tree, detour.feature
            fork.node, fork.mask, queue[tail] = split.children[1], right, count
            tail += forks & u(fork.node < n_splits)
            count += forks
        child = split.children[side]
        detour.node, queue[tail] = child, at
        tail += u(child < n_splits)
    return count


@kernel
def _swap_leaves(trees: Trees, work: Scratch, count: u, moved: Array) -> None:
    n_splits, leaves = u(len(trees.splits)), trees.leaves
    for k in range(leaves.shape[1]):
        for at in range(count):
            detour = work.detours[at]
            tree, feature, mask = detour.tree, detour.feature, detour.mask
            change = leaves[detour.node - n_splits, k] - leaves[work.place[tree] - n_splits, k]
            moved[feature] |= mask * u(change != 0)
            output = feature * u(trees.n_outputs) + trees.outputs[tree] + u(k)
            add_to_lanes(work.sums, output * u(LANES), mask, change)


@step
def _write(trees: Trees, totals: Array, sums: Array, at: u, margins: Array) -> None:
    for feature in range(len(margins)):
        for output in range(len(totals)):
            first = u((feature * len(totals) + output) * LANES)
            total, offset = totals[output], trees.offset[output]
            for lane in range(margins.shape[3]):
                margin = (total + sums[first + u(lane)]) * trees.unit + offset
                margins[feature, at, output, lane] = margin
            for lane in range(LANES):
                sums[first + u(lane)] = 0
