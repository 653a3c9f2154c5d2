"""Sets features to each value of their grids, predicts, and averages over the rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.data.extended import extended
from permview._adapters.data.features import Feature
from permview._base.cancel import checkpoint
from permview._base.draws import Draws
from permview._base.finding import Finding, listed
from permview._base.types import Columns, Floats, Indices, Status
from permview._base.warnings import summary
from permview._effects.grid import Axis, Grids
from permview._effects.partners import partners
from permview._effects.record import Curve, Curves
from permview._effects.source import Fitted, Reader, Source
from permview._predict.base import Baseline, Evaluator, Request, Workload
from permview._predict.choose import Choice, choose
from permview._predict.jit.loading import Watcher, watched_by
from permview._predict.threads import openmp_threads
from permview._run.job import Job, Progress
from permview._run.shuffles import SharedOut, Work

_BAND = 0.1, 0.9
_BAND_ROWS = 2_000
"""The rows whose own curves are kept for the band. There are fewer with over ten outputs."""
_MOST_CELLS = 1 << 22
"""Predictions that are asked for at once."""


class EffectsJob(Job[Curves]):
    """The first slice chooses the grids and evaluators. Each later one gives some curves."""

    def __init__(
        self,
        source: Source,
        features: Sequence[Feature],
        size: int,
        max_seconds: float | None,
        n_rows: int | None = None,
        most_columns: int | None = None,
    ) -> None:
        """`size` is the most values in a grid. With `n_rows`, a sample of the rows is averaged.

        Of a group that gets a curve for each column, only the first `most_columns` do.
        """
        super().__init__(source.settings, max_seconds)
        self._most_columns, self._is_watched = (
            most_columns,
            bool(source.settings.live or max_seconds),
        )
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
        self._parts: list[_Part] | None = None
        self._partners: list[str] = []
        self._curves: tuple[Curve, ...] = ()
        # Read here, in the caller's thread.
        self._threads = (
            None if source.options.n_jobs or source.settings.n_jobs > 1 else openmp_threads()
        )
        self._choice: Choice | None = None
        self._lacking: list[str] = []

    def step(self, announce: Callable[[str], None]) -> None:
        if (parts := self._parts) is None:
            self._prepare()
            return
        cells, done = self._size * max(map(len, self._rows)) * len(self._outputs), len(self._curves)
        batch = self._axes[done : done + (max(_MOST_CELLS // cells, 1) if parts[0].one_pass else 1)]
        with watched_by(Watcher(announce) if self._is_watched else None):
            found = zip(*(self._predict(part, batch) for part in parts), strict=True)
            new = tuple(map(self._curve, batch, self._partners[done:], found))
        if done + len(new) == len(self._axes):
            self._source.check()
        self._curves += new

    @property
    def finished(self) -> bool:
        return self._parts is not None and len(self._curves) == len(self._axes)

    @property
    def progress(self) -> Progress:
        return Progress(len(self._curves) / max(len(self._axes), 1), None, self.note or "curves")

    def snapshot(self, status: Status) -> Curves:
        models, curves, choice = self._source.models, self._curves, self._choice
        findings = [*_unrealistic(curves), *models[0].doubts, *_no_curve(self._lacking)]
        return Curves(
            curves=curves,
            quantity=models[0].quantity,
            outputs=self._shown if curves else (),
            n_rows=len(np.unique(np.concatenate(self._rows))),
            n_folds=len(models) if len(models[0].rows) < self._source.table.n_rows else 0,
            status=status,
            engine=choice.reason if choice else "",
            findings=(*findings, *(choice.findings if choice else ()), *summary(self.warnings)),
        )

    def release(self) -> None:
        for part in self._parts or ():
            if isinstance(part.average, SharedOut):
                part.average.close()

    def _prepare(self) -> None:
        source, baselines = self._source, self._choose_axes()
        if not self._axes:
            self._parts = []
            return
        columns = [axis.feature.columns for axis in self._axes]
        self._partners = partners(source.table, source.labels, columns)
        # Somebody who waits gets a slower evaluator, rather than the wait for a compiler.
        with watched_by(Watcher(_ignore, puts_off_compiling=True) if self._is_watched else None):
            self._parts = list(map(self._part, source.models, baselines, self._rows))

    def _choose_axes(self) -> list[Baseline]:
        """Also gives each model's baseline, on a table that has a donor for every grid value."""
        by_feature = []
        for feature in self._features:
            checkpoint()
            by_feature.append(list(islice(self._grids.axes(feature), self._most_columns)))
        try:
            baselines = self._baselines(chain(*by_feature))
        except Exception:  # a model may refuse a value that it has not seen, as an encoder does
            self._source.models[0].try_model()
            by_feature = [[*chain(*map(self._accepted, own))] for own in by_feature]
            baselines = self._baselines(chain(*by_feature))
        found = {axis.feature.columns: axis for axis in chain(*by_feature) if len(axis.donors)}
        self._axes = list(found.values())
        pairs = zip(self._features, by_feature, strict=True)
        self._lacking = [feature.name for feature, own in pairs if not own]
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

    def _part(self, fitted: Fitted, baseline: Baseline, rows: Indices) -> "_Part":
        source, reader = self._source, fitted.reader
        columns = [axis.feature.columns for axis in self._axes]
        n_values = np.mean([len(axis.donors) for axis in self._axes])
        workload = Workload(
            features=columns,
            n_repeats=math.ceil(n_values * len(rows) / source.table.n_rows),
            disjoint=sum(map(len, columns)) == len(set().union(*columns)),
            predict_seconds=fitted.row_seconds * source.table.n_rows,
            n_threads=source.settings.n_jobs,
            announce=_ignore,
            ranked=False,
            default_threads=self._threads,
        )
        choice = choose(baseline, workload, source.options.engine, ())
        self._choice = self._choice or choice
        average: Work[_Averages] = _Averager(choice.evaluator, reader, *self._weigh(rows))
        if source.settings.n_jobs > 1 and choice.evaluator.calls_model:
            average = SharedOut(average, _joined, source.settings)
        lines = [self._outputs.index(output) for output in reader.outputs]
        n_rows = baseline.table.n_rows
        # Evaluators are fastest on a whole table, so its added rows are predicted and then dropped.
        rows = np.arange(n_rows) if len(rows) == source.table.n_rows else rows
        return _Part(average, rows, n_rows, lines, choice.evaluator.one_pass)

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
            pieces.append(list(part.average(columns, draws)))
        for axis, own in zip(batch, zip(*pieces, strict=True), strict=True):
            means, curves = (each[: len(axis.donors)] for each in _joined(own))
            yield self._aligned(means, part.lines), self._aligned(curves, part.lines)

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


class _Averages(NamedTuple):
    """Axis 0 runs over a grid's values, and the last axis over the outputs."""

    mean: Floats
    band_rows: Floats


def _joined(parts: Sequence[_Averages]) -> _Averages:
    return _Averages(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class _Averager:
    """Predicts with each grid value given to all rows. Workers get a copy."""

    evaluator: Evaluator
    reader: Reader
    shares: Floats
    band: Indices

    def __call__(
        self, column_sets: Sequence[Columns], all_draws: Sequence[Draws]
    ) -> Iterator[_Averages]:
        requests = [
            Request(columns, draws.donors, draws.rows)
            for columns, draws in zip(column_sets, all_draws, strict=True)
        ]
        for values in map(self.reader, self.evaluator.predict(requests)):
            checkpoint()
            mean = np.einsum("r,vro->vo", self.shares, values[:, : len(self.shares)])
            yield _Averages(mean, values[:, self.band])


class _Part(NamedTuple):
    """One model's share of the work."""

    average: Work[_Averages]
    rows: Indices
    n_rows: int
    """Of its table, with those that were added."""
    lines: list[int]
    """Where its outputs are among those of all models."""
    one_pass: bool


def _weighed(rows: Indices, source: Source) -> Indices:
    assert source.weights is not None
    return rows[source.weights[rows] > 0] if source.weights[rows].any() else rows


def _no_curve(names: list[str]) -> list[Finding]:
    if not names:
        return []
    message = (
        f"There is no curve for {listed(names)}: no value is common, as with ids, free text or "
        "arrays. If whole numbers are amounts, pass them as floats."
    )
    return [Finding("no_curve", tuple(names), message)]


def _unrealistic(curves: Sequence[Curve]) -> list[Finding]:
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
