"""From a run's state to the `Record` behind a `Result`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._adapters.weights import aligned_weights
from permview._base.draws import Draws
from permview._base.finding import Finding
from permview._base.types import Floats, Status
from permview._base.warnings import catching, summary
from permview._core import user_weights
from permview._core.state import State
from permview._inputs import Inputs
from permview._methods import Plan
from permview._metrics.base import BoundMetric
from permview._metrics.constant import constant_score
from permview._predict.choose import Choice
from permview._results.findings import Evidence, diagnose
from permview._results.record import Estimates, Record
from permview._stats.accumulators import Accumulator, Tally
from permview._stats.intervals import t_interval


class Report:
    """Holds what a record needs beside the state."""

    def __init__(self, plan: Plan, weights: Any) -> None:
        inputs, options = plan.inputs, plan.inputs.options
        self._inputs, self._accumulators = inputs, plan.accumulators
        self.choice: Choice | None = None
        self.warnings = dict(inputs.warnings)
        self._diagnosed: tuple[State | None, list[tuple[Finding, ...]]] = (None, [])
        self.user_weights = None if weights is None else user_weights.by_name(weights, inputs)
        table, labels = inputs.table, inputs.header.labels
        blank = Record(
            names=tuple(feature.name for feature in inputs.features),
            members=tuple(tuple(labels[at] for at in columns) for columns in inputs.columns),
            estimates=(),
            status="running",
            engine="not chosen yet",
            n_rows=table.n_rows,
            kind=options.kind,
            confidence=options.confidence,
            method=plan.description,
            by_metric=inputs.by_metric,
            index=table.index if options.per_row else None,
        )
        if self.user_weights is None:
            own = aligned_weights(inputs.model.estimator, table.names, table.width, inputs.features)
        else:
            own = user_weights.gathered(self.user_weights, blank)
        self._blank = replace(blank, weights=own)

    def record(self, state: State, status: Status) -> Record:
        choice, by_metric = self.choice, zip(*state.tallies, strict=True)
        estimates = [
            self._estimates(accumulator, tallies)
            for accumulator, tallies in zip(self._accumulators, by_metric, strict=True)
        ]
        diagnosed, findings = self._diagnosed
        for at, found in enumerate(findings if diagnosed is state else ()):
            estimates[at] = replace(estimates[at], findings=found)
        of_engine = choice.findings if choice else ()
        return replace(
            self._blank,
            estimates=tuple(estimates),
            status=status,
            engine=choice.reason if choice else self._blank.engine,
            order=state.taken,
            findings=(*self._inputs.findings, *of_engine, *summary(self.warnings)),
        )

    def diagnose(self, state: State) -> None:
        """Look for findings in a run that has stopped, if every feature has a value."""
        if self._diagnosed[0] is state or not state.counts.all():
            return
        inputs, record = self._inputs, self.record(state, "done")
        with catching({}):
            by_metric = [
                diagnose(record.only(metric.name), _evidence(inputs, metric))
                for metric in inputs.metrics
            ]
        self._diagnosed = (state, by_metric)

    def _estimates(self, accumulator: Accumulator, tallies: Sequence[Tally]) -> Estimates:
        metric, options, neutral = accumulator.metric, self._inputs.options, self._blank.neutral
        values = np.full((len(tallies), max(len(tally.values) for tally in tallies)), np.nan)
        for row, tally in zip(values, tallies, strict=True):
            row[: len(tally.values)] = tally.values
        with np.errstate(invalid="ignore"):
            effect = np.nansum(values, axis=1) / [len(tally.values) for tally in tallies]
        se, df, skew = np.array([tally.spread for tally in tallies]).T
        changed = np.array([tally.changed for tally in tallies])
        low, high, p_value = t_interval(
            effect, np.where(changed, se, np.nan), df, options.confidence, skew
        )
        return Estimates(
            metric=metric.name,
            scorer=metric.scorer,
            sense=metric.sense,
            baseline=metric.baseline,
            interval=accumulator.interval,
            importances=values + neutral,
            low=low + neutral,
            high=high + neutral,
            se=se,
            df=df,
            p_value=p_value,
            changed=changed,
            row_wise=accumulator.row_wise,
            per_row=self._per_row(accumulator, tallies) + neutral if options.per_row else None,
        )

    def _per_row(self, accumulator: Accumulator, tallies: Sequence[Tally]) -> Floats:
        inputs = self._inputs
        draws = Draws.unshuffled(inputs.table.n_rows)
        responses = inputs.read({key: values[None] for key, values in inputs.predictions.items()})
        scale = accumulator.scale(accumulator.metric.losses(responses, draws), draws)
        size = scale.whole / accumulator.metric.total(np.ones((1, draws.n_rows)), draws)
        values = np.full((len(tallies), draws.n_rows), np.nan)
        for row, tally in zip(values, tallies, strict=True):
            if len(tally.values):
                row[:] = tally.per_row / (len(tally.values) * size)
        return values


def _evidence(inputs: Inputs, metric: BoundMetric) -> Evidence:
    targets = inputs.outputs.targets
    return Evidence(
        table=inputs.table,
        features=inputs.features,
        y=targets.labels.y if targets.truth.known else None,
        is_classification=targets.classes is not None,
        constant_score=constant_score(metric),
        perfect_score=metric.perfect,
        plain_shuffle=inputs.shuffle._uniform,
        positive=metric.positive,
    )
