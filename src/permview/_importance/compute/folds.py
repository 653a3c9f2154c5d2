"""A cross-validated record's weights, and the interval that covers refitting too."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from permview._base.types import Floats, Weights
from permview._importance.record import Estimates
from permview._stats.folds import REFIT_DF, refit_error
from permview._stats.intervals import t_interval


def covering_refits(
    whole: Estimates,
    folds: Sequence[Estimates],
    within: Floats,
    test_over_train: float,
    confidence: float,
) -> Estimates:
    """`within` is the variance of one fold's mean that comes from its own rows."""
    means = np.array([fold.mean for fold in folds])
    se = np.where(whole.changed, refit_error(means, within, test_over_train), np.nan)
    df = np.full_like(
        se, REFIT_DF if whole.interval != "shuffles" else min(len(folds) - 1, REFIT_DF)
    )
    low, high, p_value = t_interval(whole.mean, se, df, confidence)
    numbers = {"low": low, "high": high, "se": se, "df": df, "p_value": p_value}
    return replace(whole, interval="folds", row_wise=False, **numbers)  # type: ignore[arg-type]


def mean_weights(folds: Sequence[Weights]) -> Weights:
    values = [fold.values for fold in folds if fold.values is not None]
    if len(values) < len(folds) or len({fold.label for fold in folds}) > 1:
        return Weights(note=folds[0].note or "The folds' models have different kinds of weights.")
    return Weights(np.mean(values, axis=0), label=folds[0].label, note=folds[0].note)
