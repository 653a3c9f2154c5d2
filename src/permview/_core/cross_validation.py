"""``cv=``: one engine for each fold, and the mean of their importances."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from permview._adapters.data import as_table
from permview._adapters.data.features import is_mask
from permview._base.types import Floats, Indices, Status
from permview._base.warnings import summary
from permview._core import user_weights
from permview._core.curves import Source
from permview._core.detail import Detail
from permview._core.engine import Engine
from permview._core.estimates import Tallied, no_verdict, of_folds
from permview._core.report import blank_record
from permview._core.schedule import Progress
from permview._core.state import State
from permview._core.steps import Steps
from permview._inputs.folds import Folds
from permview._methods import check_method
from permview._results.findings import diagnose
from permview._results.folds import mean_weights
from permview._results.record import Estimates, Record
from permview._stats.contributions import pooled
from permview._stats.scores import fingerprint


class CrossValidation(Steps):
    """Fits a fold's model and measures it, then goes on to the next fold."""

    def __init__(self, folds: Folds, weights: Any = None, models: Sequence[Any] = ()) -> None:
        check_method(folds.options.method)
        self._folds, self._models = folds, list(models)
        self._weights = (
            None if weights is None else user_weights.by_name(weights, folds.header, folds.features)
        )
        self.options, self.width, self.config = folds.options, folds.table.width, folds.config
        self.seconds_left, self.warnings = folds.options.max_seconds or math.inf, {}
        self._engines: list[Engine] = []
        self._extra = 0
        self._fit_seconds = 0.0
        self._diagnosed: tuple[list[State], Record] | None = None
        times_tested = np.bincount(np.concatenate([test for _, test in folds.splits]))
        self._overlap = float(times_tested @ times_tested / times_tested.sum())

    def step(self, announce: Callable[[str], None]) -> None:
        for engine in self._engines:
            engine.extra = self._extra
        unfinished = (each for each in self._engines if not each.finished)
        engine = next(unfinished, None) or self._start_fold(len(self._engines), announce)
        engine.seconds_left = self.seconds_left
        engine.step(announce)
        if engine.finished:
            engine.release()

    def _start_fold(self, number: int, announce: Callable[[str], None]) -> Engine:
        name = f"fold {number + 1} of {len(self._folds.splits)}"
        try:
            if number == len(self._models):
                announce(f"fitting {name}")
                started = time.perf_counter()
                self._models.append(self._folds.fit(number))
                self._fit_seconds, self.note = time.perf_counter() - started, ""
            engine = Engine(self._folds.inputs(number, self._models[number]), self._weights)
        except Exception as error:
            error.add_note(f"This happened in {name}.")
            for option in ("clusters", "by"):
                label = getattr(self.options, option)
                if isinstance(label, str) and label in self._folds.header.labels:
                    error.add_note(
                        f"The model gets the column {label!r} as a feature. If it should not, "
                        f"drop it from X and pass its values as {option}."
                    )
            raise
        engine.extra = self._extra
        self.warnings.update(engine.warnings)
        self._engines.append(engine)
        return engine

    @property
    def finished(self) -> bool:
        engines = self._engines
        is_done = all(each.finished and each.extra == self._extra for each in engines)
        return is_done and len(engines) == len(self._folds.splits)

    @property
    def progress(self) -> Progress:
        engines, k = list(self._engines), len(self._folds.splits)
        parts = [each.progress for each in engines]
        fraction = sum(each.fraction for each in parts) / k
        at = next(
            (at for at, each in enumerate(parts) if each.fraction < 1), min(len(parts), k - 1)
        )
        seconds = None
        if engines and parts[0].seconds_left is not None:
            seconds = (1 - fraction) * k * engines[0].expected_seconds
            seconds += (k - len(self._models)) * self._fit_seconds
        return Progress(fraction, 0, seconds, self.note or f"fold {at + 1} of {k}")

    def record(self, status: Status) -> Record:
        engines = list(self._engines)
        states = [each.shown for each in engines]
        if self._diagnosed and _are_same(self._diagnosed[0], states):
            return replace(self._diagnosed[1], status=status)
        return self._pooled(engines, states, status)

    def diagnose(self) -> None:
        engines = [each for each in self._engines if each.shown.counts.all()]
        if not engines:
            return
        for engine in engines:
            engine.diagnose()
        states, folds = [each.shown for each in self._engines], self._folds
        record, estimates = self._pooled(self._engines, states, "done"), []
        tested = np.concatenate([test for _, test in folds.splits[: len(engines)]])
        rows, first = np.unique(tested, return_index=True)
        table = (
            folds.table
            if len(rows) == folds.table.n_rows
            else as_table(folds.table.take(rows), by_cell=is_mask(self.options.groups))
        )
        for at, own in enumerate(record.estimates):
            parts = [each.report.evidence(at) for each in engines]
            constants = [each.constant_score for each in parts if each.constant_score is not None]
            labels = [each.y for each in parts if each.y is not None]
            evidence = replace(
                parts[0],
                table=table,
                y=np.concatenate(labels)[first] if labels else None,
                own_share=float(np.mean([each.plan.own_share for each in engines])),
                sample_weight=None if folds.truth.weights is None else folds.truth.weights[rows],
                constant_score=float(np.mean(constants)) if constants else None,
                no_verdict=no_verdict(
                    [each.report.tallied(each.shown)[None][at] for each in engines]
                ),
            )
            estimates.append(replace(own, findings=diagnose(record.only(own.metric), evidence)))
        self._diagnosed = states, replace(record, estimates=tuple(estimates))

    def _pooled(self, engines: list[Engine], states: list[State], status: Status) -> Record:
        folds = self._folds
        records = [
            engine.report.record(state, status if state.left.any() else "done")
            for engine, state in zip(engines, states, strict=True)
        ]
        if not records:
            blank = blank_record(folds.options, folds.header, folds.features, folds.table)
            estimates = tuple(
                Estimates.pending(name, len(blank.names)) for name in folds.metric_names
            )
            return replace(blank, estimates=estimates, status=status)
        # The first of each kind: the folds' models are alike.
        by_kind = {each.kind: each for record in records[::-1] for each in record.findings}
        by_kind.pop("warning", None)
        tests = [test for _, test in folds.splits[: len(records)]]
        tallied = [each.report.tallied(state) for each, state in zip(engines, states, strict=True)]
        segments = []
        for code, label in enumerate(folds.segments.labels) if folds.segments else ():
            inside = folds.segments.codes == code  # type: ignore[union-attr]
            own = [
                (dict(record.segments)[label], each[label], test[inside[test]])
                for record, each, test in zip(records, tallied, tests, strict=True)
                if label in each
            ]
            if own:
                segments.append((label, self._mean(*zip(*own, strict=True), status)))  # type: ignore[call-arg]
        return replace(
            self._mean(records, [each[None] for each in tallied], tests, status),
            findings=(*folds.findings, *by_kind.values(), *summary(self.warnings)),
            segments=tuple(segments),
        )

    def _mean(
        self,
        records: Sequence[Record],
        tallied: Sequence[list[Tallied]],
        tests: Sequence[Indices],
        status: Status,
    ) -> Record:
        """Of some folds' records, for all rows or for one segment."""
        folds, rows = self._folds, np.unique(np.concatenate(tests))
        is_whole = tallied[0][0].accumulator.metric.rows is None
        kept = np.arange(folds.table.n_rows) if is_whole else rows
        estimates = []
        for at, of_metric in enumerate(zip(*tallied, strict=True)):
            own = [each.estimates[at] for each in records]
            parts = [each.score_parts for each in own if each.score_parts]
            weights = np.full(len(parts), 1 / len(own))
            estimates.append(
                replace(
                    of_folds(of_metric, self.options, self._overlap),
                    per_row=self._per_row(own, tests)[:, kept] if self.options.per_row else None,
                    score_parts=pooled(parts, weights, self._overlap)
                    if len(parts) == len(own)
                    else None,
                    fingerprint=fingerprint(*tests) + "".join(each.fingerprint[:8] for each in own),
                )
            )
        index, clusters = folds.table.index, folds.clusters
        return replace(
            records[0],
            estimates=tuple(estimates),
            status=status,
            n_rows=len(rows),
            n_clusters=len(np.unique(clusters[rows]))
            if clusters is not None and records[0].n_clusters
            else 0,
            weights=mean_weights([each.weights for each in records]),
            folds=tuple(records),
            index=index[kept] if index is not None and self.options.per_row else None,
        )

    def _per_row(self, folds: list[Estimates], tests: Sequence[Indices]) -> Floats:
        """A row's mean over the folds that tested it, or NaN if none did."""
        total = np.zeros((len(folds[0].changed), self._folds.table.n_rows))
        count = np.zeros(total.shape[1])
        for estimates, test in zip(folds, tests, strict=True):
            total[:, test] += np.asarray(estimates.per_row)
            count[test] += 1
        return total / np.where(count, count, np.nan)

    def release(self) -> None:
        for engine in self._engines:
            engine.release()

    def more(self, n_repeats: int) -> None:
        if not self._engines:
            raise ValueError("No fold is fitted yet. Wait for the first bars, then ask for more.")
        self._engines[0].check_more(n_repeats, self._extra)
        self._extra += n_repeats

    @property
    def exact_seconds(self) -> float:
        fitted = len(self._models) == len(self._folds.splits) and self._engines
        return len(self._models) * self._engines[0].exact_seconds if fitted else math.inf

    @property
    def advice(self) -> str:
        return self._engines[0].advice if self._engines else ""

    def variant(self, **options: Any) -> "CrossValidation":
        folds = copy.copy(self._folds)
        folds.choose_features(replace(folds.options, **options))
        return CrossValidation(folds, self._weights, self._models)

    def curve_source(self) -> Source | None:
        runs, folds = [each.inputs for each in self._engines], self._folds
        tests = [test for _, test in folds.splits]
        return Source.of_run(runs, folds.table, folds.truth.weights, tests) if runs else None

    def detail(self, feature: str, metric: str) -> Detail:
        """In the first fold."""
        if not self._engines:
            return Detail({}, "", [], 0, 0)
        detail, test = self._engines[0].detail(feature, metric), self._folds.splits[0][1]
        label = self._folds.table.row_label
        rows = [
            each._replace(row=int(test[each.row]), label=str(label(test[each.row])))
            for each in detail.rows
        ]
        return detail._replace(rows=rows)


def _are_same(first: list[State], second: list[State]) -> bool:
    return list(map(id, first)) == list(map(id, second))
