"""From the folds' scores to the points of the curve, with their intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from permview._core.selection.trial import Score
from permview._inputs.candidates import Kept
from permview._results.pruning import Size
from permview._results.scores import WIDEN
from permview._stats.accumulators import MIN_ROWS, shuffle_noise
from permview._stats.contributions import Spread, pooled
from permview._stats.intervals import t_interval


def points(
    measured: Sequence[tuple[Kept, Sequence[Score]]], overlap: float, confidence: float
) -> tuple[tuple[Size, ...], bool]:
    """A point for each set of features and its folds' scores, and whether rows gave the band."""
    by_rows = _have_errors([folds for _, folds in measured])
    best = max((folds for _, folds in measured[::-1]), key=_mean)
    sizes = []
    for kept, folds in measured:
        low, high, se = _interval(folds, by_rows, overlap, confidence)
        if (perfect := folds[0].perfect) is not None:
            high = min(high, perfect)
        gaps = [_minus(own, other, by_rows) for own, other in zip(folds, best, strict=True)]
        paired = _interval(gaps, by_rows, overlap, confidence)[:2]
        sizes.append(Size(kept, _mean(folds), low, high, se, _mean(gaps), *paired))
    return tuple(sizes), by_rows


def _mean(folds: Sequence[Score]) -> float:
    return float(np.mean([each.value for each in folds]))


def _have_errors(sizes: Sequence[Sequence[Score]]) -> bool:
    """Whether every size has errors of the same units, and enough of them."""
    shapes = {tuple(len(s.errors.c) if s.errors else 0 for s in folds) for folds in sizes}
    counts = shapes.pop()
    return not shapes and min(counts) > 1 and sum(counts) - len(counts) >= MIN_ROWS


def _minus(own: Score, other: Score, by_rows: bool) -> Score:
    gap = replace(own, value=own.value - other.value, errors=None)
    if by_rows and own.errors and other.errors:
        return replace(gap, errors=replace(own.errors, c=own.errors.c - other.errors.c))
    return gap


def _interval(
    folds: Sequence[Score], by_rows: bool, overlap: float, confidence: float
) -> tuple[float, float, float]:
    """Low, high and the standard error."""
    k, spread = len(folds), Spread()
    if by_rows:
        errors = [each.errors for each in folds if each.errors]
        spread = pooled(errors, np.full(k, 1 / k), overlap).spread
    elif k > 1:
        spread = Spread(shuffle_noise(np.array([s.value for s in folds])) * overlap**0.5, k - 1)
    se, df, skew = np.array(spread)
    se *= WIDEN[0] if k > 1 else 1
    low, high, _ = t_interval(np.array(_mean(folds)), se, df, confidence, skew)
    return float(low), float(high), float(se)
