"""What `Interactions` measures: a change in the model's output, squared, over its variance."""

import numpy as np

from permview._adapters.models.wrappers import take_apart
from permview._base.draws import Draws
from permview._base.types import Array, Floats, Predictions, Sense
from permview._metrics.base import Losses, RowMetric, Subsets
from permview._metrics.outputs.responses import Outputs

_ADD_LOG_ODDS = ("lightgbm", "xgboost", "catboost")


class SquaredChange(RowMetric):
    """Its "losses" are the outputs themselves. They are squared once a key's changes are added up.

    The output is the margin where the model has one. In probabilities, even a logistic regression
    would seem to interact.
    """

    name = scorer = "interaction"
    sense: Sense = "interaction"
    is_row_mean = False
    lowest = 0.0

    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs.targets)
        self.methods = (outputs.targets.first_of("decision_function", "predict_proba", "amount"),)
        model = take_apart(outputs.model.owner)[1]
        library = type(model).__module__.partition(".")[0]
        has_margin = library in _ADD_LOG_ODDS or hasattr(model, "decision_function")
        self._in_logs = self.methods == ("predict_proba",) and (
            has_margin or hasattr(model, "coefs_")
        )
        raw = outputs.get(self.methods[0])
        if raw.dtype.kind not in "fiub":
            raise ValueError("the model's output is not a number")
        [values] = self._values(raw[None])
        squares = np.square(values - np.average(values, axis=0, weights=self.weights)).sum(axis=1)
        if not np.ptp(values, axis=0).any():
            raise ValueError("the model gives every row the same prediction")
        self._scale = 4 * squares[None]
        self._eps = float(np.finfo(raw.dtype if raw.dtype.kind == "f" else float).eps)
        self._size = float(np.abs(values).max())

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        values = self._values(predictions[self.methods[0]])
        return Losses(np.zeros(len(values)), values)

    def row_scale(self, draws: Draws) -> Floats:
        return draws.at_rows(self._scale[0])

    def rise(self, after: Losses, before: Losses, draws: Draws) -> Losses:
        return after.map(np.subtract, before)

    def of_key(self, rise: Losses, draws: Draws) -> Losses:
        # An additive model's changes cancel only to rounding, which a logarithm makes larger.
        noise = self._eps * (64 * self._size + self._in_logs * 8 * np.exp(min(self._size, 9)))
        changes = np.where(np.abs(rise.rows) > noise, rise.rows, 0)
        return self._added_up(np.square(changes).sum(axis=2), draws)

    def _values(self, output: Array) -> Floats:
        """Repeats x rows x outputs."""
        values = output.reshape(*output.shape[:2], -1).astype(float)
        if not self._in_logs:
            return values
        tiny = np.finfo(output.dtype).tiny if output.dtype.kind == "f" else 0
        logs = np.log(values.clip(min=max(tiny, 1e-15)))
        if values.shape[2] == 2:
            return np.asarray(logs[..., 1:] - logs[..., :1])
        return np.asarray(logs - logs.mean(axis=2, keepdims=True))
