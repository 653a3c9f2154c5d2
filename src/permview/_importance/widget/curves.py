"""The widget's curves. They are worked out in a thread, so that a click never blocks the kernel."""

import time
from collections.abc import Callable

import numpy as np

from permview._adapters.data.features import Feature
from permview._base.errors import error_text
from permview._effects import words
from permview._effects.job import EffectsJob
from permview._effects.marks import drawing, sparkline
from permview._effects.pairs import Pair
from permview._effects.record import Curve, Curves
from permview._effects.source import Source
from permview._effects.surface import surface_drawing
from permview._importance.chart.data import BarPicture
from permview._importance.record import Record
from permview._importance.widget.groups import columns_of
from permview._importance.widget.messages import CurveView, DetailReply
from permview._inputs import Inputs
from permview._inputs.features import Features
from permview._run.run import Run

_GRID, _SECONDS, _ROWS = 30, 3, (100, 2_000)
"""A curve takes as many rows, within these limits, as the model predicts in so many seconds."""
_SURFACE_CELLS = 256
_MOST_COLUMNS = 12
"""Of a group that gets a curve for each of its columns."""
_SPARK_GRID, _SPARK_ROWS, _SPARK_FEATURES = 12, 200, 40
_SPARK_SECONDS = 2
"""If the model itself would take longer over all sparklines, there are none."""
_BLOCKING_SECONDS = 10
"""The limit where there are no threads."""


class LiveCurves:
    """Keeps finished curves. It holds the model only while it works."""

    def __init__(self, threads: bool) -> None:
        self._threads = threads
        self._runs: dict[Feature, Run[Curves]] = {}
        self._sketching: Run[Curves] | None = None
        self._sparks: dict[str, tuple[str, dict[str, str]]] = {}

    def close(self) -> None:
        for run in filter(None, [*self._runs.values(), self._sketching]):
            run.close()

    def drop_all_but(self, names: list[str]) -> None:
        """Stop work on the curves that nobody waits for."""
        for feature, run in list(self._runs.items()):
            if feature.name not in names and run.status == "running":
                self._runs.pop(feature).close()

    def answer(self, inputs: Inputs, record: Record, name: str) -> DetailReply:
        """A feature's curves, a pair's surface, or word that the browser should ask again."""
        source = Source.of_run(inputs)
        feature = _feature(source, record, name)
        if feature not in self._runs:
            pairs = [_pair(inputs, record, name)] if record.method.pairs else []
            n_values = _SURFACE_CELLS if pairs else _GRID * len(feature.columns)
            row_seconds = source.models[0].row_seconds * n_values
            n_rows = int(np.clip(_SECONDS / max(row_seconds, 1e-9), *_ROWS))
            seconds = source.options.max_seconds or (None if self._threads else _BLOCKING_SECONDS)
            features = [] if pairs else [feature]
            job = EffectsJob(source, features, _GRID, seconds, n_rows, _MOST_COLUMNS, pairs)
            self._runs[feature] = Run(job)
            self._runs[feature].start(background=self._threads)
        run, deadline = self._runs[feature], time.monotonic() + 0.05
        while run.status == "running":  # a quick curve needs no second question
            if time.monotonic() > deadline:
                return {"pending": True}
            time.sleep(0.005)
        run.close()
        if run.error or not (
            run.snapshot.curves or run.snapshot.surfaces
        ):  # a later click tries again
            del self._runs[feature]
        return {"error": error_text(run.error)} if run.error else _reply(run.snapshot)

    def sketch(self, source: Source, record: Record, on_done: Callable[[], None]) -> None:
        """Start on the bars' sparklines, once, if they are cheap."""
        if self._sketching:
            return
        best = np.argsort(-record.first.mean, kind="stable")[:_SPARK_FEATURES].tolist()
        features = [
            _feature(source, record, record.names[at])
            for at in best
            if len(record.members[at]) == 1
        ]
        n_rows = len(features) * _SPARK_GRID * min(_SPARK_ROWS, source.table.n_rows)
        is_cheap = 0 < source.models[0].row_seconds * n_rows < _SPARK_SECONDS
        if not is_cheap or source.models[0].has_many_outputs:  # many lines have no one direction
            return
        job = EffectsJob(source, features, _SPARK_GRID, 3 * _SPARK_SECONDS, _SPARK_ROWS)
        run = self._sketching = Run(job)

        def changed() -> None:
            if run.status != "running":
                run.close()
            if run.status == "done":
                self._sparks = _sparks(run.snapshot)
                on_done()

        run.subscribe(changed)
        run.start(background=True)

    def add_sparklines(self, picture: BarPicture) -> None:
        """They are shapes without values, so a notebook may save them."""
        for row in picture["rows"]:
            if spark := self._sparks.get(row["name"]):
                row["spark"], row["tip"] = spark[0], row["tip"] | spark[1]
        if self._sparks:
            picture["params"]["sparks"] = True


def _feature(source: Source, record: Record, name: str) -> Feature:
    places = {label: column for column, label in enumerate(source.labels)}
    return Feature(name, tuple(places[label] for label in columns_of(record, name)))


def _pair(inputs: Inputs, record: Record, name: str) -> Pair:
    table = inputs.tested.source if inputs.tested else inputs.table
    sides = {each.name: each for each in Features.chosen(table, inputs.rows.header, inputs.options)}
    first, second = record.method.pairs[record.names.index(name)]
    return Pair(sides[first], sides[second])


def _reply(curves: Curves) -> DetailReply:
    notes = [each.message for each in curves.findings if each.kind != "unrealistic_rows"]
    if curves.status != "done":
        notes.append("There was not enough time for the curve. Try permview.effects.")
    if curves.surfaces:
        return {"surface": surface_drawing(curves, curves.surfaces[0]), "note": " ".join(notes)}
    return {"curves": [_view(curves, curve) for curve in curves.curves], "note": " ".join(notes)}


def _view(curves: Curves, curve: Curve) -> CurveView:
    drawn = drawing(curves, [curve], n_ticks=5, warns=False)
    warning = (
        f'Closely tied to "{curve.partner}". The curve changes one and not the other, so it rests '
        "partly on rows that never occur."
    )
    summary = words.summary(curves)
    return {
        "name": curve.feature,
        "title": summary[0].upper() + summary[1:],
        "description": words.description(curves, curve),
        "warning": warning if curve.partner else "",
        "drawing": drawn,
    }


def _sparks(curves: Curves) -> dict[str, tuple[str, dict[str, str]]]:
    """For each feature that has a direction: its path, and a line for its tooltip."""
    largest, title = max((curve.reach for curve in curves.curves), default=0), words.axis_title
    return {
        curve.feature: (path, {"Trend": f"{title(curves)} {words.direction(curve)}"})
        for curve in curves.curves
        if (path := sparkline(curve, largest))
    }
