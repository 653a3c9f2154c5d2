"""What `Effects` say: the curves, and the lowest and highest point of each."""

from functools import partial
from textwrap import wrap
from typing import TYPE_CHECKING

from permview._effects import words
from permview._effects.marks import drawing
from permview._effects.record import Curves
from permview._view.document import Column, Document, Table, and_more
from permview._view.numbers import check_top, count

if TYPE_CHECKING:
    import altair as alt

TOP_CURVES = 12
_TOP_ROWS = 20
_REPORT_LINES = 60
"""The lines of all panels in a report, which keeps it small."""
_READING = (
    "A curve that rises means that the model predicts more as the feature grows.",
    "A flat curve with wide shading hides effects that cancel out between rows.",
    "The shading is not a confidence interval. Trust a curve less where data are few.",
    "This describes how this model uses the features, not what causes the outcome.",
)


def document(curves: Curves, full: bool) -> Document:
    if full:
        top = max(_REPORT_LINES // max(len(curves.outputs), 2), 6)
        table = Table(_columns(curves, None), "The lowest and highest point of each curve")
    else:
        top, rest = TOP_CURVES, and_more(len(curves.curves) - _TOP_ROWS, "feature")
        table = Table(_columns(curves, _TOP_ROWS), notes=[rest])
    return Document(
        words.TITLE,
        heading=_heading(curves),
        notes=[] if curves.curves else ["There are no curves."],
        charts=[partial(chart, curves, top)] if curves.curves else [],
        tables=[table] if curves.curves else [],
        findings=[finding.message for finding in curves.findings],
        measured=[
            f"The {words.summary(curves)}, with one feature at a time set to values that occur "
            "in the data. The other features keep their own values.",
            "Each fold's model predicted its own test rows." if curves.n_folds else "",
        ],
        reading=_READING,
    )


def chart(curves: Curves, top: int) -> "alt.TopLevelMixin":
    from permview._effects.chart import multiples

    check_top(top)
    ordered = words.by_reach(curves)
    drawn = drawing(curves, ordered[:top])
    if rest := ordered[top:]:
        drawn["notes"].append(f"Not drawn: {count(len(rest), 'flatter curve')}.")
    return multiples(drawn, _heading(curves), wrap(" ".join(drawn["notes"]), 150))


def _heading(curves: Curves) -> str:
    return f"{words.TITLE}: {words.summary(curves)}"


def _columns(curves: Curves, top: int | None) -> list[Column]:
    return [
        Column(name, cells.tolist()[:top], numeric=name not in ("Feature", "Output"))
        for name, cells in words.extremes(curves).items()
    ]
