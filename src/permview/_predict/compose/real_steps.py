"""Pipelines with a step that mixes columns, such as the user's own feature step.

The real steps run on the shuffled rows. Most features then turn out to change only outputs that
simply follow the donor, which is an ordinary shuffle to the rest of the pipeline, and its fast
path takes that. A feature that enters a mixture, such as a ratio, gets new values. A forest
takes those through `new_values`, and any other model predicts them itself.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._adapters.data import Table
from permview._adapters.data.matrices import SparseTable
from permview._adapters.models import Model
from permview._adapters.models.wrappers import chain
from permview._base.finding import Finding
from permview._base.types import Array, Columns, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.batched import Batched
from permview._predict.compose.base import Chooser, Composed
from permview._predict.compose.new_values import ForestOnNewValues, takes_new_values
from permview._predict.compose.pipeline import by_column, joined, transform, transform_all
from permview._predict.families.linear import is_linear

TRIAL_ROWS = 64


def real_steps_path(baseline: Baseline, workload: Workload, chooser: Chooser) -> Evaluator | None:
    *steps, last = chain(baseline.model.estimator)
    if (mixing := _last_mixing_step(steps)) is None:
        return None
    n_real, refusal = mixing
    if is_linear(last):  # the steps are most of the work, so there is little to gain
        raise refusal
    found = chooser.row_by_row(baseline, workload)
    whole = Batched(baseline, 2 * found.noise, found.call_seconds)
    real = _RealSteps(steps[:n_real], whole)
    if not real.is_dense:
        raise refusal
    traced = {columns: real.trial(columns) for columns in workload.features}
    features = [outputs for outputs in traced.values() if outputs]
    if takes_new_values(last) and None in traced.values():
        features += [tuple(range(real.own.width))] * list(traced.values()).count(None)
    if not features:
        raise refusal
    rest = Baseline(Model(joined([*steps[n_real:], last])), real.own, baseline.predictions)
    evaluator = chooser.fast(rest, replace(workload, features=features))
    if evaluator.family == "batched":
        raise refusal
    mixed = {columns for columns, outputs in traced.items() if outputs is None}
    others = _on_new_values([*steps, last], whole, workload, chooser)
    return AfterRealSteps(real, evaluator, others, mixed, found.findings)


def for_mixtures(
    steps: Sequence[Any], whole: Batched, rest: Evaluator, workload: Workload, chooser: Chooser
) -> Evaluator:
    """For features that may enter a mixture in the table of `whole`. `steps` come after that."""
    if not workload.features or rest.family in ("batched", "linear"):
        return whole
    if not (real := _RealSteps([], whole)).is_dense:
        return whole
    mixed = {columns for columns in workload.features if real.trial(columns) is None}
    return AfterRealSteps(real, rest, _on_new_values(steps, whole, workload, chooser), mixed, ())


def _on_new_values(
    steps: Sequence[Any], whole: Batched, workload: Workload, chooser: Chooser
) -> Evaluator:
    return (
        ForestOnNewValues(steps, whole, workload, chooser) if takes_new_values(steps[-1]) else whole
    )


def _last_mixing_step(steps: Sequence[Any]) -> tuple[int, Unsupported] | None:
    """How many steps there are up to the last that may mix columns, and why it may."""
    for at, step in reversed(list(enumerate(steps))):
        try:
            by_column(step, getattr(step, "n_features_in_", 1))
        except Unsupported as refusal:
            return at + 1, refusal
    return None


class _RealSteps:
    def __init__(self, steps: Sequence[Any], batches: Batched) -> None:
        self._steps, self._batches, table = steps, batches, batches.baseline.table
        self.own = transform_all(steps, table)
        """What they make of X."""
        self.is_dense = self.own.n_rows == table.n_rows and not isinstance(self.own, SparseTable)

    def trial(self, columns: Columns) -> Columns | None:
        """The outputs that follow the donor in a few rows, or None for a mixture."""
        rows = np.random.default_rng(0).permutation(self.own.n_rows)[None, :TRIAL_ROWS]
        request = self.translate(Request(columns, np.roll(rows, 1), rows))
        return request.columns if request else None

    def translate(self, request: Request) -> Request | None:
        """The same shuffle of the outputs, if each either keeps its values or takes the donors'."""
        work, own = self._batches.plan(request), self.own
        kept, given = np.ones((2, own.width), dtype=bool)
        for part, X in self._batches.tables(work):
            new = transform(self._steps, X)
            if (new.width, new.names) != (own.width, own.names):
                return None
            kept &= _same(new, own, work.rows[part])
            given &= _same(new, own, work.donors[part])
            if not (kept | given).all():
                return None
        outputs = tuple(np.flatnonzero(~kept).tolist())
        return Request(outputs, work.spread(work.donors), request.rows)


def _same(new: Table, own: Table, rows: Indices) -> Array:
    """Which columns of `new` are those of `own` at `rows`."""
    if new.values is not None and own.values is not None and own.values.dtype.kind in "fiub":
        ours, theirs = new.values, own.values.take(rows, axis=0)
        equal = (ours == theirs) | ((ours != ours) & (theirs != theirs))
        return np.asarray(equal.reshape(len(rows), own.width, -1).all(axis=(0, 2)))
    both = ((new.column(at).array, own.column(at).array) for at in range(own.width))
    # The first few rows settle most columns that differ.
    return np.array([a[:8].equals(b.take(rows[:8])) and a.equals(b.take(rows)) for a, b in both])


class AfterRealSteps(Composed):
    has_steps = True

    def __init__(
        self,
        real: _RealSteps,
        rest: Evaluator,
        others: Evaluator,
        mixed: set[Columns],
        findings: tuple[Finding, ...],
    ) -> None:
        """`others` takes the features that enter a mixture. Those in `mixed` are known to."""
        super().__init__(others.baseline, [rest])
        self._real, self._rest, self._others, self._mixed = real, rest, others, mixed
        self.name = f"{rest.family} after the real steps"
        self.findings, self.calls_model = findings, False
        self.one_pass &= isinstance(others, ForestOnNewValues)

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        inner = [
            None if each.columns in self._mixed else self._real.translate(each) for each in requests
        ]
        left = [request for request, each in zip(requests, inner, strict=True) if not each]
        fast, others = self._rest.predict(list(filter(None, inner))), self._others.predict(left)
        for each in inner:
            yield next(fast if each else others)

    def rounding(self, method: str, values: Array) -> Array | None:
        return self._rest.rounding(method, values)
