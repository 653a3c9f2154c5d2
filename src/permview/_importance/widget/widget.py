"""The widget that `explain` returns."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from permview._importance.chart import Lanes
from permview._importance.compute.job import ImportanceJob
from permview._importance.record import Record
from permview._importance.result import Result
from permview._importance.widget import groups, progress
from permview._importance.widget.bars import BarsWidget
from permview._importance.widget.call import Call
from permview._importance.widget.curves import LiveCurves
from permview._importance.widget.details import example_tables, trace
from permview._importance.widget.messages import BarContent, DetailReply
from permview._run.run import Run
from permview._view.document import Document
from permview._widget import host
from permview._widget.job import JobWidget
from permview._widget.messages import Advice, Controls, Reply

_MORE_REPEATS = 20


@dataclass(frozen=True)
class _Step:
    """A run that a button replaced, kept for Undo."""

    run: Run[Record]
    was_running: bool
    selected: list[str]


class Widget(BarsWidget[Record], JobWidget[Record, Result]):
    """The live chart that `permview.explain` returns.

    Attributes
    ----------
    selected : list of str
        The features selected in the chart. It can be set, and followed with ``observe``.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> widget = permview.explain(lambda X: X.a & X.b, X, y, n_repeats=5)
    Permutation importance: accuracy 1.000 on 1,000 rows
    ...
    >>> widget.more(10)
    >>> widget.result().importances.shape
    (2, 15)
    >>> widget.close()
    """

    _public = Result

    def __init__(self, source: Run[Record] | Record, top: int) -> None:
        self._history: list[_Step] = []
        self._call = Call.under_way()
        self._curves = LiveCurves(host.detect().threads)
        super().__init__(top, source=source)
        self.observe(lambda change: change.owner._curves.drop_all_but(change.new[-1:]), "selected")

    def more(self, n: int = _MORE_REPEATS) -> None:
        """Add `n` repeats for every feature. The default is 20."""
        if not self._run:
            raise ValueError("This widget shows a finished result. Explain the model to go on.")
        self._more(n)
        self._changed(urgent=True)

    def _records(self, record: Record) -> list[Record]:
        return [record]

    def _in_metric(self, record: Record) -> Record:
        return record.only(self._metric(record))

    def _lanes(self, record: Record) -> Lanes:
        return Lanes.of(self._in_metric(record))

    def _document(self, record: Record) -> Document:
        return super()._document(self._in_metric(record))

    def _frame(self) -> pd.DataFrame:
        return self._data().frame()

    def _amount(self, record: Record) -> str:
        return progress.amount(record)

    def _controls(self, record: Record) -> Controls:
        controls = super()._controls(record)
        if (run := self._run) and (job := self._job):
            controls["actions"] += progress.actions(run, job, record)
            controls["actions"] += ["undo"] if self._history else []
            controls["call"] = self._call.text(job.options, job.extra)
            if not run.reason:
                controls["note"] = f"{controls['note']} {progress.advice(run, job)}".strip()
        return controls

    def _content(self, record: Record) -> BarContent:
        shown, apart = self._in_metric(record), self._apart(record)
        content = super()._content(record)
        for picture in filter(None, (content["picture"], content["saved"])):
            self._curves.add_sparklines(picture)
        return content | {
            "findings": self._findings(shown),
            "trace": trace(shown, self.selected[-1]) if self.selected else None,
            "change": self._change(shown, apart) if self._history else "",
            "together": "Drop together" if record.method.refits else "Shuffle together",
        }

    def _apart(self, record: Record) -> dict[str, float]:
        shown = self._in_metric(record)
        earlier = [step.run.snapshot.only(shown.first.metric) for step in self._history]
        ungrouped = [each for each in earlier if each.names == earlier[0].names]
        return groups.sums_apart(ungrouped[-1], shown) if ungrouped else {}

    def _change(self, record: Record, apart: dict[str, float]) -> str:
        sentences = groups.describe(record, apart)
        if record.method.exact and not self._history[0].run.snapshot.method.exact:
            sentences.append("Exact: the mean over all possible shuffles, with no shuffle noise.")
        return " ".join(sentences)

    def _findings(self, record: Record) -> list[Advice]:
        job = self._job
        kinds = ("correlated", "duplicate") if job and job.width > 1 else ()
        return [
            {"message": each.message, "features": list(each.features) if each.kind in kinds else []}
            for each in record.all_findings
        ]

    def _obey(self, command: Any) -> Reply:
        if command["type"] == "examples":
            return self._examples(command["feature"])
        if command["type"] == "curve":
            return self._curve(command["feature"])
        if command["type"] == "regroup":
            self._regroup(command["features"])
        elif command["type"] == "exact" and not self._data().method.exact:
            self._replace(self._open_job().variant(n_repeats="exact"), self.selected)
        elif command["type"] == "undo":
            self._undo()
        elif command["type"] == "more" and self._run:
            self._more(_MORE_REPEATS, self._host.threads)
        return super()._obey(command)

    def _run_changed(self) -> None:
        super()._run_changed()
        # Only after a run in the background: other runs end with their cell.
        in_background = threading.current_thread() != threading.main_thread()
        if in_background and self._run and self._run.status == "done":
            self._sketch()

    def _release(self) -> None:
        self._curves.close()
        for step in self._history:
            step.run.close()
        super()._release()

    def _sketch(self) -> None:
        job = self._job
        with suppress(ValueError):  # the model makes no predictions
            if job and self._host.audience == "live" and (source := job.curve_source()):
                self._curves.sketch(source, self._data(), lambda: self._changed(urgent=True))

    def _curve(self, name: str) -> DetailReply:
        if (source := self._open_job().curve_source()) is None:
            return {}
        return self._curves.answer(source, self._data(), name)

    def _examples(self, name: str) -> DetailReply:
        return {"tables": example_tables(self._open_job().detail(name, self._metric(self._data())))}

    @property
    def _job(self) -> ImportanceJob | None:
        job = self._run and self._run.job
        return job if isinstance(job, ImportanceJob) else None

    def _open_job(self) -> ImportanceJob:
        if self._job is None:
            raise ValueError("The model was released. Run the cell again.")
        return self._job

    def _more(self, n_repeats: int, background: bool | None = None) -> None:
        assert self._run
        self._run.extend(lambda: self._open_job().more(n_repeats), background)

    def _regroup(self, features: list[str]) -> None:
        result = self._data()
        if set(features) <= set(result.names):  # else it is a double click's second click
            options: dict[str, object] = {
                "groups": groups.merged(result, features),
                "features": None,
            }
            if self._open_job().options.features is not None:  # it may name groups now gone
                options["features"] = [column for each in result.members for column in each]
            self._replace(self._open_job().variant(**options), selected=[])
            if not any(self._view.finds(*each) for each in groups.added(result, self._data())):
                self._view = replace(self._view, query="")

    def _replace(self, job: ImportanceJob, selected: list[str]) -> None:
        assert self._run is not None
        self._history.append(_Step(self._run, self._run.status == "running", self.selected))
        self._run.pause()
        run = Run(job)
        self._follow(run)
        self.selected = selected
        run.start(background=self._host.threads)

    def _undo(self) -> None:
        if not (self._history and self._run):
            return
        undone, step = self._run, self._history.pop()
        self._follow(step.run)
        undone.close()
        self.selected = step.selected
        if step.was_running:
            step.run.resume(self._host.threads)


def launch(run: Run[Record], top: int, background: bool | None) -> Widget:
    """The widget of `run`, started."""
    widget = Widget(run, top)
    widget._start(background)
    return widget


def show(result: Result, top: int) -> Widget:
    """The widget of a finished result."""
    widget = Widget(result._record, top)
    widget._print_in_script()
    return widget
