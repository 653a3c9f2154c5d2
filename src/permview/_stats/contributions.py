"""What each row, cluster or block adds to an estimate's error, and the interval that follows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from permview._base.types import Floats
from permview._stats.intervals import t_interval

HEAVY_DF = 20
"""With fewer degrees of freedom than this, a few rows may be what makes the interval long."""
_CLIPPED_PRICE = 20
"""A clipped bound is the best of several, so its error rate is cut by this. Set by simulation."""


class Spread(NamedTuple):
    se: float = np.nan
    df: float = np.nan
    skew: float = 0.0


@dataclass(frozen=True)
class Contributions:
    """`c` has an entry for each unit, centred on 0. Its sum of squares is the variance."""

    c: Floats
    twice: float = 0.0
    """The part of that sum that was counted twice: for a pair's recipient, and for its donor."""
    shares: Floats | None = None
    """Each unit's share of the pairs, or one share for all. None if the units are blocks."""
    n: float = 0
    """The number of independent units."""
    n_means: int = 1
    """How many means the entries were centred on."""
    overlap: float = 1.0
    """How many folds test the same row."""
    unseen: float = 0.0
    """Variance that so few rows may well have failed to show."""

    @property
    def spread(self) -> Spread:
        size = float(self.c @ self.c)
        df, skew = _shape(self.c)
        variance = max(size - self.twice, size / 4) * self.overlap
        if self.unseen:
            seen = variance / (variance + self.unseen)
            df, skew, variance = df / max(seen, 1 / 3), skew * seen**1.5, variance + self.unseen
        if self.shares is None:
            df = self.n - self.n_means
            return Spread(np.sqrt(variance), df, skew) if df >= 2 else Spread()
        free = self.n - 3 - self.n_means  # 3 more than usual, as pairs tie the units together
        if free < 2:
            return Spread()
        return Spread(np.sqrt(variance * self.n / free), max(df / self.overlap, 1), skew)

    def clipped(self, cap: float) -> tuple[float, "Contributions"]:
        """How far the estimate moves when entries beyond `cap` are cut to it, and what is left."""
        assert self.shares is not None
        c = np.minimum(self.c, cap) if cap > 0 else np.maximum(self.c, cap)
        shift = float((c - self.c).sum() / np.broadcast_to(self.shares, c.shape).sum())
        return shift, replace(self, c=c - shift * self.shares, twice=0)


def sum_of(parts: Sequence[Contributions]) -> Contributions:
    """The contributions to a sum of estimates from separate rows."""
    shares = [np.broadcast_to(x.shares, x.c.shape) for x in parts if x.shares is not None]
    return Contributions(
        np.concatenate([each.c for each in parts]),
        sum(each.twice for each in parts),
        np.concatenate(shares) if len(shares) == len(parts) else None,
        sum(each.n for each in parts),
        sum(each.n_means for each in parts),
    )


def interval(
    estimate: float,
    contributions: Contributions,
    confidence: float,
    widen: tuple[float, ...] = (1, 1),
) -> tuple[float, float, float]:
    """Low, high and p-value. `widen` is as in `t_interval`.

    A few rows that get much worse make the interval long at both ends, although they can only
    raise the mean. Clipping them gives a smaller mean, so its lower bound holds for the real one
    too. The same goes for rows that get much better, and the upper bound.
    """

    def of(centre: float, spread: Spread, level: float) -> list[float]:
        se, df, skew = np.array(spread)
        return [float(x) for x in t_interval(np.array(centre), se, df, level, skew, widen)]

    spread, sign = contributions.spread, np.sign(estimate)
    low, high, p_value = of(estimate, spread, confidence)
    if contributions.shares is None or not spread.df < min(HEAVY_DF, contributions.n / 6):
        return low, high, p_value
    largest = -np.sort(-sign * contributions.c)
    for n_clipped in 2 ** np.arange(int(np.log2(contributions.n / 5)) + 1):
        if (cap := largest[n_clipped]) <= 0:
            break
        shift, rest = contributions.clipped(sign * cap)
        if sign * (estimate + shift) > 0:
            new = of(estimate + shift, rest.spread, 1 - (1 - confidence) / _CLIPPED_PRICE)
            low, high = (max(low, new[0]), high) if sign > 0 else (low, min(high, new[1]))
            p_value = min(p_value, _CLIPPED_PRICE * new[2])
    return low, high, p_value


def _shape(c: Floats) -> tuple[float, float]:
    """The effective number of units, and the skew."""
    size = np.sqrt(c @ c)
    if not size > 0:
        return len(c) - 1, 0.0
    c = c / size
    squares = c * c
    return float(1 / (squares @ squares)), float(squares @ c / 3)
