"""What the engine needs from a container of rows."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from permview._base.types import Array, Columns, Indices


class Swap(NamedTuple):
    """Output rows whose `columns` come from `donors`."""

    where: slice | Indices
    columns: Columns
    donors: Indices


class Table(ABC):
    """A private copy of X that builds shuffled tables in X's own container and dtypes."""

    n_rows: int
    names: list[Hashable] | None = None
    """The column names, if the container has any."""
    width: int
    row_bytes: int
    values: Array | None = None
    """All of it, to read only, where one array can hold it. Columns are on axis 1."""

    @abstractmethod
    def take(self, rows: Indices, swaps: Sequence[Swap] = ()) -> Any:
        """A new table of `rows` with `swaps` applied. The model may write to it."""

    @abstractmethod
    def column(self, position: int) -> pd.Series:
        """One column, to read only. Cells that are arrays come as their bytes."""

    @property
    def index(self) -> pd.Index | None:
        """The row labels, if the container has any."""
        return None

    def row_label(self, row: int) -> Hashable:
        """What the user calls the row at this position."""
        return row if self.index is None else self.index[row : row + 1].tolist()[0]

    def keep(self, rows: Indices, columns: Columns) -> Any:
        """A new table of `rows` with only `columns`."""
        return self.take(rows)[:, list(columns)]

    def codes(self, columns: Columns) -> Indices:
        """A number per row, from 0 up; rows that share one hold the same values in `columns`."""
        joint = _codes(self.column(columns[0]))
        for position in columns[1:]:
            if joint.max() == self.n_rows - 1:
                break
            joint = pd.factorize(joint * self.n_rows + _codes(self.column(position)))[0]
        return joint


def _codes(column: pd.Series) -> Indices:
    if column.dtype == object and pd.api.types.infer_dtype(column, skipna=False) != "string":
        # Python calls 1, 1.0 and True equal, and pandas None and NaN, but a model may not.
        column = pd.Series([(type(cell), cell) for cell in column])
    try:
        codes = pd.factorize(column, use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):  # cells such as lists cannot be compared by hash
        return np.arange(len(column))
    # An Arrow dictionary keeps its unused values, and in pandas 2 its blanks get -1.
    return np.asarray(pd.factorize(codes)[0] if isinstance(column.dtype, pd.ArrowDtype) else codes)
