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
from permview._base.types import Floats, Interval, Status
from permview._base.warnings import summary
from permview._core import user_weights
from permview._core.detail import Detail
from permview._core.engine import Engine
from permview._core.report import blank_record
from permview._core.schedule import Progress
from permview._core.state import State
from permview._core.steps import Steps
from permview._inputs.folds import Folds
from permview._methods import check_method
from permview._results.findings import diagnose
from permview._results.folds import mean_weights
from permview._results.record import Estimates, Record
from permview._stats.accumulators import shuffle_noise
from permview._stats.contributions import Spread, interval, pooled
from permview._stats.intervals import past_own_donors, t_interval

WIDEN = 1.15, math.sqrt(2)
"""For the interval's lower and upper half, set by simulation. One fold's noise trains the other
folds' models, which up to doubles a weak feature's variance, and skews its importance down."""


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
                own_share=_own_share(engines),
                sample_weight=None if folds.truth.weights is None else folds.truth.weights[rows],
                constant_score=float(np.mean(constants)) if constants else None,
                no_verdict=self._obstacle(self._engines, at),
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
        of_folds = {each.kind: each for record in records[::-1] for each in record.findings}
        of_folds.pop("warning", None)
        tested = np.concatenate([test for _, test in folds.splits[: len(records)]])
        clustered = folds.clusters is not None and records[0].n_clusters
        return replace(
            records[0],
            estimates=tuple(
                self._estimates(engines, states, [each.estimates[at] for each in records], at)
                for at in range(len(records[0].estimates))
            ),
            status=status,
            n_rows=len(np.unique(tested)),
            n_clusters=len(np.unique(folds.clusters[tested])) if clustered else 0,  # type: ignore[index]
            weights=mean_weights([each.weights for each in records]),
            findings=(*folds.findings, *of_folds.values(), *summary(self.warnings)),
            folds=tuple(records),
            index=folds.table.index if folds.options.per_row else None,
        )

    def _estimates(
        self, engines: list[Engine], states: list[State], folds: list[Estimates], at: int
    ) -> Estimates:
        """The folds' repeats side by side, with an interval from all their rows at once."""
        accumulator, confidence = engines[0].plan.accumulators[at], self.options.confidence
        obstacle, neutral = self._obstacle(engines, at), float(self.options.kind == "ratio")
        over_rows = accumulator.metric.is_score and not obstacle
        changed = np.any([each.changed for each in folds], axis=0)
        numbers = np.full((len(changed), 5), np.nan)
        for key in np.flatnonzero(changed):
            pairs = zip(engines, (state.tallies[key][at] for state in states), strict=True)
            tallies = [
                (each.plan.accumulators[at], tally) for each, tally in pairs if len(tally.values)
            ]
            values = np.concatenate([tally.values for _, tally in tallies])
            parts = [own.contributions(tally.sums) for own, tally in tallies]
            shares = np.array([len(tally.values) for _, tally in tallies]) / len(values)
            if over_rows:
                all_rows = pooled(
                    [each for each in parts if each], shares, self._overlap if parts[1:] else 1
                )
                numbers[key] = (
                    *interval(values.mean(), all_rows, confidence, WIDEN),
                    *all_rows.spread[:2],
                )
            elif len(values) > 1:
                se, df, _ = np.array(Spread(shuffle_noise(values), len(values) - 1))
                numbers[key] = *t_interval(values.mean(), se, df, confidence), se, df
        low, high, p_value, se, df = numbers.T
        importances = np.hstack([each.importances for each in folds])
        effect = replace(folds[0], importances=importances).mean - neutral
        low, high = past_own_donors(effect, low, high, _own_share(engines))
        unit: Interval = "rows" if accumulator.grouping.clusters is None else "clusters"
        return replace(
            folds[0],
            baseline=float(np.mean([each.baseline for each in folds])),
            interval=unit if over_rows else "shuffles",
            importances=importances,
            low=low + neutral,
            high=high + neutral,
            se=se,
            df=df,
            p_value=p_value * (np.nan if obstacle else 1),
            changed=changed,
            row_wise=over_rows and accumulator.row_wise,
            per_row=self._per_row(folds) if self.options.per_row else None,
            findings=(),
        )

    def _obstacle(self, engines: list[Engine], at: int) -> str:
        """Each fold's own mean uses up one of its rows or clusters."""
        accumulators = [each.plan.accumulators[at] for each in engines]
        n_units = sum(each.n_units - 1 for each in accumulators) + 1
        return next(filter(None, (each.obstacle(n_units) for each in accumulators)), "")

    def _per_row(self, folds: list[Estimates]) -> Floats:
        """A row's mean over the folds that tested it, or NaN if none did."""
        total = np.zeros((len(folds[0].changed), self._folds.table.n_rows))
        count = np.zeros(total.shape[1])
        for estimates, (_, test) in zip(folds, self._folds.splits, strict=False):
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


def _own_share(engines: list[Engine]) -> float:
    return float(np.mean([each.plan.own_share for each in engines]))


def _are_same(first: list[State], second: list[State]) -> bool:
    return list(map(id, first)) == list(map(id, second))
