"""Turns a column into numbers or codes, whatever its dtype and whichever library it came from."""

import datetime
from typing import Any

import numpy as np
import pandas as pd

from permview._base.types import Floats, Indices

_NUMBERS = {"floating", "integer", "integer-na", "mixed-integer-float", "boolean", "decimal"}
_TIMES = {"datetime64", "datetime", "date", "time", "timedelta64", "timedelta", "period"}


def ordered_values(column: pd.Series, *, times: bool = False) -> Floats | None:
    """The column as floats with NaN for missing, or None if it does not hold numbers.

    With `times`, dates, times of day, periods and durations count too, as seconds from the first.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return np.asarray(column.array, dtype=float)
    if column.dtype.kind in "fiub":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return None
    known = column.notna().to_numpy()
    cells = column[known] if column.dtype.kind in "mM" else column[known].astype(object)
    kind, values = pd.api.types.infer_dtype(cells), np.full(len(column), np.nan)
    if kind in _NUMBERS:
        values[known] = cells.to_numpy(dtype=float)
    elif times and len(cells) and (kind in _TIMES or column.dtype.kind in "mM"):
        values[known] = _seconds(cells)
    else:
        return None
    return values


def factorize(column: pd.Series, *, sort: bool = False) -> tuple[Indices, list[Any]]:
    """The distinct values, and each row's position among them: -1 if it is missing."""
    if column.dtype == np.float16:  # pandas has no index of these
        column = column.astype(float)
    elif isinstance(column.dtype, pd.ArrowDtype):  # a dictionary would keep its unused values
        column = column.astype(object)
    try:
        codes, found = pd.factorize(column, sort=sort)
    except (TypeError, NotImplementedError):
        if sort:  # values of several types have no order
            return factorize(column)
        # Cells such as lists cannot be hashed.
        codes, found = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    return np.asarray(codes, dtype=np.intp), found.tolist()


def as_codes(column: pd.Series) -> Indices:
    """A number from 0 up for each distinct value. The missing cells share the last."""
    codes, found = factorize(column)
    return np.where(codes < 0, len(found), codes)


def _seconds(cells: pd.Series) -> Floats:
    if isinstance(cells.dtype, np.dtype | pd.DatetimeTZDtype) and cells.dtype.kind in "mM":
        ticks = cells.array.view("i8")
        per_second = np.timedelta64(1, "s") / np.timedelta64(1, cells.dt.unit)
        # Unsigned, as the span of a column can exceed the largest signed number.
        return np.asarray((ticks - ticks.min()).view("u8") / per_second)
    codes, found = factorize(cells.astype(object))
    seconds = np.array([_in_seconds(cell) for cell in found])
    return np.asarray((seconds - seconds.min())[codes])


def _in_seconds(cell: Any) -> float:
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, np.timedelta64):
        return float(cell / np.timedelta64(1, "s"))
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date(1970, 1, 1), cell)
    return float(pd.Timestamp(cell.start_time if isinstance(cell, pd.Period) else cell).timestamp())
