"""From a run's state to a `Result`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._engine import given
from permview._engine.state import State
from permview._evaluators.choose import Choice
from permview._findings import Evidence, diagnose
from permview._intervals import t_interval
from permview._methods import Plan
from permview._metrics.base import Measure, RowMeasure, untouched
from permview._metrics.constant import constant_score
from permview._problem import Problem
from permview._record import Estimates, Finding, Record
from permview._result import Result
from permview._shuffles import Eli5Order, Plain
from permview._tally import RowLedger, Tally
from permview._types import Floats, Status
from permview._warnings import listening, summary
from permview._weights import aligned_weights


class Report:
    """Holds what a Result needs beside the state."""

    def __init__(self, plan: Plan, weights: Any) -> None:
        problem, source = plan.problem, plan.problem.source
        self._plan = plan
        self.choice: Choice | None = None
        self.warnings = dict(source.warnings)
        self._diagnosed: tuple[State | None, list[tuple[Finding, ...]]] = (None, [])
        self.given_weights = None if weights is None else given.by_name(weights, problem)
        table, labels = source.table, source.header.labels
        self._blank = Record(
            names=tuple(feature.name for feature in problem.features),
            members=tuple(tuple(labels[at] for at in columns) for columns in problem.columns),
            estimates=(),
            status="running",
            engine="not chosen yet",
            n_rows=table.n_rows,
            kind=problem.options.kind,
            confidence=problem.options.confidence,
            method=plan.name,
            action=plan.action,
            caveat=plan.caveat,
            by_metric=source.by_metric,
            index=table.index if problem.options.per_row else None,
        )
        if self.given_weights is None:
            own = aligned_weights(
                source.model.estimator, table.names, table.width, problem.features
            )
        else:
            own = given.gathered(self.given_weights, self._blank)
        self._blank = replace(self._blank, weights=own)

    def result(self, state: State, status: Status) -> Result:
        problem, choice = self._plan.problem, self.choice
        findings = (
            *problem.source.findings,
            *(choice.findings if choice else ()),
            *summary(self.warnings),
        )
        estimates = [
            _estimates(problem, metric, tallies)
            for metric, tallies in enumerate(zip(*state.tallies, strict=True))
        ]
        diagnosed, by_metric = self._diagnosed
        for metric, found in enumerate(by_metric if diagnosed is state else ()):
            estimates[metric] = replace(estimates[metric], findings=found)
        record = replace(
            self._blank,
            estimates=tuple(estimates),
            status=status,
            engine=choice.reason if choice else self._blank.engine,
            order=state.taken,
            findings=findings,
        )
        return Result(record)

    def diagnose(self, state: State) -> None:
        """Look for findings in a run that has stopped, if every feature has a value."""
        if self._diagnosed[0] is state or not state.counts.all():
            return
        problem, result = self._plan.problem, self.result(state, "done")
        with listening({}):
            by_metric = [
                diagnose(result[measure.name], _evidence(problem, measure))
                for measure in problem.source.measures
            ]
        self._diagnosed = (state, by_metric)


def _evidence(problem: Problem, measure: Measure) -> Evidence:
    source, task = problem.source, problem.source.baseline.task
    return Evidence(
        table=source.table,
        features=problem.features,
        y=task.labels.y if source.labelled else None,
        is_classification=task.classes is not None,
        constant_score=constant_score(measure),
        perfect_score=measure.perfect,
        plain_shuffle=isinstance(source.shuffle, Plain | Eli5Order),
        positive=measure.positive,
    )


def _estimates(problem: Problem, metric: int, tallies: Sequence[Tally]) -> Estimates:
    ledger, options = problem.ledgers[metric], problem.options
    rounds = np.full((len(tallies), max(len(tally.values) for tally in tallies)), np.nan)
    for row, tally in zip(rounds, tallies, strict=True):
        row[: len(tally.values)] = tally.values
    with np.errstate(invalid="ignore"):
        effect = np.nansum(rounds, axis=1) / [len(tally.values) for tally in tallies]
    se, df, skew = np.array([tally.spread for tally in tallies]).T
    changed = np.array([tally.changed for tally in tallies])
    low, high, p_value = t_interval(
        effect, np.where(changed, se, np.nan), df, options.confidence, skew
    )
    neutral = options.kind == "ratio"
    return Estimates(
        metric=ledger.measure.name,
        scorer=ledger.measure.scorer,
        sense=ledger.measure.sense,
        baseline=problem.source.scores[metric],
        interval=ledger.interval,
        importances=rounds + neutral,
        low=low + neutral,
        high=high + neutral,
        se=se,
        df=df,
        p_value=p_value,
        changed=changed,
        row_wise=isinstance(ledger, RowLedger),
        per_row=_per_row(problem, metric, tallies) + neutral if options.per_row else None,
    )


def _per_row(problem: Problem, metric: int, tallies: Sequence[Tally]) -> Floats:
    ledger, source = problem.ledgers[metric], problem.source
    assert isinstance(ledger.measure, RowMeasure)
    rounds = untouched(source.table.n_rows)
    predictions = {key: values[None] for key, values in source.predictions.items()}
    base = ledger.measure.losses(source.view(predictions), rounds)
    values = np.full((len(tallies), source.table.n_rows), np.nan)
    for row, tally in zip(values, tallies, strict=True):
        if len(tally.values):
            row[:] = ledger.rows(tally, base, rounds)
    return values
