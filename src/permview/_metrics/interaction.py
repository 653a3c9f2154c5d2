"""What `Interactions` measures: a change in the model's output, squared, over its variance."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Floats, Predictions, Sense
from permview._metrics.base import Losses, RowMetric, Subsets
from permview._metrics.margin import RESPONSE, Margin, precision
from permview._metrics.outputs.responses import Outputs


class SquaredChange(RowMetric):
    """Its "losses" are the outputs themselves. They are squared once a key's changes are added up.

    The output is the margin where the model has one. In probabilities, even a logistic regression
    would seem to interact. After the margins come as many columns for their rounding errors.
    """

    name = scorer = "interaction"
    sense: Sense = "interaction"
    is_row_mean = False
    lowest = 0.0

    def __init__(self, outputs: Outputs) -> None:
        super().__init__(outputs.targets)
        self.margin, self.methods = Margin(outputs), (RESPONSE,)
        raw = outputs.get(RESPONSE)
        if raw.dtype.kind not in "fiub":
            raise ValueError("the model's output is not a number")
        [values], _ = self.margin(raw[None])
        squares = np.square(values - np.average(values, axis=0, weights=self.weights)).sum(axis=1)
        if not np.ptp(values, axis=0).any():
            raise ValueError("the model gives every row the same prediction")
        self._scale = 4 * squares[None]
        self._noise = 64 * precision(raw) * float(np.abs(values).max())

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        values = np.concatenate(self.margin(predictions[RESPONSE]), axis=2)
        return Losses(np.zeros(len(values)), values)

    def row_scale(self, draws: Draws) -> Floats:
        return draws.at_rows(self._scale[0])

    def rise(self, after: Losses, before: Losses, draws: Draws) -> Losses:
        signs = np.repeat([-1, 1], after.rows.shape[2] // 2)  # errors add up
        return Losses(after.whole - before.whole, after.rows + signs * before.rows)

    def of_key(self, rise: Losses, draws: Draws) -> Losses:
        # An additive model's changes cancel only to rounding, which a link makes larger.
        changes, errors = np.split(rise.rows, 2, axis=2)
        changes = np.where(np.abs(changes) > self._noise + errors, changes, 0)
        return self._added_up(np.square(changes).sum(axis=2), draws)
