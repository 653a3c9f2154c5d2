"""From an estimate and its standard error to an interval, a p-value and a verdict."""

from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from permview._base.types import Floats

_DF_PER_SKEW = 15
"""One row that carries everything then gives the interval of a Poisson count of 1."""


def t_interval(
    estimate: Floats,
    se: Floats,
    df: Floats | float,
    confidence: float,
    skew: Floats | float = 0.0,
    widen: tuple[Any, ...] = (1, 1),
) -> tuple[Floats, Floats, Floats]:
    """Low, high and p-value against zero, from a t interval that is longer on its skewed side.

    `widen` stretches the lower half, and the upper.
    """
    # A few rows that all lie to one side are like a count, whose tail is far shorter than a t's.
    df = np.maximum(df, _DF_PER_SKEW * np.abs(skew))
    with np.errstate(divide="ignore", invalid="ignore"):
        quantile = stdtrit(df, (1 + confidence) / 2)
        stretch = quantile**2 + 0.5
        low = estimate - widen[0] * se * (quantile + np.maximum(-skew, 0) * stretch)
        high = estimate + widen[1] * se * (quantile + np.maximum(skew, 0) * stretch)
        # The quantile at which that interval would just touch zero.
        lean = np.maximum(-skew * np.sign(estimate), 0)
        z = np.abs(estimate) / (se * np.where(estimate > 0, *widen))
        z = np.clip(z - lean / 2, 0, 1e100)
        p_value = 2 * stdtr(df, -2 * z / (1 + np.sqrt(1 + 4 * lean * z)))
    return low, high, p_value


def past_own_donors(
    estimate: Floats, low: Floats, high: Floats, own: float
) -> tuple[Floats, Floats]:
    """Lengthen the end that is away from zero, if a share of the donors is from the `own` cluster.

    Those donors change little, so the estimate falls short by up to that share.
    """
    shortfall = estimate * own / (1 - own)
    return low + np.minimum(shortfall, 0), high + np.maximum(shortfall, 0)
