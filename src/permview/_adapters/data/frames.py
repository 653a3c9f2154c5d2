"""X as a data frame, rebuilt column by column so that every dtype survives."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from permview._adapters.data.arrays import mix
from permview._adapters.data.table import Swap, Table
from permview._base.types import Columns, Indices


class PandasTable(Table):
    def __init__(self, X: pd.DataFrame | pd.Series) -> None:
        self._is_series = isinstance(X, pd.Series)
        frame = X.to_frame(X.name) if self._is_series else X
        self._index, self._columns = frame.index.copy(), frame.columns.copy()
        self.names = list(frame.columns)
        self.n_rows, self.width = frame.shape
        dtypes = set(frame.dtypes)
        if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.kind in "fiu":
            self.values = np.array(frame.to_numpy(), order="C")
            self.row_bytes = self.values[:1].nbytes
        else:
            self._series = [series for _, series in frame.reset_index(drop=True).copy().items()]
            sizes = (series.array[:100].nbytes for series in self._series)
            self.row_bytes = sum(sizes) // max(min(len(X), 100), 1) + 1

    def take(self, rows: Indices, swaps: Sequence[Swap] = ()) -> Any:
        if self.values is not None:
            frame = pd.DataFrame(mix(self.values, rows, swaps), copy=False)
        else:
            columns = {
                position: _taken(series, source)
                for position, (series, source) in enumerate(
                    zip(self._series, _sources(self.width, rows, swaps), strict=True)
                )
            }
            frame = pd.DataFrame(columns, copy=False)
        whole = len(rows) == self.n_rows and np.array_equal(rows, np.arange(self.n_rows))
        frame.index = self._index.copy() if whole else self._index.take(rows)
        frame.columns = self._columns.copy()
        return frame.iloc[:, 0] if self._is_series else frame

    @property
    def index(self) -> pd.Index:
        return self._index

    def keep(self, rows: Indices, columns: Columns) -> Any:
        return self.take(rows) if self._is_series else self.take(rows).iloc[:, list(columns)]

    def column(self, position: int) -> pd.Series:
        if self.values is not None:
            return pd.Series(self.values[:, position], copy=False)
        return self._series[position]


class NarwhalsTable(Table):
    """A Polars or Arrow frame, or one of their columns."""

    def __init__(self, X: nw.DataFrame[Any] | nw.Series[Any]) -> None:
        self._is_series = isinstance(X, nw.Series)
        frame = X.to_frame() if isinstance(X, nw.Series) else X
        self.n_rows, self.width = frame.shape
        # Gathering copies: such a frame can be a view of an array that its owner goes on to edit.
        self._frame = frame[np.arange(self.n_rows)]
        self.names = list(frame.columns)
        self.row_bytes = int(frame.estimated_size() / max(self.n_rows, 1)) + 1

    def take(self, rows: Indices, swaps: Sequence[Swap] = ()) -> Any:
        columns = zip(self._frame.iter_columns(), _sources(self.width, rows, swaps), strict=True)
        swapped = [series[source] for series, source in columns if source is not rows]
        frame = self._frame[rows].with_columns(swapped) if swapped else self._frame[rows]
        return (frame[:, 0] if self._is_series else frame).to_native()

    def keep(self, rows: Indices, columns: Columns) -> Any:
        return self.take(rows) if self._is_series else self._frame[rows, list(columns)].to_native()

    def column(self, position: int) -> pd.Series:
        series = self._frame[:, position]
        if series.dtype.is_float() and not series.null_count():
            return pd.Series(series.to_numpy())
        # By way of Python objects, which keep null apart from NaN and big integers whole.
        return pd.Series(series.to_list(), dtype=object if series.null_count() else None)


def _taken(series: pd.Series, rows: Indices) -> Any:
    """A Series is slow to make, but without one pandas would guess another dtype for objects."""
    cells = series.array.take(rows)
    return pd.Series(cells, dtype=object, copy=False) if series.dtype == object else cells


def _sources(width: int, rows: Indices, swaps: Sequence[Swap]) -> Iterator[Indices]:
    """For each column, the rows that its values come from."""
    touching = defaultdict(list)
    for swap in swaps:
        for position in swap.columns:
            touching[position].append(swap)
    for position in range(width):
        source = rows.copy() if position in touching else rows
        for swap in touching.get(position, ()):
            source[swap.where] = swap.donors
        yield source
