"""Tests whether rows are alike within the groups, or along the orders, that X shows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtr

from permview._base.dependence import FEWEST_RUNS, NEIGHBOURS, Dependence, runs_of
from permview._base.types import Array, Floats, Indices

_LEVEL = 0.001
"""Of each test. About ten are made, so one table of independent rows in a hundred fails one."""
_LEVEL_FOR_GROUPS = 0.005
"""Groups that X shows are more likely to matter, and cost less if they do not."""
_FEWEST_ROWS, _FEWEST_GROUPS = 30, 7
_FINE_RUNS = 64
_SMALL = 0.08
"""A lag-1 correlation under this, or an F ratio under 1 plus twice this, hardly adds variance."""


def find(
    candidates: Sequence[Dependence], y: Array, errors: Floats | None = None
) -> Dependence | None:
    """The candidate that adds most variance, of those in which y, or else `errors`, is alike."""
    if len(y) < _FEWEST_ROWS or not candidates:
        return None
    targets = _as_numbers(y)
    tested = targets if errors is None else [errors]
    series = [each for values in tested for each in _level_and_spread(values)]
    found = [
        (_along if each.n_runs else _within)(each, series)
        for each in candidates
        if not any(_only_restates(each, target) for target in targets)
    ]
    added, best = max(found, key=lambda each: each[0], default=(0, None))
    return best if added else None


def _as_numbers(y: Array) -> list[Floats]:
    """The first few targets."""
    columns = [y[name] for name in y.dtype.names] if y.dtype.names else y.reshape(len(y), -1).T
    return [
        (each if each.dtype.kind in "fiub" else pd.factorize(each)[0]).astype(float)
        for each in columns[:2]
    ]


def _level_and_spread(values: Floats) -> list[Floats]:
    """The values and their distance from the middle, with the tails clipped, in standard units."""
    low, middle, high = np.quantile(values[:: len(values) // 2_000 + 1], [0.03, 0.5, 0.97])
    clipped = values.clip(low, high) if low < high else np.sign(values - middle)
    clipped = (clipped - middle) / (high - low or 1)
    both = clipped, np.abs(clipped)
    return [(each - each.mean()) / size for each in both if 1e-9 < (size := each.std()) < np.inf]


def _only_restates(candidate: Dependence, y: Floats) -> bool:
    """Whether the rows are sorted by y, or grouped by its classes. Any table can be put so."""
    if candidate.n_runs:
        if candidate.related != NEIGHBOURS:
            return False
        steps = np.diff(y)
        if min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) <= 2 and steps.any():
            return True
        n_parts = np.count_nonzero(steps) / 2
    else:
        n_parts = candidate.codes.max()
        y_of_group = np.empty(n_parts + 1)
        y_of_group[candidate.codes] = y
        if (y_of_group[candidate.codes] != y).any():
            return False
    return bool(n_parts < 100 and not (y % 1).any() and 1 < len(pd.unique(y)) > n_parts)


def _within(groups: Dependence, series: list[Floats]) -> tuple[float, Dependence]:
    """The variance that groups add, as a share of that of independent rows. 0 if none is seen."""
    sizes = np.bincount(groups.codes)
    n, squares = len(groups.codes), float(sizes @ sizes)
    if n**2 / squares < _FEWEST_GROUPS or len(sizes) > n / 1.2:
        return 0.0, groups
    # Doubled, so that the groups of a panel in order win over runs, which would cut them.
    return 2 * max(
        (_added(groups.codes, each, _LEVEL_FOR_GROUPS) for each in series), default=0.0
    ), groups


def _along(order: Dependence, series: list[Floats]) -> tuple[float, Dependence]:
    """`_within` for a series. The longer its memory, the fewer the runs that it is cut into."""
    times, n = order.codes, len(order.codes)
    if runs_of(times, FEWEST_RUNS).max() + 1 < _FEWEST_GROUPS:
        return 0.0, order
    cuts = [runs_of(times, n_runs) for n_runs in (16, 128) if n >= 4 * n_runs]
    fine, in_order = runs_of(times, _FINE_RUNS), np.argsort(times, kind="stable")
    added = memory = 0.0
    for values in series:
        left = values if order.stretches is None else _without_trend(values, order)
        own = max([_added_by_neighbours(left[in_order]), *(_added(cut, left) for cut in cuts)])
        if own:
            means = np.bincount(fine, values) / np.sqrt(np.bincount(fine))
            added = max(added, own)
            memory = max(memory, float(means[1:] @ means[:-1] / (means @ means)))
    fewest = max(FEWEST_RUNS, round(n ** (1 / 3)))
    n_runs = min(round(_FINE_RUNS * (1 - memory) / (1 + memory)), n // 8)
    return added, replace(order, n_runs=max(n_runs, fewest))


def _without_trend(values: Floats, order: Dependence) -> Floats:
    """What a feature explains is no dependence, so a line through each stretch is taken out."""
    assert order.stretches is not None
    stretches = order.stretches
    sizes = np.maximum(np.bincount(stretches), 1)
    left, time = (x - (np.bincount(stretches, x) / sizes)[stretches] for x in (values, order.codes))
    slopes = np.bincount(stretches, left * time) / np.maximum(np.bincount(stretches, time**2), 1)
    left -= slopes[stretches] * time
    return np.asarray(left / max(left.std(), 0.05))  # far less is only the trend's own bend


def _added(codes: Indices, values: Floats, level: float = _LEVEL) -> float:
    """An F test. Two rare values can meet by chance, so the largest square is not counted."""
    sizes = np.bincount(codes)
    n, k = len(codes), len(sizes)
    between = float((np.bincount(codes, values) ** 2 / sizes).sum() - np.square(values).max())
    ratio = between / (k - 1) / max((n - between) / (n - k), 1e-9)
    if ratio < 1 + 2 * _SMALL or fdtrc(k - 1, n - k, ratio) > level:
        return 0.0
    alike = (ratio - 1) / (ratio - 1 + n / k)
    return float((sizes @ sizes / n - 1) * alike**2)  # a loss is a product of two such values


def _added_by_neighbours(values: Floats) -> float:
    products = values[1:] * values[:-1]
    lag_one = min(float(products.sum() - products.max()) / len(values), 0.99)
    if lag_one < _SMALL or ndtr(-lag_one * np.sqrt(len(values))) > _LEVEL:
        return 0.0
    return 2 * lag_one**2 / (1 - lag_one**2)
