"""The widget that `select` returns.

It inherits a run's whole life from `Widget`: pausing, re-runs and the static output. Where that
class has a `Record`, this one has a `Pruning`.
"""

import warnings
from dataclasses import replace
from typing import Any, cast

import traitlets

from permview._base.errors import error_text
from permview._core.run import Run
from permview._results.pruning import Pruning
from permview._ui.selection import Selection, words
from permview._ui.selection.curve import curve
from permview._ui.text.numbers import count
from permview._ui.widget import progress
from permview._ui.widget.export import frame_as_csv
from permview._ui.widget.messages import Action, Command, Controls, Reply
from permview._ui.widget.selection_messages import Member, SelectionState
from permview._ui.widget.start import begin
from permview._ui.widget.static_output import StaticOutput, image
from permview._ui.widget.widget import Widget


def launch(run: Run, background: bool | None) -> "SelectionWidget":
    """Start `run`. Even in a script, a failure leaves the caller the sizes before it."""
    widget = SelectionWidget(run)
    try:
        begin(widget, run, background)
    except Exception as error:
        if error is not run.error or not widget._pruning.sizes:
            raise
        if widget._host.audience == "script":
            print(widget)
        warnings.warn(f"select stopped early: {error_text(error)} {_KEPT}", stacklevel=3)
    return widget


_KEPT = "The sizes measured before that are in the widget's snapshot."


class _SelectionOutput(StaticOutput):
    def stage(self, results: dict[str, Any]) -> str:
        pruning = results[""]
        return f"{pruning.status} {len(pruning.sizes)} {pruning.picked}"

    def html(self, results: dict[str, Any], svg: str) -> str:
        return words.as_html(results[""], svg and image(svg, words.TITLE))

    def text(self, results: dict[str, Any]) -> str:
        return words.as_text(results[""])


class SelectionWidget(Widget):
    """The live curve that `permview.select` returns."""

    _output_kind = _SelectionOutput

    def __init__(self, run: Run) -> None:
        self._picked: int | None = None
        super().__init__(run, top=1)

    @property
    def snapshot(self) -> Selection:  # type: ignore[override]
        """The selection so far, without waiting."""
        return Selection(self._pruning)

    def result(self) -> Selection:  # type: ignore[override]
        """Wait for the run, then give the size that is chosen in the chart, or raise the error."""
        try:
            super().result()
        except Exception as error:
            if self._pruning.sizes and _KEPT not in getattr(error, "__notes__", ()):
                error.add_note(_KEPT)
            raise
        return self.snapshot

    def more(self, n: int = 0) -> None:
        """A selection has no repeats to add."""
        raise TypeError("A selection has no repeats to add. Run select again with n_repeats=.")

    @property
    def _pruning(self) -> Pruning:
        return replace(cast(Pruning, self._record), picked=self._picked)

    @traitlets.validate("selected")
    def _known_features(self, proposal: Any) -> list[str]:
        if proposal["value"]:
            raise ValueError("Click a size to choose it. To keep a feature, pass keep= to select.")
        return []

    def _results(self) -> dict[str, Any]:
        return {"": self._pruning}

    def _in_metric(self, results: dict[str, Any]) -> dict[str, Any]:
        return results

    def _has_numbers(self) -> bool:
        return any(row["text"] for row in self._state["picture"]["rows"])

    def _current_state(self, results: dict[str, Any]) -> SelectionState:  # type: ignore[override]
        pruning, controls = results[""], self._controls(results)
        self._static.error, self._static.note = controls["error"], controls["note"]
        controls["error"] = self._refusal or controls["error"]
        return {
            "picture": curve(pruning),
            "members": _members(pruning),
            "controls": controls,
            "findings": [{"message": each.message, "regroup": []} for each in pruning.findings],
            "still": self._static.name,
            "poll": self._host.polls and pruning.status == "running",
            "stage": self._static.stage(results),
            "unseen": not self._on_view,
        }

    def _controls(self, results: dict[str, Any]) -> Controls:
        run, pruning = cast(Run, self._run), results[""]
        status, is_stopped = pruning.status, pruning.status in ("paused", "partial")
        actions: list[Action] = ["pause" if status == "running" else "resume"]
        if status == "running":
            parts = run.progress.note, progress._time_left(run.progress.seconds_left)
            text = " · ".join(filter(None, parts))
        else:
            word = "Stopped early" if status == "partial" else status.capitalize()
            word = "Stopped" if status == "paused" and run.reason else word
            so_far = f"{len(pruning.sizes)} of " * (status != "done")
            text = f"{word} · {so_far}{count(len(pruning.planned), 'size')}"
        return {
            "status": status,
            "text": text,
            "fraction": 1.0 if status == "done" else self._fraction(),
            "actions": actions if run.engine and status != "done" else [],
            "error": error_text(run.error) if run.error else "",
            "change": "",
            "call": "",
            "note": progress.note(run, pruning) if is_stopped else "",
        }

    def _obey(self, command: Command) -> Reply:
        if command["type"] == "csv":
            frame = self._pruning.frame()
            for name in ("dropped", "features"):
                frame[name] = ["; ".join(map(str, names)) for names in frame[name]]
            return {"csv": frame_as_csv(frame)}
        if command["type"] == "size":
            measured = [len(size.kept) for size in self._pruning.sizes]
            self._picked = command["size"] if command["size"] in measured else None
        return super()._obey(command)


def _members(pruning: Pruning) -> list[Member]:
    fewest = {at: len(size.kept) for size in pruning.sizes for at in size.kept}
    return [{"name": pruning.names[at], "fewest": n} for at, n in fewest.items()]
