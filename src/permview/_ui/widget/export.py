"""Results as a CSV file, or as a report."""

from typing import Any

import pandas as pd

from permview._results.record import Record

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(results: dict[str, Record]) -> str:
    """Every feature and metric, whatever the chart shows."""
    frames = {label: result.frame() for label, result in results.items()}
    frame = frames[""] if "" in frames else pd.concat(frames, names=["result"]).reset_index(0)
    return frame_as_csv(frame)


def frame_as_csv(frame: pd.DataFrame) -> str:
    return str(frame.map(_as_text).to_csv(index=False, lineterminator="\r\n"))


def as_report(panel: Any) -> str:
    """The panel's own ``to_html``, or that of its ``snapshot``, which does not wait for the run."""
    source = panel if hasattr(panel, "to_html") else getattr(panel, "snapshot", None)
    if source is None:
        raise ValueError("There is no result to report yet.")
    return str(source.to_html())


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
