"""The widget that `explain` returns."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from permview._base.errors import error_text
from permview._core.run import Run
from permview._core.steps import Steps
from permview._results.record import Record
from permview._ui.result import Result
from permview._ui.widget import groups, host, progress
from permview._ui.widget.call import Call
from permview._ui.widget.curves import LiveCurves
from permview._ui.widget.details import example_tables
from permview._ui.widget.messages import Advice, Command, Controls, Reply, State
from permview._ui.widget.panel import Panel

_MORE_REPEATS = 20


@dataclass(frozen=True)
class _Step:
    """A run that a button replaced, kept for Undo."""

    run: Run
    was_running: bool
    selected: list[str]


class Widget(Panel):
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

    def __init__(self, source: Run | Record, top: int) -> None:
        self._source = source
        self._history: list[_Step] = []
        self._unsubscribe: Callable[[], None] = lambda: None
        self._call = Call.under_way()
        self._cell, self._superseded = host.cell(), False
        self._curves = LiveCurves(host.detect().threads)
        super().__init__(top)
        if isinstance(source, Run):
            self._follow(source)
            host.on_rerun(self, Widget._cell_ran_again)

    @property
    def snapshot(self) -> Result:
        """The result so far, without waiting."""
        return Result(self._record)

    def result(self) -> Result:
        """Wait for the run, then give its result or raise its error."""
        try:
            self._resume_if_unseen()
            return Result(self._run.result() if self._run else self._record)
        finally:
            self._publish()

    def pause(self) -> None:
        """Stop for now, keeping the finished repeats."""
        if self._run:
            self._run.pause()

    def resume(self) -> None:
        """Go on after a pause or a failure, or after the time budget ran out."""
        if self._run:
            self._run.resume()
            self._changed(urgent=True)

    def more(self, n: int = _MORE_REPEATS) -> None:
        """Add `n` repeats for every feature. The default is 20."""
        if not self._run:
            raise ValueError("This widget shows a finished result. Explain the model to go on.")
        self._run.more(n)
        self._changed(urgent=True)

    def close(self) -> None:
        """End the run, release the model and the data, and remove the widget."""
        self._release()
        super().close()

    @property
    def _record(self) -> Record:
        source = self._source
        return source.snapshot if isinstance(source, Run) else source

    @property
    def _run(self) -> Run | None:
        source = self._source
        return source if isinstance(source, Run) else None

    def _follow(self, run: Run) -> None:
        self._unsubscribe()
        self._source = run
        self._unsubscribe = run.subscribe(self._run_changed)

    def _run_changed(self) -> None:
        host.check_reruns()
        if run := self._run:
            starting = self._state["controls"]["status"] != "running"
            self._changed(urgent=starting or run.status != "running")
            # Only after a run in the background: other runs end with their cell.
            if run.status == "done" and threading.current_thread() != threading.main_thread():
                self._sketch()

    def _sketch(self) -> None:
        engine = self._run and self._run.engine
        with suppress(ValueError):  # the model makes no predictions
            if engine and self._host.audience == "live" and (source := engine.curve_source()):
                self._curves.sketch(source, self._record, lambda: self._changed(urgent=True))

    def _current_state(self, results: dict[str, Record]) -> State:
        state = super()._current_state(results)
        for picture in filter(None, (state["picture"], state["unsearched"])):
            self._curves.add_sparklines(picture)
        return state

    def _curve(self, name: str) -> Reply:
        if (source := self._engine().curve_source()) is None:
            return {}
        return self._curves.answer(source, self._record, name, lambda: name in self.selected[-1:])

    def _cell_ran_again(self) -> None:
        """Stop. The model is kept, for Resume, only while another cell shows the run."""
        assert self._run is not None
        self._superseded = True
        self._run.pause(progress.RERUN)
        elsewhere = self._on_view and self._cells != {self._cell}
        if self._host.shares_models and (elsewhere or self._is_followed):
            self._changed(urgent=True)
        else:  # other hosts may never tell that a view has gone
            self._release()

    def _presence_changed(self) -> None:
        if (run := self._run) is None or run.waiters:
            return
        if self._is_watched:
            self._resume_if_unseen()
        elif self._superseded:
            self._release()
        elif run.status == "running":
            run.pause(progress.UNSEEN)

    def _resume_if_unseen(self) -> None:
        if (run := self._run) and run.engine and run.reason == progress.UNSEEN:
            run.resume(background=self._host.threads)

    def _release(self) -> None:
        """Stop for good. What was measured stays on view."""
        self._unsubscribe()
        self._curves.close()
        for run in (self._run, *(step.run for step in self._history)):
            if run:
                run.close()
        if self.comm is not None:
            self._changed(urgent=True)

    def _results(self) -> dict[str, Record]:
        return {"": self._record}

    def _fraction(self) -> float:
        return self._run.progress.fraction if self._run else 1.0

    def _controls(self, results: dict[str, Record]) -> Controls:
        run, result = self._run, results[""]
        engine, error = (run.engine, run.error) if run else (None, None)
        actions = progress.actions(run, result)
        if engine and self._history:
            actions.append("undo")
        return {
            "status": result.status,
            "text": progress.status_text(run, result),
            "fraction": self._fraction(),
            "actions": actions,
            "error": error_text(error) if error else "",
            "change": self._change(self._in_metric(results)) if self._history else "",
            "call": self._call.text(engine.options, run.extra) if run and engine else "",
            "note": progress.note(run, result),
            "together": "Drop together" if result.method.refits else "Shuffle together",
        }

    def _change(self, results: dict[str, Record]) -> str:
        sentences = groups.describe(results[""], self._apart(results))
        if results[""].method.exact and not self._history[0].run.snapshot.method.exact:
            sentences.append("Exact: the mean over all possible shuffles, with no shuffle noise.")
        return " ".join(sentences)

    def _apart(self, results: dict[str, Record]) -> dict[str, float]:
        earlier = [step.run.snapshot.only(results[""].first.metric) for step in self._history]
        ungrouped = [each for each in earlier if each.names == earlier[0].names]
        return groups.sums_apart(ungrouped[-1], results[""]) if ungrouped else {}

    def _findings(self, results: dict[str, Record]) -> list[Advice]:
        engine = self._run.engine if self._run else None
        kinds = ("correlated", "duplicate") if engine and engine.width > 1 else ()
        return [
            {"message": each.message, "regroup": list(each.features) if each.kind in kinds else []}
            for each in results[""].all_findings
        ]

    def _obey(self, command: Command) -> Reply:
        if command["type"] == "examples":
            metric = self._view.metric or self._record.first.metric
            return {"tables": example_tables(self._engine().detail(command["feature"], metric))}
        if command["type"] == "curve":
            return self._curve(command["feature"])
        if command["type"] == "regroup":
            self._regroup(command["features"])
        elif command["type"] == "exact" and not self._record.method.exact:
            self._replace(self._engine().variant(n_repeats="exact"), self.selected)
        elif command["type"] == "undo":
            self._undo()
        elif command["type"] == "pause":
            self.pause()
        # In a thread even with background=False: a busy kernel would not hear Pause.
        elif command["type"] == "resume" and self._run:
            self._run.resume(self._host.threads)
        elif command["type"] == "more" and self._run:
            self._run.more(_MORE_REPEATS, self._host.threads)
        return super()._obey(command)

    def _engine(self) -> Steps:
        if self._run is None or self._run.engine is None:
            raise ValueError("The model was released. Run the cell again.")
        return self._run.engine

    def _regroup(self, features: list[str]) -> None:
        result = self._record
        if set(features) <= set(result.names):  # else it is a double click's second click
            options: dict[str, object] = {
                "groups": groups.merged(result, features),
                "features": None,
            }
            if self._engine().options.features is not None:  # it may name groups now gone
                options["features"] = [column for each in result.members for column in each]
            self._replace(self._engine().variant(**options), selected=[])
            if not any(self._view.finds(*each) for each in groups.added(result, self._record)):
                self._view = replace(self._view, query="")

    def _replace(self, engine: Steps, selected: list[str]) -> None:
        assert self._run is not None
        self._history.append(_Step(self._run, self._run.status == "running", self.selected))
        self._run.pause()
        run = Run(engine)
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
