"""From a run's state to the `Record` behind a `Result`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._adapters.data import Table
from permview._adapters.data.features import Feature, Header
from permview._adapters.weights import aligned_weights
from permview._base.draws import Draws
from permview._base.finding import Finding
from permview._base.types import Floats, Status
from permview._base.warnings import summary
from permview._core import user_weights
from permview._core.state import State
from permview._inputs.options import Options
from permview._methods import Plan
from permview._metrics.constant import constant_score
from permview._predict.choose import Choice
from permview._results.findings import Evidence, diagnose
from permview._results.record import Estimates, Record
from permview._stats.accumulators import Accumulator, Tally
from permview._stats.contributions import HEAVY_DF, interval
from permview._stats.intervals import past_own_donors, t_interval


class Report:
    """Holds what a record needs beside the state."""

    def __init__(self, plan: Plan, weights: Any) -> None:
        inputs, options = plan.inputs, plan.inputs.options
        self._inputs, self._accumulators = inputs, plan.accumulators
        self._own_share = plan.own_share
        self.choice: Choice | None = None
        self.warnings = dict(inputs.warnings)
        self._diagnosed: tuple[State | None, list[tuple[Finding, ...]]] = (None, [])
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
        record = self.record(state, "done")
        by_metric = enumerate(map(record.only, record.metrics))
        self._diagnosed = (state, [diagnose(own, self.evidence(at)) for at, own in by_metric])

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
        if accumulator.row_wise and accumulator.interval != "shuffles":
            for key in np.flatnonzero(changed & (df < HEAVY_DF)).tolist():
                if own := accumulator.contributions(tallies[key].sums):
                    low[key], high[key], p_value[key] = interval(
                        effect[key], own, options.confidence
                    )
        low, high = past_own_donors(effect, low, high, self._own_share)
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
            p_value=p_value * (np.nan if accumulator.no_verdict else 1),
            changed=changed,
            row_wise=accumulator.row_wise and accumulator.interval != "shuffles",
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


def blank_record(
    options: Options, header: Header, features: Sequence[Feature], table: Table
) -> Record:
    """Before anything is measured."""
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
    )
