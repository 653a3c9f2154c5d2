"""X with a few more rows, which hold values that X does not."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from permview._adapters.data import Table, as_table
from permview._adapters.data.arrays import ArrayTable


def extended(table: Table, cells: Mapping[int, Sequence[Any]]) -> Table:
    """The new rows are copies of the first ones, with `cells` at the top of each column given."""
    n = table.n_rows
    rows = np.arange(n + max(map(len, cells.values()))) % n

    if isinstance(table, ArrayTable):
        twin = copy.copy(table)
        twin.values, twin.n_rows = table.values[rows], len(rows)
        for column, own in cells.items():
            twin.values[n : n + len(own), column] = own
        return twin
    X = table.take(rows)
    if sparse.issparse(X):
        tail = X.tocsr()[n:].toarray()
        for column, own in cells.items():
            tail[: len(own), column] = own
        whole = sparse.vstack([X.tocsr()[:n], sparse.csr_array(tail)], format="csr")
        return as_table(type(X)(whole))
    if isinstance(X, pd.Series):
        return as_table(_in_pandas(X, n, cells[0]))
    if isinstance(X, pd.DataFrame):
        for column, own in cells.items():
            X.isetitem(column, _in_pandas(X.iloc[:, column], n, own))
        return as_table(X)
    X = nw.from_native(X, allow_series=True)
    if isinstance(X, nw.Series):
        return as_table(_in_narwhals(X, n, cells[0]).to_native())
    changed = [_in_narwhals(X[:, column], n, own) for column, own in cells.items()]
    return as_table(X.with_columns(changed).to_native())


def _in_pandas(column: pd.Series, start: int, cells: Sequence[Any]) -> pd.Series:
    # Joined and not assigned, as a sparse column cannot be assigned to.
    new = pd.Series(cells, dtype=object).astype(column.dtype)
    parts = [column.iloc[:start], new, column.iloc[start + len(cells) :]]
    return pd.concat(parts).set_axis(column.index).rename(column.name)


def _in_narwhals(column: nw.Series[Any], start: int, cells: Sequence[Any]) -> nw.Series[Any]:
    new = nw.new_series(column.name, list(cells), column.dtype, backend=column.implementation)
    parts = [column[:start], new, column[start + len(cells) :]]
    return nw.concat([each.to_frame() for each in parts]).get_column(column.name)
