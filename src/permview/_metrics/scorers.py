"""Any other scorer: replayed on stored predictions if it allows, or else given whole tables."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from permview._checkpoint import checkpoint
from permview._metrics.base import Measure, Task
from permview._shuffles.rounds import KEEP, Rounds
from permview._types import Array, Floats, Indices, Predictions

Scorer = Callable[..., Any]
"""``(model, X, y, sample_weight=...) -> score``."""


class _Sealed:
    """Stands in for X. A scorer can hand it to the model, but any other use of it fails."""


class _Replay(BaseEstimator):  # type: ignore[misc]
    """Stands in for the model, and answers with predictions that were made already."""

    def __init__(self, task: Task, answer: Callable[[str], Array], labels: bool) -> None:
        self.task, self.answer, self.labels = task, answer, labels
        if task.multilabel:
            self.classes_: Any = [np.arange(2)] * task.truth.y.shape[1]
        elif task.classes is not None:
            self.classes_ = task.classes

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__["task"].offered:
            raise AttributeError(name)
        thresholded = name == "predict" and self.labels and "predict_label" in self.task.offered

        def method(X: Any) -> Array:
            if not isinstance(X, _Sealed):
                raise TypeError("the scorer makes its own tables")
            return self.answer("predict_label" if thresholded else name).copy()

        method.__name__ = name
        return method

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier" if "classes_" in vars(self) else "regressor"
        return tags


class Replayed(Measure):
    """A scorer that only asks the model for predictions. It is called once for each view."""

    def __init__(self, task: Task, scorer: Scorer, labels: bool = False) -> None:
        """With `labels`, the scorer gets predicted labels for scores, and y's for one-hot rows."""
        super().__init__(task)
        self._scorer, self._labels = scorer, labels

    def rehearse(self, answer: Callable[[str], Array]) -> float:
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
            self.has_views = False

    def score(self, predictions: Predictions) -> float:
        return self._call(predictions.__getitem__, None)

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        rows = np.broadcast_to(rounds.at_rows(np.arange(len(self.y))), rounds.cells.shape)
        scores = np.full((len(rows), len(KEEP) if self.has_views else 1), np.nan)
        for number, view in np.ndindex(scores.shape):
            checkpoint()
            kept = KEEP[view, rounds.cells[number]]
            stored = {method: predictions[method][number][kept] for method in self.methods}
            try:
                scores[number, view] = self._call(stored.__getitem__, rows[number][kept])
            except ValueError:
                if view == 0:  # other views may lack a class; the jackknife does without them
                    raise
        return -scores

    def _call(self, answer: Callable[[str], Array], rows: Indices | None) -> float:
        return float(self.answer(answer, rows))

    def answer(self, answer: Callable[[str], Array], rows: Indices | None) -> Any:
        """Whatever the scorer returns for these predictions."""
        y, weights = (self.task.labels if self._labels else self.task.truth).at(rows)
        model = _Replay(self.task, answer, self._labels)
        return self._scorer(model, _Sealed(), y, **weights)


class Opaque(Measure):
    """A scorer that needs the real model and table. The plain evaluator calls it."""

    has_views = False

    def __init__(self, task: Task, scorer: Scorer) -> None:
        super().__init__(task)
        self._scorer = scorer

    @property
    def key(self) -> str:
        """Where its scores are found among the predictions."""
        return f"score:{self.name}"

    def ask(self, estimator: Any, X: Any, rows: Indices | None) -> float:
        checkpoint()
        y, weights = self.task.truth.at(rows)
        return float(self._scorer(estimator, X, y, **weights))

    def score(self, predictions: Predictions) -> float:
        return float(predictions[self.key])

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        return np.asarray(-predictions[self.key][:, None])
