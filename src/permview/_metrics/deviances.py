"""Vectorised deviances: Tweedie (with Poisson and gamma), pinball, squared log, and their D²."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import xlogy

from permview._base.draws import Draws
from permview._base.types import Array, Floats, Predictions
from permview._metrics.base import RowMetric, Targets, Unsuited
from permview._metrics.regression import Regression, RootSquaredError, SquaredError


class Deviance(Regression, RowMetric):
    """The mean of ``loss(y, predicted)``, for one target."""

    def __init__(self, targets: Targets, loss: Callable[[Array, Array], Floats]) -> None:
        super().__init__(targets)
        if self.y.ndim > 1:
            raise Unsuited
        self._loss = loss

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        return self._loss(draws.at_rows(self.y), self.predicted(predictions).astype(float))


class Explained(Deviance):
    """D²: the share of the best constant guess's deviance that the model removes."""

    perfect = 1.0

    def __init__(
        self,
        targets: Targets,
        loss: Callable[[Array, Array], Floats],
        best: Callable[[Floats, Floats], Floats],
    ) -> None:
        super().__init__(targets, loss)
        self._best = best
        self._of_all = self._of_guess(Draws.unshuffled(len(self.y)))

    def row_scale(self, draws: Draws) -> Floats:
        return self._of_all if draws.rows is None else self._of_guess(draws)

    def _of_guess(self, draws: Draws) -> Floats:
        y = draws.at_rows(self.y)
        if not np.ptp(y, axis=1).all():
            raise ValueError("D² is undefined when y is constant on the scored rows")
        return self._loss(y, self._best(y, self.weighted(np.ones(y.shape), draws)))


def tweedie(targets: Targets, power: float = 0, explained: bool = False) -> Deviance:
    loss = partial(_tweedie_loss, power)
    return Explained(targets, loss, _mean) if explained else Deviance(targets, loss)


def pinball(targets: Targets, alpha: float = 0.5, explained: bool = False) -> Deviance:
    loss = partial(_pinball_loss, alpha)
    return (
        Explained(targets, loss, partial(_quantile, alpha))
        if explained
        else Deviance(targets, loss)
    )


class _InLogs(Regression):
    def errors(self, predictions: Predictions, draws: Draws) -> Floats:
        predicted = self.predicted(predictions).astype(float)
        if min(predicted.min(), self.y.min()) <= -1:
            raise ValueError("a squared log error needs y and every prediction to be above -1")
        return np.asarray(np.log1p(predicted) - np.log1p(draws.at_rows(self.y)))


class SquaredLogError(_InLogs, SquaredError):
    squared_unit = 0.0


class RootSquaredLogError(_InLogs, RootSquaredError):
    pass


def _tweedie_loss(power: float, y: Array, predicted: Array) -> Floats:
    if power == 0:
        return np.asarray((y - predicted) ** 2)
    if 0 < power < 1:
        raise ValueError("there is no Tweedie deviance with a power between 0 and 1")
    if predicted.min() <= 0 or (power >= 1 and y.min() < 0) or (power >= 2 and y.min() <= 0):
        least = "" if power < 0 else ", and y to be positive" + " or zero" * (power < 2)
        raise ValueError(f"this deviance needs every prediction to be positive{least}")
    if power == 1:
        return np.asarray(2 * (xlogy(y, y / predicted) - y + predicted))
    if power == 2:
        return np.asarray(2 * (np.log(predicted / y) + y / predicted - 1))
    a, b = 1 - power, 2 - power
    return np.asarray(
        2 * (np.maximum(y, 0) ** b / (a * b) - y * predicted**a / a + predicted**b / b)
    )


def _pinball_loss(alpha: float, y: Array, predicted: Array) -> Floats:
    return np.asarray(np.maximum(alpha * (y - predicted), (alpha - 1) * (y - predicted)))


def _mean(y: Floats, weights: Floats) -> Floats:
    return np.asarray(np.average(y, axis=1, weights=weights, keepdims=True))


def _quantile(alpha: float, y: Floats, weights: Floats) -> Floats:
    order = np.argsort(y, axis=1)
    below = np.take_along_axis(weights, order, 1).cumsum(axis=1)
    first = (below >= alpha * below[:, -1:]).argmax(axis=1, keepdims=True)
    return np.take_along_axis(y, np.take_along_axis(order, first, 1), 1)
