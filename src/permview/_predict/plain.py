"""One whole table for each feature and repeat, as scikit-learn does. The others must equal it."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from permview._adapters.data import Swap
from permview._base.types import Array, Predictions
from permview._metrics.base import BoundMetric
from permview._metrics.scorers import TABLES
from permview._predict.base import Baseline, Evaluator, Request


class Plain(Evaluator):
    name = "plain"

    def __init__(self, baseline: Baseline, scorers: Sequence[BoundMetric] = ()) -> None:
        self.baseline, self._scorers = baseline, scorers
        self.obstacles = frozenset(["scorer"] if scorers else [])

    def needs_own_baseline(self, sampled: bool) -> bool:
        # A row's prediction may depend on which rows are with it.
        return sampled or bool(self._scorers)

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        for request in requests:
            repeats = [self._repeat(request, number) for number in range(len(request.donors))]
            yield {key: np.stack([each[key] for each in repeats]) for key in repeats[0]}

    def _repeat(self, request: Request, number: int) -> Predictions:
        model, table, methods = self.baseline.model, self.baseline.table, self.baseline.predictions
        rows = request.recipients[number]
        swaps = [Swap(slice(0, len(rows)), request.columns, request.donors[number])]
        answers = model.predict(table.take(rows, swaps), methods) if methods else {}
        # Copies, since a model may reuse its buffer.
        answers = {key: values.copy() for key, values in answers.items()}

        def model_and_table(kept: Array | slice) -> tuple[Any, Any]:
            swap = Swap(slice(0, len(rows[kept])), request.columns, request.donors[number][kept])
            return model.estimator, table.take(rows[kept], [swap])

        return answers | {TABLES: np.array(model_and_table)} if self._scorers else answers
