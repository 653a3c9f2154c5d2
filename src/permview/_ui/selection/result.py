"""The snapshot that `select` and `PermutationSelector` give back."""

import json
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import pandas as pd

from permview._base.finding import Finding
from permview._base.types import Status
from permview._results.pruning import Pruning
from permview._ui.report import Destination, report
from permview._ui.selection import words
from permview._ui.selection.curve import curve

if TYPE_CHECKING:
    import altair as alt


class Selection:
    """The features to keep, and the score at each size: immutable, and free of the model and X.

    Examples
    --------
    >>> import permview
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.linear_model import Ridge
    >>> X, y = make_friedman1(500, n_features=6, random_state=0)
    >>> selection = permview.PermutationSelector(Ridge()).fit(X, y).result_
    >>> selection.features
    [0, 1, 3, 4]
    >>> selection.to_frame().n_features.tolist()
    [6, 5, 4, 3, 2, 1]
    """

    __module__ = "permview"  # pickles then name it by its public path
    __slots__ = ("_pruning",)

    def __init__(self, pruning: Pruning) -> None:
        self._pruning = pruning

    @property
    def features(self) -> list[Hashable]:
        """The kept columns, in X's order: their names, or their positions if they have none."""
        pruning = self._pruning
        return [pruning.columns[at] for at in pruning.positions(pruning.kept)]

    @property
    def status(self) -> Status:
        """``running``, ``paused``, ``done``, ``partial`` or ``failed``."""
        return self._pruning.status

    @property
    def findings(self) -> list[Finding]:
        """Plain-language diagnostics, each with a ``kind``, ``features`` and ``message``."""
        return list(self._pruning.findings)

    def to_frame(self) -> pd.DataFrame:
        """A row for each size, largest first. Scores are in the scorer's sign: higher is better."""
        return self._pruning.frame()

    def chart(self) -> "alt.TopLevelMixin":
        """The widget's picture as an ordinary Altair chart, with its data inline."""
        from permview._ui.charts.specs import sizes_chart

        # Altair writes text into a page as it is, where "</script>" would end the script.
        text = json.dumps(curve(self._pruning)).replace("<", "<\\u200b")
        picture = json.loads(text)
        chart = sizes_chart({"values": picture["rows"]}, picture["params"])
        chart.title.subtitle = picture["captions"]  # Vega-Lite allows no parameter here
        return chart

    def to_html(self, path: Destination = None) -> str | None:
        """A report in one file that opens offline: the chart, the table and the kept features.

        Parameters
        ----------
        path : str or path, default None
            Where to write it. With None, its text is returned.
        """
        pruning = self._pruning
        unfinished = [f"The run is not complete: its status is {pruning.status}."]
        kept = pd.DataFrame({"Column": [str(name) for name in self.features]})
        return report(
            words.TITLE,
            summary=" ".join(unfinished * (pruning.status != "done") + words.verdict(pruning)),
            charts=[self.chart()],
            tables={"Each size": words.table(pruning), "Kept columns": kept},
            findings=pruning.findings,
            measured=[f"Measured: {words.summary(pruning)}.", *words.notes(pruning)],
            reading=words.READING,
            path=path,
        )

    def __repr__(self) -> str:
        return words.as_text(self._pruning)

    def _repr_html_(self) -> str:
        return words.as_html(self._pruning)

    def __getstate__(self) -> dict[str, Any]:
        return self._pruning.dump()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._pruning = Pruning.load(state)
