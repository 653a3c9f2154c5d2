"""Reads the labels of rows: ``clusters=``, ``by=``, `Within`, and a ranker's ``qid`` column."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data import Table, as_column
from permview._adapters.data.columns import as_codes, factorize
from permview._adapters.data.features import Header
from permview._adapters.models.checks import was_fitted_on
from permview._base.types import Indices


class Labels:
    """Reads one label for each row, and notes which columns of X were named as labels."""

    def __init__(self, table: Table, header: Header) -> None:
        self._table, self._header = table, header
        self._named: set[int] = set()

    def read(self, given: Any, argument: str) -> pd.Series:
        """`given` is the labels themselves, or names a column or an index level."""
        n_rows = self._table.n_rows
        if self._is_key(given):
            return self._look_up(given, argument)
        labels = as_column(given)
        if labels is None or len(labels) != n_rows:
            raise ValueError(
                f"{argument} must be the name of a column or index level, or one label for each "
                f"of X's {n_rows:,} rows, but has shape {np.shape(given)}."
            )
        return labels

    def unused_by(self, model: Any) -> set[int]:
        """The named columns that the model is known to have been fitted without."""
        return {at for at in self._named if was_fitted_on(model, self._table, at) is False}

    def _is_key(self, given: Any) -> bool:
        if isinstance(given, tuple):  # a column of a MultiIndex, or else the labels
            return given in self._header or len(given) != self._table.n_rows
        return isinstance(given, str | bytes) or not isinstance(given, Iterable)

    def _look_up(self, key: Any, argument: str) -> pd.Series:
        index, level = self._table.index, None
        if index is not None and key in list(index.names):
            level = pd.Series(index.get_level_values(key))
            if key not in self._header:
                return level
        columns = self._header.find(key, argument)
        first, *others = [self._table.column(at) for at in columns]
        others += [] if level is None else [level]
        if not all(np.array_equal(as_codes(first), as_codes(other)) for other in others):
            raise ValueError(f"{argument}: X has {key!r} twice. Pass the labels themselves.")
        self._named.update(columns)
        return first


def cluster_codes(labels: pd.Series) -> Indices:
    codes, _ = factorize(labels)
    if missing := np.count_nonzero(codes < 0):
        raise ValueError(
            f"clusters is missing in {missing:,} of {len(codes):,} rows. Give each of those a "
            "label: one of its own, if it belongs to no cluster."
        )
    if not codes.any():
        raise ValueError("clusters has the same label in every row. It needs at least two.")
    return codes
