"""A forest after steps that give a shuffled row values which no row of X has, such as a ratio.

The trees path only moves values from one row to another. So the new values are put in extra rows
below the transformed table, and each shuffled row takes its changed outputs from its extra row.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from permview._adapters.data import Table, as_array, as_table
from permview._adapters.models import Model
from permview._adapters.models.wrappers import class_name
from permview._base.types import Array, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.batched import Batched, Work
from permview._predict.compose.base import Chooser, in_chunks
from permview._predict.compose.pipeline import run_steps

FORESTS = [
    f"sklearn.{family}{targets}"
    for family in ("RandomForest", "ExtraTrees")
    for targets in ("Classifier", "Regressor")
]
MOST_COLUMNS = 200
"""Each extra row is laid out in full, and with more columns that is as slow as the forest."""
EXTRA_BYTES = 32 << 20
FEWEST_ROWS = 2_000
"""The forest predicts fewer in the time that it takes to lay it out."""


def takes_new_values(model: Any) -> bool:
    return class_name(type(model)) in FORESTS and model.n_features_in_ <= MOST_COLUMNS


class ForestOnNewValues(Evaluator):
    name = "trees"

    def __init__(
        self, steps: Sequence[Any], whole: Batched, workload: Workload, chooser: Chooser
    ) -> None:
        """The last of `steps` is the forest. `whole` predicts what the trees path refuses."""
        *self._steps, self._forest = steps
        self.baseline, self._whole, self._chooser = whole.baseline, whole, chooser
        self._workload, table = workload, whole.baseline.table
        self._own = self._numbers(table.take(np.arange(table.n_rows)))

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        return in_chunks(self._predict, requests, EXTRA_BYTES // self._own[0].nbytes)

    def _predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        if sum(request.donors.size for request in requests) < FEWEST_ROWS:
            return self._whole.predict(requests)
        blocks, inner = [self._own], []
        try:
            for work in map(self._whole.plan, requests):
                request, block = self._extra_rows(work, sum(map(len, blocks)))
                inner.append(request)
                blocks.append(block)
            trees = self._chooser.fast(self._with(np.concatenate(blocks)), self._workload)
        except Unsupported:
            return self._whole.predict(requests)
        return trees.predict(inner)

    def _extra_rows(self, work: Work, first: int) -> tuple[Request, Array]:
        """The request as the forest sees it, and its extra rows, numbered from `first`."""
        own = self._own
        new = np.concatenate([own[:0], *(self._numbers(X) for _, X in self._whole.tables(work))])
        if np.isinf(new).any() or (
            np.isnan(new).any() and not get_tags(self._forest).input_tags.allow_nan
        ):
            raise Unsupported("the forest must be the one to refuse these values")
        changed = (new.view(np.uint32) != own.take(work.rows, axis=0).view(np.uint32)).any(axis=0)
        new[:, ~changed] = own[0, ~changed]  # never read, and so they are quick to lay out
        donors = work.spread(first + np.arange(len(new)))
        return Request(tuple(np.flatnonzero(changed).tolist()), donors, work.own), new

    def _numbers(self, X: Any) -> Array:
        return np.array(as_array(run_steps(self._steps, X)), dtype=np.float32, order="C")

    def _with(self, values: Array) -> Baseline:
        names, model = getattr(self._forest, "feature_names_in_", None), Model(self._forest)
        table = as_table(values if names is None else pd.DataFrame(values, columns=names))
        known = self.baseline.predictions
        predictions: Any = {key: _OnDemand(known[key], model, table, key) for key in known}
        return Baseline(model, table, predictions)


class _OnDemand:
    """The baseline, and the predictions for those few extra rows that a path checks itself on."""

    def __init__(self, known: Array, model: Model, table: Table, key: str) -> None:
        self._known, self._model, self._table, self._key = known, model, table, key

    def __getattr__(self, name: str) -> Any:
        return getattr(self._known, name)

    def __getitem__(self, rows: Indices | slice) -> Array:
        if isinstance(rows, slice) or rows.max() < len(self._known):
            return self._known[rows]
        return self._model.predict(self._table.take(rows), [self._key])[self._key]
