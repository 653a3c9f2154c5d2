"""``scoring="prediction"``: the model's output itself, with no labels to compare it to."""

import numpy as np

from permview._metrics.base import RowMeasure, Task
from permview._metrics.outputs import refuse_nan
from permview._shuffles.rounds import Rounds
from permview._types import Array, Floats, Predictions, Sense


class Output(RowMeasure):
    """The prediction, or for a classifier the probability of the positive class."""

    scorer = "prediction"
    sense: Sense = "prediction"

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.methods = (task.first_of("predict_proba", "decision_function", "amount"),)

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        output = predictions[self.methods[0]]
        if self.methods == ("predict_proba",) and output.shape[2:] == (2,):
            output = output[..., 1]
        if output.ndim > 2 or output.dtype.kind not in "fiub":
            raise ValueError("it needs one number per row; choose a class or output with target=")
        return -output.astype(float)


class Flips(Output):
    """Labels and cluster numbers cannot be subtracted, so this counts the rows that change."""

    sense = "label"
    methods = ("predict",)

    def __init__(self, task: Task, unshuffled: Array) -> None:
        RowMeasure.__init__(self, task)
        self._unshuffled = unshuffled

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        changed = refuse_nan(predictions["predict"]) != rounds.at_rows(self._unshuffled)
        return np.asarray(changed.any(axis=tuple(range(2, changed.ndim))), dtype=float)
