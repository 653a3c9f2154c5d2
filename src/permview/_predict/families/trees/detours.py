"""Finds the leaves that one row reaches under all features' shuffles, in one walk down each tree.

A shuffle can change a tree's answer only at the splits on the row's route that test the shuffled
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
from permview._predict.families.trees.layout import Trees
from permview._predict.families.trees.leaf_cache import NO_ANCESTOR, LeafCache
from permview._predict.families.trees.nodes import goes_right
from permview._predict.jit.compiler import part, step
from permview._predict.jit.simd import SHORT_VECTOR_SIZE, VECTOR_SIZE, repeats_above

_DETOUR = np.dtype([("node", "u4"), ("tree", "u4"), ("feature", "u4"), ("mask", "u4")], align=True)


class Shuffles(NamedTuple):
    """Up to `VECTOR_SIZE` repeats of features that share no column."""

    features: Array
    """The feature that each channel belongs to. One more stands for those not shuffled."""
    rows: Array
    donors: Array
    """Sets x repeats x rows. There is one set for all features, or one for each."""
    leaf_cache: LeafCache
    repeats: Array
    """For each channel, a mask of the repeats in which it takes the donor's value."""


class Out(NamedTuple):
    margins: Array
    """Features x rows x repeats x outputs."""
    moved: Array
    """Features x rows: a mask of the repeats in which some leaf changed its value."""


class Scratch(NamedTuple):
    """Working memory for one row."""

    given: Array
    """Channels x repeats, flat: the donated codes."""
    place: Array
    """Where the row itself is in each tree."""
    gone: Array
    """Trees x features: the repeats that have left the row's route. Zero between uses."""
    queue: Array
    detours: Array
    vector_size: u


def scratch_for(trees: Trees, n_channels: int, out: Out) -> Scratch:
    n_features, _, n_repeats, _ = out.margins.shape
    vector_size, n_trees = (
        SHORT_VECTOR_SIZE if n_repeats <= SHORT_VECTOR_SIZE else VECTOR_SIZE,
        len(trees.roots),
    )
    # No two detours reach the same node, so there are fewer detours than splits and roots.
    return Scratch(
        _aligned(n_channels * vector_size, np.int32),
        np.empty(n_trees, np.uint32),
        np.zeros((n_trees, n_features + 1), np.uint32),
        np.empty(len(trees.splits) + 2, np.uint32),
        np.empty(len(trees.splits) + n_trees + 1, _DETOUR),
        u(vector_size),
    )


def _aligned(size: int, dtype: type) -> Array:
    """Zeros that start on a cache line."""
    zeros: Array = np.zeros(size + 16, dtype)
    return zeros[-zeros.ctypes.data % 64 // zeros.itemsize :][:size]


@part
def start_detours(trees: Trees, codes: Array, shuffles: Shuffles, work: Scratch, at: int) -> u:
    """Put the row in its leaves, and count the detours that start on the way there."""
    row, leaf_cache, place = u(shuffles.rows[at]), shuffles.leaf_cache, work.place
    has_room = row < len(leaf_cache.leaves)
    is_known = bool(has_room and leaf_cache.known[row])
    _donate(codes, shuffles, work, u(at), is_known)
    if is_known:
        for tree in range(len(place)):
            place[tree] = leaf_cache.firsts[tree] + leaf_cache.leaves[row, 0, tree]
        for byte in range(1, leaf_cache.leaves.shape[1]):
            for tree in range(len(place)):
                place[tree] += leaf_cache.leaves[row, byte, tree] << 8 * byte
        count = _climb(trees, leaf_cache.ancestors, shuffles.features, work)
    else:
        count = _descend(trees, codes[row], shuffles.features, work)
    if has_room and not is_known:
        for byte in range(leaf_cache.leaves.shape[1]):
            for tree in range(len(place)):
                leaf_cache.leaves[row, byte, tree] = u(place[tree] - leaf_cache.firsts[tree]) >> u(
                    8 * byte
                )
        leaf_cache.known[row] = True
    for number in range(count):
        work.gone[work.detours[number].tree, work.detours[number].feature] = 0
    return count


@step
def _donate(codes: Array, shuffles: Shuffles, work: Scratch, at: u, only_shuffled: bool) -> None:
    """Unused slots, and channels that are not shuffled, get the row's own code."""
    features, donors, given = shuffles.features, shuffles.donors, work.given
    row, n_features = u(shuffles.rows[at]), work.gone.shape[1] - 1
    for channel in range(len(features)):
        is_shuffled = features[channel] < n_features
        if only_shuffled and not is_shuffled:
            continue
        first, which = u(channel) * work.vector_size, u(min(features[channel], len(donors) - 1))
        own = codes[row, channel]
        for slot in range(work.vector_size):
            given[first + slot] = own
        for repeat in range(donors.shape[1] * is_shuffled):
            if shuffles.repeats[channel] >> repeat & 1:
                given[first + u(repeat)] = codes[u(donors[which, repeat, at]), channel]


@step
def _repeats_going_right(sides: Array, split: Any, given: Array, vector_size: u) -> u:
    if split.cut >= 0:
        return repeats_above(given, vector_size, split.channel, split.cut)
    first, right = split.channel * vector_size, u(0)
    for slot in range(vector_size):
        right |= u(sides[u(~split.cut + given[first + slot])]) << slot
    return right


@part
def _descend(trees: Trees, own: Array, features: Array, work: Scratch) -> u:
    splits, sides, n_splits = trees.splits, trees.sides, u(len(trees.splits))
    given, place, gone, queue, detours, vector_size = work
    waiting, count, everyone = u(0), u(0), (u(1) << vector_size) - u(1)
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
            differ = _repeats_going_right(sides, split, given, vector_size) ^ (everyone * side)
            leaving = differ & ~u(gone[tree, feature])
            gone[tree, feature] |= differ
            detour = detours[count]
            detour.node, detour.tree, detour.feature, detour.mask = other, tree, feature, leaving
            count += u(leaving != 0)
            place[tree], queue[waiting] = child, tree
            waiting += u(child < n_splits)
    return count


@part
def _climb(trees: Trees, ancestors: Array, features: Array, work: Scratch) -> u:
    """`_descend` for a row whose leaves are known. It visits only the shuffled splits."""
    splits, sides = trees.splits, trees.sides
    given, place, gone, queue, detours, vector_size = work
    head, tail, count, everyone = u(0), u(0), u(0), (u(1) << vector_size) - u(1)
    # `detours` is filled from the front, while its back holds the tree of each queued split. Each
    # split is queued once and frees its entry before it adds a detour, so the two never overlap.
    last = u(len(detours) - 1)
    for leaf in range(len(place)):
        queue[tail], detours[last - tail].tree = ancestors[place[leaf]], leaf
        tail += u(queue[tail] != NO_ANCESTOR)
    while head < tail:
        queue[tail] = ancestors[queue[head] >> 1]
        detours[last - tail].tree = detours[last - head].tree
        tail += u(queue[tail] != NO_ANCESTOR)
        head += u(1)
    while tail:  # from the roots down
        tail -= u(1)
        split, side, tree = splits[queue[tail] >> 1], u(queue[tail] & 1), detours[last - tail].tree
        feature, other = features[split.channel], split.children[u(1) - side]
        differ = _repeats_going_right(sides, split, given, vector_size) ^ (everyone * side)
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
            right = detour.mask & _repeats_going_right(sides, split, given, work.vector_size)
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
