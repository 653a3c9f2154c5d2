"""What `permview.effects` gives back."""

from html import escape
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import pandas as pd

from permview._base.finding import Finding
from permview._base.types import Status
from permview._results.curves import Curves, dump, load
from permview._ui.charts.curve_images import images
from permview._ui.charts.curves import Drawing, drawing
from permview._ui.charts.view import View
from permview._ui.report import Destination, report
from permview._ui.text import curves as words
from permview._ui.text.numbers import count

if TYPE_CHECKING:
    import altair as alt

_TOP = 12
_REPORT_LINES = 60
"""The lines of all panels in a report, which keeps it small."""


class Effects:
    """Partial dependence curves: immutable, picklable, and free of the model and of X's rows.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> permview.effects(lambda X: 2.5 * X.a, X, features=["a"])
    Partial dependence: mean prediction, over 1,000 rows
    Feature Lowest Lowest at Highest Highest at
          a  0.000         0   2.500          1
    """

    __module__ = "permview"  # pickles then name it by its public path
    __slots__ = ("_curves",)

    def __init__(self, curves: Curves) -> None:
        self._curves = curves

    @property
    def status(self) -> Status:
        """``done``, or ``partial`` if the time budget ran out."""
        return self._curves.status

    @property
    def engine(self) -> str:
        """Which evaluator ran, and why."""
        return self._curves.engine

    @property
    def findings(self) -> list[Finding]:
        """Plain-language diagnostics, each with a ``kind``, ``features`` and ``message``."""
        return list(self._curves.findings)

    def to_frame(self) -> pd.DataFrame:
        """A row per feature, output and value, in column order.

        ``prediction`` is the mean with ``feature`` set to ``value``, for the class or other
        ``output``. ``low`` and ``high`` bound the middle 80% of the rows' own curves, moved to the
        same average. ``share`` is the share of the rows that are at, or nearest to, the value.
        """
        return self._curves.frame()

    def chart(self, *, top: int = _TOP) -> "alt.TopLevelMixin":
        """Small multiples on one scale, as an ordinary Altair chart with its data inline.

        Parameters
        ----------
        top : int, default 12
            How many features to show. Those that move the prediction most come first.
        """
        from permview._ui.charts.curve_specs import multiples

        drawn = self._drawing(View(top=top).top)
        return multiples(drawn, self._heading, wrap(" ".join(drawn["notes"]), 150))

    def to_html(self, path: Destination = None) -> str | None:
        """A report in one file that opens offline: the curves, their extremes and the findings.

        Parameters
        ----------
        path : str or path, default None
            Where to write it. With None, its text is returned.
        """
        curves = self._curves
        top = max(_REPORT_LINES // max(len(curves.outputs), 2), 6)
        return report(
            words.TITLE,
            charts=[self.chart(top=top)] if curves.curves else [],
            tables={"The lowest and highest point of each curve": words.extremes(curves)},
            findings=curves.findings,
            measured=[
                f"The {words.summary(curves)}, with one feature at a time set to values that occur "
                "in the data. The other features keep their own values.",
                "Each fold's model predicted its own test rows." * bool(curves.n_folds),
            ],
            reading=[
                "A curve that rises means that the model predicts more as the feature grows.",
                "A flat curve with wide shading hides effects that cancel out between rows.",
                "The shading is not a confidence interval. Trust a curve less where data are few.",
                "This describes how this model uses the features, not what causes the outcome.",
            ],
            path=path,
        )

    @property
    def _heading(self) -> str:
        return f"{words.TITLE}: {words.summary(self._curves)}"

    def _drawing(self, top: int) -> Drawing:
        ordered = words.by_reach(self._curves)
        drawn = drawing(self._curves, ordered[:top])
        if rest := ordered[top:]:
            drawn["notes"].append(f"Not drawn: {count(len(rest), 'flatter curve')}.")
        return drawn

    def __repr__(self) -> str:
        return words.as_text(self._curves, top=20)

    def _repr_html_(self) -> str:
        drawn = self._drawing(_TOP)
        notes = " ".join(drawn["notes"]) if drawn["marks"] else "There are no curves."
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self._heading)}</b></p>'
            f'<div style="display:flex;flex-wrap:wrap;align-items:start">{images(drawn)}</div>'
            f"<p><small>{escape(notes)}</small></p>"
            + "".join(f"<p>⚠ {escape(finding.message)}</p>" for finding in self.findings)
            + "</div>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return dump(self._curves)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._curves = load(state)
