"""The second half of every shortcut: from margins to the model's own answers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from permview._base.types import Array, Floats, Predictions
from permview._predict.base import Baseline, Evaluator, Request
from permview._predict.batched import Batched
from permview._predict.links import Link

CHUNK_BYTES = 64 << 20
"""For the margins of the requests that are worked on together."""


class Margins(NamedTuple):
    values: Floats
    """Repeats x rows x outputs."""
    moved: Callable[[], Array] | None = None
    """Gives repeats x rows: False where the model is sure to repeat its baseline."""


class MarginEvaluator(Evaluator):
    """Works out margins by a shortcut, which rounds them differently than the model does.

    That matters only at a near-tie, between two classes or in the ranking of two rows. The model
    itself predicts those rows.
    """

    calls_model = False

    def __init__(self, baseline: Baseline, link: Link, slack: float, ranked: bool) -> None:
        """`slack` is the most by which a margin can differ from the model's."""
        self.baseline, self.link, self.slack, self._ranked = baseline, link, slack, ranked
        self._model = Batched(baseline, noise=None)

    def margins(self, requests: Sequence[Request]) -> Iterator[Margins]:
        raise NotImplementedError

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        waiting: list[tuple[Request, Predictions, Array]] = []
        for request, margins in zip(requests, self.margins(requests), strict=True):
            rows = slice(None) if request.rows is None else request.rows
            predictions = self.answers(margins, rows)
            ties = np.flatnonzero(self.near_ties(margins.values, predictions))
            waiting.append((request, predictions, ties))
            # Once there is a tie, answers wait, so that one call of the model settles many.
            if not len(waiting[0][2]) or len(waiting) * margins.values.nbytes > CHUNK_BYTES // 2:
                yield from self.settle(waiting)
                waiting = []
        yield from self.settle(waiting)

    def answers(self, margins: Margins, rows: Array | slice) -> Predictions:
        """What each method returns for these margins of `rows`, near-ties aside."""
        predictions = {}
        for method, baseline in self.baseline.predictions.items():
            new = self.link.apply(method, margins.values).astype(baseline.dtype, copy=False)
            if margins.moved and (self.link.classes is None or method != "predict"):
                moved = margins.moved()
                new = np.where(moved if new.ndim == 2 else moved[..., None], new, baseline[rows])
            predictions[method] = new
        return predictions

    def near_ties(self, margins: Floats, predictions: Predictions) -> Array:
        ties = np.zeros(margins.shape[:-1], dtype=bool)
        if self.link.classes is None or not self.slack:
            return ties
        for method, scores in predictions.items():
            if method == "predict":
                ties |= self.link.undecided(margins, self.slack)
            elif self._ranked:
                fades = method == "predict_proba" and self.link.log_odds
                columns = np.moveaxis(np.atleast_3d(scores), 2, 0)
                mirrored = method == "predict_proba" and len(columns) == 2
                for column in columns[1:] if mirrored else columns:
                    ties |= close_in_rank(column, self.slack, fades, mirrored)
        return ties

    def settle(self, waiting: list[tuple[Request, Predictions, Array]]) -> Iterator[Predictions]:
        return settle(self._model, waiting)


def settle(
    model: Evaluator, waiting: list[tuple[Request, Predictions, Array]]
) -> Iterator[Predictions]:
    """Each request's predictions, with the model's own answers at the given flat places."""
    answers = model.predict([_only(request, ties) for request, _, ties in waiting if len(ties)])
    for request, predictions, ties in waiting:
        for method, values in next(answers).items() if len(ties) else ():
            predictions[method][np.unravel_index(ties, request.donors.shape)] = values[0]
        yield predictions


def _only(request: Request, places: Array) -> Request:
    rows = places % request.donors.shape[1] if request.rows is None else request.rows.take(places)
    return Request(request.columns, request.donors.take(places)[None], rows[None])


def close_in_rank(scores: Array, slack: float, fades: bool, mirrored: bool = False) -> Array:
    """Which of each repeat's scores could change places with another, or tie with it.

    With `mirrored`, they also stand for 1 less each, which is rounded to the last digit of 1.
    """
    ranked = np.sort(scores, axis=1)
    upper = ranked[:, 1:]
    error = 4 * slack * upper * (1 - upper) if fades else slack
    last_digit = np.finfo(scores.dtype).eps * (1 if mirrored else np.abs(upper))
    close = np.diff(ranked) <= 2 * error + 2 * last_digit
    flagged = np.zeros(scores.shape, dtype=bool)
    for number in np.flatnonzero(close.any(axis=1)):
        order, lower = np.argsort(scores[number]), np.flatnonzero(close[number])
        flagged[number, order[lower]] = flagged[number, order[lower + 1]] = True
    return flagged
