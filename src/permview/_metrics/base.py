"""What a metric is: something that turns predictions into losses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from permview._adapters.data.truth import Truth
from permview._base.draws import Draws
from permview._base.types import Array, Floats, Indices, Kind, Predictions
from permview._metrics.description import MetricDescription


@dataclass(frozen=True)
class Targets:
    """What a metric is bound to: y, its weights and classes, and the responses on offer."""

    truth: Truth
    classes: Array | None
    """The labels behind the columns of ``predict_proba``."""
    offered: tuple[str, ...]
    """The responses that can be read from the model's output."""
    decoded: Truth | None = None
    """A one-hot y as one label for each row."""
    multilabel: bool = False
    """Whether y and the predictions have a column for each of several yes-or-no labels."""
    whole: "Targets | None" = None
    """Those of all rows, if these are a segment's."""

    @property
    def labels(self) -> Truth:
        """What a classification metric compares with."""
        return self.decoded or self.truth

    def first_of(self, *methods: str) -> str:
        for method in methods:
            if method in self.offered:
                return method
        raise ValueError(f"it needs {' or '.join(methods)}, which the model does not have")


class Unsuited(Exception):
    """This vectorised form does not cover the targets; scikit-learn's scorer may."""


@dataclass(frozen=True)
class Losses:
    """A metric's loss in each repeat, or a difference of two such. Higher is worse.

    Axis 0 runs over the repeats, and has length 1 where they all share the value.
    """

    whole: Floats
    """Of all scored rows."""
    by_row: Floats | None = None
    """Each row's part. Times the rows' weights, the parts add up to `whole`."""
    by_subset: Floats | None = None
    """Of each subset of the rows, for a metric that has no such parts."""

    @property
    def rows(self) -> Floats:
        """`by_row`, where the metric is known to have it."""
        assert self.by_row is not None
        return self.by_row

    def map(self, function: Callable[..., Array], *others: "Losses") -> "Losses":
        """`function` of each part, and of the same part of `others`."""
        parts = zip(*(vars(each).values() for each in (self, *others)), strict=True)
        return Losses(*(None if each[0] is None else function(*each) for each in parts))  # type: ignore[arg-type]

    def plus(self, other: "Losses") -> "Losses":
        return self.map(np.add, other)


Subsets = Callable[[Draws], Array]
"""Gives masks, repeats x subsets x rows, of the rows that an interval needs scored on their own.
An empty mask is skipped."""


class BoundMetric(MetricDescription, ABC):
    """Computes a metric's losses. The constructor raises ValueError if the targets do not fit."""

    rows: Indices | None = None
    """The rows that it scores, if they are one segment of X."""
    squared_unit = 0.0
    """If a row's loss is a multiple of its squared error, that multiple."""

    def __init__(self, targets: Targets) -> None:
        self.targets, self.y, self.weights = targets, targets.truth.y, targets.truth.weights

    def of_key(self, rise: Losses, draws: Draws) -> Losses:
        """The last step for a feature, after the rises in its comparisons have been added up."""
        return rise

    @abstractmethod
    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        """The negated score, from predictions shaped (repeats, rows, ...)."""

    def scale(self, draws: Draws) -> Losses:
        """The rise in `losses` that lowers the score by 1."""
        return Losses(np.ones(1), by_subset=np.ones((1, 1)) if self.splits else None)

    def rise(self, after: Losses, before: Losses, draws: Draws) -> Losses:
        # Equal predictions can differ in the last digit when they are summed in another order.
        return after.map(lambda a, b: np.where(abs(a - b) <= 1e-14 * abs(b), 0, a - b), before)

    def denominator(self, kind: Kind, baseline: Losses, draws: Draws) -> Losses:
        """What to divide a rise by, for an importance of this kind."""
        scale = self.scale(draws)
        if kind == "difference":
            return scale
        perfect = self.perfect or 0.0
        top = self.top
        if kind == "ratio":
            return baseline.map(lambda loss, unit: loss + (perfect - top) * unit, scale)
        score = baseline.map(lambda loss, unit: top * unit - loss, scale)
        return score.map(lambda part: (part.T * np.sign(score.whole)).T)

    def score(self, predictions: Predictions) -> float:
        """The score of one prediction for each row of X."""
        draws = Draws.unshuffled(len(self.y))
        losses = self.losses({key: values[None] for key, values in predictions.items()}, draws)
        return self.top - float(losses.whole[0] / self.scale(draws).whole[0])

    @property
    def top(self) -> float:
        """The score when the loss is 0."""
        return 0.0

    def weighted(self, values: Array, draws: Draws) -> Array:
        """Per-row `values` times the rows' weights."""
        return values if self.weights is None else values * draws.at_rows(self.weights)

    def total(self, values: Array, draws: Draws) -> Floats:
        """Each repeat's weighted sum of per-row `values`."""
        return np.asarray(self.weighted(values, draws).sum(axis=1))

    def has_changed(self, rise: Losses, draws: Draws) -> bool:
        """Whether the loss of all rows, of a subset or of a row with weight has changed."""
        if rise.whole.any() or (rise.by_subset is not None and np.nan_to_num(rise.by_subset).any()):
            return True
        return rise.by_row is not None and bool(self.weighted(rise.by_row, draws).any())


@runtime_checkable
class ScoresSubsets(Protocol):
    """A metric whose `splits` is "subsets"."""

    def score_rows(self, outputs: Any, rows: Indices) -> float:
        """The unshuffled score of these rows. A sum is scaled up to the number of all rows."""


class RowMetric(BoundMetric):
    """A score of the form ``perfect - sum(weight * row_losses) / sum(weight * row_scale)``."""

    perfect: float = 0.0
    ranks = False
    splits: Literal["rows"] | None = "rows"
    is_row_mean = True

    @property
    def top(self) -> float:
        return self.perfect

    @abstractmethod
    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        """Repeats x rows: each row's own loss."""

    def row_scale(self, draws: Draws) -> Floats:
        return np.ones((1, draws.donors.shape[1]))

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        return self._added_up(self.row_losses(predictions, draws), draws)

    def scale(self, draws: Draws) -> Losses:
        return self._added_up(self.row_scale(draws), draws)

    def rise(self, after: Losses, before: Losses, draws: Draws) -> Losses:
        return self._added_up(after.rows - before.rows, draws)  # exactly 0 if no row changed

    def _added_up(self, by_row: Floats, draws: Draws) -> Losses:
        return Losses(self.total(by_row, draws), by_row)


class SmoothMetric(BoundMetric):
    """A score that moves smoothly with each row's weight. That slope is the row's influence."""

    splits = "rows"

    @abstractmethod
    def slopes(self, predictions: Predictions, draws: Draws) -> tuple[Floats, Floats]:
        """Each repeat's score, and repeats x rows of its derivative by the rows' weights."""

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        scores, slopes = self.slopes(predictions, draws)
        return Losses(-scores, -scores[:, None] * self.scale(draws).rows - slopes)

    def scale(self, draws: Draws) -> Losses:
        ones = np.ones((1, draws.donors.shape[1]))
        return Losses(np.ones(1), ones / self.total(ones, draws)[:, None])


def binned(values: Array, bins: Array, n_bins: int) -> Floats:
    """Repeats x bins: per-row `values` added up by bin. Either may be shared by the repeats."""
    values, bins = np.broadcast_arrays(values, bins)
    index = np.arange(len(bins))[:, None] * n_bins + bins
    sums = np.bincount(index.ravel(), values.ravel(), len(bins) * n_bins)
    return np.asarray(sums, dtype=float).reshape(-1, n_bins)
