"""``scoring="prediction"``: the model's output itself, with no labels to compare it to."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Array, Floats, Predictions, Sense
from permview._metrics.base import RowMetric, Targets
from permview._metrics.outputs import refuse_nan


class Prediction(RowMetric):
    """The prediction, or for a classifier the probability of the positive class."""

    scorer = "prediction"
    sense: Sense = "prediction"

    def __init__(self, targets: Targets) -> None:
        super().__init__(targets)
        self.methods = (targets.first_of("predict_proba", "decision_function", "amount"),)

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        output = predictions[self.methods[0]]
        if self.methods == ("predict_proba",) and output.shape[2:] == (2,):
            output = output[..., 1]
        if output.ndim > 2 or output.dtype.kind not in "fiub":
            raise ValueError("it needs one number per row; choose a class or output with target=")
        return -output.astype(float)


class LabelChanges(Prediction):
    """Labels and cluster numbers cannot be subtracted, so this counts the rows that change."""

    sense = "label"
    methods = ("predict",)

    def __init__(self, targets: Targets, unshuffled: Array) -> None:
        RowMetric.__init__(self, targets)
        self._unshuffled = unshuffled

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        changed = refuse_nan(predictions["predict"]) != draws.at_rows(self._unshuffled)
        return np.asarray(changed.any(axis=tuple(range(2, changed.ndim))), dtype=float)
