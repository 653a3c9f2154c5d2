"""Sets features to each value of their grids, predicts, and averages over the rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from permview._adapters.data.features import Feature
from permview._base.finding import Finding, listed, one_of_each_kind, with_tip
from permview._base.types import Columns, Floats, Indices, Status
from permview._base.warnings import summary
from permview._effects import averages
from permview._effects.averages import Averages, Part
from permview._effects.curve import summarised
from permview._effects.grid import Axis, plain
from permview._effects.layout import Layout, Plane, lay_out
from permview._effects.pairs import Pair
from permview._effects.record import Curve, Curves, Grid, Segment, Surface
from permview._effects.source import Fitted, Source
from permview._effects.ties import Tie, find_ties
from permview._effects.together import Mover
from permview._predict.base import Baseline, Workload
from permview._predict.choose import Choice, choose
from permview._predict.jit.loading import Watcher, watched_by
from permview._predict.threads import openmp_threads
from permview._run.job import Job, Progress


class _Group(NamedTuple):
    """The rows that a mean is over: all of them, or a segment's."""

    parts: list[Part]
    n_rows: int
    label: Any = None
    rows: Indices | None = None
    """A segment's, before any sample is drawn."""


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
        self._n_sampled, self._rows = (
            n_rows,
            _sample(source, [m.rows for m in source.models], n_rows),
        )
        self._layout = Layout([], [], [], [])
        self._groups: list[_Group] | None = None
        self._choices: list[Choice] = []
        self._ties: list[Tie] = []
        """For each axis, and then for each plane."""
        self._leaks: tuple[Finding, ...] = ()
        self._curves: tuple[tuple[Curve, ...], ...] = ()
        """For each axis, a curve for each group."""
        self._surfaces: tuple[Surface, ...] = ()
        # Read here, in the caller's thread.
        self._threads = (
            None if source.options.n_jobs or source.settings.n_jobs > 1 else openmp_threads()
        )

    def step(self, announce: Callable[[str], None]) -> None:
        if self._groups is None:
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
        return self._groups is not None and not self._n_left

    @property
    def progress(self) -> Progress:
        done = len(self._curves) + len(self._surfaces)
        return Progress(done / max(done + self._n_left, 1), None, self.note or "curves")

    def snapshot(self, status: Status) -> Curves:
        source, models, choices = self._source, self._source.models, self._choices
        curves, *by_segment = list(zip(*self._curves, strict=True)) or [()]
        groups = zip((self._groups or [])[1:], by_segment, strict=False)
        findings = [
            *self._leaks,
            *source.findings,
            *_unrealistic(curves),
            *_unrealistic_pairs(self._surfaces),
            *models[0].doubts,
        ]
        findings += [*_no_curve(self._layout.lacking), *(choices[0].findings if choices else ())]
        return Curves(
            curves=curves,
            surfaces=self._surfaces,
            quantity=models[0].quantity,
            outputs=self._shown if curves or self._surfaces else (),
            n_rows=len(np.unique(np.concatenate(self._rows))),
            n_folds=len(models) if len(models[0].rows) < self._source.table.n_rows else 0,
            status=status,
            engine=choices[0].reason if choices else "",
            findings=one_of_each_kind([*findings, *summary(self.warnings)]),
            segments=tuple(Segment(group.label, group.n_rows, own) for group, own in groups),
            by=source.options.by if isinstance(source.options.by, str) else "",
            provenance=source.provenance,
        )

    def diagnose(self) -> None:
        reach = {
            axis.feature.columns[0]: own[0].reach
            for axis, own in zip(self._layout.axes, self._curves, strict=False)
            if own[0].reach > 1e-9 * np.abs(own[0].mean).max()
        }
        self._leaks = self._source.find_leak(sorted(reach, key=lambda at: -reach[at]))

    def release(self) -> None:
        for group in self._groups or ():
            for part in group.parts:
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
            self._groups = []
            return
        columns = [axis.feature.columns for axis in self._layout.axes]
        columns += [plane.columns for plane in self._layout.planes]
        self._ties = find_ties(source.table, source.labels, columns)
        # Somebody who waits gets a slower evaluator, rather than the wait for a compiler.
        with watched_by(Watcher(_ignore, puts_off_compiling=True) if self._is_watched else None):
            choices = list(map(self._choose, source.models, self._layout.baselines, self._rows))
        self._choices = choices
        self._groups = [self._group(self._rows), *self._segments()]

    def _group(self, by_model: list[Indices]) -> _Group:
        source, everyone = self._source, np.concatenate(by_model)
        parts = [
            Part(source, baseline, choice.evaluator, fitted.reader, rows, everyone, self._outputs)
            for baseline, choice, fitted, rows in zip(
                self._layout.baselines, self._choices, source.models, by_model, strict=True
            )
            if len(rows)
        ]
        return _Group(parts, len(np.unique(everyone)))

    def _segments(self) -> Iterator[_Group]:
        """Those that have a tested row of some weight."""
        source, segments = self._source, self._source.segments
        if segments is None:
            return
        for code, label in enumerate(segments.labels):
            tested = [each.rows[segments.codes[each.rows] == code] for each in source.models]
            rows = np.concatenate(tested)
            if len(rows) and (source.weights is None or source.weights[rows].any()):
                group = self._group(_sample(source, tested, self._n_sampled))
                yield group._replace(label=plain(label), rows=rows)

    def _choose(self, fitted: Fitted, baseline: Baseline, rows: Indices) -> Choice:
        source, axes, planes = self._source, self._layout.axes, self._layout.planes
        columns = [axis.feature.columns for axis in axes] + [plane.columns for plane in planes]
        columns += dict.fromkeys(
            tuple(sorted(axis.feature.columns + tie.columns))
            for axis, tie in zip(axes, self._ties, strict=False)
            if tie.is_donated
        )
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
        self, group: "_Group", columns: Sequence[Columns], donors: Sequence[Indices]
    ) -> Iterator[Averages]:
        """Over all models' rows, in the outputs that are shown."""
        for found in zip(*(part.averages(columns, donors) for part in group.parts), strict=True):
            mean = np.sum([each.mean for each in found], axis=0)
            own = np.concatenate([each.band_rows for each in found], axis=1)
            yield Averages(mean[..., -len(self._shown) :], own[..., -len(self._shown) :])

    def _next_curves(self, axes: list[Axis]) -> Iterator[tuple[Curve, ...]]:
        """For some of the axes, a curve for each group of rows."""
        cells = self._size * max(map(len, self._rows)) * len(self._outputs)
        one_pass = self._choices[0].evaluator.one_pass
        ties = self._ties[len(self._curves) :]
        # Tied columns take a pass of their own, which is too slow for many in one slice.
        n_quick = next((at + 1 for at, tie in enumerate(ties) if tie.columns), len(axes))
        batch = axes[: min(max(averages.MOST_CELLS // cells, 1), n_quick) if one_pass else 1]
        columns, donors = [axis.feature.columns for axis in batch], [axis.donors for axis in batch]
        groups, table = self._groups or [], self._layout.baselines[0].table
        found = zip(*(self._averages(group, columns, donors) for group in groups), strict=True)
        for axis, tie, own in zip(batch, ties, found, strict=False):
            mover = Mover(table, self._source.table.n_rows, axis, tie)
            yield tuple(map(partial(self._curve, axis, tie, mover), groups, own))

    def _curve(self, axis: Axis, tie: Tie, mover: Mover, group: "_Group", found: Averages) -> Curve:
        source, name = self._source, axis.feature.name
        _check_finite(found.mean, repr(name), "features")
        grid = axis.grid if group.rows is None else _within(axis, group.rows, source.weights)
        mover = mover if group.rows is None else mover.within(group.rows)
        moved = self._moved(group, mover) if tie.columns else None
        is_share = source.models[0].quantity in ("probability", "share")
        curve = summarised(name, grid, found, moved, group.n_rows, is_share)
        tied = tuple(source.labels[at] for at in tie.columns)
        if tied and not curve.together:
            return replace(curve, partner=tied[0])
        return replace(curve, tied=tied)

    def _moved(self, group: "_Group", mover: Mover) -> Floats | None:
        """None if the model refuses such rows. The other curve then stands, with a finding."""
        try:
            own = np.concatenate([part.moved(mover) for part in group.parts if part.has_band], 1)
        except Exception:
            return None
        return own[..., -len(self._shown) :] if np.isfinite(own).all() else None

    def _surface(self, plane: Plane) -> Surface:
        first, second = plane.first, plane.second
        [(mean, _)] = self._averages((self._groups or [])[0], [plane.columns], [plane.donors])
        names = first.feature.name, second.feature.name
        _check_finite(mean, f"{names[0]!r} and {names[1]!r}", "pairs")
        mean = mean.reshape(len(first.donors), len(second.donors), -1)
        tie = self._ties[len(self._curves) + len(self._surfaces)]
        tied = tuple(self._source.labels[at] for at in tie.columns)
        return Surface(plane.pair.key or names, names, (first.grid, second.grid), mean, tied)


def _sample(source: Source, tested: list[Indices], n_rows: int | None) -> list[Indices]:
    """The rows that each model predicts. A sample leaves out those of no weight."""
    rng, weights, sampled = np.random.default_rng(0), source.weights, []
    share = min((n_rows or math.inf) / sum(map(len, tested)), 1)
    for own in tested:
        rows = own
        if share < 1 and weights is not None and weights[rows].any():
            rows = rows[weights[rows] > 0]
        sampled.append(np.sort(rng.permutation(rows)[: max(round(share * len(own)), 1)]))
    return sampled


def _within(axis: Axis, rows: Indices, weights: Floats | None) -> Grid:
    """The axis's grid, with the shares of these rows."""
    own = np.ones(len(rows)) if weights is None else weights[rows]
    sums = np.bincount(axis.nearest[rows] + 1, own, len(axis.donors) + 1)
    return replace(axis.grid, shares=sums[1:] / own.sum(), histogram=np.empty(0))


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


def _unrealistic_pairs(surfaces: Sequence[Surface]) -> Iterator[Finding]:
    for surface in [each for each in surfaces if each.tied][:3]:
        message = (
            f"The surface of {listed(surface.features)} holds {listed(surface.tied)} fixed, "
            "although tied to them. It rests partly on rows that never occur, and may slope the "
            "wrong way."
        )
        yield Finding("unrealistic_rows", surface.features, message)


def _ignore(_note: str) -> None:
    """Nobody is told of a slow step."""
