"""The widget that `explain` returns."""

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import sklearn

from permview._base.warnings import catching
from permview._importance.chart import Lanes
from permview._importance.compute.job import ImportanceJob
from permview._importance.record import Record
from permview._importance.result import Result
from permview._importance.widget import groups, progress
from permview._importance.widget.bars import BarsWidget
from permview._importance.widget.call import Call
from permview._importance.widget.curves import LiveCurves
from permview._importance.widget.details import trace
from permview._importance.widget.messages import BarContent, Choices, DetailReply
from permview._importance.widget.table import table
from permview._importance.widget.walk import WalkThrough
from permview._importance.words import metric_name
from permview._run.run import Run
from permview._view.document import Document
from permview._view.labels import spelled
from permview._widget import host
from permview._widget.job import JobWidget
from permview._widget.messages import Controls, Reply

_MORE_REPEATS = 20


@dataclass(frozen=True)
class _Step:
    """A run that a button replaced, kept for Undo."""

    run: Run[Record]
    was_running: bool
    selected: list[str]
    rescored: bool
    """Whether the Metric menu replaced it."""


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

    def __init__(self, source: Run[Record] | Record, top: int | None) -> None:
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
        return table(self._data())

    def _file_name(self, record: Record) -> str:
        shown = self._in_metric(record)
        parts = record.method.title, record.target, shown.first.metric.removeprefix("neg_")
        return " ".join([*parts, f"by {record.by or 'segment'}" if record.segments else ""])

    def _amount(self, record: Record) -> str:
        return progress.amount(record)

    def _controls(self, record: Record) -> Controls:
        controls = super()._controls(record)
        if (run := self._run) and (job := self._job):
            controls["actions"] += progress.actions(run, job, record)
            controls["actions"] += ["undo"] if self._history else []
            if not run.reason:
                controls["note"] = f"{controls['note']} {progress.advice(run, job)}".strip()
        return controls

    def _content(self, record: Record) -> BarContent:
        shown, apart = self._in_metric(record), self._apart(record)
        content = super()._content(record)
        for picture in filter(None, (content["picture"], content["saved"])):
            self._curves.add_sparklines(picture)
        return content | {
            "findings": [{"message": each.message} for each in shown.all_findings],
            "trace": trace(shown, self._subject(record)),
            "change": self._change(shown, apart) if self._history else "",
            "together": "Drop together" if record.method.refits else "Shuffle together",
        }

    def _subject(self, record: Record) -> str:
        """The feature or set that the panel is about."""
        chosen = self._selected_set(record) or self.selected[-1:]
        return chosen[0] if chosen else ""

    def _choices(self, record: Record, lanes: Lanes) -> Choices:
        choices = super()._choices(record, lanes)
        if scorings := self._scorings(record):
            choices["metrics"] = [(name, label) for name, (label, _) in scorings.items()]
        return choices

    def _scorings(self, record: Record) -> dict[str, tuple[str, str | None]]:
        """If the default metric is not the model's own score: each one's label and ``scoring``."""
        for each in (record, *(step.run.snapshot for step in self._history if step.rescored)):
            if each.own_score and self._job:
                default, own = each.first, each.own_score[0]
                return {default.metric: (metric_name(default), "auto"), own: (spelled(own), None)}
        return {}

    def _apart(self, record: Record) -> dict[str, float]:
        shown = self._in_metric(record)
        earlier, metric = [step.run.snapshot for step in self._history], shown.first.metric
        singles = [
            one for one in earlier if one.names == earlier[0].names and metric in one.metrics
        ]
        return groups.sums_apart(singles[-1].only(metric), shown) if singles else {}

    def _change(self, record: Record, apart: dict[str, float]) -> str:
        sentences = groups.describe(record, apart)
        if record.method.exact and not self._history[0].run.snapshot.method.exact:
            sentences.append("Exact: the mean over all possible shuffles, with no shuffle noise.")
        if self._history[-1].rescored:
            sentences.append(f"Measured again, in {metric_name(record.first)}.")
        return " ".join(sentences)

    def _obey(self, command: Any) -> Reply:
        if command["type"] == "walk":
            return self._walk(command["feature"], command["repeat"])
        if command["type"] == "call":
            job = self._open_job()
            return {"call": self._call.text(job.options, job.extra)}
        if command["type"] == "curve":
            return self._curve(command["feature"])
        if command["type"] == "regroup":
            self._regroup(command["features"])
        elif command["type"] == "view" and "metric" in command["change"]:
            self._rescore(command["change"]["metric"])
        elif command["type"] == "exact" and not self._data().method.exact:
            self._replace({"n_repeats": "exact"}, self.selected)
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
        plan = self._open_job().plan
        return self._curves.answer(plan.inputs, self._data(), name) if plan else {}

    def _walk(self, name: str, repeat: int) -> DetailReply:
        if (plan := self._open_job().plan) is None:
            raise ValueError("The folds are not fitted yet. Wait for the bars.")
        inputs, record = plan.inputs, self._in_metric(self._data())
        with sklearn.config_context(**inputs.settings.config), catching({}):
            return {"walk": WalkThrough(inputs, record, name, repeat).message()}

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
            self._replace(options, selected=[])
            if not any(self._view.finds(*each) for each in groups.added(result, self._data())):
                self._view = replace(self._view, query="")

    def _rescore(self, metric: str) -> None:
        """Run again in a metric that was not measured, unless the run before is just that."""
        if metric in self._data().metrics:
            return
        last = self._history[-1].run.job if self._history and self._history[-1].rescored else None
        if isinstance(last, ImportanceJob) and last.extra == self._open_job().extra:
            self._history[-1] = replace(self._history[-1], selected=self.selected)
            self._undo()
        else:
            self._replace({"scoring": self._scorings(self._data())[metric][1]}, self.selected)

    def _replace(self, options: dict[str, object], selected: list[str]) -> None:
        """Run again with these options, and with the repeats that More has added."""
        assert self._run is not None
        job, was_running = self._open_job().variant(**options), self._run.status == "running"
        if job.options.n_repeats != "exact":
            job.extra = self._open_job().extra
        self._history.append(_Step(self._run, was_running, self.selected, "scoring" in options))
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


def launch(run: Run[Record], top: int | None, background: bool | None) -> Widget:
    """The widget of `run`, started."""
    widget = Widget(run, top)
    widget._start(background)
    return widget


def show(result: Result, top: int | None) -> Widget:
    """The widget of a finished result."""
    widget = Widget(result._record, top)
    widget._print_in_script()
    return widget
