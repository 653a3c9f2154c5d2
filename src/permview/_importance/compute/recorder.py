"""From a run's state to the `Record` behind a `Result`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._adapters.data.features import Feature
from permview._adapters.weights import aligned_weights
from permview._base.draws import Draws
from permview._base.privacy import FEWEST_ROWS
from permview._base.types import Array, Floats, Indices, Status, Weights
from permview._base.warnings import Caught, summary
from permview._importance.compute import user_weights
from permview._importance.compute.baselines import Baselines
from permview._importance.compute.estimates import Tallied, by_fold, of_fold, of_tallies
from permview._importance.compute.folds import covering_refits, mean_weights
from permview._importance.compute.state import RunState
from permview._importance.findings import diagnose
from permview._importance.methods import Plan
from permview._importance.record import Estimates, Record
from permview._importance.verdicts import holm, judge
from permview._inputs.rows import Rows
from permview._metrics.base import binned
from permview._metrics.outputs.responses import Outputs
from permview._predict.choose import Choice
from permview._stats.accumulators import Accumulator, Tallies, Tally


class Recorder:
    """Holds what a record needs beside the state."""

    def __init__(self, plan: Plan, weights: Any, warnings: Caught) -> None:
        """`weights` are the user's own, by name. `warnings` may grow as the run goes on."""
        inputs, units = plan.inputs, plan.units
        self._inputs, self._accumulators, self._warnings = inputs, plan.accumulators, warnings
        self._plan, self._own_share = plan, plan.own_share
        self._diagnosed: tuple[RunState | None, Record | None] = (None, None)
        blank = replace(
            blank_record(inputs.rows, inputs.features),
            method=plan.description,
            by_metric=inputs.scoring.is_several,
        )
        self._weights = [
            _weights(each, plan, weights, blank) for each in inputs.scoring.outputs.parts
        ]
        own = mean_weights(self._weights) if inputs.tested else self._weights[0]
        self._blank, self._own_score = replace(blank, weights=own), inputs.scoring.own_score
        self.baselines, n = Baselines(inputs, units), len(inputs.scoring.metrics)
        self._of_baseline = {
            each: self.baselines.fields(each, at % n) for at, each in enumerate(self._accumulators)
        }

    def helps(self, state: RunState) -> Array:
        """Whether each key helps under the first metric, of those that `state` has not judged."""
        start, n = len(state.helps), len(self._inputs.features)
        tallies = [each[0] for each in state.tallies[start:]]
        new = of_tallies(
            Tallied(self._accumulators[0], tallies, self._own_share), self._inputs.options
        )
        shares = [each.error_share for each in state.sets[start - n :]]
        adjusted = new.p_value / shares if start else holm(new.p_value)
        effects = new.mean - self._blank.neutral
        return np.asarray(judge(effects, adjusted, new.changed, self._blank.confidence) == "helps")

    def _measured(self, state: RunState, engine: str) -> Record:
        n, blank = (
            len(self._inputs.features),
            replace(self._blank, engine=engine, order=state.taken),
        )
        record = replace(self._with_segments(blank, state.tallies[:n]), own_score=self._own_score)
        if not state.sets:
            return record
        of_sets = replace(
            blank,
            names=tuple(each.feature.name for each in state.sets),
            members=tuple(tuple(blank.names[at] for at in s.related.members) for s in state.sets),
            weights=Weights(),
            provenance=(),
            error_shares=tuple(each.error_share for each in state.sets),
            are_twins=tuple(each.related.are_twins for each in state.sets),
        )
        sets = self._with_segments(of_sets, state.tallies[n:])
        pairs = zip(record.segments, sets.segments, strict=True)
        segments = tuple((label, replace(own, sets=other)) for (label, own), (_, other) in pairs)
        return replace(record, segments=segments, sets=replace(sets, segments=()))

    def _with_segments(self, blank: Record, tallies: Sequence[Tallies]) -> Record:
        by_metric = zip(self._accumulators, zip(*tallies, strict=True), strict=True)
        tallied = [Tallied(each, own, self._own_share) for each, own in by_metric]
        size = len(self._inputs.scoring.metrics)
        whole, *others = (
            self._of_rows(blank, tallied[at : at + size]) for at in range(0, len(tallied), size)
        )
        return replace(
            whole, segments=tuple(zip(self._inputs.scoring.segments, others, strict=True))
        )

    def record(self, state: RunState, status: Status, choice: Choice | None) -> Record:
        diagnosed, record = self._diagnosed
        if diagnosed is not state or record is None:
            record = self._measured(state, choice.reason if choice else self._blank.engine)
        of_engine = choice.findings if choice else ()
        findings = (
            *self._inputs.rows.findings,
            *self._inputs.scoring.findings,
            *of_engine,
            *summary(self._warnings),
        )
        return replace(record.with_status(status), findings=findings)

    def _of_rows(self, blank: Record, tallied: list[Tallied]) -> Record:
        """For all rows, or for those of the segment that these metrics score."""
        inputs, metric = self._inputs, tallied[0].accumulator.metric
        entries = np.arange(inputs.table.n_rows) if metric.rows is None else metric.rows
        estimates, per_row = [of_tallies(each, inputs.options) for each in tallied], []
        if is_features := not blank.error_shares:
            fields = (self._of_baseline[each.accumulator] for each in tallied)
            estimates = [replace(each, **own) for each, own in zip(estimates, fields, strict=True)]
        if is_features and inputs.options.per_row:
            per_row = [self._per_row(*each[:2]) for each in tallied]
        folds: list[Record] = []
        if tested := inputs.tested:
            by_metric = [
                self._of_folds(*each, entries) for each in zip(estimates, tallied, strict=True)
            ]
            for number, own in enumerate(zip(*by_metric, strict=True)):
                weights = self._weights[number] if is_features else blank.weights
                fold = replace(blank, estimates=own, weights=weights)
                folds.append(self._sized(fold, per_row, entries[tested.folds[entries] == number]))
            if tested.test_over_train is not None and tested.n_folds > 1:
                # A fold has this share of the rows, and so that much more variance.
                share = len(entries) / tested.n_folds / len(np.unique(tested.rows[entries]))
                estimates = [
                    covering_refits(
                        each, own, each.se**2 / share, tested.test_over_train, blank.confidence
                    )
                    for each, own in zip(estimates, by_metric, strict=True)
                ]
        record = replace(blank, estimates=tuple(estimates), folds=tuple(folds))
        return self._sized(record, per_row, entries, is_whole=metric.rows is None)

    def _of_folds(self, whole: Estimates, tallied: Tallied, entries: Indices) -> list[Estimates]:
        """A fold of very few rows stays blank, since its numbers would be those rows' own."""
        options, tested = self._inputs.options, self._inputs.tested
        assert tested
        sizes = np.bincount(tested.folds[entries], minlength=tested.n_folds)
        shown = np.where((sizes >= FEWEST_ROWS) | options.per_row, 1, np.nan)
        values = by_fold(tallied, options) * shown[:, None, None]
        scores = shown * tallied.accumulator.metric.fold_scores
        return [
            of_fold(whole, *each, options.confidence) for each in zip(values, scores, strict=True)
        ]

    def _sized(
        self, record: Record, per_row: list[Floats], entries: Indices, is_whole: bool = False
    ) -> Record:
        """With the count of these rows, and each metric's values for them.

        A row that several folds test gets their mean, and one that none tests gets NaN.
        """
        inputs, units = self._inputs, self._accumulators[0].units
        table = inputs.tested.source if inputs.tested else inputs.table
        rows = inputs.tested.rows[entries] if inputs.tested else entries
        counts = np.bincount(rows, minlength=table.n_rows)
        n_clusters = units.count(entries) if units.unit == "clusters" else 0
        record = replace(record, n_rows=int(np.count_nonzero(counts)), n_clusters=n_clusters)
        if not per_row:
            return record
        kept, estimates = np.arange(table.n_rows) if is_whole else np.flatnonzero(counts), []
        for own, values in zip(record.estimates, per_row, strict=True):
            sums = binned(values[:, entries], rows, table.n_rows)[:, kept]
            means = sums / np.where(counts, counts, np.nan)[kept]
            estimates.append(replace(own, per_row=means + record.neutral))
        index = None if table.index is None else table.index[kept]
        return replace(record, estimates=tuple(estimates), index=index)

    def diagnose(self, state: RunState, choice: Choice | None) -> None:
        """Look for findings in a run that has stopped, if every feature has a value."""
        if self._diagnosed[0] is state or not state.counts[: len(self._inputs.features)].all():
            return
        record = self.record(state, "done", choice)
        estimates = [
            replace(own, findings=diagnose(record.only(own.metric), self._plan, at))
            for at, own in enumerate(record.estimates)
        ]
        self._diagnosed = state, replace(record, estimates=tuple(estimates))

    def _per_row(self, accumulator: Accumulator, tallies: Sequence[Tally]) -> Floats:
        inputs = self._inputs
        draws = Draws.unshuffled(inputs.table.n_rows)
        responses = inputs.scoring.read(
            {key: values[None] for key, values in inputs.scoring.predictions.items()}
        )
        scale = accumulator.scale(accumulator.metric.losses(responses, draws), draws)
        size = scale.whole / accumulator.metric.total(np.ones((1, draws.n_rows)), draws)
        values = np.full((len(tallies), draws.n_rows), np.nan)
        for row, tally in zip(values, tallies, strict=True):
            if len(tally.values):
                row[:] = tally.per_row / (len(tally.values) * size)
        return values


def _weights(outputs: Outputs, plan: Plan, given: Any, blank: Record) -> Weights:
    if plan.description.pairs:
        return Weights()
    if given is not None:
        return user_weights.gathered(given, blank)
    model, table = outputs.model.estimator, outputs.table
    return aligned_weights(model, table.names, table.width, plan.inputs.features, *outputs.chosen)


def _name_of(labels: Any) -> str:
    name = labels if isinstance(labels, str) else getattr(labels, "name", None)
    return "" if name is None else str(name)


def blank_record(rows: Rows, features: Sequence[Feature]) -> Record:
    """Before anything is measured."""
    options, header, table = rows.options, rows.header, rows.table
    path = options.target if isinstance(options.target, tuple) else [options.target]
    return Record(
        names=tuple(feature.name for feature in features),
        members=tuple(tuple(header.labels[at] for at in each.columns) for each in features),
        estimates=(),
        status="running",
        engine="not chosen yet",
        n_rows=table.n_rows,
        kind=options.kind,
        by=_name_of(options.by),
        provenance=rows.provenance,
        confidence=options.confidence,
        target=", ".join(str(each) for each in path if each is not None),
    )
