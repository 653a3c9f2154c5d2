"""A wrapper's members each take their own path, and the wrapper combines what they predict."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice, pairwise, starmap
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils import check_array

from permview._adapters.data import Swap, Table, as_table
from permview._adapters.models import Model
from permview._adapters.models.estimators import tidy
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Spans, Unsupported, Workload
from permview._predict.batched import Batched
from permview._predict.compose.base import Chooser, Composed, in_chunks
from permview._predict.compose.member_errors import MemberErrors, MemberOutputs, pick
from permview._predict.compose.pipeline import MAX_BYTES, AfterSteps, Transformed
from permview._predict.compose.wrappers import Wrapper, as_wrapper
from permview._predict.families.margins import CHUNK_BYTES
from permview._predict.recognise import check_columns, unwrap
from permview._predict.rounding import noise_between, settle, without_noise

CALL_ROWS = 1 << 17
"""Rows that are combined at once. They hide the cost of a call, and still fit the cache."""


def combined_path(baseline: Baseline, workload: Workload, chooser: Chooser) -> Evaluator | None:
    if (wrapper := as_wrapper(unwrap(baseline.model.estimator))) is None:
        return None
    recorded = _Recording(wrapper, baseline)
    jobs = [recorded.job(number, workload) for number in range(len(wrapper.members))]
    members = chooser.each([(split.last, job) for split, job in jobs])
    if wrapper.subsets is not None:
        members = [Transformed(split, each) for (split, _), each in zip(jobs, members, strict=True)]
    noise = None if wrapper.is_stock else chooser.row_by_row(baseline, workload).noise
    return Combined(baseline, wrapper, members, recorded.arrays, noise, workload.ranked)


class _Recording:
    """Runs the wrapper on X once, to learn what it asks of each member, and what they answer."""

    def __init__(self, wrapper: Wrapper, baseline: Baseline) -> None:
        self._wrapper, table = wrapper, baseline.table
        self._tables, self._predictions = _tables(wrapper, table), baseline.predictions
        self.arrays: MemberOutputs = [{} for _ in wrapper.members]
        self._seconds = [0.0] * len(wrapper.members)
        everything, name = np.arange(table.n_rows), type(wrapper.model).__name__
        X = table.take(everything) if wrapper.reads_X else np.zeros((table.n_rows, 1))
        started = time.process_time()
        try:
            again = wrapper.combine(self._answer, X, baseline.predictions)
        except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
            raise Unsupported(f"this {name} uses its members in an unknown way") from error
        if not all(self.arrays) or noise_between(again, baseline.predictions) is None:
            raise Unsupported(f"this {name} does not just combine what its members predict")
        own_seconds = time.process_time() - started - sum(self._seconds)
        is_stack = hasattr(wrapper.model, "final_estimator_")
        if is_stack and not wrapper.is_smooth and own_seconds > max(sum(self._seconds), 0.01):
            # `MemberErrors` would have the final model predict each row three times.
            raise Unsupported("the stack's final model takes longer than its members")

    def job(self, number: int, workload: Workload) -> tuple[AfterSteps, Workload]:
        """A member's own baseline and workload."""
        predictions = {method: tidy(values) for method, values in self.arrays[number].items()}
        table, subsets = self._tables[number], self._wrapper.subsets
        own = Baseline(Model(self._wrapper.members[number]), table, predictions)
        split = AfterSteps.of(
            own, range(table.width) if subsets is None else subsets[number].tolist()
        )
        workload = split.workload(workload)
        # Only the wrapper's ranks count, so members need not keep theirs. The exception is a forest
        # whose tied votes make the wrapper's scores tie: `ranked` makes it round as the model does.
        ranked = workload.ranked and _often_tie(predictions) and _often_tie(self._predictions)
        return split, replace(workload, ranked=ranked, predict_seconds=self._seconds[number])

    def _answer(self, number: int, method: str) -> Array:
        if method not in self.arrays[number]:
            checkpoint()
            table, member = self._tables[number], self._wrapper.members[number]
            X, started = table.take(np.arange(table.n_rows)), time.process_time()
            output = getattr(member, method)(X)
            if not isinstance(output, np.ndarray):
                raise Unsupported("a member does not predict one array")
            self.arrays[number][method] = output.copy()
            self._seconds[number] += time.process_time() - started
        return self.arrays[number][method].copy()


def _often_tie(predictions: Predictions) -> bool:
    scores = [
        values.reshape(len(values), -1)[:, -1]
        for key, values in predictions.items()
        if key != "predict"
    ]
    return any(len(pd.unique(values)) < 0.8 * len(values) for values in scores)


def _tables(wrapper: Wrapper, table: Table) -> list[Table]:
    """What each member sees."""
    if wrapper.subsets is None:
        return [table] * len(wrapper.members)
    check_columns(wrapper.model, table)
    if table.row_bytes * table.n_rows * len(wrapper.members) > MAX_BYTES:
        raise Unsupported("the members' tables are too large to keep")
    X = table.take(np.arange(table.n_rows))
    X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
    return [as_table(X[:, columns]) for columns in wrapper.subsets]


class Combined(Composed):
    def __init__(
        self,
        baseline: Baseline,
        wrapper: Wrapper,
        members: list[Evaluator],
        own: MemberOutputs,
        noise: float | None,
        ranked: bool,
    ) -> None:
        """`own` is what the members return for X. `noise` is as for `Batched`."""
        super().__init__(baseline, members)
        self._wrapper, self._members, self._own = wrapper, members, own
        self._noise, self._model = noise, Batched(baseline, noise=None)
        self.name = f"combined ({', '.join(dict.fromkeys(each.family for each in members))})"
        self.one_pass &= not wrapper.reads_X
        row_bytes = sum(values[:1].nbytes for each in own for values in each.values())
        self._most_rows = CHUNK_BYTES // (row_bytes + wrapper.reads_X * baseline.table.row_bytes)
        self._member_errors = MemberErrors(
            members, own, is_classifier(wrapper.model), wrapper.is_smooth, ranked
        )
        some = np.linspace(0, baseline.table.n_rows - 1, 256, dtype=np.intp)
        self._member_errors.measure(
            pick(own, some), lambda given: self._combine(given, (), some, some)
        )

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        return in_chunks(self._predict, requests, self._most_rows)

    def _predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        answers = zip(*(member.predict(requests) for member in self._members), strict=True)
        size = 1 if self._wrapper.reads_X else max(CALL_ROWS // requests[0].donors.size, 1)
        waiting = []
        for start in range(0, len(requests), size):
            some = requests[start : start + size]
            given = [_stacked(each) for each in zip(*islice(answers, len(some)), strict=True)]
            rows = np.concatenate([request.recipients for request in some])
            predictions, unsure = self._answer(some[0], rows, given)
            edges = np.cumsum([0, *(len(request.donors) for request in some)])
            for request, part in zip(some, starmap(slice, pairwise(edges)), strict=True):
                own = {key: values[part] for key, values in predictions.items()}
                waiting.append((request, own, unsure[part]))
        return settle(self._model, waiting)

    def _answer(
        self, request: Request, rows: Indices, answers: MemberOutputs
    ) -> tuple[Predictions, Array]:
        """The predictions for the repeats of some requests, and those that the model must settle.

        `request` is the first of them, and the only one if the wrapper reads X.
        """
        [predictions], unsure = pick([self.baseline.predictions], rows), np.zeros(rows.shape, bool)
        if not len(moved := np.flatnonzero(self._moved(request, rows, answers))):
            return predictions, unsure
        given = pick([{key: _flat(new) for key, new in each.items()} for each in answers], moved)

        def combine(given: MemberOutputs, at: Indices) -> Predictions:
            if not self._wrapper.reads_X:
                return self._combine(given, (), at, at)
            return self._combine(given, request.columns, rows.take(at), request.donors.take(at))

        for key, values in combine(given, moved).items():
            _flat(predictions[key])[moved] = values
        unsure.put(self._member_errors.find(predictions, moved, given, combine), True)
        if self._noise is not None:
            for key, old in pick([self.baseline.predictions], rows)[0].items():
                predictions[key] = without_noise(predictions[key], old, 2 * self._noise)
        return predictions, unsure

    def _moved(self, request: Request, rows: Indices, answers: MemberOutputs) -> Array:
        """Where the wrapper is given anything new. Elsewhere it is sure to repeat its baseline."""
        moved = np.zeros(rows.shape, dtype=bool)
        if self._wrapper.reads_X and request.columns:
            codes = self.baseline.table.codes(request.columns)
            moved |= codes[rows] != codes[request.donors]
        for answer, own in zip(answers, self._own, strict=True):
            for method, values in answer.items():
                old = tidy(own[method])
                differs = np.atleast_3d(values != (old if request.rows is None else old[rows]))
                for output in range(differs.shape[2]):
                    moved |= differs[:, :, output]
        return moved

    def _combine(
        self, given: MemberOutputs, columns: Columns, rows: Indices, donors: Indices
    ) -> Predictions:
        """The wrapper's predictions. It is shown the shuffled rows only if it reads them."""
        wrapper, copies = self._wrapper, None
        arrays = [values for each in given for values in each.values()]
        if wrapper.reads_X:
            X: Any = self.baseline.table.take(rows, [Swap(slice(0, len(rows)), columns, donors)])
        elif all(values.ndim == 1 and values.dtype.kind in "iub" for values in arrays):
            copies = reduce(_joint, [pd.factorize(values)[0] for values in arrays])
            first = np.empty(copies.max() + 1, dtype=np.intp)  # a hard vote counts row by row
            first[copies] = np.arange(len(copies))
            given, X = pick(given, first), np.zeros((len(first), 1))
        else:
            X = np.zeros((len(rows), 1))

        def answer(number: int, method: str) -> Array:
            return given[number][method].reshape(-1, *self._own[number][method].shape[1:]).copy()

        predictions = wrapper.combine(answer, X, self.baseline.predictions)
        return predictions if copies is None else pick([predictions], copies)[0]

    def rounding(self, method: str, values: Array) -> Array | None:
        return self._member_errors.error(method, values)

    def levels(self, columns: Columns) -> Indices:
        if self._wrapper.reads_X:
            return super().levels(columns)
        return reduce(_joint, [member.levels(columns) for member in self._members])

    def can_sweep(self, columns: Columns) -> bool:
        is_plain = (
            not (self._wrapper.reads_X or self._member_errors.everywhere) and self._noise is None
        )
        return is_plain and len(self._members) == 1 and self._members[0].can_sweep(columns)

    def sweep(self, features: Sequence[Columns]) -> Iterator[Spans]:
        for spans in self._members[0].sweep(features):
            if len(spans.rows):
                given = {method: values[0] for method, values in spans.predictions.items()}
                new = self._combine([given], (), spans.rows, spans.rows)
                yield spans._replace(predictions={key: values[None] for key, values in new.items()})


def _stacked(answers: Sequence[Predictions]) -> Predictions:
    return {key: np.concatenate([each[key] for each in answers]) for key in answers[0]}


def _flat(values: Array) -> Array:
    """With repeats and rows on one axis."""
    return values.reshape(-1, *values.shape[2:])


def _joint(first: Indices, second: Indices) -> Indices:
    return np.asarray(pd.factorize(first * (second.max() + 1) + second)[0])
