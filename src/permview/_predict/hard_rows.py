"""Finds the rows on which a shortcut is likeliest to fail: extremes, missing and rare values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from permview._adapters.data import Table
from permview._base.types import Array, Columns
from permview._predict.base import Request

_MOST_FEATURES = 128
"""Of a wider table, a sample of the features is looked at."""
_MOST_COLUMNS = 4
"""Of one feature."""
_SINGLE_FEATURES = 10
"""So many of the most unusual features are shuffled alone, and the others in two sets."""
_MOST_ROWS, _RANDOM_ROWS = 40, 4


class _Hard(NamedTuple):
    columns: Columns
    rows: list[int]
    unusual: float
    """Higher for columns with missing values, far outliers or rare values."""


def hard_requests(table: Table, features: Sequence[Columns]) -> list[Request]:
    """One repeat of a few rows. Each column's hard rows are among the recipients and the donors."""
    rng = np.random.default_rng(0)
    some = [features[at] for at in rng.permutation(len(features))[:_MOST_FEATURES]]
    found = [
        _joined([_of_column(table, at) for at in columns[:_MOST_COLUMNS]])._replace(columns=columns)
        for columns in some
        if columns
    ]
    found.sort(key=lambda each: -each.unusual)
    rest = found[_SINGLE_FEATURES:]
    found = found[:_SINGLE_FEATURES] + [_joined(half) for half in (rest[::2], rest[1::2]) if half]
    others = rng.integers(table.n_rows, size=_MOST_ROWS).tolist()
    hard = [row for each in found for row in each.rows]
    rows = np.array(list(dict.fromkeys(others[:_RANDOM_ROWS] + hard + others[:16]))[:_MOST_ROWS])
    shared, requests = rows[None], []
    for each in found:
        donors = rng.permutation(np.resize(each.rows + others[:2], len(rows)))
        # A hard row gives up its value for an ordinary one.
        donors = np.where(
            np.isin(rows, each.rows[:5]), rng.permutation(others)[: len(rows)], donors
        )
        requests.append(Request(each.columns, donors[None], shared))
    return requests


def _joined(parts: Sequence[_Hard]) -> _Hard:
    columns = tuple(dict.fromkeys(column for each in parts for column in each.columns))
    rows = [row for each in parts for row in each.rows]
    return _Hard(columns, rows, max(each.unusual for each in parts))


def _of_column(table: Table, position: int) -> _Hard:
    if table.values is not None and table.values.ndim == 2 and table.values.dtype.kind in "fiub":
        return _of_numbers(position, table.values[:, position].astype(float))
    column = table.column(position)
    if column.dtype.kind in "fiub":
        return _of_numbers(position, column.to_numpy(dtype=float, na_value=np.nan))
    codes = table.codes((position,))
    counts, missing = np.bincount(codes)[codes], np.flatnonzero(column.isna())[:1].tolist()
    rows = [*missing, int(counts.argmin()), int(counts.argmax())]
    return _Hard((position,), rows, counts.max() / counts.min() + len(codes) * len(missing))


def _of_numbers(position: int, values: Array) -> _Hard:
    is_missing = np.isnan(values)
    rows = [int(is_missing.argmax())] if is_missing.any() else []
    unusual = float(len(values) * len(rows))
    if rows:
        values = np.where(is_missing, values[is_missing.argmin()], values)
    sizes = np.abs(values)
    rows += [int(values.argmin()), int(values.argmax()), int(sizes.argmin())]
    if len(set(values[:64].tolist())) < 32:
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        rows.append(int(np.bincount(codes)[codes].argmin()))
    largest = sizes.max()
    if 0 < largest < np.inf:
        unusual += 1 / (sizes / largest).mean()
    return _Hard((position,), list(dict.fromkeys(rows)), np.inf if largest == np.inf else unusual)
