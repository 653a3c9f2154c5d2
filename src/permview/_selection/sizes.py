"""From each size's score to the points of the curve, with their intervals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from permview._selection.candidates import Kept
from permview._selection.record import Size
from permview._selection.trial import Score
from permview._stats.accumulators import MIN_ROWS, shuffle_noise
from permview._stats.contributions import Spread
from permview._stats.folds import SCORE_WIDEN
from permview._stats.intervals import t_interval


def points(
    measured: Sequence[tuple[Kept, Score]], overlap: float, confidence: float
) -> tuple[tuple[Size, ...], bool]:
    """A point for each set of features and its score, and whether rows gave the band.

    `overlap` is the number of folds that test a row, on average.
    """
    by_rows = _have_errors([score for _, score in measured])
    best = max((score for _, score in measured[::-1]), key=lambda score: score.value)
    sizes = []
    for kept, score in measured:
        low, high, se = _interval(score, by_rows, overlap, confidence)
        high = high if score.perfect is None else min(high, score.perfect)
        gap = _minus(score, best, by_rows)
        paired = _interval(gap, by_rows, overlap, confidence)[:2]
        sizes.append(Size(kept, score.value, low, high, se, gap.value, *paired))
    return tuple(sizes), by_rows


def _have_errors(scores: Sequence[Score]) -> bool:
    """Whether every size has errors of the same units, and enough of them."""
    counts = {len(score.errors.c) if score.errors else 0 for score in scores}
    return len(counts) == 1 and counts.pop() >= MIN_ROWS


def _minus(own: Score, other: Score, by_rows: bool) -> Score:
    gap = replace(own, value=own.value - other.value, by_fold=own.by_fold - other.by_fold)
    if by_rows and own.errors and other.errors:
        return replace(gap, errors=replace(own.errors, c=own.errors.c - other.errors.c))
    return gap


def _interval(
    score: Score, by_rows: bool, overlap: float, confidence: float
) -> tuple[float, float, float]:
    """Low, high and the standard error."""
    spread, by_fold = Spread(), score.by_fold[~np.isnan(score.by_fold)]
    if by_rows and score.errors:
        spread = score.errors.spread
    elif len(by_fold) > 1:
        spread = Spread(shuffle_noise(by_fold) * overlap**0.5, len(by_fold) - 1)
    se, df, skew = np.array(spread)
    se *= SCORE_WIDEN if len(score.by_fold) > 1 else 1
    low, high, _ = t_interval(np.array(score.value), se, df, confidence, skew)
    return float(low), float(high), float(se)
