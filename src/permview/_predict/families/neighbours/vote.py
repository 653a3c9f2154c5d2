"""From a new row's nearest training rows to its prediction, unless a tie could change that."""

from typing import NamedTuple

import numpy as np

from permview._base.types import Floats, Indices
from permview._predict.jit.compiler import step

WEIGHT_ERROR = 1e-10
"""The relative error allowed in a weight. A distance close to zero has more."""


class Voters(NamedTuple):
    """Training row t adds ``targets[t]`` to the outputs from ``outputs[t]`` on."""

    k: int
    weighted: bool
    labels_only: bool
    targets: Floats
    outputs: Indices
    kinds: Indices
    """Training rows of one kind have the same class or target."""


@step
def vote(
    voters: Voters,
    squared: bool,
    found: Indices,
    distances: Floats,
    n_found: int,
    kth: float,
    error: float,
    margins: Floats,
    new_row: int,
) -> None:
    """`found` includes every training row within `error` of the `kth` distance, or nearer."""
    k, weighted, labels_only, targets, outputs, kinds = voters
    n_sure, n_tied, tied, nearest, total = 0, 0, 0, kth, 0.0
    ties_differ, sure_kind, sure_differ = False, -1, False
    for at in range(n_found):
        point, distance = found[at], distances[at]
        if distance < kth - error:
            sure_differ |= (n_sure > 0) & (kinds[point] != sure_kind)
            n_sure, sure_kind, nearest = n_sure + 1, kinds[point], min(nearest, distance)
            weight = _weight(distance, error, weighted, squared)
            total += weight
            for target in range(targets.shape[1]):
                margins[outputs[point] + target, new_row] += weight * targets[point, target]
        elif distance <= kth + error:
            ties_differ |= (n_tied > 0) & (kinds[point] != kinds[tied])
            n_tied, tied = n_tied + 1, point

    # The tied rows fill the seats that are left. If there are too many, the model picks some.
    weight = _weight(kth, error, weighted, squared)
    left = (k - n_sure) * weight
    total += left
    if not ties_differ:
        for target in range(targets.shape[1]):
            margins[outputs[tied] + target, new_row] += left * targets[tied, target]
    elif n_sure + n_tied == k:
        for at in range(n_found):
            if kth - error <= distances[at] <= kth + error:
                for target in range(targets.shape[1]):
                    point = found[at]
                    margins[outputs[point] + target, new_row] += weight * targets[point, target]
    elif not (labels_only and _lead(margins, new_row) > left + 4 * WEIGHT_ERROR * total):
        total = np.nan
    all_agree = not (ties_differ or sure_differ) and (n_sure == 0 or sure_kind == kinds[tied])
    if weighted and not all_agree and error >= WEIGHT_ERROR * nearest:
        total = np.nan
    for output in range(len(margins)):
        margins[output, new_row] /= total


@step
def _weight(distance: float, error: float, weighted: bool, squared: bool) -> float:
    if not weighted:
        return 1.0
    distance = max(distance, error, 1e-100)
    return float(1 / (np.sqrt(distance) if squared else distance))


@step
def _lead(margins: Floats, new_row: int) -> float:
    """Of the first class over the second."""
    first, second = 0.0, 0.0
    for output in range(len(margins)):
        votes = margins[output, new_row]
        first, second = max(first, votes), max(second, min(first, votes))
    return first - second
