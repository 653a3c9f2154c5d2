"""What `permview.effects` gives back."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from permview._base.finding import Finding
from permview._base.types import Status
from permview._effects.document import TOP_CURVES, chart, document
from permview._effects.record import Curves, dump, load
from permview._view.document import Document
from permview._view.result import BaseResult

if TYPE_CHECKING:
    import altair as alt


class Effects(BaseResult[Curves]):
    """Partial dependence curves: immutable, picklable, and free of the model and of X's rows.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> permview.effects(lambda X: 2.5 * X.a, X, features=["a"])
    Partial dependence: mean prediction, over 1,000 rows
    Feature  Lowest  Lowest at  Highest  Highest at
    a         0.000          0    2.500           1
    """

    __module__ = "permview"  # pickles then name it by its public path
    __slots__ = ()
    _dump, _load = staticmethod(dump), staticmethod(load)

    @property
    def status(self) -> Status:
        """``done``, or ``partial`` if the time budget ran out."""
        return self._record.status

    @property
    def engine(self) -> str:
        """Which evaluator ran, and why."""
        return self._record.engine

    @property
    def findings(self) -> list[Finding]:
        """Plain-language diagnostics, each with a ``kind``, ``features`` and ``message``."""
        return list(self._record.findings)

    @property
    def pairs(self) -> dict[tuple[Any, ...], pd.DataFrame]:
        """For each pair in ``pairs=``, a frame of the two features' values and ``prediction``.

        If there are several classes or outputs, it has the column ``output`` too.
        """
        return {each.key: each.frame(self._record.outputs) for each in self._record.surfaces}

    def to_frame(self, *, segments: bool = False) -> pd.DataFrame:
        """A row per feature, output and value, in column order.

        ``prediction`` is the mean with ``feature`` set to ``value``, for the class or other
        ``output``. ``low`` and ``high`` bound the middle 80% of the rows' own curves, moved to the
        same average. ``share`` is the share of the rows that are at, or nearest to, the value.
        ``together`` is the mean when tied columns move with the feature, and NaN if it has none.

        Parameters
        ----------
        segments : bool, default False
            Add each segment's rows, with their label in the column ``segment``. That is missing
            in the rows for all of X, which come first.
        """
        return self._record.frame_with_segments() if segments else self._record.frame()

    def chart(self, *, top: int = TOP_CURVES) -> "alt.TopLevelMixin":
        """Small multiples on one scale, as an ordinary Altair chart with its data inline.

        The surfaces of any pairs come below the curves.

        Parameters
        ----------
        top : int, default 12
            How many features to show. Those that move the prediction most come first.
        """
        return chart(self._record, top)

    def _document(self, full: bool) -> Document:
        return document(self._record, full)
