"""Pipelines with a step that mixes columns, such as the user's own feature step.

The real steps run on the shuffled rows. Most features then turn out to change only outputs that
simply follow the donor, which is an ordinary shuffle to the rest of the pipeline, and its fast
path takes that. A feature that enters a mixture, such as a ratio, is left to the model.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from permview._adapters.data import Swap, Table
from permview._adapters.models import Model
from permview._adapters.models.wrappers import chain
from permview._base.cancel import checkpoint
from permview._base.types import Array, Columns, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Unsupported, Workload
from permview._predict.batched import Batched
from permview._predict.linear import is_linear
from permview._predict.parts import Parts
from permview._predict.pipeline import by_column, joined, transform, transform_all
from permview._predict.recognise import unwrap

TRIAL_ROWS = 64


def mixing_path(baseline: Baseline, workload: Workload, parts: Parts) -> Evaluator | None:
    *steps, last = chain(baseline.model.estimator)
    n_real, why = _last_mixing_step(steps)
    if not n_real:
        return None
    if is_linear(unwrap(last)):  # the steps are most of the work, so there is little to gain
        raise Unsupported(why)
    found = parts.row_by_row(baseline, workload)
    real = _RealSteps(steps[:n_real], baseline, why)
    traced = {columns: real.trial(columns) for columns in workload.features}
    if not (features := [outputs for outputs in traced.values() if outputs]):
        raise Unsupported(why)
    rest = Baseline(Model(joined([*steps[n_real:], last])), real.own, baseline.predictions)
    evaluator = parts.fast(rest, replace(workload, features=features))
    if evaluator.family == "batched":
        raise Unsupported(why)
    mixed = {columns for columns, outputs in traced.items() if outputs is None}
    whole = Batched(baseline, 2 * found.noise, found.call_seconds)
    whole.findings = found.findings
    return Mixing(real, evaluator, whole, mixed)


def _last_mixing_step(steps: Sequence[Any]) -> tuple[int, str]:
    """How many steps there are up to the last that may mix columns, and why it may."""
    for at, step in reversed(list(enumerate(steps))):
        try:
            by_column(step, getattr(step, "n_features_in_", 1))
        except Unsupported as refusal:
            return at + 1, str(refusal)
    return 0, ""


class _RealSteps:
    def __init__(self, steps: Sequence[Any], baseline: Baseline, why: str) -> None:
        self._steps, self._table = steps, baseline.table
        self.own = transform_all(steps, baseline.table)
        """What they make of X."""
        if self.own.n_rows != self._table.n_rows or sparse.issparse(self.own.take(np.arange(1))):
            raise Unsupported(why)

    def trial(self, columns: Columns) -> Columns | None:
        rows, donors = np.random.default_rng(0).integers(self._table.n_rows, size=(2, TRIAL_ROWS))
        return self.outputs(columns, rows, donors, TRIAL_ROWS)

    def outputs(
        self, columns: Columns, rows: Indices, donors: Indices, size: int
    ) -> Columns | None:
        """The outputs that change, if in every row they become the donor's. Otherwise None."""
        kept = np.ones(self.own.width, dtype=bool)
        given = kept.copy()
        for start in range(0, len(rows), size):
            checkpoint()
            part = slice(start, start + size)
            swap = Swap(slice(0, len(rows[part])), columns, donors[part])
            new = transform(self._steps, self._table.take(rows[part], [swap]))
            if (new.width, new.names) != (self.own.width, self.own.names):
                return None
            kept &= _same(new, self.own, rows[part])
            given &= _same(new, self.own, donors[part])
            if not (kept | given).all():
                return None
        return tuple(np.flatnonzero(~kept).tolist())


def _same(new: Table, own: Table, rows: Indices) -> Array:
    """Which columns of `new` are those of `own` at `rows`."""
    if new.values is not None and own.values is not None and own.values.dtype.kind in "fiub":
        ours, theirs = new.values, own.values.take(rows, axis=0)
        equal = (ours == theirs) | ((ours != ours) & (theirs != theirs))
        return np.asarray(equal.reshape(len(rows), own.width, -1).all(axis=(0, 2)))
    pairs = ((new.column(at).array, own.column(at).array) for at in range(own.width))
    # The first few rows settle most columns that differ.
    return np.array([a[:8].equals(b.take(rows[:8])) and a.equals(b.take(rows)) for a, b in pairs])


class Mixing(Evaluator):
    def __init__(
        self, real: _RealSteps, rest: Evaluator, whole: Batched, mixed: set[Columns]
    ) -> None:
        """`mixed` are the features that are already known to enter a mixture."""
        self._real, self._rest, self._whole, self._mixed = real, rest, whole, mixed
        self.baseline, self.findings = whole.baseline, whole.findings
        self.name, self.remark = f"{rest.family} after the real steps", rest.remark

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        inner = [self._translate(request) for request in requests]
        fast = self._rest.predict([each for each in inner if each])
        slow = self._whole.predict([a for a, b in zip(requests, inner, strict=True) if not b])
        for each in inner:
            yield next(fast if each else slow)

    def rounding(self, method: str, values: Array) -> Array | None:
        return self._rest.rounding(method, values)

    def _translate(self, request: Request) -> Request | None:
        """The same shuffle as the rest of the pipeline sees it, if it is one."""
        if request.columns in self._mixed:
            return None
        work = self._whole.plan(request)
        outputs = self._real.outputs(request.columns, work.rows, work.donors, self._whole.largest)
        if outputs is None:
            return None
        donors = request.donors
        if work.moved is not None and work.copies is not None:  # name the donors that were tried
            donors = work.own.copy()
            donors[work.moved] = work.donors[work.copies]
        return Request(outputs, donors, request.rows)
