"""Finds the leaves that one row reaches under all features' shuffles, in one walk down each tree.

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
from permview._predict.jit import part, step
from permview._predict.trees.lanes import FEW_LANES, LANES, lanes_above
from permview._predict.trees.layout import Trees
from permview._predict.trees.nodes import goes_right
from permview._predict.trees.trails import NO_TURN, Trails

_DETOUR = np.dtype([("node", "u4"), ("tree", "u4"), ("feature", "u4"), ("mask", "u4")], align=True)


class Shuffles(NamedTuple):
    """Up to `LANES` repeats of features that share no column."""

    features: Array
    """The feature that each channel belongs to. One more stands for those not shuffled."""
    rows: Array
    donors: Array
    """Sets x repeats x rows. There is one set for all features, or one for each."""
    trails: Trails


class Out(NamedTuple):
    margins: Array
    """Features x rows x repeats x outputs."""
    moved: Array
    """Features x rows: a mask of the repeats in which some leaf changed its value."""


class Scratch(NamedTuple):
    """Working memory for one row."""

    given: Array
    """Channels x lanes, flat: the donated codes."""
    place: Array
    """Where the row itself is in each tree."""
    gone: Array
    """Trees x features: the repeats that have left the row's path. Zero between uses."""
    queue: Array
    detours: Array
    lanes: u


def scratch_for(trees: Trees, n_channels: int, out: Out) -> Scratch:
    n_features, _, n_repeats, _ = out.margins.shape
    lanes, n_trees = FEW_LANES if n_repeats <= FEW_LANES else LANES, len(trees.roots)
    # No two detours reach the same node, which bounds them and the queue.
    return Scratch(
        _aligned(n_channels * lanes, np.int32),
        np.empty(n_trees, np.uint32),
        np.zeros((n_trees, n_features + 1), np.uint32),
        np.empty(len(trees.splits) + 2, np.uint32),
        np.empty(len(trees.splits) + n_trees + 1, _DETOUR),
        u(lanes),
    )


def _aligned(size: int, dtype: type) -> Array:
    """Zeros that start on a cache line."""
    zeros: Array = np.zeros(size + 16, dtype)
    return zeros[-zeros.ctypes.data % 64 // zeros.itemsize :][:size]


@part
def start_detours(trees: Trees, codes: Array, shuffles: Shuffles, work: Scratch, at: int) -> u:
    """Put the row in its leaves, and count the detours that start on the way there."""
    row, trails, place = u(shuffles.rows[at]), shuffles.trails, work.place
    has_room = row < len(trails.leaves)
    is_known = bool(has_room and trails.known[row])
    _donate(codes, shuffles, work, u(at), is_known)
    if is_known:
        for tree in range(len(place)):
            place[tree] = trails.firsts[tree] + trails.leaves[row, 0, tree]
        for byte in range(1, trails.leaves.shape[1]):
            for tree in range(len(place)):
                place[tree] += trails.leaves[row, byte, tree] << 8 * byte
        count = _climb_paths(trees, trails.turns, shuffles.features, work)
    else:
        count = _follow_paths(trees, codes[row], shuffles.features, work)
    if has_room and not is_known:
        for byte in range(trails.leaves.shape[1]):
            for tree in range(len(place)):
                trails.leaves[row, byte, tree] = u(place[tree] - trails.firsts[tree]) >> u(8 * byte)
        trails.known[row] = True
    for number in range(count):
        work.gone[work.detours[number].tree, work.detours[number].feature] = 0
    return count


@step
def _donate(codes: Array, shuffles: Shuffles, work: Scratch, at: u, only_shuffled: bool) -> None:
    """Spare lanes, and channels that are not shuffled, get the row's own code."""
    features, donors, given = shuffles.features, shuffles.donors, work.given
    row, n_features = u(shuffles.rows[at]), work.gone.shape[1] - 1
    for channel in range(len(features)):
        is_shuffled = features[channel] < n_features
        if only_shuffled and not is_shuffled:
            continue
        first, which = u(channel) * work.lanes, u(min(features[channel], len(donors) - 1))
        own = codes[row, channel]
        for lane in range(work.lanes):
            given[first + lane] = own
        for repeat in range(donors.shape[1] * is_shuffled):
            given[first + u(repeat)] = codes[u(donors[which, repeat, at]), channel]


@step
def _repeats_going_right(sides: Array, split: Any, given: Array, lanes: u) -> u:
    if split.cut >= 0:
        return lanes_above(given, lanes, split.channel, split.cut)
    first, right = split.channel * lanes, u(0)
    for lane in range(lanes):
        right |= u(sides[u(~split.cut + given[first + lane])]) << lane
    return right


@part
def _follow_paths(trees: Trees, own: Array, features: Array, work: Scratch) -> u:
    splits, sides, n_splits = trees.splits, trees.sides, u(len(trees.splits))
    given, place, gone, queue, detours, lanes = work
    waiting, count, everyone = u(0), u(0), (u(1) << lanes) - u(1)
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
            differ = _repeats_going_right(sides, split, given, lanes) ^ (everyone * side)
            leaving = differ & ~u(gone[tree, feature])
            gone[tree, feature] |= differ
            detour = detours[count]
            detour.node, detour.tree, detour.feature, detour.mask = other, tree, feature, leaving
            count += u(leaving != 0)
            place[tree], queue[waiting] = child, tree
            waiting += u(child < n_splits)
    return count


@part
def _climb_paths(trees: Trees, turns: Array, features: Array, work: Scratch) -> u:
    """`_follow_paths` for a row whose leaves are known. It visits only the shuffled splits."""
    splits, sides = trees.splits, trees.sides
    given, place, gone, queue, detours, lanes = work
    head, tail, count, everyone = u(0), u(0), u(0), (u(1) << lanes) - u(1)
    # The turns wait at the far end of the detours, which cannot catch up with them.
    last = u(len(detours) - 1)
    for leaf in range(len(place)):
        queue[tail], detours[last - tail].tree = turns[place[leaf]], leaf
        tail += u(queue[tail] != NO_TURN)
    while head < tail:
        queue[tail] = turns[queue[head] >> 1]
        detours[last - tail].tree = detours[last - head].tree
        tail += u(queue[tail] != NO_TURN)
        head += u(1)
    while tail:  # from the roots down
        tail -= u(1)
        split, side, tree = splits[queue[tail] >> 1], u(queue[tail] & 1), detours[last - tail].tree
        feature, other = features[split.channel], split.children[u(1) - side]
        differ = _repeats_going_right(sides, split, given, lanes) ^ (everyone * side)
        leaving = differ & ~u(gone[tree, feature])
        gone[tree, feature] |= differ
        detour = detours[count]
        detour.node, detour.tree, detour.feature, detour.mask = other, tree, feature, leaving
        count += u(leaving != 0)
    return count


@part
def follow_detours(trees: Trees, own: Array, features: Array, work: Scratch, count: u) -> u:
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
            right = detour.mask & _repeats_going_right(sides, split, given, work.lanes)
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
