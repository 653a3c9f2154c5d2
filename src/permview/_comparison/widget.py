"""Several results side by side."""

import math
from numbers import Real
from typing import TYPE_CHECKING

import pandas as pd

from permview._base.types import Status
from permview._comparison.chart import lanes
from permview._comparison.document import document
from permview._comparison.scores import Score, references, scores
from permview._comparison.words import findings
from permview._importance.chart import Lanes, chart
from permview._importance.chart.view import shared_metrics
from permview._importance.record import Record
from permview._importance.result import Result
from permview._importance.widget import Widget
from permview._importance.widget.bars import BarsWidget
from permview._importance.widget.messages import BarContent
from permview._view.document import Document
from permview._view.render import Destination, as_text, report
from permview._widget.messages import Advice, Controls

if TYPE_CHECKING:
    import altair as alt

_Records = dict[str, Record]
_LEAST_FINISHED_FIRST: tuple[Status, ...] = ("running", "failed", "paused", "partial", "done")


def compare(*results: Result | Widget, **labelled: Result | Widget) -> "Comparison":
    """Show two or more results in one chart, and say whether each scores better than the first.

    With three or more, each is also set against the one before it.

    Parameters
    ----------
    *results, **labelled : Result or widget
        A keyword is the result's label, as in ``compare(train=r1, test=r2)``. The others are
        numbered. The chart follows a widget that is still running.

    Returns
    -------
    widget
        It has ``scores()``, ``to_frame()``, ``chart()``, ``to_html()``, ``selected`` and
        ``close()``. Closing it leaves the compared widgets running.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> both, one = (permview.importance(f, X, y) for f in (lambda X: X.a & X.b, lambda X: X.a))
    >>> permview.compare(one=one, both=both).scores().verdict.tolist()
    ['reference', 'better']
    """
    sources = {f"#{position}": each for position, each in enumerate(results, 1)} | labelled
    if len(sources) < 2 or "" in sources:
        raise ValueError("compare needs two or more results, as in compare(train=r1, test=r2).")
    for label, source in sources.items():
        if not isinstance(source, Result | Widget):
            raise TypeError(
                f"compare: {label} is a {type(source).__name__}. Pass what permview.importance "
                "or permview.explain returns."
            )
    _check_alike(_snapshots(sources))
    return Comparison(sources)


class Comparison(BarsWidget[_Records]):
    """The widget that `compare` returns."""

    def __init__(self, sources: dict[str, Result | Widget]) -> None:
        self._sources = sources
        self._latest = _snapshots(sources)
        self._live = [each for each in sources.values() if isinstance(each, Widget)]
        super().__init__(top=None)
        for widget in self._live:
            widget._followers.append(self)
        self._publish()  # a run may have ended in the meantime

    def close(self) -> None:
        """Remove the chart. The compared widgets go on."""
        while self._live:
            self._live.pop()._followers.remove(self)
        super().close()

    def scores(self, tolerance: float = 0, *, against: str | None = None) -> pd.DataFrame:
        """Is each result's score better than another's? It waits for running widgets.

        Parameters
        ----------
        tolerance : float, default 0
            How much of the score you would give up, and still call a model "no worse".
        against : str, default None
            The label of the result to compare with, or "previous" for the one before each.
            By default it is the first.

        Returns
        -------
        pandas.DataFrame
            A row per result and shared metric: ``label, metric, score, difference, low, high,
            paired, verdict, caveat``. A positive difference is better. The verdict is "better",
            "worse", "no worse" or "unclear", and "reference" for the result that the others are
            set against, or that has none before it.
        """
        if not (isinstance(tolerance, Real) and 0 <= tolerance < math.inf):
            raise ValueError(f"tolerance must be 0 or a positive number, not {tolerance!r}.")
        references(list(self._sources), against)  # a wrong label is refused before the wait
        found = scores(self._finished(), float(tolerance), against)
        return pd.DataFrame(found, columns=Score._fields)

    def to_frame(self) -> pd.DataFrame:
        """Each result's ``to_frame()``, one below the other, with its ``label`` in front."""
        return _stacked(self._finished(), "label")

    def chart(self, *, top: int | None = None) -> "alt.TopLevelMixin":
        """The picture as an ordinary Altair chart, with `top` features or as many as fit."""
        return chart(self._lanes(self._finished()), top)

    def to_html(self, path: Destination = None) -> str | None:
        """A report in one file that opens offline. With no `path`, its text is returned."""
        return report([self._full_document()], path)

    def __repr__(self) -> str:
        return as_text(document(self._data(), full=False))

    def _full_document(self) -> Document:
        return document(self._finished(), full=True)

    def _finished(self) -> _Records:
        for widget in self._live:
            widget.result()
        return self._data()

    def _presence_changed(self) -> None:
        for widget in self._live:
            widget._presence_changed()

    def _data(self) -> _Records:
        """A followed widget can switch to a metric that the others lack. Its last numbers stay."""
        if shared_metrics((results := _snapshots(self._sources)).values()):
            self._latest = results
        return self._latest

    def _file_name(self, results: _Records) -> str:
        return " ".join(["comparison", *results])

    def _records(self, results: _Records) -> list[Record]:
        return list(results.values())

    def _lanes(self, results: _Records) -> Lanes:
        return lanes(results, self._metric(results))

    def _document(self, results: _Records) -> Document:
        metric = self._metric(results)
        return document({label: each.only(metric) for label, each in results.items()}, full=False)

    def _frame(self) -> pd.DataFrame:
        return _stacked(self._data(), "result")

    def _report(self) -> str | None:
        """Of the numbers so far: waiting would keep the kernel from hearing Pause."""
        return report([document(self._data(), full=True)])

    def _content(self, results: _Records) -> BarContent:
        metric = self._metric(results)
        found = findings({label: each.only(metric) for label, each in results.items()})
        advice: list[Advice] = [{"message": each.message} for each in found]
        return super()._content(results) | {"findings": advice}

    def _controls(self, results: _Records) -> Controls:
        statuses = {label: result.status for label, result in results.items()}
        unfinished = [
            f"{label}: {status}" for label, status in statuses.items() if status != "done"
        ]
        return {
            "status": min(statuses.values(), key=_LEAST_FINISHED_FIRST.index),
            "text": " · ".join(unfinished) or "Done",
            "fraction": min((widget._fraction() for widget in self._live), default=1.0),
            "actions": [],
            "error": "",
            "note": "",
        }


def _stacked(results: _Records, column: str) -> pd.DataFrame:
    """The results' frames, one below the other, with their labels in `column`."""
    frames = {label: record.frame() for label, record in results.items()}
    return pd.concat(frames, names=[column]).reset_index(0).reset_index(drop=True)


def _snapshots(sources: dict[str, Result | Widget]) -> _Records:
    return {
        label: (each.snapshot if isinstance(each, Widget) else each)._record
        for label, each in sources.items()
    }


def _check_alike(results: _Records) -> None:
    if not shared_metrics(results.values()):
        found = ", ".join(
            f"{label} has {result.first.metric!r}" for label, result in results.items()
        )
        raise ValueError(
            f"compare: no metric is shared ({found}). Give each the same scoring, such as "
            "scoring=None for the models' own score."
        )
    kinds = {result.kind for result in results.values()}
    if len(kinds) > 1:
        raise ValueError(f"compare: the kinds {sorted(kinds)} differ. Give each the same kind.")
