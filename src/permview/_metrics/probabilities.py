"""Vectorised metrics of predicted probabilities."""

import numpy as np
import pandas as pd

from permview._messages import some
from permview._metrics.base import RowMeasure, Task, Unsuited
from permview._shuffles.rounds import Rounds
from permview._types import Floats, Indices, Predictions


def class_codes(task: Task) -> Indices:
    """For each row, the column of ``predict_proba`` that belongs to its label."""
    y = task.labels.y
    if task.classes is None or y.ndim > 1:
        raise Unsuited
    codes, labels = pd.factorize(y)
    columns = {label: column for column, label in enumerate(task.classes.tolist())}
    if unknown := [label for label in labels.tolist() if label not in columns]:
        raise ValueError(f"y holds {some(unknown)}, but the model knows {some(task.classes)}")
    return np.asarray(np.array([columns[label] for label in labels.tolist()])[codes])


class _Probabilities(RowMeasure):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.methods = (task.first_of("predict_proba"),)
        self.codes = class_codes(task)

    def of_truth(self, predictions: Predictions, rounds: Rounds) -> Floats:
        """The probability given to each row's own label."""
        codes = rounds.at_rows(self.codes)[..., None]
        return np.take_along_axis(predictions["predict_proba"], codes, axis=2)[..., 0]


class LogLoss(_Probabilities):
    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        chance = self.of_truth(predictions, rounds)
        tiny = np.finfo(chance.dtype if chance.dtype.kind == "f" else float).eps
        return np.asarray(-np.log(np.clip(chance, tiny, 1 - tiny), dtype=float))


class Brier(_Probabilities):
    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        chances = predictions["predict_proba"]
        if chances.shape[2] == 2:
            return np.asarray((chances[..., 1] - rounds.at_rows(self.codes)) ** 2, dtype=float)
        truth = rounds.at_rows(self.codes)[..., None] == np.arange(chances.shape[2])
        return np.asarray(((chances.astype(float) - truth) ** 2).sum(axis=2))
