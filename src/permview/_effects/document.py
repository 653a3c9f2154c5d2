"""What `Effects` say: the curves, and the lowest and highest point of each."""

from dataclasses import replace
from functools import partial
from textwrap import wrap
from typing import TYPE_CHECKING

import pandas as pd

from permview._effects import words
from permview._effects.marks import drawing
from permview._effects.record import Curves
from permview._effects.surface import surface_drawing
from permview._view.document import Column, Document, Table, and_more
from permview._view.numbers import check_top, count

if TYPE_CHECKING:
    import altair as alt

TOP_CURVES = 12
_TOP_ROWS, _TOP_SURFACES = 20, 6
_REPORT_LINES = 60
"""The lines of all panels in a report, which keeps it small."""
_READING = (
    "A curve that rises means that the model predicts more as the feature grows.",
    "A flat curve with wide shading hides effects that cancel out between rows.",
    "The shading is not a confidence interval. Trust a curve less where data are few.",
    "This describes how this model uses the features, not what causes the outcome.",
)


def document(curves: Curves, full: bool) -> Document:
    top = max(_REPORT_LINES // max(len(curves.outputs), 2), 6) if full else TOP_CURVES
    charts, tables = [], []
    if curves.curves:
        charts.append(partial(chart, replace(curves, surfaces=()), top))
        tables.append(_table(words.extremes(curves), "curve", full))
    if curves.surfaces:
        charts.append(partial(chart, replace(curves, curves=()), _TOP_SURFACES))
        tables.append(_table(words.surface_extremes(curves, curves.surfaces), "pair", full))
    return Document(
        words.TITLE,
        heading=_heading(curves),
        notes=[] if charts else ["There are no curves."],
        charts=charts,
        tables=tables,
        findings=[finding.message for finding in curves.findings],
        measured=[
            f"The {words.summary(curves)}, with one feature at a time set to values that occur "
            "in the data. The other features keep their own values.",
            "Each fold's model predicted its own test rows." if curves.n_folds else "",
        ],
        reading=_READING,
        provenance=curves.provenance,
    )


def chart(curves: Curves, top: int) -> "alt.TopLevelMixin":
    """Of `top` curves, and as many surfaces."""
    from permview._effects.chart import standalone

    check_top(top)
    ordered = words.by_reach(curves)
    surfaces = [surface_drawing(curves, each) for each in curves.surfaces[:top]]
    drawn = drawing(curves, ordered[:top]) if ordered or not surfaces else None
    notes = drawn["notes"] if drawn else []
    if rest := ordered[top:]:
        notes.append(f"Not drawn: {count(len(rest), 'flatter curve')}.")
    notes += dict.fromkeys(note for each in surfaces for note in each["notes"])
    if n_more := len(curves.surfaces) - len(surfaces):
        notes.append(f"Not drawn: {count(n_more, 'more pair')}.")
    heading = _heading(curves) if drawn else f"{words.TITLE}: pairs of features"
    return standalone(drawn, surfaces, heading, wrap(" ".join(notes), 150))


def _heading(curves: Curves) -> str:
    return f"{words.TITLE}: {words.summary(curves)}"


def _table(extremes: pd.DataFrame, noun: str, full: bool) -> Table:
    columns = [
        Column(str(name), cells.tolist(), numeric=str(name).startswith(("Lowest", "Highest")))
        for name, cells in (extremes if full else extremes.head(_TOP_ROWS)).items()
    ]
    if full:
        return Table(columns, f"The lowest and highest point of each {noun}")
    return Table(columns, notes=[and_more(len(extremes) - _TOP_ROWS, noun)])
