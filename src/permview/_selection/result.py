"""The snapshot that `select` and `PermutationSelector` give back."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from permview._base.finding import Finding
from permview._base.types import Status
from permview._inputs.options import is_whole
from permview._inputs.pruning import Layout, for_shipping
from permview._inputs.refit import check_refittable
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

    def at(self, n_features: int) -> "Selection":
        """The same selection, with another of its measured sizes chosen.

        Parameters
        ----------
        n_features : int
            One of ``to_frame().n_features``. A group counts as one feature.
        """
        measured = [len(size.kept) for size in self._record.sizes]
        if not (is_whole(n_features) and n_features in measured):
            raise ValueError(
                f"n_features must be a measured size, not {n_features!r}. Choose from {measured}, "
                "or select again with n_features_to_select."
            )
        return Selection(replace(self._record, picked=int(n_features)))

    def prune(self, model: Any) -> Any:
        """An unfitted clone of `model` that needs only the kept columns, in X's order.

        The dropped columns are taken out of its column transformers and per-column parameters.

        Parameters
        ----------
        model : estimator
            One that takes all of X's columns. It is not changed. It must be fitted only if a
            parameter counts columns whose number depends on the data, such as dummies.

        Raises
        ------
        ValueError
            If a step cannot be narrowed, such as your own function of a dropped column.

        Examples
        --------
        >>> import permview
        >>> from sklearn.compose import make_column_transformer
        >>> from sklearn.linear_model import Ridge
        >>> from sklearn.pipeline import make_pipeline
        >>> X, y = permview.datasets.make_gate("and")
        >>> X["c"] = range(len(X))
        >>> model = make_pipeline(make_column_transformer(("passthrough", list(X))), Ridge())
        >>> chosen = permview.PermutationSelector(model).fit(X, y).result_
        >>> chosen.prune(model).fit(X[chosen.features], y)[0].transformers
        [('passthrough', 'passthrough', ['a', 'b'])]
        """
        check_refittable(model, "prune")
        record = self._record
        dropped = set(range(len(record.columns))) - set(record.positions(record.kept))
        return for_shipping(model, Layout.of(record.schema, dropped), record.column_arguments)

    def to_frame(self) -> pd.DataFrame:
        """A row for each size, largest first. Scores are in the scorer's sign: higher is better."""
        return self._record.frame()

    def chart(self) -> "alt.TopLevelMixin":
        """The widget's picture as an ordinary Altair chart, with its data inline."""
        return chart(self._record)

    def _document(self, full: bool) -> Document:
        return document(self._record, full)
