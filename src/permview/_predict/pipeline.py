"""Pipelines that work column by column: transform once, and shuffle each column's outputs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.data import Table, as_table
from permview._adapters.models import Model
from permview._adapters.models.origins import trace
from permview._base.finding import Finding
from permview._base.types import Columns, Floats, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Spans, Unsupported
from permview._predict.recognise import check_columns, known_name, unwrap

MAX_BYTES = 256 << 20
"""For the transformed table, which is kept beside X."""


class Split(NamedTuple):
    last: Baseline
    """The last step, with the transformed table."""
    made_from: dict[int, list[int]]
    """Its columns, by the column of X that they are made from."""

    def outputs(self, columns: Columns) -> Columns:
        return tuple(output for column in columns for output in self.made_from.get(column, ()))


def split_pipeline(baseline: Baseline) -> Split | None:
    pipeline, table = unwrap(baseline.model.estimator), baseline.table
    if known_name(pipeline, ["sklearn.Pipeline"]) is None:
        return None
    check_columns(pipeline, table)
    *steps, last = (step for _, step in pipeline.steps)
    origins = trace(steps, [frozenset([at]) for at in range(table.width)], sure=True)
    sample = _transform(steps, table, np.arange(min(table.n_rows, 64)))
    if sample.row_bytes * table.n_rows > MAX_BYTES:
        raise Unsupported("the transformed table is too large to keep")
    if sample.width != len(origins) or any(len(origin) != 1 for origin in origins):
        raise Unsupported("the pipeline's outputs could not be traced to its inputs")
    if sample.n_rows < table.n_rows:
        sample = _transform(steps, table, np.arange(table.n_rows))
    made_from: dict[int, list[int]] = {}
    for output, (column,) in enumerate(origins):
        made_from.setdefault(column, []).append(output)
    return Split(Baseline(Model(last), sample, baseline.predictions), made_from)


def _transform(steps: Sequence[Any], table: Table, rows: Indices) -> Table:
    X = table.take(rows)
    for step in steps:
        X = X if step is None or isinstance(step, str) else step.transform(X)
    return as_table(X)


class Transformed(Evaluator):
    def __init__(
        self, split: Split, last: Evaluator, remark: str, findings: tuple[Finding, ...]
    ) -> None:
        self._split, self._last, self.remark, self.findings = split, last, remark, findings
        self.baseline = split.last
        self.name = f"{last.name} after one transform"
        self.calls_model, self.one_pass = last.calls_model, last.one_pass

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        inner = [
            Request(self._split.outputs(each.columns), each.donors, each.rows) for each in requests
        ]
        answers = self._last.predict([request for request in inner if request.columns])
        for request in inner:
            yield next(answers) if request.columns else self._unchanged(request)

    def levels(self, columns: Columns) -> Indices:
        outputs = self._split.outputs(columns)
        return self._last.levels(outputs) if outputs else np.zeros(self.baseline.table.n_rows, int)

    def can_sweep(self, columns: Columns) -> bool:
        return self._last.can_sweep(self._split.outputs(columns))

    def sweep(self, features: Sequence[Columns]) -> Iterator[Spans]:
        return self._last.sweep([self._split.outputs(columns) for columns in features])

    def terms(self, columns: Columns) -> Floats | None:
        return self._last.terms(self._split.outputs(columns))

    def _unchanged(self, request: Request) -> Predictions:
        """For columns that the pipeline drops."""
        last = self.baseline
        rows = np.arange(last.table.n_rows) if request.rows is None else request.rows
        rows = np.broadcast_to(rows, request.donors.shape)
        return {method: values[rows] for method, values in last.predictions.items()}
