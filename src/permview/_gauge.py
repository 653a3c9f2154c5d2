"""Puts an evaluator and the metrics together: shuffles in, losses out."""

from collections.abc import Iterator, Sequence

import numpy as np

from permview._evaluators.base import Evaluator, Request
from permview._metrics.base import RowMeasure, SmoothMeasure
from permview._problem import Source
from permview._shuffles.rounds import Rounds
from permview._types import Columns, Floats, Predictions

Ask = tuple[Columns, Rounds]
Losses = list[Floats]
"""For each metric, what its `Measure.losses` gives."""


class Gauge:
    def __init__(self, source: Source, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self._measures, self._view = source.measures, source.view
        scores = dict(zip(source.measures, source.scores, strict=True))
        self._untouched = source.predictions
        self._scores = {scorer.key: np.array([scores[scorer]]) for scorer in source.scorers}

    def losses(self, asks: Sequence[Ask]) -> Iterator[Losses]:
        """The losses with each set of columns shuffled."""
        requests = [Request(columns, rounds.donors, rounds.rows) for columns, rounds in asks]
        for (_, rounds), predictions in zip(asks, self.evaluator.predict(requests), strict=True):
            predictions = self._view(predictions)
            yield [measure.losses(predictions, rounds) for measure in self._measures]

    def untouched(self, rounds: Rounds) -> Losses:
        """The losses of the same rows with nothing shuffled."""
        if self.evaluator.needs_own_baseline(rounds.rows is not None):
            return next(self.losses([((), rounds)]))
        once = self._view({key: rounds.at_rows(values) for key, values in self._untouched.items()})
        # The jackknife's views differ from round to round even where the predictions do not.
        each: Predictions = self._scores | {
            key: np.broadcast_to(values, (len(rounds.donors), *values.shape[1:]))
            for key, values in once.items()
        }
        return [
            measure.losses(
                once if isinstance(measure, RowMeasure | SmoothMeasure) else each, rounds
            )
            for measure in self._measures
        ]

    def close(self) -> None:
        """Give back whatever is held outside this process."""
