"""Sets features to each value of their grids, predicts, and averages over the rows."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import sklearn

from permview._adapters.data.extended import extended
from permview._adapters.data.features import Feature
from permview._base.cancel import Abandoned, checkpoint, stopping_when
from permview._base.draws import Draws
from permview._base.finding import Finding
from permview._base.types import Columns, Floats, Indices
from permview._base.warnings import Caught, catching, summary
from permview._effects.grid import Axis, Grids
from permview._effects.partners import partners
from permview._effects.source import Fitted, Reader, Source
from permview._run.workers import Workers
from permview._metrics.base import Losses
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.choose import choose
from permview._predict.loading import Watcher, watched_by
from permview._predict.threads import openmp_threads
from permview._effects.record import Curve, Curves
from permview._importance.findings.evidence import listed

_BAND = 0.1, 0.9
_BAND_ROWS = 2_000
"""The rows whose own curves are kept for the band. There are fewer with over ten outputs."""
_MOST_CELLS = 1 << 22
"""Predictions that are asked for at once."""


class Tracer:
    """Works out the curves of some features, once."""

    def __init__(
        self,
        source: Source,
        features: Sequence[Feature],
        size: int,
        n_rows: int | None = None,
        most_columns: int | None = None,
    ) -> None:
        """`size` is the most values in a grid. With `n_rows`, a sample of the rows is averaged.

        Of a group that gets a curve for each column, only the first `most_columns` do.
        """
        self._most_columns = most_columns
        self._source, self._features, self._size = source, features, size
        rng, models = np.random.default_rng(0), source.models
        share = min((n_rows or math.inf) / sum(len(each.rows) for each in models), 1)
        counted = [
            each.rows if share == 1 or source.weights is None else _weighed(each.rows, source)
            for each in models
        ]
        self._rows = [
            np.sort(rng.permutation(rows)[: max(round(share * len(each.rows)), 1)])
            for each, rows in zip(models, counted, strict=True)
        ]
        self._grids = Grids(source.table, source.labels, source.weights, size)
        self._axes: list[Axis] = []
        # Read here, in the caller's thread.
        self._threads = None if source.options.n_jobs or source.n_jobs > 1 else openmp_threads()
        self._engine, self._findings = "", list(models[0].doubts)

    def run(
        self,
        seconds: float | None = None,
        should_stop: Callable[[], bool] | None = None,
        on_progress: Callable[[float], object] = lambda _: None,
    ) -> Curves:
        """The curves that are finished when the work ends, runs out of time or is told to stop."""
        deadline, stop = time.perf_counter() + (seconds or math.inf), should_stop or (lambda: False)
        curves: list[Curve] = []
        caught: Caught = {}
        is_watched, is_done = bool(seconds or should_stop), False
        with (
            suppress(Abandoned),
            stopping_when(lambda: stop() or time.perf_counter() > deadline),
            watched_by(Watcher(_ignore) if is_watched else None),
            sklearn.config_context(**self._source.config),
            catching(caught),
            ExitStack() as stack,
        ):
            for curve in self._curves(stack, is_watched):
                curves.append(curve)
                on_progress(len(curves) / len(self._axes))
            self._source.check()
            is_done = True
        models = self._source.models
        return Curves(
            curves=tuple(curves),
            quantity=models[0].quantity,
            outputs=self._shown if curves else (),
            n_rows=len(np.unique(np.concatenate(self._rows))),
            n_folds=len(models) if len(models[0].rows) < self._source.table.n_rows else 0,
            status="done" if is_done else "partial",
            engine=self._engine,
            findings=(*_unrealistic(curves), *self._findings, *summary(caught)),
        )

    def _choose_axes(self) -> list[Baseline]:
        """Also gives each model's baseline, on a table that has a donor for every grid value."""
        by_feature = []
        for feature in self._features:
            checkpoint()
            by_feature.append(list(islice(self._grids.axes(feature), self._most_columns)))
        try:
            baselines = self._baselines(chain(*by_feature))
        except Exception:  # a model may refuse a value that it has not seen, as an encoder does
            by_feature = [[*chain(*map(self._accepted, own))] for own in by_feature]
            baselines = self._baselines(chain(*by_feature))
        found = {axis.feature.columns: axis for axis in chain(*by_feature) if len(axis.donors)}
        self._axes = list(found.values())
        pairs = zip(self._features, by_feature, strict=True)
        if lacking := [feature.name for feature, own in pairs if not own]:
            message = (
                f"There is no curve for {listed(lacking)}: no value is common, as with ids, free "
                "text or arrays. If whole numbers are amounts, pass them as floats."
            )
            self._findings.append(Finding("no_curve", tuple(lacking), message))
        return baselines

    def _baselines(self, axes: Iterable[Axis]) -> list[Baseline]:
        cells = {axis.feature.columns[0]: axis.cells for axis in axes if axis.cells}
        table = extended(self._source.table, cells) if cells else self._source.table
        return [each.baseline_of(table) for each in self._source.models]

    def _accepted(self, axis: Axis) -> Iterable[Axis]:
        """`axis`, or its common values alone if a model fails on its round ones."""
        try:
            self._baselines([axis])
        except Exception:
            return self._grids.axes(axis.feature, rounds=False)
        return [axis]

    @cached_property
    def _outputs(self) -> list[Any]:
        """Those of any model. A fold that never saw a class gives it a probability of 0."""
        own = sorted((each.reader.outputs for each in self._source.models), key=len, reverse=True)
        return list(dict.fromkeys(output for each in own for output in each))

    @property
    def _shown(self) -> tuple[Any, ...]:
        is_binary = len(self._outputs) == 2 and any(m.reader.is_binary for m in self._source.models)
        return tuple(self._outputs[is_binary:])

    def _curves(self, stack: ExitStack, is_watched: bool) -> Iterator[Curve]:
        baselines = self._choose_axes()
        source, todo = self._source, self._axes
        if not todo:
            return
        tied = partners(source.table, source.labels, [axis.feature.columns for axis in todo])
        # Somebody who waits gets a slower evaluator, rather than the wait for a compiler.
        with watched_by(Watcher(_ignore, puts_off_compiling=True) if is_watched else None):
            parts = list(map(self._part, source.models, baselines, self._rows))
        for part in parts:
            if isinstance(part.averager, Workers):
                stack.callback(part.averager.close)
        cells = self._size * max(map(len, self._rows)) * len(self._outputs)
        step = max(_MOST_CELLS // cells, 1) if parts[0].one_pass else 1
        for start in range(0, len(todo), step):
            batch = todo[start : start + step]
            found = zip(*(self._predict(part, batch) for part in parts), strict=True)
            for axis, partner, of_models in zip(batch, tied[start:], found, strict=False):
                yield self._curve(axis, partner, of_models)

    def _part(self, fitted: Fitted, baseline: Baseline, rows: Indices) -> "_Part":
        source, reader = self._source, fitted.reader
        columns = [axis.feature.columns for axis in self._axes]
        n_values = np.mean([len(axis.donors) for axis in self._axes])
        workload = Workload(
            features=columns,
            n_repeats=math.ceil(n_values * len(rows) / source.table.n_rows),
            disjoint=sum(map(len, columns)) == len(set().union(*columns)),
            predict_seconds=fitted.row_seconds * source.table.n_rows,
            n_threads=source.n_jobs,
            announce=_ignore,
            ranked=False,
            default_threads=self._threads,
        )
        choice = choose(baseline, workload, source.options.engine, ())
        if not self._engine:
            self._engine, self._findings = choice.reason, [*self._findings, *choice.findings]
        averager: _Averager | Workers = _Averager(choice.evaluator, reader, *self._weigh(rows))
        if source.n_jobs > 1 and choice.evaluator.calls_model:
            averager = Workers(averager, source.backend, source.n_jobs, source.config)
        lines = [self._outputs.index(output) for output in reader.outputs]
        n_rows = baseline.table.n_rows
        # Evaluators are fastest on a whole table, so its added rows are predicted and then dropped.
        rows = np.arange(n_rows) if len(rows) == source.table.n_rows else rows
        return _Part(averager, rows, n_rows, lines, choice.evaluator.one_pass)

    def _weigh(self, rows: Indices) -> tuple[Floats, Indices]:
        """Each row's part in the mean over all models' rows, and the places of the band's rows."""
        weights, rng = self._source.weights, np.random.default_rng(0)
        everyone = np.concatenate(self._rows)
        n_band = min(_BAND_ROWS, max(10 * _BAND_ROWS // len(self._outputs), 100))
        if weights is None:
            shares = np.full(len(rows), 1 / len(everyone))
            return shares, rng.permutation(len(rows))[: math.ceil(n_band * shares.sum())]
        shares = weights[rows] / weights[everyone].sum()
        steps = np.arange(0.5, n_band * shares.sum()) / n_band  # a heavy row is taken many times
        return shares, np.searchsorted(np.cumsum(shares), steps).clip(max=len(rows) - 1)

    def _predict(self, part: "_Part", batch: list[Axis]) -> Iterator[tuple[Floats, Floats]]:
        """For each axis, this model's part of the mean, and its band rows' own curves."""
        n_rows, longest = part.n_rows, max(len(axis.donors) for axis in batch)
        step = max(_MOST_CELLS // (len(part.rows) * len(self._outputs)), 1)
        columns, pieces = [axis.feature.columns for axis in batch], []
        for start in range(0, longest, step):
            # Requests of one call have the same shape, so a short grid starts over.
            values = np.arange(start, min(start + step, longest))
            rows = None if len(part.rows) == n_rows else np.tile(part.rows, (len(values), 1))
            donors = [
                np.repeat(axis.donors.take(values, mode="wrap")[:, None], len(part.rows), axis=1)
                for axis in batch
            ]
            draws = [Draws(each, each, rows, n_rows) for each in donors]
            pieces.append([found for [found] in part.averager.losses(columns, draws)])
        for axis, own in zip(batch, zip(*pieces, strict=True), strict=True):
            sums = np.concatenate([each.whole for each in own])[: len(axis.donors)]
            curves = np.concatenate([each.rows for each in own])[: len(axis.donors)]
            yield self._aligned(sums, part.lines), self._aligned(curves, part.lines)

    def _aligned(self, values: Floats, lines: list[int]) -> Floats:
        aligned = np.zeros((*values.shape[:-1], len(self._outputs)))
        aligned[..., lines] = values
        return aligned[..., -len(self._shown) :]

    def _curve(self, axis: Axis, partner: str, found: Sequence[tuple[Floats, Floats]]) -> Curve:
        mean = np.sum([sums for sums, _ in found], axis=0)
        if not np.isfinite(mean).all():
            raise ValueError(
                f"The model predicts NaN or infinity when every row has the same "
                f"{axis.feature.name!r}. Leave it out with features=, or put the columns that "
                "depend on each other in one of groups=."
            )
        # Without their own levels, the rows' curves differ only where the feature interacts.
        own, shares = np.concatenate([curves for _, curves in found], axis=1), axis.grid.shares
        shares = shares if shares.any() else np.ones(len(shares))
        own += np.average(mean, 0, shares) - np.average(own, 0, shares)
        own.sort(axis=1)
        middles = (round(share * (own.shape[1] - 1)) for share in _BAND)
        # Each edge is the mean of three rows, so that it is not one row's own curve.
        low, high = (own[:, max(at - 1, 0) : at + 2].mean(axis=1) for at in middles)
        if self._source.models[0].quantity in ("probability", "share"):
            low, high = low.clip(0, 1), high.clip(0, 1)
        return Curve(axis.feature.name, axis.grid, mean, low, high, partner)


@dataclass(frozen=True)
class _Averager:
    """Stands in for a `ShuffleScorer`, so that workers can run it."""

    evaluator: Evaluator
    reader: Reader
    shares: Floats
    band: Indices

    def losses(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[list[Losses]]:
        requests = [
            Request(columns, draws.donors, draws.rows)
            for columns, draws in zip(column_sets, all_draws, strict=True)
        ]
        for values in map(self.reader, self.evaluator.predict(requests)):
            checkpoint()
            mean = np.einsum("r,vro->vo", self.shares, values[:, : len(self.shares)])
            yield [Losses(mean, values[:, self.band])]


class _Part(NamedTuple):
    """One model's share of the work."""

    averager: _Averager | Workers
    rows: Indices
    n_rows: int
    """Of its table, with those that were added."""
    lines: list[int]
    """Where its outputs are among those of all models."""
    one_pass: bool


def _weighed(rows: Indices, source: Source) -> Indices:
    assert source.weights is not None
    return rows[source.weights[rows] > 0] if source.weights[rows].any() else rows


def _unrealistic(curves: list[Curve]) -> list[Finding]:
    tied = [curve for curve in curves if curve.partner]
    if not tied:
        return []
    first, *others = sorted(tied, key=lambda curve: -curve.reach)
    message = (
        f'"{first.feature}" is closely tied to "{first.partner}". Its curve changes one and not '
        "the other, so it rests partly on rows that never occur."
    )
    if rest := [curve.feature for curve in others if curve.feature != first.partner]:
        message += f" The same goes for {listed(rest)}."
    return [Finding("unrealistic_rows", tuple(curve.feature for curve in tied), message)]


def _ignore(_note: str) -> None:
    """Nobody is told of a slow step."""
