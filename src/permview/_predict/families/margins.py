"""The second half of every shortcut: from margins to the model's own answers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from permview._base.types import Array, Floats, Predictions
from permview._predict.base import Baseline, Evaluator, Request
from permview._predict.batched import Batched
from permview._predict.links import Link
from permview._predict.rounding import Unsettled, near_ties, settle

CHUNK_BYTES = 64 << 20
"""For the margins of the requests that are worked on together."""


class Margins(NamedTuple):
    values: Floats
    """Repeats x rows x outputs."""
    moved: Callable[[], Array] | None = None
    """Gives repeats x rows: False where the margins are those of the baseline."""


class MarginEvaluator(Evaluator):
    """Works out margins by a shortcut, which rounds them differently than the model does.

    That matters only at a near-tie, between two classes or in the ranking of two rows. The model
    itself predicts those rows.
    """

    calls_model = False
    outliers: Array | None = None
    """Any rows of X for which `margin_error` does not hold, as recipient or donor."""

    def __init__(self, baseline: Baseline, link: Link, margin_error: float, ranked: bool) -> None:
        """`margin_error` is the most by which a margin can differ from the model's."""
        self.baseline, self.link, self.margin_error, self._ranked = (
            baseline,
            link,
            margin_error,
            ranked,
        )
        self._model = Batched(baseline, noise=None)

    def margins(self, requests: Sequence[Request]) -> Iterator[Margins]:
        raise NotImplementedError

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        waiting: list[Unsettled] = []
        for request, margins in zip(requests, self.margins(requests), strict=True):
            rows = slice(None) if request.rows is None else request.rows
            predictions = self.answers(margins, rows)
            marks = self.undecided(margins.values)
            for method, values in predictions.items() if self.link.gives_nan else ():
                if not self.link.gives_labels(method):
                    marks |= np.isnan(np.atleast_3d(values)[:, :, 0])
            if self.outliers is not None:
                marks |= self.outliers[rows] | self.outliers[request.donors]
            if self._ranked and self.margin_error:
                exact = self.exact(margins)
                if (
                    self.outliers is not None or self.link.gives_nan
                ):  # ranks need the model's values
                    next(self.settle([(request, predictions, marks)]))
                    exact, marks = marks, np.zeros_like(marks)
                marks |= near_ties(self, predictions, exact)
            waiting.append((request, predictions, marks))
            # Once there is a tie, answers wait, so that one call of the model settles many.
            if not waiting[0][2].any() or len(waiting) * margins.values.nbytes > CHUNK_BYTES // 2:
                yield from self.settle(waiting)
                waiting = []
        yield from self.settle(waiting)

    def answers(self, margins: Margins, rows: Array | slice) -> Predictions:
        """What each method returns for these margins of `rows`, near-ties aside."""
        predictions = {}
        for method, baseline in self.baseline.predictions.items():
            new = self.link.apply(method, margins.values).astype(baseline.dtype, copy=False)
            if margins.moved and not self.link.gives_labels(method):
                moved = margins.moved()
                new = np.where(moved if new.ndim == 2 else moved[..., None], new, baseline[rows])
            predictions[method] = new
        return predictions

    def exact(self, margins: Margins) -> Array | None:
        """Repeats x rows: where the answers are the model's own to the last digit, if known."""
        return None

    def undecided(self, margins: Floats) -> Array:
        """Repeats x rows: where rounding could change the label."""
        if self.margin_error and any(map(self.link.gives_labels, self.baseline.predictions)):
            return self.link.undecided(margins, self.margin_error)
        return np.zeros(margins.shape[:-1], dtype=bool)

    def settle(self, waiting: Sequence[Unsettled]) -> Iterator[Predictions]:
        return settle(self._model, waiting)
