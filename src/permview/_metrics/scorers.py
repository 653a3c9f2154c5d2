"""Any other scorer: replayed on stored predictions if it allows, or else given whole tables."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator

from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.types import Array, Indices, Predictions
from permview._metrics.base import BoundMetric, Losses, Subsets, Targets
from permview._metrics.outputs.responses import Outputs

Scorer = Callable[..., Any]
"""``(model, X, y, sample_weight=...) -> score``."""


class _HiddenX:
    """Stands in for X. A scorer can hand it to the model, but any other use of it fails."""


class _Replay(BaseEstimator):  # type: ignore[misc]
    """Stands in for the model, and answers with predictions that were made already."""

    def __init__(self, targets: Targets, answer: Callable[[str], Array], labels: bool) -> None:
        self.targets, self.answer, self.labels = targets, answer, labels
        if targets.multilabel:
            self.classes_: Any = [np.arange(2)] * targets.truth.y.shape[1]
        elif targets.classes is not None:
            self.classes_ = targets.classes

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__["targets"].offered:
            raise AttributeError(name)
        thresholded = name == "predict" and self.labels and "predict_label" in self.targets.offered

        def method(X: Any) -> Array:
            if not isinstance(X, _HiddenX):
                raise TypeError("the scorer makes its own tables")
            return self.answer("predict_label" if thresholded else name).copy()

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if "classes_" in vars(self) else "regressor"
        return tags


class _OnSubsets(BoundMetric):
    """A scorer that gives one number for the rows that it is given, and so is called on subsets."""

    splits: Literal["subsets"] | None = "subsets"
    _growth = 0.0
    """1 if the score is a sum over rows, and so grows with their number. 0 if it is a mean."""

    def score_rows(self, outputs: Outputs, rows: Indices) -> float:
        return float(self._on_rows(outputs, rows) * (len(self.y) / len(rows)) ** self._growth)

    @abstractmethod
    def _on_rows(self, outputs: Outputs, rows: Indices) -> float:
        """What the scorer returns for these unshuffled rows."""

    def examine(self, outputs: Outputs) -> None:
        """Find out how the scorer takes subsets of the unshuffled rows."""
        rows, score = np.arange(len(self.y)), partial(self._on_rows, outputs)
        some = rows[1 :: len(rows) // 500 + 1]
        try:
            once = score(some)
        except Exception:
            self.splits = None
            self.why_whole = (
                "fails on a subset of the rows, as a scorer that holds per-row data does. Have it "
                "read that data from X or y"
            )
            return
        with suppress(Exception), np.errstate(all="ignore"):  # if it fails, take it for a mean
            doubling = np.log2(np.float64(score(np.repeat(some, 2))) / once)
            self._growth = round(2 * doubling) / 2 if abs(doubling % 0.5 - 0.25) > 0.22 else 0.0
        with suppress(Exception):
            blocks = np.array([score(rows[at::10]) for at in range(10)]) * 10**self._growth
            gap = abs(blocks.mean() - self.baseline)
            classes = np.unique(self.targets.labels.y, return_counts=True)[1]
            enough = self.targets.classes is None or classes.min() >= 50
            self.holds_on_blocks = bool(enough and gap <= blocks.std())

    def _losses(
        self, score: Callable[[int, Array | slice], float], draws: Draws, subsets: Subsets | None
    ) -> Losses:
        """`score` takes a repeat, and which of its rows to score."""
        whole = np.array([score(repeat, slice(None)) for repeat in range(len(draws.donors))])
        if not (subsets and self.splits):
            return Losses(-whole)
        masks = subsets(draws)
        by_subset, shares = np.full(masks.shape[:2], np.nan), masks.mean(axis=2)
        for repeat, subset in zip(*np.nonzero(shares), strict=True):
            with suppress(ValueError):  # a subset may lack a class; the interval does without it
                own = score(repeat, masks[repeat, subset])
                by_subset[repeat, subset] = own / shares[repeat, subset] ** self._growth
        return Losses(-whole, by_subset=-by_subset)


class Replayed(_OnSubsets):
    """A scorer that only asks the model for predictions, and so can be given stored ones."""

    def __init__(self, targets: Targets, scorer: Scorer, labels: bool = False) -> None:
        """With `labels`, predicted scores and a one-hot y are first turned into labels."""
        super().__init__(targets)
        self._scorer, self._labels = scorer, labels

    def try_out(self, answer: Callable[[str], Array]) -> float:
        """Score the unshuffled table, and note which methods the scorer asks for."""
        asked: Predictions = {}
        score = self.call(lambda method: asked.setdefault(method, answer(method)), None)
        self.methods = tuple(asked)
        return float(score)

    def score(self, predictions: Predictions) -> float:
        return float(self.call(predictions.__getitem__, None))

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        rows = np.broadcast_to(draws.at_rows(np.arange(len(self.y))), draws.donors.shape)
        known: dict[int, float] = {}  # unshuffled, all repeats have the same predictions

        def score(repeat: int, kept: Array | slice) -> float:
            at = repeat % len(predictions[self.methods[0]]) if self.methods else repeat
            if isinstance(kept, slice) and at in known:
                return known[at]
            checkpoint()
            value = float(self.call(lambda name: predictions[name][at][kept], rows[repeat][kept]))
            return known.setdefault(at, value) if isinstance(kept, slice) else value

        return self._losses(score, draws, subsets)

    def _on_rows(self, outputs: Outputs, rows: Indices) -> float:
        return float(self.call(lambda name: outputs.get(name)[rows], rows))

    def call(self, answer: Callable[[str], Array], rows: Indices | None) -> Any:
        """Whatever the scorer returns for these predictions."""
        y, weights = (self.targets.labels if self._labels else self.targets.truth).at(rows)
        model = _Replay(self.targets, answer, self._labels)
        return self._scorer(model, _HiddenX(), y, **weights)


ModelAndTable = Callable[[Array | slice], tuple[Any, Any]]
"""Gives the estimator, and a new shuffled table of some of one repeat's rows."""
TABLES = "tables"
"""The key under which an evaluator puts a `ModelAndTable` for each repeat, beside predictions."""


class Opaque(_OnSubsets):
    """A scorer that needs the real model and table."""

    needs_model = True
    scores_constants = False

    def __init__(self, targets: Targets, scorer: Scorer) -> None:
        super().__init__(targets)
        self._scorer = scorer

    def ask(self, estimator: Any, X: Any, rows: Indices | None) -> float:
        checkpoint()
        y, weights = self.targets.truth.at(rows)
        return float(self._scorer(estimator, X, y, **weights))

    def _on_rows(self, outputs: Outputs, rows: Indices) -> float:
        return self.ask(outputs.model.estimator, outputs.table.take(rows), rows)

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        rows = np.broadcast_to(draws.at_rows(np.arange(len(self.y))), draws.donors.shape)

        def score(repeat: int, kept: Array | slice) -> float:
            estimator, X = predictions[TABLES][repeat](kept)
            return self.ask(estimator, X, rows[repeat][kept])

        return self._losses(score, draws, subsets)
