"""Vectorised metrics of predicted probabilities."""

import numpy as np
import pandas as pd

from permview._base.draws import Draws
from permview._base.errors import some
from permview._base.types import Floats, Indices, Predictions
from permview._metrics.base import RowMetric, Targets, Unsuited, binned


def class_codes(targets: Targets) -> Indices:
    """For each row, the column of ``predict_proba`` that belongs to its label."""
    y = targets.labels.y
    if targets.classes is None or y.ndim > 1:
        raise Unsuited("it needs a classifier, and one class for each row")
    codes, labels = pd.factorize(y)
    columns = {label: column for column, label in enumerate(targets.classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in columns]:
        raise ValueError(f"y holds {some(unknown)}, but the model knows {some(targets.classes)}")
    return np.asarray(np.array([columns[label] for label in labels.tolist()])[codes])


class _Probabilities(RowMetric):
    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self.methods = (targets.first_of("predict_proba"),)
        self.codes = class_codes(targets)

    def of_truth(self, predictions: Predictions, draws: Draws) -> Floats:
        """The probability given to each row's own label."""
        chances, codes = predictions["predict_proba"], draws.at_rows(self.codes)
        if chances.shape[2] == 2:  # scikit-learn's scorers read only the second class
            return np.where(codes, chances[..., 1], 1 - chances[..., 1])
        return np.take_along_axis(chances, codes[..., None], axis=2)[..., 0]


class LogLoss(_Probabilities):
    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        chance = self.of_truth(predictions, draws)
        tiny = np.finfo(chance.dtype if chance.dtype.kind == "f" else float).eps
        return np.asarray(-np.log(np.clip(chance, tiny, 1 - tiny), dtype=float))


class Brier(_Probabilities):
    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        chances = predictions["predict_proba"]
        if chances.shape[2] == 2:
            return np.asarray((chances[..., 1] - draws.at_rows(self.codes)) ** 2, dtype=float)
        truth = draws.at_rows(self.codes)[..., None] == np.arange(chances.shape[2])
        return np.asarray(((chances.astype(float) - truth) ** 2).sum(axis=2))


class D2Brier(Brier):
    """R² for probabilities: the share of a constant guess's Brier score that the model removes."""

    scorer = "d2_brier_score"
    perfect = 1.0

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        assert targets.classes is not None
        self._n_classes = len(targets.classes)
        self._of_all = self._of_guess(Draws.unshuffled(len(self.y)))
        self._mean = float(np.average(self._of_all[0], weights=self.weights))
        self.borrows_scale = not self._mean
        """A segment of one class takes the scale of all rows."""
        if self.borrows_scale and targets.whole:
            self._mean = D2Brier(targets.whole)._mean
            self._of_all = np.full(self._of_all.shape, self._mean)
        if not self._mean:
            raise ValueError(
                "D² is undefined when all scored rows are of one class; "
                "use scoring='neg_brier_score'"
            )

    def row_scale(self, draws: Draws) -> Floats:
        if draws.rows is None:
            return self._of_all
        own = self._of_guess(draws)
        # A sample that holds one class has no scale of its own, and takes that of all rows.
        return np.where(self.total(own, draws)[:, None] > 0, own, self._mean)

    def _of_guess(self, draws: Draws) -> Floats:
        """Each row's loss if every row were given the classes' shares of the scored rows."""
        codes = draws.at_rows(self.codes)
        totals = binned(self.weighted(np.ones(codes.shape), draws), codes, self._n_classes)
        shares = totals / totals.sum(axis=1, keepdims=True)
        own = np.take_along_axis(shares, codes, axis=1)
        if self._n_classes == 2:
            return np.asarray((1 - own) ** 2)
        return np.asarray(1 - 2 * own + (shares**2).sum(axis=1, keepdims=True))
