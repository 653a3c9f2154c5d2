"""A metric taken within one segment of the rows, from the predictions for all rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Array, Floats, Indices, Predictions
from permview._metrics.base import BoundMetric, Losses, Subsets
from permview._metrics.scorers import TABLES


class InSegment(BoundMetric):
    """`inner` is bound to the segment's rows alone. Rows outside it have no loss and no weight."""

    rows: Indices
    weights: Floats

    def __init__(self, inner: BoundMetric, rows: Indices, n_rows: int) -> None:
        self.inner, self.rows, self.targets = inner, rows, inner.targets
        self.describe_as(inner)
        self.holds_on_blocks &= len(rows) >= 300
        self.y, self.weights = np.empty(n_rows), np.zeros(n_rows)
        self.weights[rows] = 1 if inner.weights is None else inner.weights
        self._places = np.full(n_rows, -1)
        self._places[rows] = np.arange(len(rows))

    @property
    def top(self) -> float:
        return self.inner.top

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        inside, own = self._within(draws)
        masks = subsets and (lambda _: subsets(draws)[..., inside])
        return self._spread_out(
            self.inner.losses(self._cut(predictions, inside), own, masks), inside
        )

    def scale(self, draws: Draws) -> Losses:
        inside, own = self._within(draws)
        return self._spread_out(self.inner.scale(own), inside)

    def rise(self, after: Losses, before: Losses, draws: Draws) -> Losses:
        inside, own = self._within(draws)
        after, before = self._gathered(after, inside), self._gathered(before, inside)
        return self._spread_out(self.inner.rise(after, before, own), inside)

    def of_key(self, rise: Losses, draws: Draws) -> Losses:
        inside, own = self._within(draws)
        return self._spread_out(self.inner.of_key(self._gathered(rise, inside), own), inside)

    def inside(self, draws: Draws) -> Array:
        """A mask of the scored rows that are in the segment. It is the same in every repeat."""
        return np.asarray(draws.at_rows(self._places)[0] >= 0)

    def _within(self, draws: Draws) -> tuple[Array, Draws]:
        """The mask from `inside`, and the draws of those rows alone."""
        inside = self.inside(draws)
        places, donors = draws.at_rows(self._places)[:, inside], draws.donors[:, inside]
        if draws.rows is not None:
            return inside, Draws(donors, donors, places, len(self.rows))
        return inside, _SegmentDraws(donors, donors, None, len(self.rows), places=places[0])

    def _cut(self, predictions: Predictions, inside: Array) -> Predictions:
        cut = {name: predictions[name][:, inside] for name in self.methods}
        if self.needs_model:
            places = np.flatnonzero(inside)
            cut[TABLES] = np.array([_of_rows(each, places) for each in predictions[TABLES]])
        return cut

    @staticmethod
    def _gathered(losses: Losses, inside: Array) -> Losses:
        by_row = None if losses.by_row is None else losses.by_row[:, inside]
        return Losses(losses.whole, by_row, losses.by_subset)

    @staticmethod
    def _spread_out(losses: Losses, inside: Array) -> Losses:
        by_row = None if losses.by_row is None else _with_zeros(losses.by_row, inside)
        return Losses(losses.whole, by_row, losses.by_subset)


@dataclass(frozen=True, eq=False, kw_only=True)
class _SegmentDraws(Draws):
    """Draws for the rows of one segment, which are not a sample of it."""

    places: Indices
    """The scored rows' positions in the segment."""

    def at_rows(self, values: Array) -> Array:
        return np.asarray(values[self.places][None])


def _with_zeros(values: Floats, inside: Array) -> Floats:
    whole = np.zeros((len(values), len(inside), *values.shape[2:]))
    whole[:, inside] = values
    return whole


def _of_rows(model_and_table: Any, rows: Indices) -> Any:
    return lambda kept: model_and_table(rows[kept])
