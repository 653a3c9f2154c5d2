"""What `Interactions` measures: a change in the model's output, squared, over its variance."""

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Predictions, Sense
from permview._metrics.base import BoundMetric, Losses, Subsets
from permview._metrics.margin import RESPONSE, Margin, precision
from permview._metrics.outputs.responses import Outputs


class SquaredChange(BoundMetric):
    """Its "losses" are the outputs themselves. They are squared once a key's changes are added up.

    The output is the margin where the model has one. In probabilities, even a logistic regression
    would seem to interact. The first half of the last axis holds the margins, and the second
    half their rounding errors.
    """

    name = scorer = "interaction"
    sense: Sense = "interaction"
    perfect = 0.0
    ranks = False
    splits = "rows"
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
        self._scale = 4 * squares
        self._noise = 64 * precision(raw) * float(np.abs(values).max())

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        values = np.concatenate(self.margin(predictions[RESPONSE]), axis=2)
        return Losses(np.zeros(len(values)), values)

    def scale(self, draws: Draws) -> Losses:
        by_row = draws.at_rows(self._scale)
        return Losses(self.total(by_row, draws), by_row)

    def rise(self, after: Losses, before: Losses, draws: Draws) -> Losses:
        signs = np.repeat([-1, 1], after.rows.shape[2] // 2)  # errors add up
        return Losses(after.whole - before.whole, after.rows + signs * before.rows)

    def of_key(self, rise: Losses, draws: Draws) -> Losses:
        # An additive model's changes cancel only to rounding, which a link makes larger.
        changes, errors = np.split(rise.rows, 2, axis=2)
        changes = np.where(np.abs(changes) > self._noise + errors, changes, 0)
        by_row = np.square(changes).sum(axis=2)
        return Losses(self.total(by_row, draws), by_row)
