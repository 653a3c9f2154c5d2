"""Pipelines that start with branches, of which some mix columns, or with an imputer that does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from permview._adapters.models import Model
from permview._adapters.models.wrappers import chain
from permview._base.types import Array, Columns, Indices, Predictions
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.batched import Batched
from permview._predict.compose.base import Chooser, Composed
from permview._predict.compose.branches import Branched, has_branches
from permview._predict.compose.pipeline import AfterSteps, Transformed, joined
from permview._predict.compose.real_steps import for_mixtures
from permview._predict.recognise import check_columns
from permview._predict.rounding import near_ties, settle


def branches_path(baseline: Baseline, workload: Workload, chooser: Chooser) -> Evaluator | None:
    first, *steps = chain(baseline.model.estimator)
    if not steps or not has_branches(first):
        return None
    check_columns(first, baseline.table)
    found = chooser.row_by_row(baseline, workload)
    table, model = Branched(first, baseline.table), Model(joined(steps))
    whole = _ByBranch(
        Baseline(model, table, baseline.predictions), 2 * found.noise, found.call_seconds
    )
    mixed = frozenset().union(*{each for each in table.origins if len(each) > 1})
    sources = [min(each) if len(each) == 1 else -1 for each in table.origins]
    split = AfterSteps.of(Baseline(model, table.own, baseline.predictions), sources)
    features = [*split.workload(workload).features, *filter(None, [split.outputs((-1,))])]
    rest = chooser.best(split.last, replace(workload, features=features))
    mixing = [columns for columns in workload.features if not mixed.isdisjoint(columns)]
    others = for_mixtures(steps, whole, rest, replace(workload, features=mixing), chooser)
    evaluator = AfterBranches(Transformed(split, rest), others, whole, mixed, workload.ranked)
    evaluator.findings = tuple(dict.fromkeys([*evaluator.findings, *found.findings]))
    return evaluator


class _ByBranch(Batched):
    """Requests share a batch only if the same branches must run for them."""

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        table, groups = self.baseline.table, defaultdict(list)
        assert isinstance(table, Branched)
        keys = [table.seeing(request.columns) for request in requests]
        for key, request in zip(keys, requests, strict=True):
            groups[key].append(request)
        answers = {key: Batched.predict(self, own) for key, own in groups.items()}
        return (next(answers[key]) for key in keys)


class AfterBranches(Composed):
    has_steps = True

    def __init__(
        self,
        rest: Transformed,
        others: Evaluator,
        whole: Batched,
        mixed: frozenset[int],
        ranked: bool,
    ) -> None:
        """`others` takes the columns in `mixed`, `whole` the rows with gaps, `rest` all else."""
        super().__init__(rest.baseline, [rest])
        self._rest, self._others, self._whole = rest, others, whole
        self._mixed, self._ranked = mixed, ranked
        table = whole.baseline.table
        assert isinstance(table, Branched)
        self._gaps = [gaps for branch in table.branches for gaps in branch.gaps]
        self._gaps = [gaps for gaps in self._gaps if gaps.is_missing.any()]
        self.name = f"{rest.family} after the changed branches"
        self.one_pass &= not (mixed or self._gaps)

    def predict(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        plain = [each for each in requests if self._is_plain(each.columns)]
        fast = self._with_gaps(plain) if self._gaps else self._rest.predict(plain)
        others = self._others.predict(
            [each for each in requests if not self._is_plain(each.columns)]
        )
        for request in requests:
            yield next(fast if self._is_plain(request.columns) else others)

    def _is_plain(self, columns: Columns) -> bool:
        return self._mixed.isdisjoint(columns)

    def _with_gaps(self, requests: Sequence[Request]) -> Iterator[Predictions]:
        waiting = []
        for request, predictions in zip(requests, self._rest.predict(requests), strict=True):
            marks = np.zeros(request.donors.shape, dtype=bool)
            for gaps in self._gaps:
                marks |= gaps.after(request)
            waiting.append((request, predictions, marks))
        answers = list(settle(self._whole, waiting))
        if not self._ranked:
            return iter(answers)
        ties = [(request, new, near_ties(self, new, exact)) for request, new, exact in waiting]
        return settle(self._whole, ties)

    def needs_own_baseline(self, sampled: bool) -> bool:
        return self._rest.needs_own_baseline(sampled)

    def rounding(self, method: str, values: Array) -> Array | None:
        return self._rest.rounding(method, values)

    def levels(self, columns: Columns) -> Indices:
        return self._whole.levels(columns)
