"""The widget's curves. They are worked out in a thread, so that a click never blocks the kernel."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from permview._adapters.data.features import Feature
from permview._base.errors import error_text
from permview._core.curves import Source, Tracer
from permview._effects import words
from permview._effects.marks import drawing, sparkline
from permview._importance.chart.data import BarPicture
from permview._importance.widget.messages import CurveView, DetailReply
from permview._effects.record import Curve, Curves
from permview._importance.record import Record

_GRID, _SECONDS, _ROWS = 30, 3, (100, 2_000)
"""A curve takes as many rows, within these limits, as the model predicts in so many seconds."""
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
        self._threads, self._closed = threads, False
        self._jobs: dict[tuple[Feature, int], Future[DetailReply]] = {}
        self._sparks: dict[str, tuple[str, dict[str, str]]] | None = None

    def close(self) -> None:
        self._closed = True

    def answer(
        self, source: Source, record: Record, name: str, is_wanted: Callable[[], bool]
    ) -> DetailReply:
        """The feature's curves, or word that the browser should ask again."""
        feature = _feature(source, record, record.names.index(name))
        key = feature, len(source.models)
        if key not in self._jobs:
            row_seconds = source.models[0].row_seconds * _GRID * len(feature.columns)
            n_rows = int(np.clip(_SECONDS / max(row_seconds, 1e-9), *_ROWS))
            tracer = Tracer(source, [feature], _GRID, n_rows, _MOST_COLUMNS)
            seconds = source.options.max_seconds or (None if self._threads else _BLOCKING_SECONDS)

            def work() -> DetailReply:
                dropped = threading.Event()  # it stays set, even if the feature is chosen again

                def should_stop() -> bool:
                    if self._closed or not is_wanted():
                        dropped.set()
                    return dropped.is_set()

                curves = tracer.run(seconds, should_stop)
                return {"pending": True} if dropped.is_set() else _reply(curves)

            self._jobs[key] = self._start(work)
        if not (job := self._jobs[key]).done():
            return {"pending": True}
        if not job.result().get("curves"):  # a later click tries again
            del self._jobs[key]
        return job.result()

    def sketch(self, source: Source, record: Record, on_done: Callable[[], None]) -> None:
        """Start on the bars' sparklines, once, if they are cheap."""
        if self._sparks is not None:
            return
        self._sparks = {}
        best = np.argsort(-record.first.mean, kind="stable")[:_SPARK_FEATURES].tolist()
        features = [_feature(source, record, at) for at in best if len(record.members[at]) == 1]
        n_rows = len(features) * _SPARK_GRID * min(_SPARK_ROWS, source.table.n_rows)
        if not 0 < source.models[0].row_seconds * n_rows < _SPARK_SECONDS:
            return
        tracer = Tracer(source, features, _SPARK_GRID, _SPARK_ROWS)

        def work() -> DetailReply:
            if len(source.models[0].reader.outputs) > 2:  # many lines have no one direction
                return {}
            curves = tracer.run(3 * _SPARK_SECONDS, lambda: self._closed)
            if curves.status == "done" and not self._closed:
                self._sparks = _sparks(curves)
                on_done()
            return {}

        self._start(work)

    def add_sparklines(self, picture: BarPicture) -> None:
        """They are shapes without values, so a notebook may save them."""
        for row in picture["rows"]:
            if spark := (self._sparks or {}).get(row["name"]):
                row["spark"], row["tip"] = spark[0], row["tip"] | spark[1]
        if self._sparks:
            picture["params"]["sparks"] = True

    def _start(self, work: Callable[[], DetailReply]) -> Future[DetailReply]:
        job: Future[DetailReply] = Future()

        def run() -> None:
            try:
                job.set_result(work())
            except Exception as error:  # only its text is kept: its frames hold the model
                job.set_result({"error": error_text(error)})

        if not self._threads:
            run()
            return job
        context = contextvars.copy_context()
        threading.Thread(target=context.run, args=(run,), name="permview", daemon=True).start()
        with suppress(TimeoutError):  # a quick curve then needs no second question
            job.result(timeout=0.05)
        return job


def _feature(source: Source, record: Record, at: int) -> Feature:
    places = {label: column for column, label in enumerate(source.labels)}
    return Feature(record.names[at], tuple(places[label] for label in record.members[at]))


def _reply(curves: Curves) -> DetailReply:
    notes = [each.message for each in curves.findings if each.kind != "unrealistic_rows"]
    if curves.status != "done":
        notes.append("There was not enough time for the curve. Try permview.effects.")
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
