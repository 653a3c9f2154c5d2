"""The widget that `explain` returns."""

from collections.abc import Callable
from dataclasses import dataclass

from permview._base.errors import error_text
from permview._core.run import Run
from permview._core.steps import Steps
from permview._results.record import Record
from permview._ui.result import Result
from permview._ui.widget import groups, host, progress
from permview._ui.widget.call import python_call
from permview._ui.widget.details import example_tables
from permview._ui.widget.messages import Advice, Command, Controls, Reply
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
        super().__init__(top)
        if isinstance(source, Run):
            self._follow(source)
            host.on_rerun(self, Widget._release)

    @property
    def snapshot(self) -> Result:
        """The result so far, without waiting."""
        return Result(self._record)

    def result(self) -> Result:
        """Wait for the run, then give its result or raise its error."""
        try:
            return Result(self._run.result() if self._run else self._record)
        finally:
            self._publish()

    def pause(self) -> None:
        """Stop for now, keeping the finished repeats."""
        if self._run:
            self._run.pause()

    def resume(self) -> None:
        """Go on after a pause, or after the time budget ran out."""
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

    def _release(self) -> None:
        """Stop for good. What was measured stays on view."""
        self._unsubscribe()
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
            "call": python_call(engine.options.given()) if engine else "",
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
        if command["type"] == "regroup":
            self._regroup(command["features"])
        elif command["type"] == "exact" and not self._record.method.exact:
            self._replace(self._engine().variant(n_repeats="exact"), self.selected)
        elif command["type"] == "undo":
            self._undo()
        elif command["type"] in ("pause", "resume", "more"):
            getattr(self, command["type"])()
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
            step.run.resume()
