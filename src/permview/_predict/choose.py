"""Picks the fastest evaluator that gives the model's own answers."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from permview._base.errors import Obstacle
from permview._base.finding import Finding
from permview._metrics.base import BoundMetric
from permview._predict.advice import advise
from permview._predict.base import Baseline, Evaluator, Unsupported, Workload
from permview._predict.batched import Batched
from permview._predict.compose.after_branches import branches_path
from permview._predict.compose.combined import combined_path
from permview._predict.compose.pipeline import pipeline_path
from permview._predict.compose.real_steps import real_steps_path
from permview._predict.compose.text_categories import text_categories_path
from permview._predict.families import FAMILY_PATHS, FastPath
from permview._predict.families.trees.one_tree import columns_read
from permview._predict.hard_rows import hard_requests
from permview._predict.plain import Plain
from permview._predict.probe import Probed, probe
from permview._predict.rehearsal import rehearsed
from permview._predict.rounding import check_shuffles

__all__ = ["Choice", "Workload", "choose"]


class Choice(NamedTuple):
    evaluator: Evaluator
    reason: str
    """The text of `Result.engine`. It is for people: code reads `kind` and `obstacles`."""
    findings: tuple[Finding, ...] = ()
    advice: str = ""
    """What the user could change to make a long run faster."""

    @property
    def kind(self) -> str:
        """The evaluator's family, such as "plain", "batched" or "trees"."""
        return self.evaluator.family

    @property
    def obstacles(self) -> frozenset[Obstacle]:
        return self.evaluator.obstacles


def choose(
    baseline: Baseline, workload: Workload, engine: str, scorers: Sequence[BoundMetric]
) -> Choice:
    choice = _Chooser().choose(baseline, workload, engine, scorers)
    if engine != "auto":
        return choice
    return choice._replace(advice=advise(baseline.model, workload, choice.kind, choice.obstacles))


class _Chooser:
    """Chooses for a model, and for the models inside it."""

    def __init__(self) -> None:
        self._probed: list[tuple[Baseline, Probed]] = []

    def choose(
        self, baseline: Baseline, workload: Workload, engine: str, scorers: Sequence[BoundMetric]
    ) -> Choice:
        if scorers:
            reason = f"plain: the scorer {scorers[0].name!r} needs the model and whole tables"
            return Choice(Plain(baseline, scorers), reason)
        if engine == "plain":
            return Choice(Plain(baseline), "plain: as asked")
        why = Unsupported("as asked")
        if engine == "auto":
            try:
                fast = self.fast(baseline, workload, check=True)
            except Unsupported as refusal:
                why = refusal
            else:
                reasons = [f"{fast.name}: checked against the model", fast.remark]
                return Choice(fast, "; ".join(filter(None, reasons)), fast.findings)
        if (found := self._probe(baseline, workload)).why_not:
            return Choice(Plain(baseline), f"plain: {found.why_not}", found.findings)
        return Choice(self._batched(baseline, workload, why), f"batched: {why}", found.findings)

    def fast(self, baseline: Baseline, workload: Workload, check: bool = False) -> Evaluator:
        """Only the outermost evaluator gets the `check`, which then covers those inside it."""
        first = None
        for fast_path in self._paths():
            try:
                if evaluator := fast_path(baseline, workload):
                    if check and not evaluator.is_checked:
                        _check(evaluator, baseline, workload)
                    return evaluator
            except Unsupported as refusal:
                first = first or refusal
        raise first or Unsupported("this model has no faster path")

    def best(self, baseline: Baseline, workload: Workload) -> Evaluator:
        try:
            return self.fast(baseline, workload)
        except Unsupported as refusal:
            return self._batched(baseline, workload, refusal)

    def each(self, jobs: Sequence[tuple[Baseline, Workload]]) -> list[Evaluator]:
        found: list[Evaluator | Unsupported] = []
        for baseline, workload in jobs:
            try:
                found.append(self.fast(baseline, workload))
            except Unsupported as refusal:
                found.append(refusal)
        refusals = [each for each in found if isinstance(each, Unsupported)]
        if len(refusals) == len(jobs):
            raise refusals[0]
        return [
            self._batched(*job, each, f"{type(job[0].model.estimator).__name__} is batched, since ")
            if isinstance(each, Unsupported)
            else each
            for job, each in zip(jobs, found, strict=True)
        ]

    def row_by_row(self, baseline: Baseline, workload: Workload) -> Probed:
        if (found := self._probe(baseline, workload)).why_not:
            raise Unsupported("a part of the model needs whole tables")
        return found

    def _paths(self) -> Iterator[FastPath]:
        yield partial(pipeline_path, chooser=self)
        yield from (partial(rehearsed, each) for each in FAMILY_PATHS)
        yield partial(text_categories_path, chooser=self)
        yield partial(combined_path, chooser=self)
        yield partial(branches_path, chooser=self)
        yield partial(real_steps_path, chooser=self)

    def _batched(
        self, baseline: Baseline, workload: Workload, why: Unsupported, prefix: str = ""
    ) -> Batched:
        found = self.row_by_row(baseline, workload)
        evaluator = Batched(baseline, 2 * found.noise, found.call_seconds, columns_read(baseline))
        evaluator.remark, evaluator.obstacles = f"{prefix}{why}", why.obstacles
        evaluator.findings = found.findings
        return evaluator

    def _probe(self, baseline: Baseline, workload: Workload) -> Probed:
        """Each model is probed once, however many paths ask."""
        with suppress(StopIteration):
            return next(found for probed, found in self._probed if probed is baseline)
        self._probed.append((baseline, probe(baseline, workload.features)))
        return self._probed[-1][1]


def _check(evaluator: Evaluator, baseline: Baseline, workload: Workload) -> None:
    by_table = evaluator.needs_own_baseline(sampled=True)
    model = Plain(baseline) if by_table else Batched(baseline, noise=None)
    check_shuffles(evaluator, model, hard_requests(baseline.table, workload.features))
