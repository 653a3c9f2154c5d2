"""From a run's state to the `Record` behind a `Result`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._adapters.data import Table
from permview._adapters.data.features import Feature, Header
from permview._adapters.weights import aligned_weights
from permview._base.draws import Draws
from permview._base.types import Floats, Status, Weights
from permview._base.warnings import summary
from permview._core import user_weights
from permview._core.baselines import Baselines
from permview._core.estimates import Tallied, of_one_model
from permview._core.state import State
from permview._inputs.options import Options
from permview._methods import Plan
from permview._metrics.constant import constant_score
from permview._predict.choose import Choice
from permview._results.findings import Evidence, diagnose
from permview._results.record import Estimates, Record
from permview._stats.accumulators import Accumulator, Tally


class Report:
    """Holds what a record needs beside the state."""

    def __init__(self, plan: Plan, weights: Any) -> None:
        inputs, options = plan.inputs, plan.inputs.options
        self._inputs, self._accumulators = inputs, plan.accumulators
        self._own_share = plan.own_share
        self.choice: Choice | None = None
        self.warnings = dict(inputs.warnings)
        self._diagnosed: tuple[State | None, list[Estimates]] = (None, [])
        self.user_weights = (
            None
            if weights is None
            else user_weights.by_name(weights, inputs.header, inputs.features)
        )
        table, grouping = inputs.table, plan.grouping
        blank = replace(
            blank_record(options, inputs.header, inputs.features, table),
            method=plan.description,
            by_metric=inputs.by_metric,
            n_clusters=0 if grouping.clusters is None else grouping.n_units,
        )
        if plan.description.pairs:
            own = Weights()
        elif self.user_weights is None:
            model, chosen = inputs.model.estimator, inputs.outputs.chosen
            own = aligned_weights(model, table.names, table.width, inputs.features, *chosen)
        else:
            own = user_weights.gathered(self.user_weights, blank)
        self._blank = replace(blank, weights=own)
        self.baselines, n = Baselines(inputs, grouping), len(inputs.metrics)
        self._of_baseline = {
            each: self.baselines.fields(each, at % n) for at, each in enumerate(self._accumulators)
        }

    def tallied(self, state: State) -> dict[Any, list[Tallied]]:
        """Each metric's tallies: for all rows under None, and for each segment under its label."""
        by_metric = zip(self._accumulators, zip(*state.tallies, strict=True), strict=True)
        tallied = [Tallied(each, tallies, self._own_share) for each, tallies in by_metric]
        size = len(self._inputs.metrics)
        labels = enumerate([None, *self._inputs.segments])
        return {label: tallied[at * size : (at + 1) * size] for at, label in labels}

    def record(self, state: State, status: Status) -> Record:
        choice, tallied = self.choice, self.tallied(state)
        whole = replace(
            self._blank,
            status=status,
            engine=choice.reason if choice else self._blank.engine,
            order=state.taken,
        )
        all_rows, (diagnosed, estimates) = tallied.pop(None), self._diagnosed
        if diagnosed is not state:
            estimates = list(map(self._estimates, all_rows))
        of_engine = choice.findings if choice else ()
        return replace(
            whole,
            estimates=tuple(estimates),
            findings=(*self._inputs.findings, *of_engine, *summary(self.warnings)),
            segments=tuple((label, self._segment(whole, own)) for label, own in tallied.items()),
        )

    def _segment(self, whole: Record, tallied: list[Tallied]) -> Record:
        accumulator = tallied[0].accumulator
        rows = np.asarray(accumulator.metric.rows)
        return replace(
            whole,
            estimates=tuple(map(self._estimates, tallied)),
            n_rows=len(rows),
            n_clusters=accumulator.n_units if whole.n_clusters else 0,
            index=None if whole.index is None else whole.index[rows],
        )

    def diagnose(self, state: State) -> None:
        """Look for findings in a run that has stopped, if every feature has a value."""
        if self._diagnosed[0] is state or not state.counts.all():
            return
        record = self.record(state, "done")
        estimates = [
            replace(own, findings=diagnose(record.only(own.metric), self.evidence(at)))
            for at, own in enumerate(record.estimates)
        ]
        self._diagnosed = state, estimates

    def evidence(self, at: int) -> Evidence:
        """What the findings about the metric at this position need, beside the record."""
        inputs, metric = self._inputs, self._inputs.metrics[at]
        targets = inputs.outputs.targets
        return Evidence(
            table=inputs.table,
            labels=inputs.header.labels,
            features=inputs.features,
            y=targets.labels.y if targets.truth.known else None,
            is_classification=targets.classes is not None,
            constant_score=constant_score(metric),
            perfect_score=metric.perfect,
            shuffle=inputs.shuffle,
            shuffler=inputs.shuffler,
            positive=metric.positive,
            own_share=self._own_share,
            sample_weight=targets.truth.weights,
            no_verdict=self._accumulators[at].no_verdict,
        )

    def _estimates(self, tallied: Tallied) -> Estimates:
        estimates = of_one_model(tallied, self._inputs.options)
        estimates = replace(estimates, **self._of_baseline[tallied.accumulator])
        if not self._inputs.options.per_row:
            return estimates
        per_row, rows = self._per_row(*tallied[:2]), tallied.accumulator.metric.rows
        per_row = per_row if rows is None else per_row[:, rows]
        return replace(estimates, per_row=per_row + self._blank.neutral)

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


def blank_record(
    options: Options, header: Header, features: Sequence[Feature], table: Table
) -> Record:
    """Before anything is measured."""
    path = options.target if isinstance(options.target, tuple) else [options.target]
    return Record(
        names=tuple(feature.name for feature in features),
        members=tuple(tuple(header.labels[at] for at in each.columns) for each in features),
        estimates=(),
        status="running",
        engine="not chosen yet",
        n_rows=table.n_rows,
        kind=options.kind,
        confidence=options.confidence,
        index=table.index if options.per_row else None,
        target=", ".join(str(each) for each in path if each is not None),
    )
