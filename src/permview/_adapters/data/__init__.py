"""Adapters for X: the only place that knows one container from another."""

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from permview._adapters.data.arrays import ArrayTable
from permview._adapters.data.frames import NarwhalsTable, PandasTable
from permview._adapters.data.matrices import SparseTable
from permview._adapters.data.table import Swap, Table

__all__ = ["Swap", "Table", "as_array", "as_column", "as_table", "rows_of"]


def as_table(X: Any, *, by_cell: bool = False) -> Table:
    """Copy X into a `Table`. With `by_cell`, each cell of an N-d row is a column."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return PandasTable(X)
    if sparse.issparse(X):
        return SparseTable(X)
    frame = nw.from_native(X, allow_series=True, pass_through=True)
    if isinstance(frame, nw.DataFrame | nw.Series):
        return NarwhalsTable(frame)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first, for example with X.collect().")
    if _is_tensor(X):
        device = X.device
        return ArrayTable(as_array(X), by_cell, lambda values: _to_tensor(values, device))
    if isinstance(X, list | tuple):
        return ArrayTable(_from_list(X), by_cell, np.ndarray.tolist)
    if hasattr(X, "__array__") and (array := np.asarray(X)).ndim:
        return ArrayTable(array, by_cell)
    raise TypeError(
        "X must be a frame (pandas, Polars, Arrow), an array, a sparse matrix, a tensor or a "
        f"list of rows, not {type(X).__name__}."
    )


def rows_of(table: Table, rows: np.ndarray[Any, Any]) -> Table:
    """A table of these rows, with the same columns."""
    if np.array_equal(rows, np.arange(table.n_rows)):
        return table
    X = table.take(rows)
    own = as_table(X)
    return own if own.width == table.width else as_table(X, by_cell=True)


def as_array(values: Any) -> np.ndarray[Any, Any]:
    """Labels, weights or predictions as an array, whatever holds them."""
    if _is_tensor(values):
        values = values.detach().cpu()
        return np.asarray(values.float() if str(values.dtype) == "torch.bfloat16" else values)
    if sparse.issparse(values):
        return np.asarray(values.toarray())
    return np.asarray(values)


def as_column(values: Any) -> pd.Series | None:
    """A copy of one label for each row, whatever holds them. None if they are not one column."""
    if isinstance(values, pd.MultiIndex):
        values = values.to_flat_index()
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values, copy=True).reset_index(drop=True)
    if isinstance(
        nw.from_native(values, allow_series=True, pass_through=True), nw.DataFrame | nw.Series
    ):
        table = as_table(values)
        return table.column(0) if table.width == 1 else None
    values = values.to_pylist() if hasattr(values, "to_pylist") else values
    is_list = isinstance(values, list | tuple)
    if is_list and all(isinstance(each, tuple) for each in values):
        return pd.Series(list(values), dtype=object)
    array = np.array(values, dtype=object) if is_list else np.array(as_array(values))
    is_column = array.ndim > 0 and array.shape[1:] in ((), (1,))
    return pd.Series(array.ravel()).infer_objects() if is_column else None


def _is_tensor(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def _to_tensor(values: np.ndarray[Any, Any], device: Any) -> Any:
    import torch

    return torch.from_numpy(values).to(device)


def _from_list(rows: list[Any] | tuple[Any, ...]) -> np.ndarray[Any, Any]:
    if rows and isinstance(rows[0], np.ndarray) and len({row.shape for row in rows}) == 1:
        return np.stack(rows)
    return np.array(rows, dtype=object)  # as objects, so that [1, "a"] does not become text
