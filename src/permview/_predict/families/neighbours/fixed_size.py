"""Asks the model in tables of one size.

On several threads, scikit-learn's brute search shares out either the rows or the training rows,
depending on the size of the table. The two ways pick other neighbours among tied ones.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from permview._adapters.data import Swap
from permview._base.types import Predictions
from permview._predict.base import Baseline, Evaluator, Request


class FixedSizeTables(Evaluator):
    def __init__(self, baseline: Baseline, size: int) -> None:
        self.baseline, self._size = baseline, size

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        return _in_tables(self.baseline, requests, self._size)


def _in_tables(
    baseline: Baseline, questions: Sequence[Request], size: int
) -> Iterator[Predictions]:
    """Each question is one repeat of given rows. The last table is filled up with copies."""
    rows = np.concatenate([np.ravel(each.rows) for each in questions if each.rows is not None])
    edges = np.cumsum([0, *(each.donors.size for each in questions)])
    parts = []
    for start in range(0, len(rows), size):
        swaps = []
        for question, first, last in zip(questions, edges, edges[1:], strict=False):
            low, high = max(first, start), min(last, start + size)
            if low < high:
                donors = question.donors[0, low - first : high - first]
                swaps.append(Swap(slice(low - start, high - start), question.columns, donors))
        X = baseline.table.take(np.resize(rows[start : start + size], size), swaps)
        parts.append(baseline.model.predict(X, baseline.predictions))
    whole = {method: np.concatenate([part[method] for part in parts]) for method in parts[0]}
    for first, last in pairwise(edges):
        yield {method: values[None, first:last] for method, values in whole.items()}
