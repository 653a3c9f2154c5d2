"""What a metric is: something that turns predictions into losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from permview._adapters.data.truth import Truth
from permview._base.draws import Draws
from permview._base.types import Array, Floats, Indices, Kind, Predictions, Sense


@dataclass(frozen=True)
class Targets:
    """What predictions are compared with: y, and what it means."""

    truth: Truth
    classes: Array | None
    """The labels behind the columns of ``predict_proba``."""
    offered: tuple[str, ...]
    """The responses that can be read from the model's output."""
    decoded: Truth | None = None
    """A one-hot y as one label for each row."""
    multilabel: bool = False
    """Whether y and the predictions have a column for each of several yes-or-no labels."""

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


class BoundMetric:
    """A metric bound to its targets. The constructor raises ValueError if the two do not fit."""

    name = ""
    scorer = ""
    """scikit-learn's name for it, if it is one of that library's scorers."""
    sense: Sense = "score"
    baseline = np.nan
    """The score with nothing shuffled."""
    methods: tuple[str, ...] = ()
    """The responses that it reads, such as ``predict_proba``."""
    perfect: float | None = None
    """The score of a model that makes no mistake, where that is known."""
    positive: object = None
    """The class that it calls positive, if it treats the two differently."""
    ranks = True
    """Whether it may rank the rows by their scores, so that ties between rows matter."""
    splits: Literal["rows", "subsets"] | None = None
    """Which parts its `Losses` have."""
    why_whole = ""
    """If it has neither, why not. It follows the metric's name in a sentence."""
    holds_on_blocks = False
    """Whether a tenth of the rows, on their own, score about as all rows do."""
    needs_model = False
    """Whether it needs the real model and a real table, and not only predictions."""
    lowest = -np.inf
    """The lowest importance that it can give."""
    rows: Indices | None = None
    """The rows that it scores, if they are one segment of X."""
    fold_scores: tuple[float, ...] = ()
    """After cross-validation, each fold's own baseline. NaN if it has too few rows or classes."""
    scores_constants = True
    """Whether a model that gives every row the same prediction has a meaningful score."""
    is_row_mean = False
    """Whether it is a mean of losses that each depend on one row alone."""
    squared_unit = 0.0
    """If a row's loss is a multiple of its squared error, that multiple."""

    def __init__(self, targets: Targets) -> None:
        self.targets, self.y, self.weights = targets, targets.truth.y, targets.truth.weights

    @property
    def is_score(self) -> bool:
        """False if it measures the prediction itself, where there is no better or worse."""
        return self.sense in ("score", "loss")

    @property
    def is_size(self) -> bool:
        """Whether an importance is the mean size of the rows' own average changes."""
        return self.sense in ("prediction", "label")

    def score_rows(self, outputs: Any, rows: Indices) -> float:
        """The unshuffled score of these rows, at the size of all. Only if it splits by subsets."""
        raise NotImplementedError

    def of_key(self, rise: Losses, draws: Draws) -> Losses:
        """What to accumulate, once the rises of a key's comparisons are added up."""
        return rise

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        """The negated score, from predictions shaped (repeats, rows, ...)."""
        raise NotImplementedError

    def row_losses(self, predictions: Predictions, draws: Draws) -> Floats:
        """Repeats x rows: each row's own loss. Only if `is_row_mean`."""
        raise NotImplementedError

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


class RowMetric(BoundMetric):
    """A score of the form ``perfect - sum(weight * row_losses) / sum(weight * row_scale)``."""

    perfect: float = 0.0
    ranks = False
    splits: Literal["rows"] | None = "rows"
    is_row_mean = True

    @property
    def top(self) -> float:
        return self.perfect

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

    def slopes(self, predictions: Predictions, draws: Draws) -> tuple[Floats, Floats]:
        """Each repeat's score, and repeats x rows of its derivative by the rows' weights."""
        raise NotImplementedError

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
