"""Columns of every kind that a frame can hold, and a model that takes any of them."""

import datetime
import zlib
from decimal import Decimal

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin


def _days(n):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(n, unit="D")


def _clock(n):
    return [datetime.time(at // 60 % 24, at % 60) for at in n]


def _words(n):
    return [f"w{at}" for at in n]


def _objects(cells):
    return pd.Series(list(cells), dtype=object)


def _arrow(cells):
    return pd.arrays.ArrowExtensionArray(pa.array(cells))


# Each makes a column from whole numbers. The first two sets keep their order.
NUMBERS = {
    "float": lambda n: n / 4,
    "float16": lambda n: n.astype(np.float16),
    "int": lambda n: n,
    "uint8": lambda n: n.astype(np.uint8),
    "nullable int": lambda n: pd.array(n, "Int64"),
    "nullable float": lambda n: pd.array(n / 4, "Float64"),
    "object int": lambda n: _objects(n.tolist()),
    "decimal": lambda n: [Decimal(int(at)) / 4 for at in n],
    "arrow int": _arrow,
    "arrow decimal": lambda n: _arrow([Decimal(int(at)) / 4 for at in n]),
    "sparse": lambda n: pd.arrays.SparseArray(n / 4, fill_value=0.0),
}
TIMES = {
    "timestamp": _days,
    "zoned": lambda n: _days(n).tz_localize("Europe/Oslo"),
    "date": lambda n: _days(n).date,
    "object datetime": lambda n: _objects(_days(n).to_pydatetime()),
    "period": lambda n: _days(n).to_period("D"),
    "duration": lambda n: pd.to_timedelta(n, unit="h"),
    "object duration": lambda n: _objects(datetime.timedelta(hours=int(at)) for at in n),
    "time": _clock,
    "arrow date": lambda n: _arrow(_days(n).date),
    "arrow zoned": lambda n: _arrow(_days(n).tz_localize("UTC")),
    "arrow duration": lambda n: _arrow(pd.to_timedelta(n, unit="h")),
    "arrow time": lambda n: _arrow(_clock(n)),
}
LABELS = {
    "text": _words,
    "object text": lambda n: _objects(_words(n)),
    "nullable text": lambda n: pd.array(_words(n), "string"),
    "arrow text": lambda n: _arrow(_words(n)),
    "arrow dictionary": lambda n: _arrow(pa.array(_words(n)).dictionary_encode()),
    "category": lambda n: pd.Categorical(_words(n), [*sorted(set(_words(n))), "unused"]),
    "ordered category": lambda n: pd.Categorical(n, ordered=True),
    "interval": lambda n: pd.arrays.IntervalArray.from_arrays(n, n + 1),
    "empty text": lambda n: [" " * at for at in n],
    "mixed": lambda n: _objects(int(at) if at % 2 else f"w{at}" for at in n),
    "tuple": lambda n: _objects((int(at), "w") for at in n),
    "list": lambda n: _objects([int(at)] for at in n),
}
OTHERS = {
    "bool": lambda n: n % 2 == 0,
    "nullable bool": lambda n: pd.array(n % 2 == 0, "boolean"),
    "object bool": lambda n: _objects((n % 2 == 0).tolist()),
    "constant": lambda n: np.ones(len(n)),
    "infinite": lambda n: np.where(n == 1, np.inf, n),
    "huge": lambda n: n * 1e300,
    "all missing": lambda n: _objects([None] * len(n)),
    "all NaN": lambda n: np.full(len(n), np.nan),
}
KINDS = NUMBERS | TIMES | LABELS | OTHERS


def column(kind, numbers, blank=()):
    """The rows in `blank` are missing, in the way that pandas marks that for this kind."""
    values = pd.Series(KINDS[kind](np.asarray(numbers)))
    rows = np.arange(len(values))
    rows[list(blank)] = -1
    return pd.Series(values.array.take(rows, allow_fill=True)) if len(blank) else values


class AnyCells(TransformerMixin, BaseEstimator):
    """Makes a small number of each cell, whatever it holds."""

    def fit(self, X, y=None):
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X):
        if isinstance(X, pd.DataFrame):
            columns = [cells.tolist() for _, cells in X.items()]
        else:
            columns = [cells.to_list() for cells in nw.from_native(X).iter_columns()]
        return np.array([list(map(_number, cells)) for cells in columns]).T


def _number(cell):
    if isinstance(cell, float) and abs(cell) < 100:
        return cell
    return zlib.crc32(str(cell).encode()) % 7 / 7
