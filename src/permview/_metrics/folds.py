"""Metrics of out-of-fold predictions.

Most score all rows at once, so that small folds do not matter. One that compares rows with each
other, as ROC AUC does, must not compare the scores of two models. It is taken within each fold.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from permview._base.draws import Draws
from permview._base.types import Floats, Indices, Predictions
from permview._base.warnings import catching
from permview._metrics.base import BoundMetric, Losses, RowMetric, ScoresSubsets, Subsets
from permview._metrics.outputs.folds import OutOfFold
from permview._metrics.outputs.responses import Outputs
from permview._metrics.prediction import LabelChanges
from permview._metrics.ranks import AreaUnderCurve
from permview._metrics.segments import InSegment

Bind = Callable[[Outputs, Indices | None], list[BoundMetric]]
"""Gives the run's metrics for one model's outputs, on some of the rows or on all."""


def bind_to_folds(bind: Bind, outputs: OutOfFold, rows: Indices | None) -> list[BoundMetric]:
    """What `bind` gives, for the folds' models as one."""
    metrics = bind(outputs.parts[0], rows)
    pooled = outputs if rows is None else outputs.within(rows)
    rows = np.arange(len(outputs.folds)) if rows is None else rows
    places = [np.flatnonzero(outputs.folds[rows] == at) for at in range(len(outputs.parts))]
    by_fold: dict[int, list[BoundMetric]] = {}
    for fold, (part, own) in enumerate(zip(outputs.parts, places, strict=True)):
        with suppress(ValueError, ZeroDivisionError), catching({}):  # too few rows or classes
            by_fold |= {fold: bind(part, rows[own])} if len(own) > 1 else {}
    bound = []
    for at, metric in enumerate(metrics):
        if metric.needs_model or _compares_rows(metric, pooled):
            inner = [
                _Fold(each[at], places[fold], outputs.parts[fold].within(rows[places[fold]]))
                for fold, each in by_fold.items()
            ]
            metric = WithinFolds(metric, inner, len(places))
        else:
            metric = _rescored(metric, pooled)
        metric.fold_scores = tuple(
            by_fold[fold][at].baseline if fold in by_fold else np.nan for fold in range(len(places))
        )
        bound.append(metric)
    return bound


class _Fold(NamedTuple):
    metric: BoundMetric
    rows: Indices
    outputs: Outputs


class WithinFolds(BoundMetric):
    """The mean of a metric over the folds that it can score, weighted by their rows."""

    def __init__(
        self,
        whole: BoundMetric,
        by_fold: Sequence[_Fold],
        n_folds: int,
    ) -> None:
        if not by_fold:
            raise ValueError(
                f"scoring={whole.name!r} is taken within each fold, as it cannot mix the folds' "
                "models, and no fold has enough rows or classes for it. Use fewer folds, or a "
                "metric that scores each row on its own."
            )
        super().__init__(whole.targets)
        self.describe_as(whole)
        self.holds_on_blocks = False
        self._whole = whole
        self._folds = [InSegment(each.metric, each.rows, len(self.y)) for each in by_fold]
        sizes = np.array([np.sum(fold.weights) for fold in self._folds])
        self._shares = sizes / sizes.sum()
        self.baseline = float(self._shares @ [fold.baseline for fold in self._folds])
        self.n_left_out = n_folds - len(by_fold)
        self._by_fold = by_fold

    def score(self, predictions: Predictions) -> float:
        """Only a constant guess is scored like this, so the folds need not be kept apart."""
        return self._whole.score(predictions)

    def score_rows(self, outputs: Any, rows: Indices) -> float:
        scores, shares = np.full((2, len(self._folds)), np.nan)
        for at, (metric, own, of_fold) in enumerate(self._by_fold):
            assert isinstance(metric, ScoresSubsets)
            kept = np.flatnonzero(np.isin(own, rows))
            with suppress(ValueError):  # the rows lack a class
                if len(kept):
                    scores[at] = metric.score_rows(of_fold, kept)
                    shares[at] = self._shares[at] * len(kept) / len(own)
        return float(_mean(scores, shares))

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        masks = subsets(draws) if subsets and self.splits else None
        given = None if masks is None else lambda _: masks
        parts = [fold.losses(predictions, draws, given) for fold in self._folds]
        total = self._added_up(parts)
        if masks is None:
            return total
        # A fold counts towards a subset as much as it lies in that subset.
        blank = np.full(masks.shape[:2], np.nan)
        values = [blank if part.by_subset is None else part.by_subset for part in parts]
        inside = [masks[..., fold.inside(draws)].mean(axis=2) for fold in self._folds]
        shares = np.array(inside) * self._shares[:, None, None]
        return Losses(total.whole, by_subset=_mean(np.array(values), shares))

    def scale(self, draws: Draws) -> Losses:
        if self.splits != "rows":
            return super().scale(draws)
        return self._added_up([fold.scale(draws) for fold in self._folds])

    def _added_up(self, parts: list[Losses]) -> Losses:
        pairs = list(zip(self._shares, parts, strict=True))
        whole = np.sum([share * part.whole for share, part in pairs], axis=0)
        if self.splits != "rows":
            return Losses(whole)
        return Losses(whole, reduce(np.add, (share * part.rows for share, part in pairs)))


def _mean(values: Floats, shares: Floats) -> Floats:
    """Over axis 0, without the values that are NaN."""
    shares = np.where(np.isnan(values), 0, shares)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values * shares, axis=0) / shares.sum(axis=0))


def _rescored(metric: BoundMetric, outputs: Outputs) -> BoundMetric:
    if isinstance(metric, LabelChanges):
        name, metric = metric.name, LabelChanges(outputs.targets, outputs.get("predict"))
        metric.name = name
    metric.baseline = metric.score({name: outputs.get(name) for name in metric.methods})
    return metric


def _compares_rows(metric: BoundMetric, outputs: Outputs) -> bool:
    """Whether it uses only the order of the scores, as ROC AUC does.

    To test a user's metric, move all scores halfway to their mean, which keeps their order.
    """
    if isinstance(metric, AreaUnderCurve | RowMetric) or not metric.ranks:
        return isinstance(metric, AreaUnderCurve)
    responses = {name: outputs.get(name) for name in metric.methods}
    gives_labels = metric.targets.classes is not None and responses.keys() & {"predict"}
    if gives_labels or any(each.dtype.kind != "f" for each in responses.values()):
        return False
    halved = {name: (each + each.mean(axis=0)) / 2 for name, each in responses.items()}
    with suppress(Exception), catching({}):
        return math.isclose(metric.score(halved), metric.score(responses), rel_tol=1e-4)
    return False
