"""Vectorised metrics of predicted labels."""

from abc import abstractmethod

import numpy as np
import pandas as pd

from permview._base.draws import Draws
from permview._base.errors import some
from permview._base.types import Array, Floats, Predictions
from permview._metrics.base import BoundMetric, RowMetric, SmoothMetric, Targets, Unsuited, binned
from permview._metrics.outputs import refuse_nan


class _Labels(BoundMetric):
    ranks = False

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self.methods, self.y = (targets.first_of("predict_label", "predict"),), targets.labels.y
        if self.y.dtype.kind == "f" and (self.y != self.y.round()).any():
            raise ValueError("it is a classification metric, but y is continuous")
        labels = pd.unique(self.y.ravel())
        if targets.classes is not None and not set(labels) & set(targets.classes):
            raise ValueError(
                f"y holds {some(labels)}, but the model predicts {some(targets.classes)}"
            )

    def predicted(self, predictions: Predictions) -> Array:
        labels = predictions[self.methods[0]]
        numbers = labels.dtype.kind == "f" and self.targets.classes is None
        if labels.dtype.kind in "fO":
            refuse_nan(labels)
        if labels.shape[2:] != self.y.shape[1:] or (numbers and (labels != labels.round()).any()):
            raise ValueError("it is a classification metric, but the model does not predict labels")
        return labels


class Accuracy(_Labels, RowMetric):
    perfect = 1.0

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        wrong = self.predicted(predictions) != draws.at_rows(self.y)
        return np.asarray(wrong.any(axis=tuple(range(2, wrong.ndim))), dtype=float)


def by_class_metric(metric: BoundMetric) -> BoundMetric | None:
    """What to measure within each class: `metric` if rows have their own losses, or else recall."""
    if metric.lowest == 0 or metric.targets.classes is None or metric.targets.labels.y.ndim > 1:
        return None
    if metric.is_row_mean and not isinstance(metric, Accuracy):
        return metric
    recall = Accuracy(metric.targets)
    recall.name = "recall"
    return recall


class _Confusion(_Labels, SmoothMetric):
    """A score of three counts for each label: its hits, true rows and predicted rows."""

    perfect = 1.0

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        if self.y.ndim > 1:
            raise Unsuited
        self._codes, self.labels = pd.factorize(self.y, sort=True)

    @abstractmethod
    def of_counts(self, counts: Floats, occurs: Array) -> tuple[Floats, Floats]:
        """The scores, and their derivatives by `counts`, which is 3 x repeats x labels."""

    def slopes(self, predictions: Predictions, draws: Draws) -> tuple[Floats, Floats]:
        predicted = self.predicted(predictions)
        # y's labels come first, so they keep their codes; a label that y lacks gets a new one.
        codes, labels = pd.factorize(np.concatenate([self.labels, predicted.ravel()]))
        said = codes[len(self.labels) :].reshape(predicted.shape)
        true = np.broadcast_to(draws.at_rows(self._codes), said.shape)
        tallies = [(said == true, true), (np.ones(1), true), (np.ones(1), said)]
        counts = np.array([binned(self.weighted(x, draws), at, len(labels)) for x, at in tallies])
        rows = counts[1:]
        if self.weights is not None:  # a label counts if it occurs, even with no weight
            rows = np.array([binned(x, at, len(labels)) for x, at in tallies[1:]])
        scores, by_count = self.of_counts(counts, rows.sum(axis=0) > 0)
        parts = zip(tallies, by_count, strict=True)
        return scores, np.sum([x * np.take_along_axis(each, at, 1) for (x, at), each in parts], 0)


RATIOS = {
    "precision": ((1, 0, 0), (0, 0, 1)),
    "recall": ((1, 0, 0), (0, 1, 0)),
    "f1": ((2, 0, 0), (0, 1, 1)),
    "jaccard": ((1, 0, 0), (-1, 1, 1)),
}
"""How often each count is in the numerator, and in the denominator."""


class LabelRatio(_Confusion):
    """Precision, recall, F1 or Jaccard, for the positive label or averaged over the labels."""

    def __init__(self, targets: Targets, ratio: str, average: str = "binary") -> None:
        super().__init__(targets)
        self._ratio, self._average = ratio, average
        if average != "binary":
            return
        known = sorted({*self.labels, *(() if targets.classes is None else targets.classes)})
        if len(known) > 2:
            raise ValueError(
                f"there are {len(known)} classes; use '{ratio}_macro', or choose one with target="
            )
        self.positive = positive_label(known)
        if self.positive not in list(self.labels):
            raise ValueError(f"y has no row of the positive class, {some([self.positive])}")
        self._column = list(self.labels).index(self.positive)

    def of_counts(self, counts: Floats, occurs: Array) -> tuple[Floats, Floats]:
        if self._average == "micro":
            counts = np.broadcast_to(counts.sum(axis=2, keepdims=True), counts.shape)
        above, below = np.array(RATIOS[self._ratio])[..., None, None]
        bottom = (below * counts).sum(axis=0)
        ratios = _divide((above * counts).sum(axis=0), bottom)
        slopes = _divide(above - ratios * below, bottom)
        if self._average == "micro":
            return ratios[:, 0], slopes
        shares = self._shares(counts[1], occurs)
        total = shares.sum(axis=1, keepdims=True)
        scores = _divide((ratios * shares).sum(axis=1, keepdims=True), total)
        slopes *= shares
        if self._average == "weighted":
            slopes[1] += ratios - scores
        return scores[:, 0], _divide(slopes, total)

    def _shares(self, true: Floats, occurs: Array) -> Array:
        """Each label's weight in the average."""
        if self._average == "binary":
            return np.asarray(np.arange(true.shape[1])[None] == self._column)
        return {"weighted": true, "macro": occurs, "balanced": true > 0}[self._average]


class Matthews(_Confusion):
    def of_counts(self, counts: Floats, occurs: Array) -> tuple[Floats, Floats]:
        hits, true, said = counts
        n = true.sum(axis=1, keepdims=True)

        def covariance(agreed: Floats, first: Floats, second: Floats) -> Floats:
            return np.asarray((agreed * n - first * second).sum(axis=1, keepdims=True))

        of_true, of_said = covariance(true, true, true), covariance(said, said, said)
        spread = np.sqrt(np.maximum(of_true * of_said, 0))
        scores = _divide(covariance(hits, true, said), spread)
        slopes = [
            _divide(np.broadcast_to(n, hits.shape), spread),
            _divide(hits.sum(axis=1, keepdims=True) - said, spread)
            - scores * _divide(n - true, of_true),
            -_divide(true, spread) - scores * _divide(n - said, of_said),
        ]
        return scores[:, 0], np.array(slopes)


def positive_label(labels: list[object]) -> object:
    """1 if that is a label, as in scikit-learn. Otherwise the last label."""
    return next((label for label in labels if label == 1), labels[-1])


def _divide(top: Array, bottom: Array) -> Floats:
    """Zero where there is nothing to divide by, as in scikit-learn."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(top.shape), where=bottom > 0))
