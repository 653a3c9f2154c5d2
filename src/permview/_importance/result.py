"""The snapshot that every entry point gives back."""

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from permview._base.errors import nearest
from permview._base.finding import Finding
from permview._base.types import Floats, Status
from permview._importance.chart import Lanes, chart
from permview._importance.document import document
from permview._importance.record import Record
from permview._importance.stored import dump, load
from permview._view.document import Document
from permview._view.result import BaseResult

if TYPE_CHECKING:
    import altair as alt

_ARRAYS = ("importances_mean", "importances_std", "importances")


class Result(BaseResult[Record]):
    """Importances with their uncertainty: immutable, picklable, and free of the model and X.

    The arrays are in column order and describe the first metric; ``result["roc_auc"]`` gives
    another. Positive always means that the model needs the feature.

    Examples
    --------
    >>> import permview
    >>> X, y = permview.datasets.make_gate("and")
    >>> result = permview.importance(lambda X: X.a, X, X.a, n_repeats=5)
    >>> result.importances.shape
    (2, 5)
    >>> result.to_frame()[["feature", "verdict"]]
      feature    verdict
    0       a      helps
    1       b  no effect
    """

    __module__ = "permview"  # pickles then name it by its public path
    __slots__ = ()
    _dump, _load = staticmethod(dump), staticmethod(load)

    @property
    def importances(self) -> Floats:
        """Features x repeats. Features that stopped early are padded with NaN."""
        return self._record.first.importances.copy()

    @property
    def importances_mean(self) -> Floats:
        """The mean over repeats."""
        return self._record.first.mean

    @property
    def importances_std(self) -> Floats:
        """The standard deviation over repeats. It leaves out the choice of test rows."""
        return self._record.first.std

    @property
    def feature_names(self) -> list[str]:
        """One label per column or group."""
        return list(self._record.names)

    @property
    def groups(self) -> dict[str, list[str]]:
        """The columns of each feature that is a group, in the form that ``groups=`` takes."""
        return self._record.groups

    @property
    def metric(self) -> str:
        """The first metric's name."""
        return self._record.first.metric

    @property
    def baseline(self) -> float:
        """The first metric with nothing shuffled."""
        return self._record.first.baseline

    @property
    def status(self) -> Status:
        """``running``, ``paused``, ``done``, ``partial`` or ``failed``."""
        return self._record.status

    @property
    def engine(self) -> str:
        """Which evaluator ran, and why."""
        return self._record.engine

    @property
    def findings(self) -> list[Finding]:
        """Plain-language diagnostics, each with a ``kind``, ``features`` and ``message``."""
        return self._record.all_findings

    @property
    def together(self) -> pd.DataFrame:
        """A row for each set of related features that was shuffled as one, best first.

        It has the set's name, its ``features``, and ``importance``, ``low``, ``high``, ``p_value``
        and ``verdict``. It is empty if the run had a ``method`` or a number of repeats.
        """
        return self._record.sets_frame()

    @property
    def folds(self) -> list["Result"]:
        """Each fold's own result, if this one was cross-validated."""
        return [Result(fold) for fold in self._record.folds]

    @property
    def segments(self) -> dict[Any, "Result"]:
        """Each segment's own result by its label, if the run had ``by``."""
        return {label: Result(record) for label, record in self._record.segments}

    @property
    def per_row(self) -> pd.DataFrame | None:
        """Rows x features, with X's index, if the run had ``per_row=True``."""
        values, index = self._record.first.per_row, self._record.index
        if values is None:
            return None
        return pd.DataFrame(values.T.copy(), copy.deepcopy(index), self.feature_names)

    def keys(self) -> list[str]:
        """As in scikit-learn: the metrics if ``scoring`` listed them, and else the three arrays."""
        record = self._record
        return record.metrics if record.by_metric else list(_ARRAYS)

    def items(self) -> list[tuple[str, Any]]:
        """Each of `keys` with its value."""
        return [(key, self[key]) for key in self]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, metric: str) -> Any:
        """The result of one metric, or an array such as ``"importances_mean"``."""
        metrics = self._record.metrics
        if metric in metrics:
            return Result(self._record.only(metric))
        if metric in _ARRAYS:
            return getattr(self, metric)
        raise KeyError(f"No metric {metric!r} was measured. {nearest(metric, metrics)}")

    def to_frame(self, *, segments: bool = False) -> pd.DataFrame:
        """A row per feature and metric, best first (or in the order a stepwise method took).

        Parameters
        ----------
        segments : bool, default False
            Add each segment's rows, with their label in the column ``segment``. That is missing
            in the rows for all of X, which come first.
        """
        return self._record.frame_with_segments() if segments else self._record.frame()

    def chart(self, *, top: int | None = None) -> "alt.TopLevelMixin":
        """The widget's picture as an ordinary Altair chart, with its data inline.

        Parameters
        ----------
        top : int, default None
            How many rows to show. None is 20, or fewer where each has many bars.
        """
        return chart(Lanes.of(self._record), top)

    def _document(self, full: bool) -> Document:
        return document(self._record, full)
