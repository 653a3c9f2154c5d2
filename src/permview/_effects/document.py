"""What `Effects` say: the curves, and the lowest and highest point of each."""

from dataclasses import replace
from functools import partial
from textwrap import wrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from permview._effects import words
from permview._effects.marks import drawing
from permview._effects.record import Curves, Segment
from permview._effects.surface import surface_drawing
from permview._view.document import Column, Document, Table, and_more
from permview._view.labels import printable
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
    top = (
        max(_REPORT_LINES // max(len(curves.outputs), len(curves.segments), 2), 6)
        if full
        else TOP_CURVES
    )
    charts, tables, is_tied = [], [], any(curve.tied for curve in curves.curves)
    if curves.curves:
        charts.append(partial(chart, replace(curves, surfaces=()), top))
        tables.append(_table(words.extremes(curves), "curve", full))
        tables += [_of_segment(curves, each, full) for each in curves.segments]
    if curves.surfaces:
        charts.append(partial(chart, replace(curves, curves=(), segments=()), _TOP_SURFACES))
        tables.append(_table(words.surface_extremes(curves, curves.surfaces), "pair", full))
    return Document(
        words.TITLE,
        heading=_heading(curves),
        notes=[] if charts else ["There are no curves."],
        charts=charts,
        tables=tables,
        findings=[finding.message for finding in curves.findings],
        measured=[
            f"The {words.summary(curves)}, with one feature at a time set to values across "
            "its range. The other features keep their own values"
            f"{', except those that are tied to it' if is_tied else ''}.",
            "A pair's surface sets two features at once. All others keep their own values."
            if curves.surfaces
            else "",
            "Each fold's model predicted its own test rows." if curves.n_folds else "",
        ],
        reading=_READING,
        provenance=curves.provenance,
    )


def chart(curves: Curves, top: int) -> "alt.TopLevelMixin":
    """Of `top` curves, and as many surfaces."""
    from permview._effects.chart import standalone

    check_top(top)
    lined = _by_segment(curves) if curves.segments and len(curves.outputs) == 1 else curves
    ordered = words.by_reach(lined)
    surfaces = [surface_drawing(curves, each) for each in curves.surfaces[:top]]
    drawn = drawing(lined, ordered[:top]) if ordered or not surfaces else None
    notes = drawn["notes"] if drawn else []
    if drawn and curves.segments:
        notes.append(
            f"Each line is a segment{_of(curves)}."
            if lined is not curves
            else "The tables have the segments."
        )
    if rest := ordered[top:]:
        notes.append(f"Not drawn: {count(len(rest), 'flatter curve')}.")
    notes += dict.fromkeys(note for each in surfaces for note in each["notes"])
    if n_more := len(curves.surfaces) - len(surfaces):
        notes.append(f"Not drawn: {count(n_more, 'more pair')}.")
    heading = _heading(curves) if drawn else f"{words.TITLE}: pairs of features"
    return standalone(drawn, surfaces, heading, wrap(" ".join(notes), 150))


def _by_segment(curves: Curves) -> Curves:
    """With each segment's first curve as a line, in place of the one output."""
    lined = []
    for whole, *own in zip(curves.curves, *(each.curves for each in curves.segments), strict=True):
        arrays = ((each.first.mean, each.first.low, each.first.high) for each in own)
        mean, low, high = map(np.hstack, zip(*arrays, strict=True))
        lined.append(replace(whole, mean=mean, low=low, high=high, together=None))
    labels = tuple(each.label for each in curves.segments)
    return replace(curves, curves=tuple(lined), outputs=labels)


def _of_segment(curves: Curves, segment: Segment, full: bool) -> Table:
    table = _table(words.extremes(curves.of(segment)), "curve", full)
    return replace(
        table, caption=f"Segment {segment.label}{_of(curves)}: {count(segment.n_rows, 'row')}"
    )


def _of(curves: Curves) -> str:
    return printable(curves.by and f" of {curves.by}")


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
