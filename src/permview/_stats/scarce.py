"""What an interval must add where a few rows decide it: heavy rows, or those of a rare class."""

import numpy as np
import pandas as pd

from permview._base.draws import Draws
from permview._base.types import Array, Floats, Indices, Kind, Predictions
from permview._base.warnings import catching
from permview._metrics.base import BoundMetric

FEW = 12
"""A class with fewer rows is rare."""
_WIDEN, _OF_ONE_ROW = 3.0, 0.55
"""Both are set by simulation."""


def leverage(weights: Floats | None) -> Floats | None:
    """A factor for each row's contribution, or None if no row stands out by its weight.

    A heavy row pulls the estimate towards itself, and so hides that share of its own distance.
    """
    if weights is None:
        return None
    excess = weights / weights.sum() - 1 / np.count_nonzero(weights)
    return np.asarray(1 / (1 - excess.clip(0, 0.9))) if excess.max() > 0.01 else None


def for_rare_class(
    metric: BoundMetric, predictions: Predictions, kind: Kind
) -> tuple[float, float]:
    """A factor for the standard error, and a variance to add. `predictions` are unshuffled."""
    truth, said = metric.targets.labels, next(iter(metric.methods), "")
    y = truth.y
    if not metric.is_score or y.ndim > 1 or y.dtype.names:
        return 1.0, 0.0
    if metric.targets.classes is None and (len(pd.unique(y[:100])) > 2 or len(pd.unique(y)) > 2):
        return 1.0, 0.0
    kept = np.arange(len(y)) if truth.weights is None else np.flatnonzero(truth.weights)
    codes, labels = pd.factorize(y[kept])
    counts, rows = np.bincount(codes), kept if metric.rows is None else metric.rows[kept]
    if len(counts) < 2:
        return 1.0, 0.0
    fewest = len(kept) - counts.max() if metric.is_row_mean else counts.min()
    if said in ("predict", "predict_label") and not (metric.is_row_mean or metric.needs_model):
        given, rare = predictions[said][0], labels[counts.argmin()]
        if given.ndim == 1 and min(fewest, np.count_nonzero(given[rows] == rare)) >= FEW:
            return 1.0, 0.0
        if given.ndim == 1 and len(metric.methods) == 1 and pd.Series(given).isin(labels).all():
            flipped = _flipped(given, rows, y[kept], rare, labels[np.argsort(counts)[-1]])
            return 1.0, (_OF_ONE_ROW * _largest_change(metric, given, flipped, kind)) ** 2
    return float(np.sqrt(1 + _WIDEN * max(1 / fewest - 1 / FEW, 0))), 0.0


def _flipped(given: Array, rows: Indices, y: Array, rare: object, common: object) -> list[Array]:
    """The predicted labels with one more hit, miss or false alarm for the rare class."""
    is_rare, is_said, flipped = y == rare, given[rows] == rare, []
    for among, label in (
        (is_rare & ~is_said, rare),
        (is_rare & is_said, common),
        (~is_rare & ~is_said, rare),
    ):
        if among.any():
            flipped.append(given.copy())
            flipped[-1][rows[among.argmax()]] = label
    return flipped


def _largest_change(metric: BoundMetric, given: Array, flipped: list[Array], kind: Kind) -> float:
    """On the scale of an importance."""
    draws = Draws.unshuffled(len(given))
    with catching({}), np.errstate(divide="ignore", invalid="ignore"):
        before, *after = (
            metric.losses({metric.methods[0]: each[None]}, draws) for each in (given, *flipped)
        )
        scale = metric.denominator(kind, before, draws).whole
        changes = np.abs([(each.whole - before.whole) / scale for each in after])
    return float(changes[np.isfinite(changes)].max(initial=0))
