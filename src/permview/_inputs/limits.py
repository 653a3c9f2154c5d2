"""Sizes and combinations that are refused before anything runs."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from permview._base.errors import some
from permview._base.types import Indices, Kind
from permview._metrics.base import BoundMetric, Targets

MAX_FEATURES = 100_000
MAX_VALUES = 20_000_000
"""Features x repeats x folds: the values that a result holds."""
MAX_CELLS = 500_000_000
"""Features x rows x metrics: the intervals keep up to one number for each."""


def check_size(
    n_features: int, n_repeats: int | str, n_rows: int, n_metrics: int, n_folds: int = 1
) -> None:
    fewer = "Choose some with features=, or gather them with groups="
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"{n_features:,} features are past the limit of {MAX_FEATURES:,}. {fewer}."
        )
    if not isinstance(n_repeats, str) and n_features * n_repeats * n_folds > MAX_VALUES:
        folds = f" x {n_folds:,} folds" if n_folds > 1 else ""
        raise ValueError(
            f"{n_features:,} features x {n_repeats:,} repeats{folds} are past the limit of "
            f"{MAX_VALUES:,} values. Lower n_repeats to {MAX_VALUES // n_features // n_folds:,}."
        )
    if n_features * n_rows * n_metrics > MAX_CELLS:
        raise ValueError(
            f"{n_features:,} features x {n_rows:,} rows x {n_metrics} metrics are past the limit "
            f"of {MAX_CELLS:,}. {fewer}, or pass fewer rows."
        )


def check_kind(kind: Kind, metric: BoundMetric) -> None:
    score = metric.baseline
    if kind == "difference":
        return
    if not metric.is_score:
        cause = "needs a score, and scoring='prediction' has none"
    elif kind == "relative":
        if abs(score) > 1e-14 * abs(metric.perfect or 0):
            return
        cause = f"divides by the baseline, and {metric.name} is 0"
    elif metric.perfect is None:
        cause = f"needs a loss, and the best possible value of {metric.name} is not known"
    elif metric.perfect - score <= 1e-14 * abs(metric.perfect):
        cause = f"divides by the baseline loss, which is 0: {metric.name} is perfect"
    else:
        return
    raise ValueError(f"kind={kind!r} {cause}. Use kind='difference'.")


def check_per_row(metrics: Sequence[BoundMetric], sampled: bool) -> None:
    if sampled:
        raise ValueError("per_row=True needs every row in every repeat. Leave out max_samples.")
    for metric in metrics:
        if not metric.is_row_mean:
            raise ValueError(
                f"per_row=True needs a mean of per-row losses, which {metric.name} is not. Use "
                "scoring='d2_brier_score', 'accuracy', 'neg_log_loss', 'r2', "
                "'neg_mean_squared_error', 'neg_mean_absolute_error' or 'prediction'."
            )


def classes_of_rows(
    targets: Targets, metrics: Sequence[BoundMetric], n_scored: int
) -> Indices | None:
    """A code for each row's class, if it has one. Raise if a sample could not hold every class."""
    if targets.classes is None or targets.labels.y.ndim > 1:
        return None
    codes, labels = pd.factorize(targets.labels.y)
    counts = np.bincount(codes)
    needed = math.ceil(len(codes) / counts.min())
    for metric in metrics:
        if n_scored < needed and not metric.is_row_mean:
            raise ValueError(
                f"max_samples: only {counts.min():,} of {len(codes):,} rows are of class "
                f"{some([labels[counts.argmin()]])}, and {metric.name} needs one in every "
                f"sample. Use max_samples={needed} or more."
            )
    return np.asarray(codes)
