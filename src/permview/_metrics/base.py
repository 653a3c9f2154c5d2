"""What a metric is: something that turns predictions into losses."""

from dataclasses import dataclass

import numpy as np

from permview._data.truth import Truth
from permview._shuffles.rounds import Rounds
from permview._types import Array, Floats, Predictions, Sense


@dataclass(frozen=True)
class Task:
    """What predictions are judged against."""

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
    """This vectorised form does not cover the task; scikit-learn's scorer may."""


class Measure:
    """A metric bound to its task. The constructor raises ValueError if the two do not fit."""

    name = ""
    scorer = ""
    """scikit-learn's name for it, if it is one of that library's scorers."""
    sense: Sense = "score"
    methods: tuple[str, ...] = ()
    perfect: float | None = None
    """The score of a model that makes no mistake, where that is known."""
    positive: object = None
    """The class that it calls positive, if it treats the two differently."""
    ranks = True
    """Whether it may rank the rows by their scores, so that ties between rows matter."""
    has_views = True
    """Whether `losses` says anything of the rows' parts. If not, it has only its first column."""

    def __init__(self, task: Task) -> None:
        self.task, self.y, self.weights = task, task.truth.y, task.truth.weights

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        """Rounds x views of the negated score, from predictions shaped (rounds, rows, ...).

        The views are those of `KEEP`, so the first has every row.
        """
        raise NotImplementedError

    def scale(self, rounds: Rounds) -> Floats:
        """What `losses` would be for a score of -1."""
        return np.ones((1, 1))

    def score(self, predictions: Predictions) -> float:
        """The score of one prediction for each row of X."""
        stacked = {method: values[None] for method, values in predictions.items()}
        return -float(self.losses(stacked, untouched(len(self.y)))[0, 0])

    def weighted(self, values: Array, rounds: Rounds) -> Array:
        """Per-row `values` times the rows' weights."""
        return values if self.weights is None else values * rounds.at_rows(self.weights)


class RowMeasure(Measure):
    """A score of the form ``perfect - sum(weight * loss) / sum(weight * scale)``."""

    perfect: float = 0.0
    ranks = False

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        """Rounds x rows: each row's own loss."""
        raise NotImplementedError

    def scale(self, rounds: Rounds) -> Floats:
        return np.ones((1, rounds.donors.shape[1]))

    def score(self, predictions: Predictions) -> float:
        rounds = untouched(len(self.y))
        losses = self.losses({key: values[None] for key, values in predictions.items()}, rounds)
        total = self.weighted(losses, rounds).sum()
        return self.perfect - float(total / self.weighted(self.scale(rounds), rounds).sum())


class SmoothMeasure(Measure):
    """A score that moves smoothly with each row's weight. The slopes serve as per-row losses."""

    def slopes(self, predictions: Predictions, rounds: Rounds) -> tuple[Floats, Floats]:
        """Each round's score, and rounds x rows of its derivative by the rows' weights."""
        raise NotImplementedError

    def losses(self, predictions: Predictions, rounds: Rounds) -> Floats:
        """The negated score in the first column, and then the rows' parts, which add up to it."""
        scores, slopes = self.slopes(predictions, rounds)
        losses, pulls = -scores[:, None] * self.scale(rounds), self.weighted(slopes, rounds)
        losses[:, 1:] -= pulls
        return losses

    def scale(self, rounds: Rounds) -> Floats:
        weights = self.weighted(np.ones((1, rounds.donors.shape[1])), rounds)
        return np.column_stack([np.ones(len(weights)), weights / weights.sum(1, keepdims=True)])


def untouched(n_rows: int) -> Rounds:
    """One round in which every row keeps its own values."""
    rows = np.arange(n_rows)[None]
    return Rounds(rows, rows, None, np.zeros(n_rows, dtype=np.intp))


def binned(values: Array, bins: Array, n_bins: int) -> Floats:
    """Rounds x bins: per-row `values` added up by bin. Either may be shared by the rounds."""
    values, bins = np.broadcast_arrays(values, bins)
    index = np.arange(len(bins))[:, None] * n_bins + bins
    sums = np.bincount(index.ravel(), values.ravel(), len(bins) * n_bins)
    return np.asarray(sums, dtype=float).reshape(-1, n_bins)
