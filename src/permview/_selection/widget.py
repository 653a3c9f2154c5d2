"""The widget that `select` returns."""

import warnings
from dataclasses import replace
from typing import Any

import pandas as pd

from permview._base.errors import error_text
from permview._run.run import Run
from permview._selection.messages import SelectionContent
from permview._selection.picture import picture
from permview._selection.record import SelectionRecord
from permview._selection.result import Selection
from permview._view.numbers import count
from permview._widget.job import JobWidget
from permview._widget.messages import Reply

_KEPT = "The sizes measured before that are in the widget's snapshot."


class SelectionWidget(JobWidget[SelectionRecord, Selection]):
    """The live curve that `permview.select` returns."""

    _question = "selection"
    _public = Selection

    def __init__(self, run: Run[SelectionRecord]) -> None:
        self._picked: int | None = None
        self._has_clicked = False
        super().__init__(run)

    def result(self) -> Selection:
        """Wait for the run, then give the size that is chosen in the chart, or raise the error."""
        try:
            return super().result()
        except Exception as error:
            if self._data().sizes and _KEPT not in getattr(error, "__notes__", ()):
                error.add_note(_KEPT)
            raise

    def _data(self) -> SelectionRecord:
        record = super()._data()
        return replace(record, picked=self._picked) if self._has_clicked else record

    def _amount(self, record: SelectionRecord) -> str:
        planned = count(len(record.planned), "size")
        return planned if record.status == "done" else f"{len(record.sizes)} of {planned}"

    def _content(self, record: SelectionRecord) -> SelectionContent:
        fewest = {at: len(size.kept) for size in record.sizes for at in size.kept}
        return {
            "picture": picture(record),
            "findings": [{"message": each.message} for each in record.findings],
            "members": [{"name": record.names[at], "fewest": n} for at, n in fewest.items()],
        }

    def _stage(self, record: SelectionRecord) -> str:
        return f"{record.status} {len(record.sizes)} {record.picked}"

    def _frame(self) -> pd.DataFrame:
        frame = self._data().frame()
        for name in ("dropped", "features"):
            frame[name] = ["; ".join(map(str, names)) for names in frame[name]]
        return frame

    def _obey(self, command: Any) -> Reply:
        if command["type"] == "size":
            measured = [len(size.kept) for size in self._data().sizes]
            self._picked = command["size"] if command["size"] in measured else None
            self._has_clicked = True
        return super()._obey(command)


def launch(run: Run[SelectionRecord], background: bool | None) -> SelectionWidget:
    """Start `run`. Even in a script, a failure leaves the caller the sizes before it."""
    widget = SelectionWidget(run)
    try:
        widget._start(background)
    except Exception as error:
        if error is not run.error or not widget._data().sizes:
            raise
        widget._print_in_script()
        warnings.warn(f"select stopped early: {error_text(error)} {_KEPT}", stacklevel=3)
    return widget
