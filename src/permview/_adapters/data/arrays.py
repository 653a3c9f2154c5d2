"""X as a numpy array of any rank, a tensor or a list."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from permview._adapters.data.table import Swap, Table
from permview._base.types import Array, Columns, Indices


class ArrayTable(Table):
    """`wrap` gives the model its own container back."""

    values: Array

    def __init__(
        self, X: Array, by_cell: bool = False, wrap: Callable[[Array], Any] = np.asarray
    ) -> None:
        self.row_shape = X.shape[1:]
        self._wrap = wrap
        values = np.array(X, order="C")
        flat = by_cell or X.ndim == 1
        self.values = values.reshape(len(X), int(np.prod(self.row_shape))) if flat else values
        self.n_rows, self.width = self.values.shape[:2]
        self.row_bytes = self.values[:1].nbytes
        if X.dtype.names:  # a record array is a frame in all but name
            raise TypeError("X is a structured array. Pass pandas.DataFrame(X) instead.")

    def take(self, rows: Indices, swaps: Sequence[Swap] = ()) -> Any:
        mixed = mix(self.values, rows, swaps)
        return self._wrap(mixed.reshape(len(rows), *self.row_shape))

    def keep(self, rows: Indices, columns: Columns) -> Any:
        return self._wrap(self.values[rows[:, None], list(columns)])

    def column(self, position: int) -> pd.Series:
        cells = self.values[:, position]
        if cells.ndim > 1:
            return pd.Series([cell.tobytes() for cell in cells], dtype=object)
        if cells.dtype == object and all(type(cell) is float for cell in cells):
            return pd.Series(cells.astype(float))
        return pd.Series(cells, dtype=cells.dtype if cells.dtype == object else None, copy=False)


def mix(values: Array, rows: Indices, swaps: Sequence[Swap]) -> Array:
    """``values[rows]``, with each swap's columns taken from its donors."""
    mixed = values.take(rows, axis=0)
    for where, columns, donors in swaps:
        if len(columns) == 1:
            mixed[where, columns[0]] = values[:, columns[0]][donors]
        elif columns:
            places = where if isinstance(where, slice) else where[:, None]
            mixed[places, list(columns)] = values[donors[:, None], list(columns)]
    return mixed
