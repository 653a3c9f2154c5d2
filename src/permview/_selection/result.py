"""The snapshot that `select` and `PermutationSelector` give back."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import pandas as pd

from permview._base.finding import Finding
from permview._base.types import Status
from permview._selection.document import chart, document
from permview._selection.record import SelectionRecord
from permview._view.document import Document
from permview._view.result import BaseResult

if TYPE_CHECKING:
    import altair as alt


class Selection(BaseResult[SelectionRecord]):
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
    __slots__ = ()
    _dump, _load = staticmethod(SelectionRecord.dump), staticmethod(SelectionRecord.load)

    @property
    def features(self) -> list[Hashable]:
        """The kept columns, in X's order: their names, or their positions if they have none."""
        record = self._record
        return [record.columns[at] for at in record.positions(record.kept)]

    @property
    def status(self) -> Status:
        """``running``, ``paused``, ``done``, ``partial`` or ``failed``."""
        return self._record.status

    @property
    def findings(self) -> list[Finding]:
        """Plain-language diagnostics, each with a ``kind``, ``features`` and ``message``."""
        return list(self._record.findings)

    def to_frame(self) -> pd.DataFrame:
        """A row for each size, largest first. Scores are in the scorer's sign: higher is better."""
        return self._record.frame()

    def chart(self) -> "alt.TopLevelMixin":
        """The widget's picture as an ordinary Altair chart, with its data inline."""
        return chart(self._record)

    def _document(self, full: bool) -> Document:
        return document(self._record, full)
