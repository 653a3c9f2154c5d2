"""Pipelines that work column by column: transform once, and shuffle each column's outputs."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.pipeline import Pipeline

from permview._adapters.data import Table, as_table
from permview._adapters.models import Model
from permview._adapters.models.origins import trace
from permview._adapters.models.wrappers import chain
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Floats, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Spans, Unsupported, Workload
from permview._predict.compose.base import Chooser, Composed
from permview._predict.recognise import check_columns

MAX_BYTES = 256 << 20
"""For the transformed table, which is kept beside X."""
_FEW_ROWS = 4096
"""Up to here, a trial to learn the size of the transformed table costs more than it can save."""


class AfterSteps(NamedTuple):
    last: Baseline
    """The rest of the pipeline, with the transformed table."""
    made_from: dict[int, list[int]]
    """Its columns, by the column of X that they are made from."""

    @classmethod
    def of(cls, last: Baseline, sources: Iterable[int]) -> Self:
        made_from: dict[int, list[int]] = {}
        start = 0
        for column, run in itertools.groupby(sources):  # a text makes thousands in a row
            stop = start + len(list(run))
            made_from.setdefault(column, []).extend(range(start, stop))
            start = stop
        return cls(last, made_from)

    def outputs(self, columns: Columns) -> Columns:
        return tuple(itertools.chain(*(self.made_from.get(column, ()) for column in columns)))

    def workload(self, outer: Workload) -> Workload:
        return replace(outer, features=list(filter(None, map(self.outputs, outer.features))))


def pipeline_path(baseline: Baseline, workload: Workload, chooser: Chooser) -> Evaluator | None:
    """Run the leading steps that work column by column once, and give the rest its own path."""
    steps, table = chain(baseline.model.estimator), baseline.table
    if len(steps) == 1:
        return None
    sources, n_leading = np.arange(table.width), 0
    for step in steps[:-1]:
        try:
            sources = sources[by_column(step, len(sources))]
        except Unsupported:
            if not n_leading:
                raise
            break
        n_leading += 1
    check_columns(steps[0], table)
    transformed = transform_all(steps[:n_leading], table)
    if transformed.width != len(sources):
        raise Unsupported("the pipeline's outputs could not be traced to its inputs")
    rest = Baseline(Model(joined(steps[n_leading:])), transformed, baseline.predictions)
    split = AfterSteps.of(rest, sources.tolist())
    return Transformed(split, chooser.best(rest, split.workload(workload)))


def by_column(step: Any, width: int) -> list[int]:
    """The one input that each output is made from. It raises unless that is certain."""
    try:
        origins = trace([step], [frozenset([at]) for at in range(width)], sure=True)
        return [at for (at,) in origins]
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        name = type(step).__name__
        raise Unsupported(f"the outputs of {name} could not be traced to its inputs") from error


def joined(steps: Sequence[Any]) -> Any:
    named = [(str(number), step) for number, step in enumerate(steps)]
    return Pipeline(named) if len(steps) > 1 else steps[0]


def run_steps(steps: Sequence[Any], X: Any) -> Any:
    for step in steps:
        checkpoint()
        X = step.transform(X)
    return X


def transform(steps: Sequence[Any], X: Any) -> Table:
    X = run_steps(steps, X)
    try:
        return as_table(X)
    except TypeError as error:
        raise Unsupported("a step of the pipeline does not give a table") from error


def transform_all(steps: Sequence[Any], table: Table) -> Table:
    for n_rows in (64, table.n_rows) if table.n_rows > _FEW_ROWS else (table.n_rows,):
        transformed = transform(steps, table.take(np.arange(n_rows)))
        if transformed.row_bytes * table.n_rows > MAX_BYTES:
            raise Unsupported("the transformed table is too large to keep")
    return transformed


class Transformed(Composed):
    has_steps = True

    def __init__(self, split: AfterSteps, last: Evaluator) -> None:
        super().__init__(split.last, [last])
        self._split, self._last = split, last
        self.name = last.name if last.has_steps else f"{last.name} after one transform"

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        inner = [
            Request(self._split.outputs(each.columns), each.donors, each.rows) for each in requests
        ]
        if self.needs_own_baseline(sampled=any(each.rows is not None for each in requests)):
            yield from self._last.predict(inner)
            return
        answers = self._last.predict([request for request in inner if request.columns])
        for request in inner:
            yield next(answers) if request.columns else self._unchanged(request)

    def needs_own_baseline(self, sampled: bool) -> bool:
        return self._last.needs_own_baseline(sampled)

    def rounding(self, method: str, values: Array) -> Array | None:
        return self._last.rounding(method, values)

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
        rows = request.recipients
        return {method: values[rows] for method, values in self.baseline.predictions.items()}
