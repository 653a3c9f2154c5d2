"""From p-values and intervals to the words that a reader gets."""

import numpy as np

from permview._base.types import Array, Floats

NEGLIGIBLE = 0.02
"""The share of the longest bar within which a negligible feature's whole interval lies."""


def holm(p_values: Floats) -> Floats:
    """P-values adjusted for how many there are. NaN is neither counted nor changed."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def judge(effects: Floats, adjusted: Floats, changed: Array, confidence: float) -> Array:
    """One verdict per feature of a run that has ended. An effect of NaN was never measured."""
    clear = adjusted < 1 - confidence
    return np.select(
        [np.isnan(effects), ~changed, clear & (effects > 0), clear & (effects < 0)],
        ["pending", "no effect", "helps", "harms"],
        "unclear",
    )
