"""Any other scorer: replayed on stored predictions if it allows, or else given whole tables."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator

from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.types import Array, Indices, Predictions
from permview._metrics.base import BoundMetric, Losses, Subsets, Targets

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


class Replayed(BoundMetric):
    """A scorer that only asks the model for predictions. It is called again on each subset."""

    splits: Literal["subsets"] | None = "subsets"

    def __init__(self, targets: Targets, scorer: Scorer, labels: bool = False) -> None:
        """With `labels`, the scorer gets predicted labels for scores, and y's for one-hot rows."""
        super().__init__(targets)
        self._scorer, self._labels = scorer, labels

    def try_out(self, answer: Callable[[str], Array]) -> float:
        """Score the untouched table, and note which methods the scorer asks for."""
        asked: Predictions = {}
        score = self._call(lambda method: asked.setdefault(method, answer(method)), None)
        self.methods = tuple(asked)
        return score

    def try_subset(self, answer: Callable[[str], Array]) -> None:
        """Give up the jackknife if the scorer holds per-row data of its own, such as costs."""
        rows = np.arange(1, len(self.y))
        try:
            self._call(lambda method: answer(method)[rows], rows)
        except Exception:
            self.splits = None

    def score(self, predictions: Predictions) -> float:
        return self._call(predictions.__getitem__, None)

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        rows = np.broadcast_to(draws.at_rows(np.arange(len(self.y))), draws.donors.shape)

        def score(repeat: int, kept: Array | slice) -> float:
            checkpoint()
            stored = {name: predictions[name] for name in self.methods}
            own = {name: values[repeat % len(values)][kept] for name, values in stored.items()}
            return self._call(own.__getitem__, rows[repeat][kept])

        whole = np.array([score(repeat, slice(None)) for repeat in range(len(rows))])
        if not (subsets and self.splits):
            return Losses(-whole)
        masks = subsets(draws)
        by_subset = np.full(masks.shape[:2], np.nan)
        for repeat, subset in np.ndindex(by_subset.shape):
            with suppress(ValueError):  # a subset may lack a class; the jackknife does without it
                by_subset[repeat, subset] = score(repeat, masks[repeat, subset])
        return Losses(-whole, by_subset=-by_subset)

    def _call(self, answer: Callable[[str], Array], rows: Indices | None) -> float:
        return float(self.answer(answer, rows))

    def answer(self, answer: Callable[[str], Array], rows: Indices | None) -> Any:
        """Whatever the scorer returns for these predictions."""
        y, weights = (self.targets.labels if self._labels else self.targets.truth).at(rows)
        model = _Replay(self.targets, answer, self._labels)
        return self._scorer(model, _HiddenX(), y, **weights)


class Opaque(BoundMetric):
    """A scorer that needs the real model and table. The plain evaluator calls it."""

    def __init__(self, targets: Targets, scorer: Scorer) -> None:
        super().__init__(targets)
        self._scorer = scorer

    @property
    def key(self) -> str:
        """Where its scores are found among the predictions."""
        return f"score:{self.name}"

    def ask(self, estimator: Any, X: Any, rows: Indices | None) -> float:
        checkpoint()
        y, weights = self.targets.truth.at(rows)
        return float(self._scorer(estimator, X, y, **weights))

    def score(self, predictions: Predictions) -> float:
        return float(predictions[self.key])

    def losses(
        self, predictions: Predictions, draws: Draws, subsets: Subsets | None = None
    ) -> Losses:
        return Losses(-predictions.get(self.key, np.array([self.baseline])))
