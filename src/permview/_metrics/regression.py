"""Vectorised regression metrics."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Array, Floats, Predictions
from permview._metrics.base import BoundMetric, RowMetric, SmoothMetric, Targets


class Regression(BoundMetric):
    ranks = False

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        if self.y.dtype.kind not in "fiub":
            raise ValueError("it is a regression metric, but y does not hold numbers")
        self._shape = self.y.shape[1:]
        self.y = (self.y.reshape(len(self.y), -1) if self._shape else self.y).astype(float)
        self.methods = (targets.first_of("predict"),)

    def errors(self, predictions: Predictions, draws: Draws) -> Floats:
        return np.asarray(self.predicted(predictions) - draws.at_rows(self.y))

    def predicted(self, predictions: Predictions) -> Array:
        predicted = predictions["predict"]
        if [size for size in predicted.shape[2:] if size > 1] != [n for n in self._shape if n > 1]:
            raise ValueError(
                f"the model gives {int(np.prod(predicted.shape[2:]))} outputs for each row and y "
                f"has {self.y[0].size}; choose an output with target="
            )
        return predicted.reshape(predicted.shape[:2] + self.y.shape[1:])


def _over_targets(losses: Array) -> Floats:
    return losses if losses.ndim == 2 else np.asarray(losses.mean(axis=2))


class SquaredError(Regression, RowMetric):
    squared_unit = 1.0

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        errors = self.errors(predictions, draws)
        return _over_targets(np.square(errors, out=errors))


class AbsoluteError(Regression, RowMetric):
    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        return _over_targets(np.abs(self.errors(predictions, draws)))


class PercentageError(Regression, RowMetric):
    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        size = np.maximum(np.abs(draws.at_rows(self.y)), np.finfo(float).eps)
        return _over_targets(np.abs(self.errors(predictions, draws)) / size)


class R2(Regression, RowMetric):
    """Each target's squared error in units of its variance, so that targets count equally."""

    perfect = 1.0

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self._whole = self._spread(None)
        self.squared_unit = float(np.mean(1 / self._whole[1]))

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        errors = self.errors(predictions, draws)
        np.square(errors, out=errors)
        errors /= (self._whole if draws.rows is None else self._spread(draws.rows))[1]
        return _over_targets(errors)

    def row_scale(self, draws: Draws) -> Floats:
        return (self._whole if draws.rows is None else self._spread(draws.rows))[0]

    def _spread(self, rows: Array | None) -> tuple[Floats, Floats]:
        """Each row's share of the variance, and the variance, on the rows being scored."""
        y = self.y[rows]  # indexing by None gives the one shared repeat
        weights = np.ones(y.shape[:2]) if self.weights is None else self.weights[rows]
        weights = np.broadcast_to(weights if y.ndim == 2 else weights[..., None], y.shape)
        squares = (y - np.average(y, 1, weights, keepdims=True)) ** 2
        variance = np.average(squares, 1, weights, keepdims=True)
        if not np.ptp(y, axis=1).all() or not variance.all():
            raise ValueError(
                "R² is undefined when y is constant on the scored rows; "
                "use scoring='neg_mean_squared_error'"
            )
        return _over_targets(squares / variance), variance


class RootSquaredError(Regression, SmoothMetric):
    perfect = 0.0

    def slopes(self, predictions: Predictions, draws: Draws) -> tuple[Floats, Floats]:
        squares = np.atleast_3d(self.errors(predictions, draws) ** 2)
        weights = self.weighted(np.ones((1, squares.shape[1])), draws)[..., None]
        total = weights.sum(axis=1, keepdims=True)
        means = (squares * weights).sum(axis=1, keepdims=True) / total
        roots = np.sqrt(means)
        slopes = (means - squares) / (2 * total * np.where(roots > 0, roots, 1))
        return -roots.mean(axis=2)[:, 0], slopes.mean(axis=2)
