"""Sets features to each value of their grids, predicts, and averages over the rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from permview._adapters.data.features import Feature
from permview._base.finding import Finding, listed, with_tip
from permview._base.types import Columns, Floats, Indices, Status
from permview._base.warnings import summary
from permview._effects import averages
from permview._effects.averages import Averages, Part
from permview._effects.grid import Axis
from permview._effects.layout import Layout, Plane, lay_out
from permview._effects.pairs import Pair
from permview._effects.partners import partners
from permview._effects.record import Curve, Curves, Surface
from permview._effects.source import Fitted, Source
from permview._predict.base import Baseline, Workload
from permview._predict.choose import Choice, choose
from permview._predict.jit.loading import Watcher, watched_by
from permview._predict.threads import openmp_threads
from permview._run.job import Job, Progress

_BAND = 0.1, 0.9


class EffectsJob(Job[Curves]):
    """The first slice chooses the grids and evaluators. Then come the curves, and the surfaces."""

    def __init__(
        self,
        source: Source,
        features: Sequence[Feature],
        size: int,
        max_seconds: float | None,
        n_rows: int | None = None,
        most_columns: int | None = None,
        pairs: Sequence[Pair] = (),
    ) -> None:
        """`size` is the most values in a grid. With `n_rows`, a sample of the rows is averaged.

        Of a group that gets a curve for each column, only the first `most_columns` do.
        """
        super().__init__(source.settings, max_seconds)
        self._source, self._features, self._pairs, self._size = source, features, pairs, size
        self._most_columns = most_columns
        self._is_watched = bool(source.settings.live or max_seconds)
        self._rows = _sample(source, n_rows)
        self._layout = Layout([], [], [], [])
        self._parts: list[Part] | None = None
        self._choices: list[Choice] = []
        self._partners: list[str] = []
        self._curves: tuple[Curve, ...] = ()
        self._surfaces: tuple[Surface, ...] = ()
        # Read here, in the caller's thread.
        self._threads = (
            None if source.options.n_jobs or source.settings.n_jobs > 1 else openmp_threads()
        )

    def step(self, announce: Callable[[str], None]) -> None:
        if self._parts is None:
            self._prepare()
            return
        axes, planes = self._layout.axes[len(self._curves) :], self._layout.planes
        with watched_by(Watcher(announce) if self._is_watched else None):
            curves = tuple(self._next_curves(axes)) if axes else ()
            surfaces = () if axes else (self._surface(planes[len(self._surfaces)]),)
        if len(curves) + len(surfaces) == self._n_left:
            self._source.check()
        self._curves, self._surfaces = self._curves + curves, self._surfaces + surfaces

    @property
    def finished(self) -> bool:
        return self._parts is not None and not self._n_left

    @property
    def progress(self) -> Progress:
        done = len(self._curves) + len(self._surfaces)
        return Progress(done / max(done + self._n_left, 1), None, self.note or "curves")

    def snapshot(self, status: Status) -> Curves:
        models, curves, choices = self._source.models, self._curves, self._choices
        findings = [*_unrealistic(curves), *models[0].doubts, *_no_curve(self._layout.lacking)]
        return Curves(
            curves=curves,
            surfaces=self._surfaces,
            quantity=models[0].quantity,
            outputs=self._shown if curves or self._surfaces else (),
            n_rows=len(np.unique(np.concatenate(self._rows))),
            n_folds=len(models) if len(models[0].rows) < self._source.table.n_rows else 0,
            status=status,
            engine=choices[0].reason if choices else "",
            findings=(
                *findings,
                *(choices[0].findings if choices else ()),
                *summary(self.warnings),
            ),
            provenance=self._source.provenance,
        )

    def release(self) -> None:
        for part in self._parts or ():
            part.close()

    @property
    def _n_left(self) -> int:
        layout = self._layout
        return len(layout.axes) + len(layout.planes) - len(self._curves) - len(self._surfaces)

    @cached_property
    def _outputs(self) -> list[Any]:
        """Those of any model. A fold that never saw a class gives it a probability of 0."""
        own = sorted((each.reader.outputs for each in self._source.models), key=len, reverse=True)
        return list(dict.fromkeys(output for each in own for output in each))

    @property
    def _shown(self) -> tuple[Any, ...]:
        is_binary = len(self._outputs) == 2 and any(m.reader.is_binary for m in self._source.models)
        return tuple(self._outputs[is_binary:])

    def _prepare(self) -> None:
        source = self._source
        self._layout = lay_out(source, self._features, self._pairs, self._size, self._most_columns)
        if not self._n_left:
            self._parts = []
            return
        columns = [axis.feature.columns for axis in self._layout.axes]
        self._partners = partners(source.table, source.labels, columns)
        # Somebody who waits gets a slower evaluator, rather than the wait for a compiler.
        with watched_by(Watcher(_ignore, puts_off_compiling=True) if self._is_watched else None):
            choices = list(map(self._choose, source.models, self._layout.baselines, self._rows))
        self._choices, everyone = choices, np.concatenate(self._rows)
        self._parts = [
            Part(source, choice.evaluator, fitted.reader, rows, everyone, self._outputs)
            for choice, fitted, rows in zip(choices, source.models, self._rows, strict=True)
        ]

    def _choose(self, fitted: Fitted, baseline: Baseline, rows: Indices) -> Choice:
        source, axes, planes = self._source, self._layout.axes, self._layout.planes
        columns = [axis.feature.columns for axis in axes] + [plane.columns for plane in planes]
        n_values = np.mean([len(axis.donors) for axis in axes] + [len(p.donors) for p in planes])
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
        return choose(baseline, workload, source.options.engine, ())

    def _averages(
        self, columns: Sequence[Columns], donors: Sequence[Indices]
    ) -> Iterator[Averages]:
        """Over all models' rows, in the outputs that are shown."""
        shown = slice(-len(self._shown), None)
        for found in zip(
            *(part.averages(columns, donors) for part in self._parts or ()), strict=True
        ):
            mean = np.sum([each.mean for each in found], axis=0)
            own = np.concatenate([each.band_rows for each in found], axis=1)
            yield Averages(mean[..., shown], own[..., shown])

    def _next_curves(self, axes: list[Axis]) -> Iterator[Curve]:
        cells = self._size * max(map(len, self._rows)) * len(self._outputs)
        one_pass = self._choices[0].evaluator.one_pass
        batch = axes[: max(averages.MOST_CELLS // cells, 1) if one_pass else 1]
        found = self._averages([axis.feature.columns for axis in batch], [a.donors for a in batch])
        return map(self._curve, batch, self._partners[len(self._curves) :], found)

    def _curve(self, axis: Axis, partner: str, found: Averages) -> Curve:
        mean, own = found
        _check_finite(mean, repr(axis.feature.name), "features")
        # Without their own levels, the rows' curves differ only where the feature interacts.
        shares = axis.grid.shares if axis.grid.shares.any() else np.ones(len(mean))
        own = np.sort(own + (np.average(mean, 0, shares) - np.average(own, 0, shares)), axis=1)
        middles = (round(share * (own.shape[1] - 1)) for share in _BAND)
        # Each edge is the mean of three rows, so that it is not one row's own curve.
        low, high = (own[:, max(at - 1, 0) : at + 2].mean(axis=1) for at in middles)
        if self._source.models[0].quantity in ("probability", "share"):
            low, high = low.clip(0, 1), high.clip(0, 1)
        return Curve(axis.feature.name, axis.grid, mean, low, high, partner)

    def _surface(self, plane: Plane) -> Surface:
        first, second = plane.first, plane.second
        [(mean, _)] = self._averages([plane.columns], [plane.donors])
        names = first.feature.name, second.feature.name
        _check_finite(mean, f"{names[0]!r} and {names[1]!r}", "pairs")
        mean = mean.reshape(len(first.donors), len(second.donors), -1)
        return Surface(plane.pair.key or names, names, (first.grid, second.grid), mean)


def _sample(source: Source, n_rows: int | None) -> list[Indices]:
    """The rows that each model predicts. A sample leaves out those of no weight."""
    rng, weights, sampled = np.random.default_rng(0), source.weights, []
    share = min((n_rows or math.inf) / sum(len(each.rows) for each in source.models), 1)
    for fitted in source.models:
        rows = fitted.rows
        if share < 1 and weights is not None and weights[rows].any():
            rows = rows[weights[rows] > 0]
        sampled.append(np.sort(rng.permutation(rows)[: max(round(share * len(fitted.rows)), 1)]))
    return sampled


def _check_finite(mean: Floats, names: str, option: str) -> None:
    if not np.isfinite(mean).all():
        raise ValueError(
            f"The model predicts NaN or infinity when every row has the same {names}. Leave it "
            f"out of {option}=, or put the columns that depend on each other in one of groups=."
        )


def _no_curve(names: list[str]) -> list[Finding]:
    if not names:
        return []
    message = with_tip(
        f"There is no curve for {listed(names)}: no value is common, as with ids, free text or "
        "arrays.",
        "If whole numbers are amounts, pass them as floats.",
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
