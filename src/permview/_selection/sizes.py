"""The sizes to measure, and the points of the curve that their scores give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permview._base.types import Floats
from permview._selection.candidates import Kept
from permview._selection.record import Size
from permview._selection.trial import Score
from permview._stats.accumulators import MIN_ROWS, shuffle_noise
from permview._stats.contributions import Spread
from permview._stats.folds import SCORE_WIDEN
from permview._stats.intervals import t_interval

MOST_LOSS = 0.02
"""What the marked size may lose, as a share of the way from a constant guess to a perfect score."""
MOST_LOSS_OF_GAIN = 0.1
"""Nor may it lose more than this share of the best score's lead over that guess."""
SAFE_SHARE = 0.85
"""A set with this much of the importance needs no proof from the curve that it does no harm."""
_PROOF = 0.9
"""The level of that proof's interval. Only its lower end counts, which makes it 95%."""
_NOISE = 0.02
"""Features that together have at most this share of all importance can go in one step."""
_ALL_SIZES_FROM = 10


class Measured(NamedTuple):
    kept: Kept
    share: float
    """How much of the importance these features have."""
    score: Score


def planned_sizes(n: int, fewest: int, wanted: int | None) -> tuple[int, ...]:
    """Each is a fifth smaller than the one before. The `wanted` size is among them."""
    sizes = {fewest, wanted or n}
    while n > fewest:
        sizes.add(n)
        n -= max(n // 5, 1)
    return tuple(sorted(sizes, reverse=True))


def reach(n: int) -> int:
    """The smallest size that one ranking of `n` features may choose."""
    return n * 2 // 5


def without_needless(
    planned: tuple[int, ...], importances: Floats, wanted: int | None
) -> tuple[int, ...]:
    """Less the sizes that one long step can pass, as it drops only noise.

    `importances` are those of the present size's features.
    """
    n, lost = len(importances), np.cumsum(np.sort(importances.clip(0)))
    smallest = max(reach(n), _ALL_SIZES_FROM)
    safe = [
        size for size in planned if smallest <= size < n and lost[n - size - 1] <= _NOISE * lost[-1]
    ]
    return tuple(size for size in planned if size not in safe[:-1] or size == wanted)


def allowed_loss(measured: Sequence[Measured]) -> float:
    """The most that the marked size may lose, in the metric's units."""
    best = max((each.score for each in measured), key=lambda score: score.value)
    if best.constant is None:
        return MOST_LOSS * abs(best.value)
    lead = abs(best.value - best.constant)
    span = lead if best.perfect is None else best.perfect - best.constant
    return float(min(MOST_LOSS * span, MOST_LOSS_OF_GAIN * lead))


def points(
    measured: Sequence[Measured], overlap: float, confidence: float
) -> tuple[tuple[Size, ...], bool]:
    """A point for each set of features and its score, and whether rows gave the band.

    `overlap` is the number of folds that test a row, on average.
    """
    by_rows = _have_errors([each.score for each in measured])
    best = max((each.score for each in measured[::-1]), key=lambda score: score.value)
    sizes, allowed = [], allowed_loss(measured)
    for kept, share, score in measured:
        low, high, se = _interval(score, by_rows, overlap, confidence)
        high = high if score.perfect is None else min(high, score.perfect)
        gap = _minus(score, best, by_rows)
        paired = _interval(gap, by_rows, overlap, confidence)[:2]
        change = _minus(score, measured[0].score, by_rows)
        worst = _interval(change, by_rows, overlap, _PROOF)[0]
        is_safe = bool(share >= SAFE_SHARE or worst >= -allowed)
        sizes.append(Size(kept, score.value, low, high, se, gap.value, *paired, is_safe))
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
