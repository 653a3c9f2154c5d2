"""What makes equal effects give unequal importances in two segments."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Floats, Kind
from permview._metrics.base import BoundMetric
from permview._metrics.outputs.responses import Outputs

Scale = tuple[float, float]
"""A factor, and its standard error as a share of it."""


def scales(metric: BoundMetric, outputs: Outputs, kind: Kind) -> tuple[Scale, ...]:
    """Factors that may turn an importance into an effect, for a metric bound to one segment.

    The first undoes the denominator, such as R²'s variance of y. A regression metric that is no
    mean of squares gets more, as it also shrinks with the noise, or hides its denominator.
    """
    draws = Draws.unshuffled(len(metric.y))
    weights = np.ones(len(metric.y)) if metric.weights is None else metric.weights
    unit = metric.scale(draws)
    if kind != "difference" and metric.splits == "rows":
        losses = metric.losses({name: outputs.get(name)[None] for name in metric.methods}, draws)
        denominator = metric.denominator(kind, losses, draws)
        size, error = float(abs(denominator.whole[0])), _mean(denominator.rows[0], weights)[1]
    else:
        loss = (metric.perfect or 0.0) - metric.baseline
        factor = {"difference": 1.0, "ratio": loss}.get(kind, metric.baseline)
        size = float(abs(factor * unit.whole[0]))
        error = 0.0 if unit.by_row is None else _mean(unit.rows[0], weights)[1]
    is_mean = metric.is_row_mean or metric.sense == "interaction"
    size /= float(weights.sum() if is_mean else unit.whole[0])
    size /= metric.squared_unit or 1.0  # R² divides each row's loss beforehand
    others = _of_regression(metric, outputs, weights)
    return (
        (size, error),
        *((size * factor, float(np.hypot(error, own))) for factor, own in others),
    )


def _of_regression(metric: BoundMetric, outputs: Outputs, weights: Floats) -> list[Scale]:
    targets, y = outputs.targets, metric.y
    is_amount = targets.classes is None and "amount" in targets.offered and y.dtype.kind in "fiu"
    if not (metric.is_score and is_amount) or metric.squared_unit:
        return []
    said = outputs.get("amount")
    if said.size != y.size:
        return []
    y = y.reshape(len(y), -1).astype(float)
    noise = _mean(np.abs(y - said.reshape(y.shape)).mean(axis=1), weights)
    found = [noise]
    if "percentage" in metric.scorer or "log_error" in metric.scorer:
        level, error = _mean(1 / np.abs(y).mean(axis=1).clip(min=1e-12), weights)
        found += [(1 / level, error), (noise[0] / level, float(np.hypot(noise[1], error)))]
    if metric.splits == "subsets":
        found.append(_mean(np.square(y - np.average(y, 0, weights)).mean(axis=1), weights))
    return found


def _mean(values: Floats, weights: Floats) -> Scale:
    shares = weights / weights.sum()
    mean = float(shares @ values)
    return mean, float(np.linalg.norm(shares * (values - mean)) / abs(mean)) if mean else 0.0
