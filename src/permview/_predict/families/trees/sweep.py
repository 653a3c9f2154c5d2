"""The kernel of exact mode: each row's margins for every value of every numeric feature.

It makes the detours of `walk`, but each carries a range of its feature's codes in place of a mask
of repeats. The margins are step functions of the code, so they are given as runs.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u

from permview._base.types import Array
from permview._predict.families.trees.layout import Trees
from permview._predict.families.trees.nodes import add_own_leaves, are_alike, goes_right, values_of
from permview._predict.jit.compiler import kernel, part, step

_DETOUR = np.dtype(
    [("node", "u4"), ("tree", "u4"), ("feature", "u4"), ("low", "i4"), ("high", "i4")], align=True
)
"""Its codes are those above `low`, up to and including `high`."""


class Axes(NamedTuple):
    """Features of one numeric column each. A last one, with no codes, has all other channels."""

    features: Array
    """The feature that each channel belongs to."""
    sizes: Array
    """Each feature's codes run from 1 to this."""
    starts: Array
    """Where each feature's codes begin, when all are laid end to end with a gap of one."""


class Found(NamedTuple):
    """Runs of codes in which a row's margins are not its own. A feature has a stretch to itself."""

    spans: Array
    """For each: the row, its first code and the one after its last."""
    margins: Array
    ends: Array
    """How far each feature's stretch is filled."""


@kernel
def sweep(trees: Trees, codes: Array, axes: Axes, found: Found, start: int, stop: int) -> None:
    """Add the runs of the rows from `start` to `stop`."""
    n_features = len(axes.sizes)
    place, totals = np.empty(len(trees.roots), np.uint32), np.empty(trees.n_outputs, np.int64)
    queue = np.empty(len(trees.splits) + 2, np.uint32)
    detours = np.empty(len(trees.splits) + len(place) + 1, _DETOUR)
    staying = np.zeros((len(place), n_features, 2), np.int32)
    for feature in range(n_features):  # to assign an array would take seconds to compile
        staying[:, feature, 1] = axes.sizes[feature]
    steps = np.zeros((axes.starts[-1] + 1, trees.n_outputs), np.int64)
    marks, seen = np.zeros(len(steps), np.bool_), np.empty(n_features, np.int64)
    for row in range(start, stop):
        count = _descend(trees, codes[row], axes, place, staying, queue, detours)
        add_own_leaves(trees, place, totals)
        count = _follow_detours(trees, codes[row], axes.features, queue, detours, count)
        _mark_steps(trees, axes, place, detours[:count], steps, marks, seen)
        for feature in range(n_features - 1):
            first, last = axes.starts[feature], axes.starts[feature + 1]
            if not seen[feature]:
                continue
            if len(trees.bounds) and _keeps_label(trees, totals[0], steps[first:last].ravel()):
                steps[first:last].ravel()[:] = 0
                marks[first:last] = False
            elif len(totals) == 1 and not len(trees.bounds):
                _add_single_spans(trees, row, totals[0], steps[first:last], feature, found)
            else:
                _add_spans(trees, axes, feature, row, totals, steps, marks, found)


@part
def _descend(
    trees: Trees, own: Array, axes: Axes, place: Array, staying: Array, queue: Array, detours: Array
) -> u:
    """`staying` holds, for each tree and feature, the codes that are still on the row's route."""
    splits, n_splits, waiting, count = trees.splits, u(len(trees.splits)), u(0), u(0)
    for root in range(len(place)):
        place[root], queue[waiting] = trees.roots[root], root
        waiting += u(place[root] < n_splits)
    while waiting:
        ahead, waiting = waiting, u(0)
        for at in range(ahead):
            tree = queue[at]
            split, detour = splits[place[tree]], detours[count]
            feature = axes.features[split.channel]
            side = goes_right(trees.sides, split, own[split.channel])
            low, high = staying[tree, feature, 0], staying[tree, feature, 1]
            cut = min(max(split.cut, low), high)
            staying[tree, feature, u(1) - side] = cut
            low, high = cut + (low - cut) * np.int64(side), high + (cut - high) * np.int64(side)
            detour.node, detour.tree, detour.feature = split.children[u(1) - side], tree, feature
            detour.low, detour.high = low, high
            count += u(low < high)
            place[tree], queue[waiting] = split.children[side], tree
            waiting += u(split.children[side] < n_splits)
    for at in range(count):
        tree, feature = detours[at].tree, detours[at].feature
        staying[tree, feature, 0], staying[tree, feature, 1] = 0, axes.sizes[feature]
    return count


@part
def _follow_detours(
    trees: Trees, own: Array, features: Array, queue: Array, detours: Array, count: u
) -> u:
    splits, n_splits, head, tail = trees.splits, u(len(trees.splits)), u(0), u(0)
    for first in range(count):
        queue[tail] = first
        tail += u(detours[first].node < n_splits)
    while head < tail:
        at = queue[head]
        head += u(1)
        detour = detours[at]
        split = splits[detour.node]
        if features[split.channel] != detour.feature:
            side = goes_right(trees.sides, split, own[split.channel])
        else:
            side = u(split.cut <= detour.low)
            if detour.low < split.cut < detour.high:
                detours[count] = detour
                fork = detours[count]
                fork.node, fork.low, detour.high = split.children[1], split.cut, split.cut
                queue[tail] = count
                tail += u(fork.node < n_splits)
                count += u(1)
        child = split.children[side]
        detour.node, queue[tail] = child, at
        tail += u(child < n_splits)
    return count


@part
def _mark_steps(
    trees: Trees, axes: Axes, place: Array, detours: Array, steps: Array, marks: Array, seen: Array
) -> None:
    """Note by how much the sums step up or down after each code, and which features have steps."""
    n_splits, leaves = u(len(trees.splits)), trees.leaves
    seen[:] = 0
    for detour in detours:
        first, seen[detour.feature] = axes.starts[detour.feature], 1
        low, high = u(first + detour.low), u(first + detour.high)
        own, new = place[detour.tree], detour.node
        if not len(trees.firsts):
            change, k = (
                leaves[new - n_splits] - leaves[own - n_splits],
                trees.outputs[own - n_splits],
            )
            steps[low, k] += change
            steps[high, k] -= change
            marks[low] |= change != 0
            marks[high] |= change != 0
        elif not are_alike(trees, own, new):
            for node, sign in ((own, -1), (new, 1)):
                for at in range(*values_of(trees, node)):
                    steps[low, trees.outputs[at]] += sign * leaves[at]
                    steps[high, trees.outputs[at]] -= sign * leaves[at]
            marks[low] = marks[high] = True


@step
def _keeps_label(trees: Trees, total: int, steps: Array) -> bool:
    """Whether the sum stays clear of the boundary through all `steps`."""
    lowest = highest = total
    for at in range(len(steps)):
        total += steps[at]
        lowest, highest = min(lowest, total), max(highest, total)
    return lowest > trees.boundary + trees.tie_width or highest < trees.boundary - trees.tie_width


@part
def _add_spans(
    trees: Trees,
    axes: Axes,
    feature: int,
    row: int,
    own: Array,
    steps: Array,
    marks: Array,
    found: Found,
) -> None:
    """Add up one feature's steps, and clear them."""
    first, totals, since = axes.starts[feature], own.copy(), 0
    for code in range(axes.sizes[feature] + 1):
        at = u(first + code)
        if not marks[at]:
            continue
        if code > since and _matters(trees, totals, own):
            end = found.ends[feature]
            found.spans[end, 0], found.spans[end, 1], found.spans[end, 2] = row, since + 1, code + 1
            for k in range(len(own)):
                found.margins[end, k] = totals[k] * trees.unit + trees.offset[k]
            found.ends[feature] += 1
        for k in range(len(own)):
            totals[k] += steps[at, k]
            steps[at, k] = 0
        marks[at], since = False, code


@step
def _add_single_spans(
    trees: Trees, row: int, own: int, steps: Array, feature: int, found: Found
) -> None:
    """`_add_spans` for one output, with no branch that the processor would have to guess."""
    spans, margins, unit, offset = found.spans, found.margins, trees.unit, trees.offset[0]
    end, total, since = u(found.ends[feature]), own + steps[0, 0], 1
    steps[0, 0] = 0
    for code in range(1, len(steps)):
        change, steps[u(code), 0] = steps[u(code), 0], 0
        spans[end, 0], spans[end, 1], spans[end, 2] = row, since, code + 1
        margins[end, 0] = total * unit + offset
        end += u((change != 0) & (total != own))
        since += (code + 1 - since) * (change != 0)
        total += change
    found.ends[feature] = end


@step
def _matters(trees: Trees, totals: Array, own: Array) -> bool:
    if len(trees.bounds):
        new, old = totals[0] - trees.boundary, own[0] - trees.boundary
        return bool((new > 0) != (old > 0) or min(abs(new), abs(old)) <= trees.tie_width)
    for k in range(len(own)):  # noqa: SIM110, as numba has no generator expressions
        if totals[k] != own[k]:
            return True
    return False
